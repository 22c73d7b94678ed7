# A project of its own: cmake -S examples/device_link -B DIR && cmake --build DIR && ctest --test-dir DIR
cmake_minimum_required(VERSION 4.4)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "Later GPUs compile this one's PTX")
project(device_link LANGUAGES C CUDA)

if(NOT TARGET keel::keel)
    add_subdirectory(../.. keel EXCLUDE_FROM_ALL)
endif()

add_executable(device_link main.cu)
set_target_properties(device_link PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(device_link PRIVATE keel::keel keel::device cudadevrt)

enable_testing()
add_test(NAME device_link COMMAND device_link)
set_tests_properties(device_link PROPERTIES SKIP_RETURN_CODE 77)
