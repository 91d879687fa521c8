#!/bin/sh
# Checks the optimised build in build/: its exports, and a fixed sample of the corpus.
set -eu
cd "$(dirname "$0")/.."
shared=../shared
work=$PWD/build/release-checks
peers=${SPIRV_TOOLS_BIN:-$PWD/build/peers/bin}
rm -rf "$work"
mkdir -p "$work"

echo "== Both libraries export what the headers declare, and nothing else"
cat include/shale/*.h | tr '\n' ' ' | grep -o 'SHALE_API [^(;#]*(' | grep -o 'shale_[a-z0-9_]*($' | tr -d '(' |
    grep -v '^shale_llvm_' | sort >"$work/declared" # libshale-llvm has the others.
nm -D --defined-only --format=just-symbols build/libshale.so | sort | diff "$work/declared" -
nm -g --defined-only --format=just-symbols build/libshale.a | sort | diff "$work/declared" -

echo "== The library has no mutable global"
if objdump -t build/libshale.a | grep -E ' O (\.t?data|\.t?bss|\*COM\*)' | grep -v '\.data\.rel\.ro'; then
    exit 1
fi

echo "== The example builds as its comment says"
cc examples/variants.c -Iinclude build/libshale.a -lm -o "$work/variants"
"$work/variants" examples/blur.comp.spv radius 1 4 >/dev/null

if [ ! -d $shared/tools ] || [ ! -x "$peers/glslc" ]; then
    echo "SKIPPED: the corpus checks, which need $shared and the current Khronos tools"
    exit 0
fi
export SPIRV_TOOLS_BIN="$peers"

echo "== The corpus: accepted, valid, interface kept"
corpus=${SHALE_CORPUS:-build/corpus}
sets="--set spirv-cross --set cts --set amber --set naga --set opencl-cts"
# shellcheck disable=SC2086
[ -f "$corpus/index.tsv" ] || $shared/tools/corpus "$corpus" $sets
for level in -O0 -O -Os; do
    # shellcheck disable=SC2086
    $shared/tools/scoreboard "$corpus" --shale build/shale $sets --sample 60 --timed 0 --level=$level \
        --json "$work/scores.json" --failures "$work/failures.tsv" || {
        cat "$work/failures.tsv"
        exit 1
    }
    # The scoreboard itself passes a module that is refused.
    if grep '\.spv' "$work/failures.tsv"; then
        exit 1
    fi
done

echo "== The corpus: the same bytes on any number of threads, and the same results on lavapipe"
for set in spirv-cross cts amber naga; do
    build/shale opt "$corpus/$set" -o "$work/$set" -j 1
    build/shale opt "$corpus/$set" -o "$work/$set-threads" -j 3
    diff -r "$work/$set" "$work/$set-threads"
    $shared/tools/equiv/equiv "$corpus/$set" "$work/$set" --prefix "$peers/.." --sample 15 --seeds 5 --jobs 2
done

echo "== Damaged and mistaken input"
"$peers/glslangValidator" --quiet -V --target-env vulkan1.1 $shared/cases/loop-continue-break-return.comp \
    -o "$work/case.spv"
$shared/tools/bad-input --run "$PWD/build/shale opt {in} -o {out}" --mutations 100 "$work/case.spv"
