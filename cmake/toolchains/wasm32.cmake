# WebAssembly, from Emscripten, since shale needs setjmp and wasi-libc has none. Tests run under Node.js.
find_program(EMSCRIPTEN_CONFIG em-config REQUIRED)
execute_process(COMMAND ${EMSCRIPTEN_CONFIG} EMSCRIPTEN_ROOT OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE)
include(${root}/cmake/Modules/Platform/Emscripten.cmake)

# The host's files, and a stack that is deep enough for the deepest nesting.
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-sNODERAWFS -sSINGLE_FILE -sEXIT_RUNTIME -sTOTAL_STACK=8MB -sINITIAL_MEMORY=64MB -sALLOW_MEMORY_GROWTH")
