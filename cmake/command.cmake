# The `shale` command. It sees the public headers alone.

find_package(Threads REQUIRED)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/cli/(main|glslang/module)\\.c$")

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

file(RELATIVE_PATH modules_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/shale)
set_property(SOURCE cli/source/glslang.c PROPERTY COMPILE_DEFINITIONS
    SHALE_MODULES_FROM_COMMAND="${modules_from_command}")
if(SHALE_GLSLANG)
    include(cmake/glslang.cmake)
endif()

# Under this name the command takes spirv-opt's place.
add_custom_command(TARGET shale POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:shale> $<TARGET_FILE:shale>-opt VERBATIM)
install(FILES $<TARGET_FILE:shale>-opt TYPE BIN)

foreach(name shale shale-opt)
    install(FILES cli/completion/shale.bash RENAME ${name}
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES cli/completion/shale.fish RENAME ${name}.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endforeach()
install(FILES cli/completion/shale.zsh RENAME _shale DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

# It is made by running the command.
if(NOT CMAKE_CROSSCOMPILING AND NOT SHALE_SANITIZE)
    add_custom_command(
        OUTPUT shale.1
        COMMAND ${CMAKE_COMMAND} -DSHALE=$<TARGET_FILE:shale> -DOUTPUT=shale.1 -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake
        DEPENDS shale cmake/manual.cmake
        VERBATIM)
    add_custom_target(shale_manual ALL DEPENDS shale.1)
    install(FILES ${PROJECT_BINARY_DIR}/shale.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    file(WRITE ${PROJECT_BINARY_DIR}/shale-opt.1 ".so man1/shale.1\n")
    install(FILES ${PROJECT_BINARY_DIR}/shale-opt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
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
