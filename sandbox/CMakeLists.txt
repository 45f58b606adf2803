find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

tenon_library(sandbox "${CMAKE_CURRENT_SOURCE_DIR}" GLUE USES kube
  LINKS OpenSSL::Crypto tomlplusplus::tomlplusplus)
tenon_embed(tenon_sandbox sandbox_instance_types "${PROJECT_SOURCE_DIR}/data/instance-types.json")
tenon_embed(tenon_sandbox sandbox_parameters "${CMAKE_CURRENT_SOURCE_DIR}/aws/parameters.yaml")

# All that `up` installs.
tenon_embed_manifests(tenon_sandbox sandbox_manifests "${CMAKE_CURRENT_SOURCE_DIR}/host/cluster.yaml"
  "${PROJECT_SOURCE_DIR}/deploy/crds/*.yaml" "${PROJECT_SOURCE_DIR}/deploy/*.yaml")
tenon_embed(tenon_sandbox sandbox_openshift "${CMAKE_CURRENT_SOURCE_DIR}/openshift/cluster.yaml")
tenon_embed(tenon_sandbox sandbox_machine_set "${CMAKE_CURRENT_SOURCE_DIR}/openshift/machine_set.yaml")
tenon_embed(tenon_sandbox sandbox_management "${CMAKE_CURRENT_SOURCE_DIR}/openshift/management.yaml")

add_executable(tenon-sandbox main.cpp)
target_link_libraries(tenon-sandbox PRIVATE tenon_sandbox)
tenon_reuse(tenon-sandbox tenon_pch)
