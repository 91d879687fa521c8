# unit/NAME.c    a cmocka program, the target and test unit-NAME; it may use internal headers and support/
# cli/test_*.py  end-to-end tests of the command, which they find in $SHALE
# A folder with a CMakeLists.txt of its own is added as it is.

find_package(Python3 REQUIRED COMPONENTS Interpreter)

include_directories(${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
add_compile_definitions(${SHALE_POSIX} SHALE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# These need nothing but the core, and so run on every platform.
add_subdirectory(file_tests)
add_subdirectory(rules)
if(EMSCRIPTEN)
    return()
endif()

find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_package(Threads REQUIRED)
set(test_libraries shale_core ${CMOCKA_LIBRARY} Threads::Threads m)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
if(support_sources)
    add_library(shale_test_support STATIC ${support_sources})
    target_link_libraries(shale_test_support PUBLIC ${test_libraries})
    set(test_libraries shale_test_support)
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_sources)
    cmake_path(GET source STEM name)
    add_executable(unit-${name} ${source})
    target_link_libraries(unit-${name} PRIVATE ${test_libraries})
    add_test(NAME unit-${name} COMMAND unit-${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

if(NOT SHALE_DXIL)
    target_compile_definitions(unit-dxil PRIVATE SHALE_WITHOUT_DXIL)
endif()

add_subdirectory(random)
if(NOT SHALE_COMMAND)
    return()
endif()

file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(script IN LISTS command_tests)
    cmake_path(GET script STEM name)
    string(REGEX REPLACE "^test_" "cli-" name ${name})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "SHALE=${PROJECT_BINARY_DIR}/shale;SHALE_HAS_PNG=$<BOOL:${PNG_FOUND}>;SHALE_HAS_TGSI=$<BOOL:${SHALE_TGSI}>")
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/(file_tests|rules|random)/CMakeLists.txt$")
foreach(folder IN LISTS folders)
    cmake_path(GET folder PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
