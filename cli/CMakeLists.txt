add_library(keel_program STATIC program.c arguments.c chart.c json.c status_line.c)
# It and keel_scene serve with either library: a program gets the static one unless it asks.
target_include_directories(keel_program PUBLIC . ../include)
target_link_libraries(keel_program INTERFACE
                      $<IF:$<BOOL:$<TARGET_PROPERTY:KEEL_SHARED>>,keel,keel_static>)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # Nothing refers to it, so it would not be taken from an archive.
    target_sources(keel_program INTERFACE address_cap.c)
endif()

add_executable(keel_cli main.c cache.c doctor.c info.c inspect.c occupancy.c solve.c)
set_target_properties(keel_cli PROPERTIES OUTPUT_NAME keel)
target_link_libraries(keel_cli PRIVATE keel_program)
