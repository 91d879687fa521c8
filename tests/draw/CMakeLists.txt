# The program that draws pipelines for cli/test_link.py and cli/draw_pairs.py. Without Vulkan, nothing is drawn.

find_path(VULKAN_HEADERS vulkan/vulkan.h)
find_library(VULKAN_LOADER vulkan)
if(VULKAN_HEADERS AND VULKAN_LOADER)
    add_executable(draw draw.c)
    target_include_directories(draw SYSTEM PRIVATE ${VULKAN_HEADERS})
    target_link_libraries(draw PRIVATE ${VULKAN_LOADER})
    # The driver is not ours to sanitize.
    target_compile_options(draw PRIVATE -fno-sanitize=all)
    target_link_options(draw PRIVATE -fno-sanitize=all)
endif()
