add_executable(random-programs main.c)
target_link_libraries(random-programs PRIVATE ${test_libraries})
add_test(NAME random-programs COMMAND random-programs --count 300)
