# find_package(shale): docs/library.md lists the targets.
include(${CMAKE_CURRENT_LIST_DIR}/shale-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/shale-shaders.cmake)

if(NOT TARGET shale::shale)
    add_library(shale::shale INTERFACE IMPORTED)
    if(BUILD_SHARED_LIBS AND TARGET shale::shared)
        target_link_libraries(shale::shale INTERFACE shale::shared)
    else()
        target_link_libraries(shale::shale INTERFACE shale::static)
    endif()
endif()
