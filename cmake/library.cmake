# The core is compiled once. libshale.so and libshale.a export shale_* alone; shale_core, for tests, hides nothing.

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
add_library(shale_objects OBJECT ${core_sources})
target_include_directories(shale_objects PRIVATE include src)
set_source_files_properties(src/api/module.c PROPERTIES COMPILE_DEFINITIONS SHALE_VERSION="${PROJECT_VERSION}")

function(shale_add_library name kind)
    add_library(${name} ${kind} ${ARGN})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${name} PRIVATE m)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
endfunction()

shale_add_library(shale_core STATIC $<TARGET_OBJECTS:shale_objects>)

shale_add_library(shale_shared SHARED $<TARGET_OBJECTS:shale_objects>)
set_target_properties(shale_shared PROPERTIES OUTPUT_NAME shale VERSION ${PROJECT_VERSION} SOVERSION 0)

# An archive cannot hide what its members share, so it holds one object, linked beforehand.
set(merge_flags -r -nostdlib)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    list(APPEND merge_flags ${CMAKE_C_COMPILE_OPTIONS_IPO})
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        list(APPEND merge_flags -flinker-output=nolto-rel)
    endif()
endif()
add_custom_command(
    OUTPUT libshale.o
    COMMAND ${CMAKE_C_COMPILER} ${merge_flags} $<TARGET_OBJECTS:shale_objects> -o libshale.o
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden libshale.o
    DEPENDS shale_objects $<TARGET_OBJECTS:shale_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
shale_add_library(shale_static STATIC ${PROJECT_BINARY_DIR}/libshale.o)
set_target_properties(shale_static PROPERTIES OUTPUT_NAME shale)

add_library(shale::shared ALIAS shale_shared)
add_library(shale::static ALIAS shale_static)

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/shale.pc.in shale.pc @ONLY)
install(TARGETS shale_shared shale_static)
install(DIRECTORY include/shale TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/shale.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
