# A thin layer over CMake's presets. docs/building.md explains each target.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
BUILD = MAKEFLAGS= cmake --build --parallel $(JOBS) --preset

# The Khronos tools: the caller's, else those that `make test` installs, else whatever is on PATH.
export SPIRV_TOOLS_BIN ?= $(CURDIR)/build/peers/bin
export PATH := $(SPIRV_TOOLS_BIN):$(PATH)

.PHONY: all run test cross lint format bench examples install package clean

all: build/.configured
	@$(BUILD) release

build/.configured:
	@tools/install-dependencies.sh build
	CMAKE_GENERATOR=$$(command -v ninja >/dev/null && echo Ninja) cmake --preset release
	@touch $@

run: all
	build/shale opt examples -o build/optimised
	build/shale print examples/fade.frag.spv
	build/shale print build/optimised/fade.frag.spv
	build/shale info --compare examples build/optimised

test:
	@tools/install-dependencies.sh test
	@$(MAKE) --no-print-directory all
	cmake --preset debug
	$(BUILD) debug
	ctest --preset debug --parallel $(JOBS)
	tests/release.sh
	tests/package.sh

cross: all
	@tools/install-dependencies.sh cross
	JOBS=$(JOBS) tests/cross.sh

lint:
	@tools/install-dependencies.sh lint
	JOBS=$(JOBS) tools/lint.sh

format:
	git ls-files -z '*.c' '*.h' ':!*_generated.*' | xargs -0 clang-format -i

bench: all
	@tools/install-dependencies.sh bench
	@$(BUILD) release --target bench-time
	python3 -B bench/compare.py $(BENCH_FLAGS) $(or $(CORPUS),examples)

# The compiled examples are committed, so that `make run` needs no GLSL compiler.
examples:
	for source in examples/*.vert examples/*.frag examples/*.comp; do \
		glslangValidator --quiet -V --target-env vulkan1.1 $$source -o $$source.spv || exit 1; \
	done

install: all
	cmake --install build --prefix $(PREFIX)

package: all
	cpack --config build/CPackConfig.cmake

clean:
	rm -rf build
