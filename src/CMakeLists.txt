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
tenon_embed(tenon_api node_pool_crd "${PROJECT_SOURCE_DIR}/deploy/crds/nodepools.yaml")

tenon_library(engine engine USES api LINKS highs::highs)
# The verifier shares no code with the search, and so has some of the same names.
set_source_files_properties(engine/verify.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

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
tenon_embed(tenon_aws node_class_crd "${PROJECT_SOURCE_DIR}/deploy/crds/ec2nodeclasses.yaml")

tenon_library(openshift openshift GLUE USES aws LINKS OpenSSL::Crypto)
tenon_embed_manifests(tenon_openshift guest_manifests
  "${PROJECT_SOURCE_DIR}/deploy/crds/*.yaml" "${PROJECT_SOURCE_DIR}/deploy/warnings.yaml")

tenon_library(legacy legacy GLUE USES aws)

find_package(ftxui REQUIRED)
tenon_library(cli cli GLUE USES legacy openshift LINKS ${YAML_LIBRARY} ftxui::component)
tenon_embed(tenon_cli snapshot_kinds "${CMAKE_CURRENT_SOURCE_DIR}/cli/snapshot/kinds.yaml")
tenon_embed(tenon_cli plan_page "${CMAKE_CURRENT_SOURCE_DIR}/cli/live_plan/page.html")
foreach(shell IN ITEMS bash zsh fish)
  tenon_embed(tenon_cli ${shell}_completion "${CMAKE_CURRENT_SOURCE_DIR}/cli/completion/tenon.${shell}")
endforeach()
set_source_files_properties(cli/version.cpp PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}"
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
tenon_embed(tenon_cli permissions "${PROJECT_SOURCE_DIR}/deploy/terraform/permissions.yaml")
tenon_embed(tenon_cli controller_roles "${PROJECT_SOURCE_DIR}/deploy/rbac.yaml")
set(commit_source "${CMAKE_CURRENT_BINARY_DIR}/embedded/commit.cpp")
add_custom_target(tenon_commit BYPRODUCTS "${commit_source}" VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${commit_source}"
          -P "${PROJECT_SOURCE_DIR}/cmake/commit.cmake")
set_source_files_properties("${commit_source}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_sources(tenon_cli PRIVATE "${commit_source}")
tenon_embed(tenon_cli chart_values "${PROJECT_SOURCE_DIR}/charts/tenon/values.yaml")
tenon_embed_manifests(tenon_cli all_crds "${PROJECT_SOURCE_DIR}/deploy/crds/*.yaml")
add_executable(tenon cli/main.cpp)
target_link_libraries(tenon PRIVATE tenon_cli)
# kubectl finds its plug-ins by name.
file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
file(CREATE_LINK tenon "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-tenon" SYMBOLIC)
