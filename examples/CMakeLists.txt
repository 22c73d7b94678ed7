add_library(keel_scene STATIC bundle_adjust/scene.c bundle_adjust/generate.c)
target_include_directories(keel_scene PUBLIC bundle_adjust)
target_link_libraries(keel_scene PUBLIC keel_program)

add_executable(bundle_adjust bundle_adjust/main.c)
keel_embed(bundle_adjust camera_source bundle_adjust/camera.h)
target_link_libraries(bundle_adjust PRIVATE keel_scene)

if(TARGET keel::device)
    add_subdirectory(device_link)
endif()
