# examples/NAME.c is the target example-NAME. The benchmarks are built only on request.

set(public_library shale_static)
if(TARGET shale_shared)
    set(public_library shale_shared)
endif()

file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS example_sources)
    cmake_path(GET source STEM name)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE ${public_library})
endforeach()

add_library(bench_support STATIC EXCLUDE_FROM_ALL bench/support.c)
target_compile_definitions(bench_support PUBLIC ${SHALE_POSIX})
target_link_libraries(bench_support PUBLIC ${public_library})
add_custom_target(benchmarks)

# bench/NAME.c is the target bench-NAME. Further arguments are libraries.
function(shale_add_benchmark name)
    add_executable(bench-${name} EXCLUDE_FROM_ALL bench/${name}.c)
    target_link_libraries(bench-${name} PRIVATE bench_support ${ARGN})
    add_dependencies(benchmarks bench-${name})
endfunction()

shale_add_benchmark(time ${CMAKE_DL_LIBS})
shale_add_benchmark(forms)
shale_add_benchmark(costs)

find_package(Vulkan QUIET)
if(Vulkan_FOUND)
    shale_add_benchmark(pipelines Vulkan::Vulkan)
endif()

find_program(GLSLANG_VALIDATOR glslangValidator HINTS $ENV{SPIRV_TOOLS_BIN} ${PROJECT_SOURCE_DIR}/build/peers/bin)
if(Vulkan_FOUND AND TARGET shale_llvm AND GLSLANG_VALIDATOR)
    file(GLOB kernel_sources CONFIGURE_DEPENDS bench/kernels/*.c)
    file(GLOB kernel_shaders CONFIGURE_DEPENDS bench/kernels/*.comp)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/kernels)
    foreach(shader IN LISTS kernel_shaders)
        cmake_path(GET shader STEM name)
        add_custom_command(OUTPUT kernels/${name}.spv DEPENDS ${shader} VERBATIM
            COMMAND ${GLSLANG_VALIDATOR} --quiet -V --target-env vulkan1.2 ${shader} -o kernels/${name}.spv)
        list(APPEND kernel_sources ${PROJECT_BINARY_DIR}/kernels/${name}.spv)
    endforeach()
    add_executable(bench-kernels EXCLUDE_FROM_ALL ${kernel_sources})
    target_compile_definitions(bench-kernels PRIVATE KERNEL_FOLDER="${PROJECT_BINARY_DIR}/kernels")
    target_link_libraries(bench-kernels PRIVATE bench_support shale_llvm Vulkan::Vulkan m)
    add_dependencies(benchmarks bench-kernels)

    # Plain C is the limit, so it gets all that the compiler can do.
    set(vectorise $<IF:$<C_COMPILER_ID:GNU>,-ftree-loop-vectorize,-fvectorize>)
    set_source_files_properties(bench/kernels/plain.c PROPERTIES
        COMPILE_OPTIONS "-O3;-march=native;-ffast-math;-ffp-contract=fast;$<$<CONFIG:Release>:${vectorise}>")
endif()
