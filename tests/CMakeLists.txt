# pytest runs these programs: see conftest.py.
add_executable(keel-tests check.c fixtures.c reference.c test_io.c test_minimize.c test_solve.c
                          test_sparse.c)
keel_embed(keel-tests camera_source ../examples/bundle_adjust/camera.h)
keel_embed(keel-tests models_source models.h)
target_include_directories(keel-tests PRIVATE ../src)
find_package(Threads REQUIRED)
target_link_libraries(keel-tests PRIVATE keel_scene Threads::Threads)
if(KEEL_CUDA)
    target_sources(keel-tests PRIVATE test_kernels.c)
endif()
