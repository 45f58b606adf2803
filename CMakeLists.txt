cmake_minimum_required(VERSION 3.28)
project(tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the tests and benchmarks" ON)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
add_subdirectory(sandbox)
include(cmake/install.cmake)
if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
