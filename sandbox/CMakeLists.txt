find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

tenon_library(sandbox "${CMAKE_CURRENT_SOURCE_DIR}" GLUE USES kube
  LINKS OpenSSL::Crypto tomlplusplus::tomlplusplus)
tenon_embed(tenon_sandbox sandbox_instance_types "${PROJECT_SOURCE_DIR}/data/instance-types.json")
tenon_embed(tenon_sandbox sandbox_parameters "${CMAKE_CURRENT_SOURCE_DIR}/aws/parameters.yaml")

# All that `up` installs, as one YAML stream.
file(GLOB manifests CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/deploy/crds/*.yaml" "${PROJECT_SOURCE_DIR}/deploy/*.yaml")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manifests})
file(READ host/cluster.yaml stream)
foreach(manifest IN LISTS manifests)
  file(READ "${manifest}" text)
  string(APPEND stream "\n---\n${text}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS host/cluster.yaml)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/manifests.yaml" "${stream}")
tenon_embed(tenon_sandbox sandbox_manifests "${CMAKE_CURRENT_BINARY_DIR}/manifests.yaml")

add_executable(tenon-sandbox main.cpp)
target_link_libraries(tenon-sandbox PRIVATE tenon_sandbox)
tenon_reuse(tenon-sandbox tenon_pch)
