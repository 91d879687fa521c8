# The `shale` command. It sees the public headers alone.

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(shale ${command_sources})
target_include_directories(shale PRIVATE cli)
target_compile_definitions(shale PRIVATE ${SHALE_POSIX})
target_link_libraries(shale PRIVATE shale_core Threads::Threads m)
install(TARGETS shale)

if(SHALE_PNG)
    # Archives where there are any: loading two more shared libraries takes longer than optimising a shader.
    find_library(PNG_LIBRARY NAMES libpng.a png)
    find_library(ZLIB_LIBRARY NAMES libz.a z)
    find_package(PNG)
    if(PNG_FOUND)
        target_compile_definitions(shale PRIVATE SHALE_HAVE_PNG)
        target_link_libraries(shale PRIVATE PNG::PNG)
    endif()
endif()
