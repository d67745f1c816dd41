# What `cmake --install` and CPack deliver: the program, and the library for find_package(acksim).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS acksim COMPONENT program)
install(FILES README.md LICENSE NOTICE CHANGELOG.md TYPE DOC COMPONENT program)
install(DIRECTORY docs scenarios TYPE DOC COMPONENT program FILES_MATCHING REGEX "\\.(md|png|svg|toml|csv)$")

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/acksim)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/acksim)
set_target_properties(acksim_core PROPERTIES EXPORT_NAME acksim OUTPUT_NAME acksim)
install(TARGETS acksim_core EXPORT acksim COMPONENT library INCLUDES DESTINATION ${header_folder})
install(EXPORT acksim NAMESPACE acksim:: FILE acksim-targets.cmake DESTINATION ${config_folder} COMPONENT library)
install(DIRECTORY sim models study validation DESTINATION ${header_folder} COMPONENT library
        FILES_MATCHING PATTERN *.hpp REGEX "validation/(lab/.*/|recorded)" EXCLUDE)
write_basic_package_version_file(acksim-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(app/cmake/acksim-config.cmake.in acksim-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/acksim-config.cmake ${PROJECT_BINARY_DIR}/acksim-config-version.cmake
        DESTINATION ${config_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/generated/acksim_version.hpp DESTINATION ${header_folder} COMPONENT library)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_VENDOR "the acksim authors")
set(CPACK_PACKAGE_CONTACT "the acksim authors")
set(CPACK_PACKAGE_DESCRIPTION "A discrete-event simulator of RabbitMQ, Redis, Celery and plain AMQP consumers.")
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libboost-dev, libeigen3-dev, libfmt-dev, nlohmann-json3-dev")
include(CPack)
