# examples/NAME.c is the target example-NAME. The benchmark is built only on request.

file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS example_sources)
    cmake_path(GET source STEM name)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE shale_shared)
endforeach()

add_executable(bench-time EXCLUDE_FROM_ALL bench/time.c)
target_compile_definitions(bench-time PRIVATE ${SHALE_POSIX})
target_link_libraries(bench-time PRIVATE shale_shared ${CMAKE_DL_LIBS})

add_executable(bench-forms EXCLUDE_FROM_ALL bench/forms.c)
target_compile_definitions(bench-forms PRIVATE ${SHALE_POSIX})
target_link_libraries(bench-forms PRIVATE shale_shared)

find_package(Vulkan QUIET)
if(Vulkan_FOUND)
    add_executable(bench-pipelines EXCLUDE_FROM_ALL bench/pipelines.c)
    target_link_libraries(bench-pipelines PRIVATE shale_shared Vulkan::Vulkan)
endif()
