# A thin cover on CMake. For example: make test BUILD=build-cpu CMAKE_FLAGS=-DKEEL_CUDA=OFF
BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAKEFLAGS += --no-print-directory

.PHONY: all run test lint clean

all:
	@scripts/install-missing build
	cmake -S . -B "$(BUILD)" $(CMAKE_FLAGS)
	cmake --build "$(BUILD)" --parallel $(JOBS)

run: all
	"$(BUILD)/keel" info
	"$(BUILD)/bundle_adjust"

test: all
	@scripts/install-missing test
	KEEL_BUILD="$(BUILD)" "$$(scripts/test-python)" -m pytest $(PYTEST_FLAGS)

lint: all
	@scripts/install-missing lint
	scripts/lint "$(BUILD)"

clean:
	rm -rf "$(BUILD)"
