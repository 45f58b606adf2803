find_package(GTest REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the optimised libraries; optimising them too only slows the build.
add_compile_options(-O0 -g0)
# Or CMake drops it as a repeat of the sanitizers' level, and -O0 wins.
list(TRANSFORM glue_options PREPEND SHELL:)
tenon_precompile(tenon_test_pch <gtest/gtest.h>)
target_link_libraries(tenon_test_pch PRIVATE GTest::gtest)

# tenon_test(NAME [library...]): one program from tests/NAME, which tests the library NAME.
function(tenon_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/fuzz/(targets|libfuzzer)")
  add_executable(${name}_test ${sources})
  tenon_batch(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE tenon_${name} GTest::gtest_main ${ARGN})
  tenon_reuse(${name}_test tenon_test_pch)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  # Seeded properties, and nothing that could reach a real AWS account.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "RC_PARAMS=seed=1;AWS_EC2_METADATA_DISABLED=true;AWS_CONFIG_FILE=/dev/null;AWS_SHARED_CREDENTIALS_FILE=/dev/null")
endfunction()

# Models of the API server and the cloud, on virtual time.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tenon_test_support STATIC ${support_sources})
tenon_batch(tenon_test_support ${support_sources})
target_include_directories(tenon_test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(tenon_test_support PUBLIC tenon_control PRIVATE GTest::gtest)
target_compile_options(tenon_test_support PRIVATE ${glue_options})
tenon_reuse(tenon_test_support tenon_glue_pch)

tenon_test(base)

tenon_test(api rapidcheck)

tenon_test(engine rapidcheck)
# Clang reports rapidcheck's use of std::aligned_storage as ours.
target_compile_options(engine_test PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

tenon_test(runtime)

tenon_test(kube tenon_test_support)

tenon_test(control tenon_test_support)

tenon_test(aws tenon_sandbox tenon_test_support)

tenon_test(legacy tenon_test_support)

tenon_test(openshift tenon_sandbox tenon_test_support)
target_sources(openshift_test PRIVATE aws/rig.cpp)

tenon_test(cli)

tenon_test(sandbox)

# Whole controllers between a model cluster and the simulated AWS, under seeded faults.
file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.cpp)
add_executable(tenon-simulate ${simulation_sources})
tenon_batch(tenon-simulate ${simulation_sources})
target_link_libraries(tenon-simulate PRIVATE tenon_cli tenon_sandbox tenon_test_support GTest::gtest)
target_compile_options(tenon-simulate PRIVATE ${glue_options})
tenon_reuse(tenon-simulate tenon_glue_pch)
add_test(NAME simulation COMMAND tenon-simulate 1-60)
# A node is bought for a displaced pod before its eviction, and the fleet must still come to rest.
add_test(NAME simulation-2353 COMMAND tenon-simulate 2353-2353)
# An instance is stopped before its claim has recorded it, so the notice names no claim.
add_test(NAME simulation-7516 COMMAND tenon-simulate 7516-7516)

add_library(tenon_fuzz STATIC fuzz/targets.cpp fuzz/libfuzzer.cpp)
target_include_directories(tenon_fuzz PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(tenon_fuzz PUBLIC tenon_cli PRIVATE GTest::gtest OpenSSL::Crypto)
tenon_reuse(tenon_fuzz tenon_test_pch)
tenon_test(fuzz)
if(TENON_SANITIZE MATCHES fuzzer)
  add_executable(tenon-fuzz fuzz/libfuzzer.cpp)
  target_link_libraries(tenon-fuzz PRIVATE tenon_fuzz)
  target_link_options(tenon-fuzz PRIVATE -fsanitize=fuzzer)
endif()
