add_library(keel_scene STATIC bundle_adjust/scene.c bundle_adjust/files.c bundle_adjust/generate.c)
target_include_directories(keel_scene PUBLIC bundle_adjust)
target_link_libraries(keel_scene PUBLIC keel_program)

add_executable(bundle_adjust bundle_adjust/main.c bundle_adjust/report.c bundle_adjust/alone.c)
keel_embed(bundle_adjust camera_source bundle_adjust/camera.h)
target_link_libraries(bundle_adjust PRIVATE keel_scene)

if(TARGET keel::mpi)
    find_package(OpenMP REQUIRED COMPONENTS C)
    add_executable(bundle_adjust_mpi bundle_adjust/main.c bundle_adjust/report.c
                                     bundle_adjust/spread.c bundle_adjust/together.c)
    keel_embed(bundle_adjust_mpi camera_source bundle_adjust/camera.h)
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(bundle_adjust_mpi PROPERTIES KEEL_SHARED ON
                          INSTALL_RPATH "$ORIGIN/${to_libraries}")
    target_link_libraries(bundle_adjust_mpi PRIVATE keel_scene keel::mpi OpenMP::OpenMP_C)
endif()

if(NOT KEEL_TESTS)
    return()
endif()

add_executable(curve_fit curve_fit/main.c)
keel_embed(curve_fit oscillation_source curve_fit/model.h)
target_link_libraries(curve_fit PRIVATE keel_program)

add_executable(pose_graph pose_graph/main.c)
keel_embed(pose_graph pose_source pose_graph/model.h)
target_link_libraries(pose_graph PRIVATE keel_program)

add_executable(inside_a_loop inside_a_loop/main.cpp)
target_link_libraries(inside_a_loop PRIVATE keel_scene)

if(TARGET keel::device)
    add_subdirectory(device_link)
endif()
