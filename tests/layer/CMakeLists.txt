# layer-client is an application for cli/test_layer.py. layer-driver plays the loader and a driver that can fail.

if(NOT TARGET shale_layer)
    return()
endif()
include_directories(${PROJECT_SOURCE_DIR}/layer)
include_directories(SYSTEM ${VULKAN_LAYER_HEADERS})

add_executable(layer-driver driver.c)
target_compile_definitions(layer-driver PRIVATE LAYER_LIBRARY="$<TARGET_FILE:shale_layer>")
target_link_libraries(layer-driver PRIVATE ${test_libraries} ${CMAKE_DL_LIBS})
add_dependencies(layer-driver shale_layer)
add_test(NAME layer-driver COMMAND layer-driver WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

find_library(VULKAN_LOADER vulkan)
if(VULKAN_LOADER)
    add_executable(layer-client client.c)
    target_link_libraries(layer-client PRIVATE ${VULKAN_LOADER})
    add_dependencies(layer-client shale_layer)
endif()
