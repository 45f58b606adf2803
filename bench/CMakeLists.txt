find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenon-bench ${sources})
target_include_directories(tenon-bench PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(tenon-bench PRIVATE tenon_aws benchmark::benchmark_main)
target_precompile_headers(tenon-bench REUSE_FROM tenon_pch)
