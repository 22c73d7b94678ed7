add_library(keel_mpi SHARED nccl.c ranks.c team.c)
add_library(keel::mpi ALIAS keel_mpi)
set_target_properties(keel_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi
                      INSTALL_RPATH "$ORIGIN")
find_package(Threads REQUIRED)
target_link_libraries(keel_mpi PUBLIC keel MPI::MPI_C PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
