# keel_embed(TARGET SYMBOL FILE) gives TARGET the file's text as `const char SYMBOL[]`, for example
# a model's source.
function(keel_embed target symbol file)
    get_filename_component(file "${file}" ABSOLUTE)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}_${symbol}.c")
    set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake")
    add_custom_command(
        OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" "-DSYMBOL=${symbol}" "-DFILES=${file}" "-DOUTPUT=${output}"
                -P "${script}"
        DEPENDS "${file}" "${script}"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}")
endfunction()
