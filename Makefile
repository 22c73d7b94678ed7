# A thin cover on CMake. For example: make test BUILD=build-cpu CMAKE_FLAGS=-DKEEL_CUDA=OFF
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
OPTIONAL = bzip2 $(if $(findstring KEEL_MPI=OFF,$(CMAKE_FLAGS)),,mpi)
MAKEFLAGS += --no-print-directory

.PHONY: all run test test-install lint install deb wheel clean

all:
	@scripts/install-missing build
	@for part in $(OPTIONAL); do scripts/install-missing $$part || echo "Going on without $$part."; done
	cmake -S . -B "$(BUILD)" $(CMAKE_FLAGS)
	cmake --build "$(BUILD)" --parallel $(JOBS)

run: all
	"$(BUILD)/keel" info
	"$(BUILD)/bundle_adjust"

test test-install:
	@scripts/install-missing test
	@$(MAKE) all
	python=$$(scripts/python-with test) && KEEL_BUILD="$(BUILD)" "$$python" -m pytest $(PYTEST_FLAGS)

test-install: PYTEST_FLAGS += -m installs

lint: all
	@scripts/install-missing lint
	scripts/lint "$(BUILD)"

install: all
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

deb: all
	@scripts/install-missing deb
	cd "$(BUILD)" && cpack

wheel:
	@scripts/install-missing build
	@scripts/install-missing bzip2
	python3 -m pip wheel --no-deps --wheel-dir "$(BUILD)" .

clean:
	rm -rf "$(BUILD)"
