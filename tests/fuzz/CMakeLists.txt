# NAME.c is the program fuzz-NAME. With SHALE_FUZZ it is a fuzzer; without, it runs the files that it is given.
# regressions/NAME holds inputs that it must survive.

add_library(shale_fuzz_support STATIC exercise.c mutate_spirv.c mutate_text.c ../support/pass_lists.c)
target_link_libraries(shale_fuzz_support PUBLIC shale_command)
if(NOT SHALE_FUZZ)
    target_sources(shale_fuzz_support PRIVATE replay.c)
endif()
add_custom_target(fuzzers)

foreach(name spirv text binary passes amber tgsi)
    add_executable(fuzz-${name} ${name}.c)
    target_link_libraries(fuzz-${name} PRIVATE shale_fuzz_support)
    target_link_options(fuzz-${name} PRIVATE $<$<BOOL:${SHALE_FUZZ}>:-fsanitize=fuzzer>)
    add_dependencies(fuzzers fuzz-${name})
    file(GLOB inputs CONFIGURE_DEPENDS regressions/${name}/*)
    if(inputs)
        add_test(NAME fuzz-${name} COMMAND fuzz-${name} ${inputs})
        set_tests_properties(fuzz-${name} PROPERTIES TIMEOUT 60)
    endif()
endforeach()

foreach(function calloc exit fopen mkdtemp posix_spawnp run_read_file shader_compile shader_run_spirv_opt
                 shale_options_create shale_run_dispatch words_end_block)
    target_link_options(fuzz-amber PRIVATE LINKER:--wrap=${function})
endforeach()
