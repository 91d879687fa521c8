# What is installed besides the targets, and the archives that CPack makes of it all.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shale)

install(DIRECTORY include/shale TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/shale.pc.in shale.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/shale.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A later release serves every program written against an earlier one.
write_basic_package_version_file(shale-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT shale-targets NAMESPACE shale:: DESTINATION ${package_folder})
install(FILES cmake/shale-config.cmake cmake/shale-shaders.cmake ${PROJECT_BINARY_DIR}/shale-config-version.cmake
    DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
    if(DPKG_SHLIBDEPS AND NOT CMAKE_CROSSCOMPILING)
        list(APPEND CPACK_GENERATOR DEB)
    endif()
    set(CPACK_PACKAGE_FILE_NAME shale-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
    set(CPACK_PACKAGE_CONTACT "The shale maintainers" CACHE STRING "The maintainer that the Debian package names")
    set(CPACK_PACKAGE_DESCRIPTION "shale optimises, specialises, links, lowers and runs SPIR-V shaders.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION devel)
    set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/package-staged.cmake)
    set(CPACK_SHALE_SHLIBDEPS ${DPKG_SHLIBDEPS})
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    include(CPack)
endif()
