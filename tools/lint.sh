#!/usr/bin/env bash
# Formatting, warnings under both compilers, clang-tidy, the scripts' checkers, and the generated grammar.
# To save two more builds, gcc's also serves ThreadSanitizer and clang's the fuzzers.
# Runs every check, and fails at the end if any did. `make lint` installs what it needs.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
jobs=${JOBS:-2}
conda=${SHALE_LINT_PREFIX:-build/lint}
failed=()

check() {
    echo "== $*"
    "$@" || failed+=("$*")
}

files() {
    git ls-files --cached --others --exclude-standard "$@" ':!*_generated.*'
}

formatting() {
    files '*.c' '*.h' | xargs clang-format --dry-run --Werror
}

warnings() {
    cmake --preset dev -B "build/$1" -DCMAKE_C_COMPILER="$1" -DCMAKE_C_FLAGS_DEBUG="$2" -DSHALE_WERROR=ON \
        "${@:3}" >/dev/null &&
        MAKEFLAGS='' cmake --build "build/$1" --parallel "$jobs" --target all benchmarks -- -k 0 --quiet
}

same_bytes_from_both_compilers() {
    for compiler in gcc clang; do
        rm -rf "build/$compiler/optimised"
        "build/$compiler/shale" opt examples -o "build/$compiler/optimised" || return
    done
    diff -r build/gcc/optimised build/clang/optimised
}

# Without random addresses where that is allowed, since ThreadSanitizer cannot start under some kernels' wide ranges.
no_data_races() {
    local launcher=(setarch "$(uname -m)" -R)
    "${launcher[@]}" true 2>/dev/null || launcher=(env)
    "${launcher[@]}" build/gcc/tests/unit-threads && "${launcher[@]}" build/gcc/tests/layer/layer-driver
}

tidy() {
    local unbuilt=()
    [ -e build/clang/libshale-glslang.so ] || unbuilt=(':!cli/glslang')
    files '*.c' "${unbuilt[@]}" | xargs -P "$jobs" -n 8 clang-tidy -p build/clang --quiet 2>&1 | sed '/warnings\? generated/d'
}

shell_scripts() {
    files '*.sh' .ci/run | xargs shellcheck
}

python_style() {
    "$conda/bin/ruff" check --quiet && "$conda/bin/ruff" format --quiet --diff
}

# A folder at a time, since each is a program of its own.
python_types() {
    files '*.py' | xargs dirname | sort -u | xargs -n 1 "$conda/bin/mypy" --strict --no-error-summary
}

grammar_is_current() {
    mkdir -p build/grammar &&
        python3 tools/generate_grammar.py "$conda/include/spirv/unified1" -o build/grammar &&
        for file in build/grammar/*; do
            cmp "$file" "src/grammar/${file##*/}" || return
        done
}

check formatting
check warnings gcc -Og -DSHALE_SANITIZE=thread
check warnings clang -O0 -DSHALE_SANITIZE=address,undefined -DSHALE_FUZZ=ON
check no_data_races
check python3 -B tools/fuzz.py --build build/clang --runs 500 --fresh
check same_bytes_from_both_compilers
check tidy
check shell_scripts
if [ -x "$conda/bin/ruff" ]; then
    check python_style
    check python_types
    check grammar_is_current
else
    echo "SKIPPED, since $conda is missing: python_style, python_types, grammar_is_current"
fi

for name in "${failed[@]}"; do
    echo "FAILED: $name"
done
[ "${#failed[@]}" = 0 ]
