find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LAPACK REQUIRED) # OpenBLAS if it is there; BLA_VENDOR chooses another

file(GLOB sources CONFIGURE_DEPENDS
     core/*.c cpu/*.c runtime/*.c memory/*.c dense/*.c sparse/*.c solve/*.c io/*.c)
file(GLOB kernels CONFIGURE_DEPENDS */kernels/*.c)
add_library(keel_objects OBJECT ${sources} ${kernels})

# All kernel bodies have the same parameters, and few need every one.
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
                            "-Wno-unused-parameter;-ffp-contract=fast;-fno-math-errno")
target_include_directories(keel_objects PRIVATE . ../include)
target_compile_definitions(keel_objects PRIVATE KEEL__VERSION="${PROJECT_VERSION}")
# A kernel finds its embedded source by __FILE__.
target_compile_options(keel_objects PRIVATE "-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=")
set(dependencies OpenMP::OpenMP_C Threads::Threads ZLIB::ZLIB LAPACK::LAPACK BLAS::BLAS ${CMAKE_DL_LIBS} m)
target_link_libraries(keel_objects PRIVATE ${dependencies})

if(KEEL_CUDA)
    file(GLOB cuda CONFIGURE_DEPENDS cuda/*.c)
    list(FILTER cuda EXCLUDE REGEX "/absent\\.c$")
    file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
         */kernels/*.[ch] */kernels/*.cu core/entry.h core/integers.h core/kernel.h core/lanes.h
         core/numbers.h core/sums.h
         ${PROJECT_SOURCE_DIR}/include/keel/device/*)
    list(FILTER embedded EXCLUDE REGEX "^src/cpu/")
    list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
    add_custom_command(
        OUTPUT sources.c
        COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DROOT=${PROJECT_SOURCE_DIR}
                -DOUTPUT=sources.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        DEPENDS ${embedded_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        VERBATIM)
    target_sources(keel_objects PRIVATE ${cuda} sources.c)
    target_include_directories(keel_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    get_filename_component(toolkit ${CUDAToolkit_BIN_DIR} DIRECTORY)
    set_source_files_properties(cuda/library.c PROPERTIES
                                COMPILE_DEFINITIONS KEEL__TOOLKIT="${toolkit}")
else()
    target_sources(keel_objects PRIVATE cuda/absent.c)
endif()

add_library(keel SHARED $<TARGET_OBJECTS:keel_objects>)
add_library(keel_static STATIC $<TARGET_OBJECTS:keel_objects>)
add_library(keel::keel ALIAS keel)
set_target_properties(keel PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# Its threads and the driver's callbacks outlive a dlclose.
target_link_options(keel PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
set_target_properties(keel_static PROPERTIES OUTPUT_NAME keel)
foreach(library keel keel_static)
    target_include_directories(${library} PUBLIC ../include)
    target_link_libraries(${library} PRIVATE ${dependencies} PUBLIC m)
endforeach()

if(KEEL_CUDA AND CMAKE_CUDA_COMPILER)
    add_library(keel_device STATIC device/gemm.cu)
    add_library(keel::device ALIAS keel_device)
    set_target_properties(keel_device PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
    target_include_directories(keel_device PUBLIC ../include)
    target_compile_definitions(keel_device PUBLIC KEEL_DEVICE_LINKED)
endif()
