# A user's project. tests/package.sh builds it outside the checkout, against a package or a git URL.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES C)

if(SHALE_URL)
    include(FetchContent)
    FetchContent_Declare(shale GIT_REPOSITORY ${SHALE_URL} GIT_TAG main)
    FetchContent_MakeAvailable(shale)
else()
    find_package(shale 0.1 REQUIRED)
endif()

add_executable(optimize optimize.c)
target_link_libraries(optimize PRIVATE shale::shale)

shale_add_shaders(optimize SOURCES blur.comp.spv ${SHADER_SOURCE} OPTIONS --target-env=vulkan1.1)
