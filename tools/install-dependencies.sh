#!/bin/sh
# Installs what is missing for `build`, `test`, `cross`, `bench` or `lint`: Debian packages with apt, and newer tools
# from conda-forge into build/ where micromamba exists. Ends by listing what has to be skipped.
set -eu
cd "$(dirname "$0")/.."

have() {
    command -v "$1" >/dev/null
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    if ! have dpkg-query; then
        echo "note: this is not Debian, so install these yourself if a step fails: $*"
        return
    fi
    missing=
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing with apt:$missing"
    as_root apt-get update -qq
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
    rm -f build/.configured # So that CMake finds a new library.
}

# conda_install FOLDER PACKAGE...; fails where there is no micromamba. A changed list installs afresh.
conda_install() {
    prefix=$PWD/build/$1
    shift
    [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
    have micromamba || return 1
    echo "Installing from conda-forge into $prefix: $*"
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" || exit
    echo "$*" >"$prefix/.packages"
    rm -f build/.configured
}

install_build_tools() {
    { have cc && have cmake; } || apt_install gcc libc6-dev cmake ninja-build libpng-dev libvulkan-dev
}

# Fails where only Debian's older tools are to be had.
install_khronos_tools() {
    if [ "${SPIRV_TOOLS_BIN:-$PWD/build/peers/bin}" != "$PWD/build/peers/bin" ]; then
        [ ! -x "$SPIRV_TOOLS_BIN/spirv-val" ] || return 0
        echo "error: \$SPIRV_TOOLS_BIN is $SPIRV_TOOLS_BIN, which holds no spirv-val" >&2
        exit 1
    fi
    conda_install peers spirv-tools=2026.4 glslang=16.6 shaderc mesa-lavapipe=26.2.3 libvulkan-loader
}

case "${1:-}" in
build)
    install_build_tools
    ;;
test)
    install_build_tools
    apt_install ninja-build libcmocka-dev libpng-dev libvulkan-dev llvm-19-dev pkgconf python3 git g++ dpkg-dev file
    apt_install clang-14 llvm-spirv-14 llvm-15 groff-base zsh fish
    apt_install libvirglrenderer1 libegl-mesa0 libgl1-mesa-dri libgl1
    if ! install_khronos_tools; then
        apt_install spirv-tools glslang-tools
        echo "Without micromamba the tests use Debian's Khronos tools, which reject many current modules."
        echo "SKIPPED: the corpus checks (validity, interface, equivalence on lavapipe, damaged input)"
        echo "SKIPPED: GLSL and HLSL input, which need a newer glslang's library"
        echo "SKIPPED: tests whose shaders need a newer glslang (subgroup rotation, cooperative matrices)"
    fi
    ;;
cross)
    if have dpkg && ! dpkg --print-foreign-architectures | grep -q arm64; then
        echo "Letting apt install arm64 packages"
        as_root dpkg --add-architecture arm64
    fi
    apt_install ninja-build python3 gcc-mingw-w64-x86-64-win32 emscripten nodejs \
        gcc-aarch64-linux-gnu libc6-dev-arm64-cross libcmocka-dev:arm64 qemu-user
    ;;
bench)
    apt_install python3
    install_khronos_tools || apt_install spirv-tools
    ;;
lint)
    install_build_tools
    apt_install ninja-build libcmocka-dev libpng-dev libvulkan-dev llvm-19-dev python3 git clang clang-format clang-tidy \
        libclang-rt-dev shellcheck
    conda_install lint ruff=0.16.9 mypy=2.3.0 spirv-headers=1.4.350.0 ||
        echo "SKIPPED without micromamba: ruff, mypy, and the check that the generated grammar is current"
    ;;
*)
    echo "usage: $0 build|test|cross|bench|lint" >&2
    exit 2
    ;;
esac
