# The Vulkan layer. It sees the public headers alone, and holds its own copy of the library.

find_path(VULKAN_LAYER_HEADERS vulkan/vk_layer.h HINTS $ENV{VULKAN_SDK}/include)
if(NOT VULKAN_LAYER_HEADERS)
    message(STATUS "The Vulkan layer is left out: it needs Vulkan's headers (libvulkan-dev)")
    return()
endif()
find_package(Threads REQUIRED)

file(GLOB layer_sources CONFIGURE_DEPENDS layer/*.c)
add_library(shale_layer MODULE ${layer_sources})
target_include_directories(shale_layer SYSTEM PRIVATE ${VULKAN_LAYER_HEADERS})
target_compile_definitions(shale_layer PRIVATE ${SHALE_POSIX} VK_NO_PROTOTYPES)
target_link_libraries(shale_layer PRIVATE shale_static Threads::Threads m)
target_link_options(shale_layer PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/layer/exports.map)
set_target_properties(shale_layer PROPERTIES
    OUTPUT_NAME VkLayer_shale LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/layer>)

# Each manifest names the library by a path from itself, so either tree can be moved.
set(library_folder .)
configure_file(layer/manifest.json.in layer/VkLayer_shale.json @ONLY)
set(manifest_folder vulkan/explicit_layer.d)
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_DATADIR}/${manifest_folder} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(layer/manifest.json.in layer-installed/VkLayer_shale.json @ONLY)

install(TARGETS shale_layer LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ${PROJECT_BINARY_DIR}/layer-installed/VkLayer_shale.json
    DESTINATION ${CMAKE_INSTALL_DATADIR}/${manifest_folder})
