add_executable(file-tests main.c eval.c match.c)
target_link_libraries(file-tests PRIVATE shale_core m)
add_test(NAME file-tests COMMAND file-tests tests/ir WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
