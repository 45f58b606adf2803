find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenon-bench ${sources})
tenon_batch(tenon-bench ${sources})
target_include_directories(tenon-bench PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(tenon-bench PRIVATE tenon_aws benchmark::benchmark_main)
tenon_reuse(tenon-bench tenon_pch)
