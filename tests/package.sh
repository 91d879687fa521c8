#!/bin/sh
# Uses shale as others do, outside the checkout: from both packages, and from a git URL. Needs the build in build/.
set -eu
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
shader=$root/examples/blur.comp.spv
build/shale opt "$shader" -o "$work/expected.spv"
source=
glslang=
if [ -e build/libshale-glslang.so ]; then
    source=$root/examples/fade.frag
    build/shale opt "$source" --target-env=vulkan1.1 -o "$work/fade.spv"
    glslang=$(dirname "$(ldd build/libshale-glslang.so | awk '/libglslang\.so/ { print $3 }')")
fi

# optimises COMMAND...: given an input and an output, it writes what the built command does.
optimises() {
    rm -f "$work/out.spv"
    "$@"
    cmp "$work/expected.spv" "$work/out.spv"
}

# build_user NAME CMAKE_FLAGS...
build_user() {
    folder=$work/$1
    shift
    cmake -S "$work/user" -B "$folder" -G Ninja -DSHADER_SOURCE="$source" "$@" >/dev/null
    LD_LIBRARY_PATH=$glslang MAKEFLAGS='' cmake --build "$folder" -- --quiet
    optimises "$folder/optimize" "$shader" "$work/out.spv"
    cmp "$work/expected.spv" "$folder/shaders/blur.comp.spv"
    [ -z "$source" ] || cmp "$work/fade.spv" "$folder/shaders/fade.frag.spv"
}

# layer_is_in PREFIX
layer_is_in() {
    manifests=$1/share/vulkan/explicit_layer.d
    layer=$manifests/$(sed -n 's/.*"library_path": "\(.*\)",/\1/p' "$manifests/VkLayer_shale.json")
    [ "$(nm -D --defined-only --format=just-symbols "$layer")" = vkNegotiateLoaderLayerInterfaceVersion ]
}

mkdir "$work/user" "$work/archive"
cp tests/package/user.cmake "$work/user/CMakeLists.txt"
cp examples/optimize.c "$shader" "$work/user"
cpack --config build/CPackConfig.cmake -B "$work/packages" >/dev/null

echo "== The archive: the command, CMake and pkg-config"
tar -xzf "$work"/packages/*.tar.gz -C "$work/archive" --strip-components 1
optimises "$work/archive/bin/shale" opt "$shader" -o "$work/out.spv"
optimises "$work/archive/bin/shale-opt" -O "$shader" -o "$work/out.spv"
for file in man/man1/shale.1 bash-completion/completions/shale zsh/site-functions/_shale \
    fish/vendor_completions.d/shale.fish; do
    [ -s "$work/archive/share/$file" ]
done
build_user static -DCMAKE_PREFIX_PATH="$work/archive"
build_user shared -DCMAKE_PREFIX_PATH="$work/archive" -DBUILD_SHARED_LIBS=ON
objdump -p "$work/shared/optimize" | grep -q 'NEEDED *libshale\.so\.0$'
libraries=$(dirname "$(find "$work/archive" -name libshale.so)")
# shellcheck disable=SC2046
cc examples/optimize.c -o "$work/optimize" $(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs shale)
optimises env LD_LIBRARY_PATH="$libraries" "$work/optimize" "$shader" "$work/out.spv"

echo "== The stripped library is at most 1.2 MB, and needs only libc and libm"
size=$(wc -c <"$libraries/libshale.so")
echo "$size bytes"
[ "$size" -le 1200000 ]
if objdump -p "$libraries/libshale.so" | grep NEEDED | grep -v 'lib[cm]\.so'; then
    exit 1
fi

echo "== Nothing in the archive looks for libraries in a folder of this machine"
if find "$work/archive" -type f \( -name '*.so*' -o -name shale \) -exec objdump -p {} + | grep -E 'R(UN)?PATH'; then
    exit 1
fi

echo "== Each header compiles alone, as C and as C++"
for header in "$work"/archive/include/shale/*.h; do
    cc -x c -std=c11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$work/archive/include" "$header"
    c++ -x c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$work/archive/include" "$header"
done
c++ -x c++ examples/optimize.c -x none -I"$work/archive/include" "$libraries/libshale.a" -o "$work/optimize"
optimises "$work/optimize" "$shader" "$work/out.spv"

echo "== The Vulkan layer is where its manifest says, and exports one function"
layer_is_in "$work/archive"

echo "== The Debian package"
dpkg-deb --extract "$work"/packages/*.deb "$work/debian"
dpkg-deb --field "$work"/packages/*.deb Depends | grep -q libc6
if dpkg-deb --field "$work"/packages/*.deb Depends | grep -E 'llvm|glslang'; then
    exit 1
fi
[ ! -e build/libshale-llvm.so ] || dpkg-deb --field "$work"/packages/*.deb Suggests | grep -q libllvm19
optimises "$work/debian/usr/bin/shale" opt "$shader" -o "$work/out.spv"
layer_is_in "$work/debian/usr"
build_user debian-user -DCMAKE_PREFIX_PATH="$work/debian/usr"

echo "== FetchContent, from a repository that holds the working tree"
git init -q -b main "$work/repository"
cp -r CMakeLists.txt LICENSE README.md cli cmake docs include layer src "$work/repository"
git -C "$work/repository" add .
git -C "$work/repository" -c user.name=test -c user.email=test commit -q -m "The working tree"
build_user fetched -DSHALE_URL="file://$work/repository"
