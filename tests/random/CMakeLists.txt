add_executable(random-programs main.c)
target_link_libraries(random-programs PRIVATE ${test_libraries})
add_test(NAME random-programs COMMAND random-programs --count 300)

add_executable(pass-sweep sweep.c)
target_link_libraries(pass-sweep PRIVATE ${test_libraries})
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.spv)
add_test(NAME pass-sweep COMMAND pass-sweep --lists 40 ${examples})
