# The core is compiled once. libshale.so and libshale.a export shale_* alone; shale_core, for tests, hides nothing.

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/llvm/([a-z0-9_]+/)?[a-z0-9_]+\\.c$")
if(SHALE_TGSI)
    set_source_files_properties(src/api/tgsi.c PROPERTIES COMPILE_DEFINITIONS SHALE_TGSI)
else()
    list(FILTER core_sources EXCLUDE REGEX "/src/tgsi/([a-z]+/)?[a-z_]+\\.c$")
endif()
if(NOT SHALE_DXIL)
    list(FILTER core_sources EXCLUDE REGEX "/src/dxil/[a-z_]+\\.c$")
    set_source_files_properties(src/api/dxil.c PROPERTIES COMPILE_DEFINITIONS SHALE_WITHOUT_DXIL)
endif()
add_library(shale_objects OBJECT ${core_sources})
target_include_directories(shale_objects PRIVATE include src)
target_compile_definitions(shale_objects PRIVATE SHALE_BUILDING)
set_source_files_properties(src/api/module.c PROPERTIES COMPILE_DEFINITIONS SHALE_VERSION="${PROJECT_VERSION}")

# A release compiles for speed what the time of `shale opt`, the interpreter, lowering and DXIL goes to most, and the
# rest for size, which is two fifths less code. Each entry is a pattern for the start of a path.
set(hot_sources
    "base/" "grammar/" "binary/" "api/pipeline"
    "spirv/read/(annotations|common|functions|globals|ids|instructions|module|scopes|structure)"
    "spirv/write/(control|globals|instructions|legalize|module)"
    "ir/(builder|constants|control|copy|evaluate\\.|fold_|graph|module|notes|restructure|rewrite|signature|types)"
    "analysis/(alias|known_bits|liveness|loops|speculation)"
    "opt/(algebra|capabilities|dead_|forward_|inline|numbering|optimize|rule_|simplify|split_variables|variables_to_ssa)"
    "opt/flow/(branches|constructs|facts|phis|selects|unroll)"
    "interp/execute" "dxil/(bitstream|hash)"
    "lower/(expression|support|memory/plan|registers/(out_of_ssa|vectors)|wide/(language|words))"
    "lower/alu/(aggregates|alu|bit_size|bool|pieces|scalarize)")
file(GLOB_RECURSE cold_sources RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER cold_sources EXCLUDE REGEX "^src/llvm/")
foreach(pattern IN LISTS hot_sources)
    list(FILTER cold_sources EXCLUDE REGEX "^src/${pattern}")
endforeach()
set(for_size -Os)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    # Each of these optimisations makes more code than it saves, mostly by keeping more values alive at once.
    set(for_size -Oz -fno-caller-saves -fno-forward-propagate -fno-gcse -fno-move-loop-invariants -fno-tree-sra
        -fno-inline-functions-called-once -fno-expensive-optimizations -fno-cse-follow-jumps -fno-ipa-sra)
endif()
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:${for_size}>")

# Unwind tables are an eighth of the library, and nothing unwinds through it. RelWithDebInfo keeps them, for profilers.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    target_compile_options(shale_objects PRIVATE
        "$<$<CONFIG:Release>:-fno-asynchronous-unwind-tables;-fno-unwind-tables>")
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    target_compile_options(shale_objects PRIVATE
        "$<$<CONFIG:Release>:-fno-align-functions;-fno-align-jumps;-fno-align-loops;-freorder-blocks-algorithm=simple>"
        "$<$<CONFIG:Release>:-fno-tree-vectorize;--param=max-jump-thread-duplication-stmts=4>")
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        # These pass many structs by value. Compiled for size, they would use `rep movs`, which is slow to start.
        file(GLOB copying_sources src/lower/memory/*.c)
        set_property(SOURCE ${copying_sources} APPEND PROPERTY COMPILE_OPTIONS
            $<$<CONFIG:Release>:-mstringop-strategy=libcall>)
        target_compile_options(shale_objects PRIVATE $<$<CONFIG:Release>:-malign-data=abi>)
    endif()
endif()

function(shale_add_library name kind)
    add_library(${name} ${kind} ${ARGN})
    target_include_directories(${name} PUBLIC
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${name} PRIVATE m)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
endfunction()

# Names a target shale::NAME, here and in the installed package.
function(shale_export target name)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
        add_executable(shale::${name} ALIAS ${target})
    else()
        add_library(shale::${name} ALIAS ${target})
    endif()
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS ${target} EXPORT shale-targets)
endfunction()

shale_add_library(shale_core STATIC $<TARGET_OBJECTS:shale_objects>)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT EMSCRIPTEN)
    # An archive cannot hide what its members share, so it holds one object, linked beforehand.
    set(merge_flags -r -nostdlib)
    if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
        list(APPEND merge_flags ${CMAKE_C_COMPILE_OPTIONS_IPO})
        if(CMAKE_C_COMPILER_ID STREQUAL GNU)
            list(APPEND merge_flags -flinker-output=nolto-rel)
        endif()
    endif()
    add_custom_command(
        OUTPUT libshale.o
        COMMAND ${CMAKE_C_COMPILER} ${merge_flags} $<TARGET_OBJECTS:shale_objects> -o libshale.o
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden libshale.o
        DEPENDS shale_objects $<TARGET_OBJECTS:shale_objects>
        COMMAND_EXPAND_LISTS VERBATIM)
    shale_add_library(shale_static STATIC ${PROJECT_BINARY_DIR}/libshale.o)
else()
    shale_add_library(shale_static STATIC $<TARGET_OBJECTS:shale_objects>)
endif()
set_target_properties(shale_static PROPERTIES OUTPUT_NAME shale)
shale_export(shale_static static)

if(NOT EMSCRIPTEN)
    shale_add_library(shale_shared SHARED $<TARGET_OBJECTS:shale_objects>)
    set_target_properties(shale_shared PROPERTIES OUTPUT_NAME shale VERSION ${PROJECT_VERSION} SOVERSION 0)
    shale_export(shale_shared shared)
    # In one partition every caller knows which registers its callees keep.
    if(CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_C_COMPILER_ID STREQUAL GNU)
        target_link_options(shale_shared PRIVATE -flto-partition=one)
    endif()
    # A bit for each relocated pointer, in place of 24 bytes. The loader must know the form too.
    include(CheckCSourceCompiles)
    set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
    set(CMAKE_REQUIRED_QUIET ON)
    check_c_source_compiles([[
        #include <features.h>
        _Static_assert(__GLIBC_PREREQ(2, 36), "");
        int main(void) {}]] SHALE_PACK_RELOCATIONS)
    unset(CMAKE_REQUIRED_LINK_OPTIONS)
    if(SHALE_PACK_RELOCATIONS)
        target_link_options(shale_shared PRIVATE LINKER:-z,pack-relative-relocs)
    endif()
endif()

# The user's BUILD_SHARED_LIBS picks what shale::shale is, here and in shale-config.cmake.
if(BUILD_SHARED_LIBS AND TARGET shale_shared)
    add_library(shale::shale ALIAS shale_shared)
else()
    add_library(shale::shale ALIAS shale_static)
endif()
