# What `cmake --install` puts in place. The component `tenon` is what a release holds.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tenon)
set(share "${CMAKE_INSTALL_DATADIR}")

# Installed programs go on using the libraries that they were built with. `make dist` bundles them.
set_target_properties(tenon tenon-sandbox PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tenon)
install(TARGETS tenon-sandbox COMPONENT sandbox OPTIONAL)

# Under this name it is also `kubectl tenon`.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links")
file(CREATE_LINK tenon "${PROJECT_BINARY_DIR}/links/kubectl-tenon" SYMBOLIC)
install(DIRECTORY "${PROJECT_BINARY_DIR}/links/" TYPE BIN)

install(FILES src/cli/completion/tenon.bash DESTINATION "${share}/bash-completion/completions" RENAME tenon)
install(FILES src/cli/completion/tenon.zsh DESTINATION "${share}/zsh/site-functions" RENAME _tenon)
install(FILES src/cli/completion/tenon.fish DESTINATION "${share}/fish/vendor_completions.d")
install(DIRECTORY charts deploy examples DESTINATION "${share}/tenon")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
