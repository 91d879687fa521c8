# The `shale` command. It sees the public headers alone.

find_package(Threads REQUIRED)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/cli/main\\.c$")

# All but main, for tests to link as well.
add_library(shale_command STATIC ${command_sources})
target_include_directories(shale_command PUBLIC cli)
target_compile_definitions(shale_command PUBLIC ${SHALE_POSIX})
target_link_libraries(shale_command PUBLIC shale_core Threads::Threads m)

add_executable(shale cli/main.c)
target_link_libraries(shale PRIVATE shale_command)
shale_export(shale command)

# Loaded only when it is asked for, from beside the command or from where it is installed.
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(cli/compile/llvm_library.c PROPERTIES
    COMPILE_DEFINITIONS SHALE_LIB_FROM_BIN="${lib_from_bin}")
target_link_libraries(shale_command PUBLIC ${CMAKE_DL_LIBS})
if(TARGET shale_llvm)
    add_dependencies(shale shale_llvm)
endif()

if(SHALE_PNG)
    # Archives where there are any: loading two more shared libraries takes longer than optimising a shader.
    find_library(PNG_LIBRARY NAMES libpng.a png)
    find_library(ZLIB_LIBRARY NAMES libz.a z)
    find_package(PNG)
    if(PNG_FOUND)
        target_compile_definitions(shale_command PRIVATE SHALE_HAVE_PNG)
        target_link_libraries(shale_command PRIVATE PNG::PNG)
    endif()
endif()
