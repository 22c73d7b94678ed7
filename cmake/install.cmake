# The installed tree, which can be moved, and its Debian package.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/keel)

install(DIRECTORY include/ TYPE INCLUDE PATTERN mpi.h EXCLUDE)
install(TARGETS keel EXPORT keel-targets)
install(TARGETS keel_static EXPORT keel-static-targets)
if(TARGET keel_device)
    install(TARGETS keel_device EXPORT keel-targets)
endif()
if(KEEL_PROGRAMS)
    install(TARGETS keel_cli bundle_adjust)
endif()
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(EXPORT keel-targets NAMESPACE keel:: DESTINATION ${package_folder})
install(EXPORT keel-static-targets NAMESPACE keel:: DESTINATION ${package_folder})
get_directory_property(private_packages DIRECTORY src DEFINITION packages)
configure_file(cmake/keel-config.cmake.in package/keel-config.cmake @ONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/keel-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/embed.cmake cmake/keel-embed.cmake
              ${PROJECT_BINARY_DIR}/package/keel-config.cmake
              ${PROJECT_BINARY_DIR}/package/keel-config-version.cmake
        DESTINATION ${package_folder})

function(install_pkg_config name description libraries private_libraries requires)
    list(JOIN private_libraries " " private_libraries)
    file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    configure_file(cmake/library.pc.in package/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${ARGN})
endfunction()
get_directory_property(private_libraries DIRECTORY src DEFINITION library_files)
install_pkg_config(keel "${PROJECT_DESCRIPTION}" "-lkeel -lm" "${private_libraries}" "")

# A package of its own, so that keel itself does not depend on MPI.
if(TARGET keel_mpi)
    install(FILES include/keel/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/keel COMPONENT mpi)
    install(TARGETS keel_mpi EXPORT keel-mpi-targets COMPONENT mpi)
    install(EXPORT keel-mpi-targets NAMESPACE keel:: DESTINATION ${package_folder} COMPONENT mpi)
    install_pkg_config(keel_mpi "keel on many GPUs or machines; compile with mpicc" -lkeel_mpi "" keel
                       COMPONENT mpi)
    if(KEEL_PROGRAMS)
        install(TARGETS bundle_adjust_mpi COMPONENT mpi)
    endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The keel project")
    set(CPACK_PACKAGE_DESCRIPTION "Libraries, headers and commands. CUDA is opened at run time.")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION math)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEB_COMPONENT_INSTALL ON)
    set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME keel)
    set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "keel (= ${PROJECT_VERSION})")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR})
    set(CPACK_STRIP_FILES ON)
    include(CPack)
endif()
