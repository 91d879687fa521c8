# Flags for everything in the project.

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# A fused multiply-add would make folded constants depend on the host.
add_compile_options(-Wall -Wextra -Wconversion -ffp-contract=off)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_compile_options(-fno-semantic-interposition)
endif()

# -O3 is no faster here, and a sixth larger.
string(REPLACE -O3 -O2 CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

# Nearly every loop here runs over two or three operands: vectorising them, or calling memcpy, only costs time.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    set(SHALE_SHORT_LOOPS -fno-tree-loop-vectorize -fno-tree-loop-distribute-patterns)
else()
    set(SHALE_SHORT_LOOPS -fno-vectorize -fno-unroll-loops)
endif()
add_compile_options("$<$<CONFIG:Release>:${SHALE_SHORT_LOOPS}>")

# Its isnan and the like are macros that convert a double to float in an arm that is not taken.
if(MINGW)
    add_compile_options(-Wno-float-conversion)
endif()

if(SHALE_WERROR)
    add_compile_options(-Werror)
endif()

if(SHALE_VALIDATE)
    add_compile_definitions(SHALE_VALIDATE)
endif()

if(SHALE_SANITIZE)
    add_compile_options(-fsanitize=${SHALE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SHALE_SANITIZE})
endif()

if(SHALE_SANITIZE MATCHES address)
    add_compile_definitions(SHALE_ADDRESS_SANITIZER)
endif()

if(SHALE_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(SHALE_LTO)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION LANGUAGES C)
endif()

# What programs outside the core may use of the system.
set(SHALE_POSIX _XOPEN_SOURCE=700 _DEFAULT_SOURCE)
