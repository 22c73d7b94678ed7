# pytest runs these programs: see test_c.py and test_runtime.py.

# These launch no kernels, so they run on real devices and on the simulated driver.
add_library(keel_test_common OBJECT check.c fixtures.c test_copy.c test_pool.c test_pool_threads.c
                                    test_runtime.c)
target_include_directories(keel_test_common PUBLIC ../src)
target_link_libraries(keel_test_common PUBLIC keel_scene Threads::Threads)

add_executable(keel-tests reference.c samples.c test_arithmetic.c test_cache.c test_crs_view.c
                          test_dense.c test_factor.c test_faults.c test_heap.c test_io.c test_minimize.c
                          test_offload.c test_order.c test_solve.c test_solver.c
                          test_sparse_input.c test_sparse_large.c test_sparse_products.c
                          test_sparse_values.c test_threads.c test_user_kernels.c test_vector.c)
keel_embed(keel-tests camera_source ../examples/bundle_adjust/camera.h)
keel_embed(keel-tests pose_source ../examples/pose_graph/model.h)
keel_embed(keel-tests models_source models.h)
# For test_faults.c.
foreach(function aligned_alloc calloc free malloc posix_memalign realloc strdup vasprintf)
    target_link_options(keel-tests PRIVATE LINKER:--wrap=${function})
endforeach()
find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(keel-tests PRIVATE keel_test_common OpenMP::OpenMP_C)

if(TARGET keel::mpi)
    add_executable(keel-tests-mpi check.c fixtures.c reference.c test_mpi.c)
    keel_embed(keel-tests-mpi models_source models.h)
    set_target_properties(keel-tests-mpi PROPERTIES KEEL_SHARED ON)
    target_link_libraries(keel-tests-mpi PRIVATE keel_program keel::mpi)
endif()

# Without libFuzzer they are only compiled, so that they keep up with the library.
foreach(harness bal cache mtx structure)
    if(KEEL_SANITIZE MATCHES fuzzer)
        add_executable(fuzz-${harness} fuzz/${harness}.c)
        target_link_options(fuzz-${harness} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz-${harness} OBJECT fuzz/${harness}.c)
    endif()
    target_include_directories(fuzz-${harness} PRIVATE ../src)
    target_link_libraries(fuzz-${harness} PRIVATE keel_scene)
endforeach()

add_executable(user-sticky user_sticky.c)
target_link_libraries(user-sticky PRIVATE keel::keel)

add_executable(user-cpp user_cpp.cpp)
target_link_libraries(user-cpp PRIVATE keel::keel)

if(KEEL_CUDA)
    target_sources(keel-tests PRIVATE test_kernels.c)
    target_compile_definitions(keel-tests PRIVATE TEST_CUDA)
    target_include_directories(keel-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

    if(TARGET CUDA::cusparse)
        add_executable(user-cusparse user_cusparse.c)
        target_link_libraries(user-cusparse PRIVATE keel::keel CUDA::cusparse)
    endif()

    # In a folder of its own, where only the tests that want it look.
    add_library(simulated_driver SHARED sim/devices.c sim/memory.c sim/streams.c)
    set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
    target_compile_options(simulated_driver PRIVATE -Wno-unused-parameter)
    target_include_directories(simulated_driver PRIVATE ../include)
    target_include_directories(simulated_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

    add_executable(keel-tests-simulated test_simulated.c)
    target_link_libraries(keel-tests-simulated PRIVATE keel_test_common simulated_driver)
    # An RPATH comes before LD_LIBRARY_PATH, where a real driver may be.
    target_link_options(keel-tests-simulated PRIVATE LINKER:--disable-new-dtags)
endif()

if(KEEL_CUDA AND CMAKE_CUDA_COMPILER)
    add_executable(user-nvcc user_nvcc.cu)
    target_compile_options(user-nvcc PRIVATE --extended-lambda)
    target_link_libraries(user-nvcc PRIVATE keel::keel)
endif()
