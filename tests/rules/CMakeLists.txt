add_executable(rule-tests main.c instance.c compare.c possible_ones.c)
target_link_libraries(rule-tests PRIVATE shale_core m)
add_test(NAME rule-tests COMMAND rule-tests)
if(NOT CMAKE_CROSSCOMPILING)
    add_test(NAME rules-are-current
             COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/generate_rules.py --check)
endif()
