# shale_add_shaders(TARGET SOURCES file... [HEADERS] [OUTPUT_DIRECTORY dir] [BASE_DIRECTORY dir] [OUTPUTS variable]
#                   [INCLUDE_DIRECTORIES dir...] [DEFINITIONS NAME[=VALUE]...] [OPTIONS flag...])
#
# Compiles and optimises shaders before TARGET is built. docs/source.md is the manual.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(shale_add_shaders target)
    cmake_parse_arguments(PARSE_ARGV 1 arg
        HEADERS "OUTPUT_DIRECTORY;BASE_DIRECTORY;OUTPUTS" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
    if(NOT TARGET ${target} OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "shale_add_shaders takes a target, and then SOURCES with at least one file")
    endif()
    if(SHALE_EXECUTABLE)
        set(command ${SHALE_EXECUTABLE})
    elseif(TARGET shale::command)
        set(command shale::command)
    else()
        message(FATAL_ERROR "This shale has no command: set SHALE_EXECUTABLE to the path of one that runs here")
    endif()

    if(NOT arg_OUTPUT_DIRECTORY)
        set(arg_OUTPUT_DIRECTORY shaders)
    endif()
    if(NOT arg_BASE_DIRECTORY)
        set(arg_BASE_DIRECTORY .)
    endif()
    cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} NORMALIZE)
    cmake_path(ABSOLUTE_PATH arg_BASE_DIRECTORY NORMALIZE)

    set(flags ${arg_OPTIONS})
    foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
        if(NOT folder MATCHES "^\\$<")
            cmake_path(ABSOLUTE_PATH folder NORMALIZE)
        endif()
        list(APPEND flags "$<$<BOOL:${folder}>:-I$<JOIN:${folder},$<SEMICOLON>-I>>")
    endforeach()
    foreach(macro IN LISTS arg_DEFINITIONS)
        if(macro MATCHES "^\\$<")
            list(APPEND flags "$<$<BOOL:${macro}>:-D$<JOIN:${macro},$<SEMICOLON>-D>>")
        else()
            list(APPEND flags "-D${macro}")
        endif()
    endforeach()

    set(outputs "")
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${arg_BASE_DIRECTORY} OUTPUT_VARIABLE name)
        if(NOT name OR name MATCHES "^\\.\\./")
            cmake_path(GET source FILENAME name)
        endif()
        string(REGEX REPLACE "\\.[sS][pP][vV]$" "" name "${name}")
        cmake_path(APPEND arg_OUTPUT_DIRECTORY "${name}" OUTPUT_VARIABLE output)
        if(arg_HEADERS)
            string(APPEND output .h)
        else()
            string(APPEND output .spv)
        endif()
        get_property(taken GLOBAL PROPERTY SHALE_SHADER_OUTPUTS)
        if(output IN_LIST taken OR output STREQUAL source)
            message(FATAL_ERROR "${source} would overwrite ${output}: give it another OUTPUT_DIRECTORY")
        endif()
        set_property(GLOBAL APPEND PROPERTY SHALE_SHADER_OUTPUTS ${output})
        cmake_path(GET output PARENT_PATH folder)
        add_custom_command(
            OUTPUT ${output}
            COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
            COMMAND ${command} opt ${source} -o ${output} --depfile ${output}.d ${flags}
            DEPENDS ${source} ${command}
            DEPFILE ${output}.d
            COMMENT "Compiling shader ${name}"
            COMMAND_EXPAND_LISTS VERBATIM)
        list(APPEND outputs ${output})
    endforeach()

    # A target of their own, so that TARGET may be from another directory.
    set(name ${target}_shaders)
    while(TARGET ${name})
        string(APPEND name _)
    endwhile()
    add_custom_target(${name} DEPENDS ${outputs})
    add_dependencies(${target} ${name})
    get_target_property(type ${target} TYPE)
    if(arg_HEADERS AND type STREQUAL INTERFACE_LIBRARY)
        target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${arg_OUTPUT_DIRECTORY}>)
    elseif(arg_HEADERS AND NOT type STREQUAL UTILITY)
        target_include_directories(${target} PRIVATE ${arg_OUTPUT_DIRECTORY})
    endif()
    if(arg_OUTPUTS)
        set(${arg_OUTPUTS} ${outputs} PARENT_SCOPE)
    endif()
endfunction()

cmake_policy(POP)
