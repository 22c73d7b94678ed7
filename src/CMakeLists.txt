find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2)
if(KEEL_SCIPY_OPENBLAS) # a wheel's, whose names have a prefix
    set(lapack ${KEEL_SCIPY_OPENBLAS})
    set_source_files_properties(cpu/blas.c PROPERTIES COMPILE_DEFINITIONS KEEL__BLAS_PREFIX=scipy_)
else()
    find_package(LAPACK REQUIRED) # OpenBLAS if it is there; BLA_VENDOR chooses another
    set(lapack LAPACK::LAPACK BLAS::BLAS)
endif()

# What the static library needs: as targets, as packages, and for pkg-config.
set(dependencies OpenMP::OpenMP_C Threads::Threads ZLIB::ZLIB ${lapack} ${CMAKE_DL_LIBS} m)
set(packages OpenMP Threads ZLIB LAPACK)
set(library_files ${OpenMP_C_FLAGS} ${ZLIB_LIBRARIES} ${LAPACK_LIBRARIES} -pthread -ldl)
if(BZIP2_FOUND)
    list(APPEND dependencies BZip2::BZip2)
    list(APPEND packages BZip2)
    list(APPEND library_files ${BZIP2_LIBRARIES})
    set_source_files_properties(io/input.c PROPERTIES COMPILE_DEFINITIONS KEEL__BZIP2)
endif()

file(GLOB sources CONFIGURE_DEPENDS
     core/*.c cpu/*.c runtime/*.c memory/*.c dense/*.c sparse/*.c solve/*.c io/*.c)
file(GLOB kernels CONFIGURE_DEPENDS */kernels/*.c)
add_library(keel_objects OBJECT ${sources} ${kernels})

# All kernel bodies have the same parameters, and few need every one.
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
                            "-Wno-unused-parameter;-ffp-contract=fast;-fno-math-errno")
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT KEEL_SANITIZE)
    # A loop over lanes that became a memcpy would send vectors through the integer registers.
    set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -fno-tree-loop-distribute-patterns)
    # These test their arguments for every element. A loop for each outcome can be vectorised.
    set_property(SOURCE dense/kernels/elements.c dense/kernels/vector.c solve/kernels/cg.c
                 APPEND PROPERTY COMPILE_OPTIONS --param=max-unswitch-insns=20000)
endif()
target_include_directories(keel_objects PRIVATE . ../include)
target_compile_definitions(keel_objects PRIVATE KEEL__VERSION="${PROJECT_VERSION}")
# A kernel finds its embedded source by __FILE__.
target_compile_options(keel_objects PRIVATE "-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=")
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
    target_include_directories(keel_objects SYSTEM PRIVATE ${cuda_headers})
    set_source_files_properties(cuda/library.c PROPERTIES COMPILE_DEFINITIONS
                                "KEEL__TOOLKIT=\"${cuda_toolkit}\";KEEL__WHEEL=$<BOOL:${SKBUILD}>")
else()
    target_sources(keel_objects PRIVATE cuda/absent.c)
endif()

add_library(keel SHARED $<TARGET_OBJECTS:keel_objects>)
add_library(keel_static STATIC $<TARGET_OBJECTS:keel_objects>)
add_library(keel::keel ALIAS keel)
add_library(keel::keel_static ALIAS keel_static)
set_target_properties(keel PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# Its threads and the driver's callbacks outlive a dlclose.
target_link_options(keel PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete,--exclude-libs,ALL>)
set_target_properties(keel_static PROPERTIES OUTPUT_NAME keel)
set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
foreach(library keel keel_static)
    target_include_directories(${library} PUBLIC ${headers})
    target_link_libraries(${library} PRIVATE ${dependencies} PUBLIC m)
endforeach()

if(KEEL_CUDA AND CMAKE_CUDA_COMPILER)
    add_library(keel_device STATIC device/gemm.cu)
    add_library(keel::device ALIAS keel_device)
    set_target_properties(keel_device PROPERTIES CUDA_SEPARABLE_COMPILATION ON EXPORT_NAME device)
    target_include_directories(keel_device PUBLIC ${headers})
    target_compile_definitions(keel_device PUBLIC KEEL_DEVICE_LINKED)
endif()
