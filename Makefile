# Each target sets up what it needs, starting from a bare checkout.
.DEFAULT_GOAL := build
.PHONY: build test unit e2e simulate chaos fuzz asan tsan lint format demo dist clean

ENV := $(shell realpath -m .env)
export PATH := $(ENV)/bin:$(PATH)
JOBS ?= $(shell nproc)
TARGETS ?= tenon tenon-sandbox
IMAGE ?= tenon
CONFIGURE := cmake -G Ninja -DCMAKE_PREFIX_PATH=$(ENV) -DCMAKE_C_COMPILER=$(ENV)/bin/gcc \
	-DCMAKE_CXX_COMPILER=$(ENV)/bin/g++ --log-level=WARNING
SOURCES = $(shell find $(wildcard src sandbox tests bench) -name '*.[ch]pp') $(wildcard cmake/*.c)

# Named for the content of environment.yml, so that only a real change installs anything.
ENV_READY := .env/.ready-$(firstword $(shell sha256sum environment.yml))

$(ENV_READY):
	scripts/install-env.sh $(ENV)
	touch $@

build/build.ninja: | $(ENV_READY)
	env $(CONFIGURE) -B build

build: build/build.ninja $(ENV_READY)
	env ninja -C build -j $(JOBS) $(TARGETS)

test: unit e2e

unit: TARGETS := all
unit: build
	env ctest --test-dir build --output-on-failure -j $(JOBS)

# These tests mostly wait, so more run at once than there are cores.
PYTEST := pytest --numprocesses $(shell echo $$(($(JOBS) + 1))) --dist loadfile

e2e: build
	env $(PYTEST)

# The long checks, which docs/reliability.md describes.
SEEDS ?= 1-1000
MINUTES ?= 10

simulate: TARGETS := tenon-simulate
simulate: build
	build/bin/tenon-simulate $(SEEDS)

chaos: build
	env MINUTES=$(MINUTES) pytest -s tests/e2e/chaos.py

# libFuzzer comes only with Clang.
build/asan/build.ninja: SANITIZE := address,undefined,fuzzer-no-link
build/tsan/build.ninja: SANITIZE := thread
build/%san/build.ninja: | $(ENV_READY)
	env $(CONFIGURE) -B $(@D) -DTENON_SANITIZE=$(SANITIZE) -DCMAKE_C_COMPILER=$(ENV)/bin/clang-22 \
		-DCMAKE_CXX_COMPILER=$(ENV)/bin/clang++-22

# The tests of the packages use the plain build.
asan tsan: %: build/%/build.ninja build
	env ninja -C build/$@ -j $(JOBS)
	rm -f build/$@/report.*
	env ctest --test-dir build/$@ --output-on-failure -j $(JOBS) && \
		TENON_BIN=$(CURDIR)/build/$@/bin $(PYTEST); \
		passed=$$?; ! grep -sH SUMMARY build/$@/report.* && exit $$passed

fuzz: build/asan/build.ninja
	env ninja -C build/asan -j $(JOBS) tenon-fuzz
	cd build/asan && bin/tenon-fuzz | xargs -P $(JOBS) -I NAME env TENON_FUZZ=corpus/NAME \
		bin/tenon-fuzz corpus/NAME -max_total_time=$$(($(MINUTES) * 60)) -timeout=10 -verbosity=0 \
		-rss_limit_mb=1024 -print_final_stats=1

demo: build
	@scripts/demo.sh

# The files of a release, from a hardened build of its own. IMAGE is the repository that the
# packaged chart names.
dist: $(ENV_READY)
	env $(CONFIGURE) -B build/dist -DTENON_HARDEN=ON -DTENON_BUILD_TESTS=OFF
	env ninja -C build/dist -j $(JOBS) tenon
	rm -rf dist
	env python scripts/package --build build/dist --out dist --image '$(IMAGE)'

# clang-tidy cannot read GCC's precompiled headers, so it gets a build tree of its own.
# `make lint ONLY=tenon_kube` narrows it to the batches whose path matches.
lint: $(ENV_READY)
	@env clang-format --dry-run --Werror $(SOURCES)
	env shellcheck .ci/run scripts/*.sh src/cli/completion/*.bash
	env ruff check -q . && ruff format -q --check .
	env mypy scripts
	@env $(CONFIGURE) -B build/lint -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null
	env run-clang-tidy -p build/lint -quiet -j $(JOBS) \
		-extra-arg=-isystem$(ENV)/include -extra-arg=-Wno-unknown-warning-option \
		'^(?!.*/(embedded/|empty\.cpp)).*$(ONLY)'

format: $(ENV_READY)
	@env clang-format -i $(SOURCES)
	@env ruff format -q .

clean:
	rm -rf build dist
