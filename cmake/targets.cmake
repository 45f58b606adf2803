# The few shapes of target that the tree uses.
find_package(Boost 1.86 CONFIG REQUIRED COMPONENTS json)
find_package(fmt REQUIRED)

add_library(tenon_common INTERFACE)
target_link_libraries(tenon_common INTERFACE Boost::json fmt::fmt)

# tenon_precompile(NAME HEADER...): a precompiled header that many targets reuse.
function(tenon_precompile name)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
  add_library(${name} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_libraries(${name} PRIVATE tenon_common)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <chrono> <coroutine> <deque> <expected> <filesystem> <functional> <map> <memory>
    <optional> <ranges> <set> <span> <string> <unordered_map> <unordered_set> <variant> <vector>
    <boost/container/flat_map.hpp> <boost/json/value.hpp> <fmt/format.h> <fmt/ranges.h> ${ARGN})
endfunction()

function(tenon_reuse target precompiled)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${precompiled})
  endif()
endfunction()

tenon_precompile(tenon_pch)

# Code that mostly waits for the network gains little from -O2, which is slow on coroutines.
set(TENON_GLUE_OPTIMIZATION -O1 CACHE STRING "For the reconcilers and commands; -O0 builds faster")
if(NOT CMAKE_BUILD_TYPE)
  set(glue_options ${TENON_GLUE_OPTIMIZATION})
endif()
tenon_precompile(tenon_glue_pch)
target_compile_options(tenon_glue_pch PRIVATE ${glue_options})

# tenon_batch(TARGET SOURCE...): compiles each folder's files a dozen at a time. Most of a file's
# compile time goes into templates that its neighbours instantiate too.
function(tenon_batch target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  # GCC takes each batched file for a header, and then objects to its private types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    math(EXPR batch "0${count_${name}} / 12")
    math(EXPR count_${name} "0${count_${name}} + 1")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${name}_${batch})
  endforeach()
endfunction()

# tenon_library(NAME FOLDER [GLUE] [USES folder...] [LINKS library...]): every .cpp below FOLDER but
# main.cpp. A library sees only the headers of the folders that it uses, which enforces the layers.
function(tenon_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "GLUE" "" "USES;LINKS")
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(include "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${include}")
  file(CREATE_LINK "${folder}" "${include}/${name}" SYMBOLIC)
  list(TRANSFORM arg_USES PREPEND tenon_)

  add_library(tenon_${name} STATIC ${sources})
  target_include_directories(tenon_${name} PUBLIC "${include}")
  target_link_libraries(tenon_${name} PUBLIC tenon_common ${arg_USES} PRIVATE ${arg_LINKS})
  tenon_batch(tenon_${name} ${sources})
  if(arg_GLUE)
    target_compile_options(tenon_${name} PRIVATE ${glue_options})
    tenon_reuse(tenon_${name} tenon_glue_pch)
  else()
    tenon_reuse(tenon_${name} tenon_pch)
  endif()
endfunction()

# tenon_embed(TARGET NAME FILE): defines `std::string_view tenon::embedded::NAME()`, so that a
# binary needs no files beside it.
function(tenon_embed target name file)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${target}_${name}.cpp")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(SHA256 "${file}" digest)
  configure_file("${PROJECT_SOURCE_DIR}/cmake/embed.cpp.in" "${source}" @ONLY)
  target_sources(${target} PRIVATE "${source}")
endfunction()

# tenon_embed_manifests(TARGET NAME GLOB...): the same, for YAML files as one stream.
function(tenon_embed_manifests target name)
  set(stream "")
  foreach(pattern IN LISTS ARGN)
    file(GLOB manifests CONFIGURE_DEPENDS "${pattern}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manifests})
    foreach(manifest IN LISTS manifests)
      file(READ "${manifest}" text)
      string(APPEND stream "---\n${text}\n")
    endforeach()
  endforeach()
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${name}.yaml" "${stream}")
  tenon_embed(${target} ${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.yaml")
endfunction()
