# What `cmake --install` puts in place. A wheel takes only the component `python`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernfit)
install(TARGETS kernfit)
install(TARGETS kernfit_library EXPORT kernfit-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kernfit TYPE INCLUDE)
install(EXPORT kernfit-targets NAMESPACE kernfit:: DESTINATION ${package_folder})
configure_file(cmake/kernfit-config.cmake.in package/kernfit-config.cmake @ONLY)
# A later release serves any program that was written for an earlier one.
write_basic_package_version_file(package/kernfit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
