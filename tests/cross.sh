#!/bin/sh
# cross.sh [windows] [aarch64] [wasm32]: builds the core for these. The last two run tests, and must write
# the same bytes as build/shale.
set -eu
cd "$(dirname "$0")/.."
jobs=${JOBS:-2}

build() {
    echo "== $1"
    cmake --preset "$1" --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O0 -DSHALE_WERROR=ON >/dev/null
    MAKEFLAGS='' cmake --build "build/$1" --parallel "$jobs" -- -k 0 --quiet
}

# The long property tests take minutes under emulation. Plain ctest in the preset's folder runs them too.
run_tests() {
    ctest --test-dir "build/$1" --parallel "$jobs" --output-on-failure --no-tests=error \
        -R '^(file-tests|unit-(api|base|evaluate|image|interp|link|validate))$'
}

# same_bytes PROGRAM...
same_bytes() {
    for shader in examples/*.spv; do
        rm -f build/cross.spv
        "$@" "$shader" build/cross.spv
        build/shale opt "$shader" -o - | cmp - build/cross.spv
    done
}

check_exports() {
    x86_64-w64-mingw32-objdump -p build/windows/libshale.dll |
        sed -n 's/^\t\[ *[0-9]*\] \([a-z_][a-z0-9_]*\)$/\1/p' | sort >build/windows/exported
    nm -D --defined-only --format=just-symbols build/libshale.so | sort | diff - build/windows/exported
}

[ $# != 0 ] || set -- windows aarch64 wasm32
for platform; do
    build "$platform"
    case $platform in
    windows) check_exports ;;
    aarch64) same_bytes qemu-aarch64 build/aarch64/example-optimize ;;
    wasm32) same_bytes node build/wasm32/example-optimize.js ;;
    esac
    [ "$platform" = windows ] || run_tests "$platform"
done
