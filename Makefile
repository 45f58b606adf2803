# Each target sets up what it needs, starting from a bare checkout.
.DEFAULT_GOAL := build
.PHONY: build test unit e2e lint format demo clean

ENV := $(shell realpath -m .env)
export PATH := $(ENV)/bin:$(PATH)
JOBS ?= $(shell nproc)
TARGETS ?= tenon tenon-sandbox
CONFIGURE := cmake -G Ninja -DCMAKE_PREFIX_PATH=$(ENV) -DCMAKE_C_COMPILER=$(ENV)/bin/gcc \
	-DCMAKE_CXX_COMPILER=$(ENV)/bin/g++ --log-level=WARNING
SOURCES = $(shell find $(wildcard src sandbox tests bench) -name '*.[ch]pp')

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

e2e: build
	env pytest

demo: build
	@scripts/demo.sh

# clang-tidy cannot read GCC's precompiled headers, so it gets a build tree of its own.
# `make lint ONLY=tenon_kube` narrows it to the batches whose path matches.
lint: $(ENV_READY)
	@env clang-format --dry-run --Werror $(SOURCES)
	env shellcheck .ci/run scripts/*.sh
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
	rm -rf build
