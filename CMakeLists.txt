cmake_minimum_required(VERSION 3.21)
project(shale VERSION 0.1.0 DESCRIPTION "A small, fast shader compiler" LANGUAGES C)

option(SHALE_TESTS "Build the tests, which need cmocka and Python" ${PROJECT_IS_TOP_LEVEL})
option(SHALE_VALIDATE "Validate the IR after reading and after every pass" OFF)
option(SHALE_LTO "Optimise across files, where the compiler can" OFF)
option(SHALE_WERROR "Treat warnings as errors" OFF)
option(SHALE_PNG "Let `shale run` read and write PNG images, if libpng is found" ON)
option(SHALE_FUZZ "Build tests/fuzz for libFuzzer, which needs clang" OFF)
set(SHALE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/library.cmake)
include(cmake/command.cmake)

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/programs.cmake)
endif()

if(SHALE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
