include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/lookback)  # the inherited one is the host's
endif()

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/lookback)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lookback-config-version.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS lookback EXPORT lookback-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT lookback-targets NAMESPACE lookback:: DESTINATION ${package_folder})
install(FILES cmake/lookback-config.cmake cmake/lookback-components.cmake
  ${PROJECT_BINARY_DIR}/lookback-config-version.cmake DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
