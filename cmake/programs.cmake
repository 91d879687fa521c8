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
