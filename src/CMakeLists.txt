find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(highs CONFIG REQUIRED)
# HiGHS would add a compiler flag to its users, and so cost them the precompiled header.
set_property(TARGET highs::highs PROPERTY INTERFACE_POSITION_INDEPENDENT_CODE)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(simdjson REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)

tenon_library(base base LINKS CLI11::CLI11 simdjson::simdjson ${YAML_LIBRARY})

tenon_library(api api USES base)

tenon_library(engine engine USES api LINKS highs::highs)
# Small files that instantiate the same templates build several times faster as one. clang-tidy,
# which also does without precompiled headers, needs them apart.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set_target_properties(tenon_engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(part model packing search disruption)
    file(GLOB sources "engine/${part}/*.cpp")
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${part})
  endforeach()
endif()

tenon_library(runtime runtime USES base
  LINKS CURL::libcurl prometheus-cpp::core)

tenon_library(kube kube USES api runtime)

tenon_library(control control GLUE USES engine kube)

find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(AWSSDK REQUIRED COMPONENTS core)
tenon_library(aws aws GLUE USES control
  LINKS aws-cpp-sdk-core pugixml::pugixml tomlplusplus::tomlplusplus)
tenon_embed(tenon_aws instance_types "${PROJECT_SOURCE_DIR}/data/instance-types.json")

tenon_library(cli cli GLUE USES aws)
add_executable(tenon cli/main.cpp)
target_link_libraries(tenon PRIVATE tenon_cli)
