# In a wheel; or for the tests, as a package in the build's folder python/.
if(SKBUILD)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
else()
    find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.SABIModule)
endif()
if(NOT Python_FOUND)
    message(STATUS "keel: without Python (it takes the headers of version 3.11 or later)")
    return()
endif()

Python_add_library(keel_python MODULE USE_SABI 3.11 WITH_SOABI
                   core/dlpack.c core/module.c core/operands.c core/solving.c core/streams.c)
set_target_properties(keel_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY keel)
target_link_libraries(keel_python PRIVATE keel_static)
# It must neither call nor be taken for another keel in the same process.
target_link_options(keel_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic,-z,nodelete>)

if(SKBUILD)
    set_target_properties(keel_python keel_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS keel_python DESTINATION keel)
    install(TARGETS keel_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} keel/*.py)
    foreach(module IN LISTS modules)
        configure_file(${module} ${module} COPYONLY)
    endforeach()
endif()
