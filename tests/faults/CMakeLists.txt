# The command, with system calls that go wrong on request.

add_executable(shale-faulty faulty.c ${PROJECT_SOURCE_DIR}/cli/main.c)
target_link_libraries(shale-faulty PRIVATE shale_command)
target_link_options(shale-faulty PRIVATE LINKER:--wrap=write,--wrap=close,--wrap=rename,--wrap=waitpid)

add_test(NAME faults COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/cli/faults.py)
set_tests_properties(faults PROPERTIES ENVIRONMENT SHALE=${CMAKE_CURRENT_BINARY_DIR}/shale-faulty)
