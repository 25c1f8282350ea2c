# The demo, tests and linters. Included by the Makefile; described in docs/testing.md.

DEMO_PREFIX ?= $(CURDIR)/build/prefix
TEST_PREFIX ?= $(CURDIR)/build/test/prefix
# Words that a test's path must contain one of, as in `make test-programs ONLY=p2p`.
ONLY ?=
ARCHITECTURES ?= i686 aarch64 aarch64-debug armv7 ppc64le s390x mipsel
PARTS ?= launchers faults two-hosts three-hosts

vendors := openmpi mpich
shell_scripts = $(shell grep -rlE '^\#!.*\b(ba)?sh\b' scripts .ci packaging tests conformance bench robustness fortran-tests)

.PHONY: compilers demo test test-install test-rust test-loom test-programs test-coverage test-vendors \
	$(vendors:%=test-with-%) test-launcher test-launcher-fit test-abi test-flang test-cross test-cluster \
	test-kernels lint

compilers:
	@scripts/install-packages gcc g++ gfortran libc6-dev

demo: compilers
	$(MAKE) install PREFIX="$(DEMO_PREFIX)"
	"$(DEMO_PREFIX)/bin/mpicc" -O2 examples/pi.c -o build/pi
	"$(DEMO_PREFIX)/bin/mpiexec" -n 4 build/pi
	"$(DEMO_PREFIX)/bin/mpifort" -O2 examples/heat.f90 -o build/heat
	"$(DEMO_PREFIX)/bin/mpiexec" -n 4 build/heat

test: test-rust test-loom test-programs test-coverage test-launcher test-abi

# The quick profile builds fastest, and keeps overflow checks and debug assertions.
test-install: compilers
	$(MAKE) install PREFIX="$(TEST_PREFIX)" PROFILE=quick

# The generator, and nearly all of the C layer, are tested through the programs.
test-rust: compilers
	@scripts/install-packages libfabric-dev
	$(CARGO) test --profile quick -p fastbox-engine -p fastbox-launcher -p fastbox-mpi

# RUSTFLAGS differ, so a folder of its own saves rebuilding everything else afterwards.
test-loom: compilers
	RUSTFLAGS="--cfg loom" $(CARGO) test --profile quick --target-dir "$(CARGO_TARGET_DIR)/loom" \
		-p fastbox-engine --lib loom

test-programs: test-install
	scripts/run-tests --build build/test/programs "$(TEST_PREFIX)" $(ONLY)

test-launcher: test-install
	@scripts/install-packages python3
	PREFIX="$(TEST_PREFIX)" python3 -B -m unittest discover -s tests/launcher -p 'test_own_*.py'

# The launcher and the wrappers with other MPIs' binaries and launchers, and with build systems.
test-launcher-fit: test-install
	@scripts/install-packages iproute2 python3 libmpich-dev mpich libopenmpi-dev openmpi-bin cmake meson \
		automake autoconf-archive
	PREFIX="$(TEST_PREFIX)" python3 -B -m unittest discover -s tests/launcher -p 'test_fit_*.py'

# Compares the three ABIs with other MPIs' headers and libraries, and runs those MPIs' binaries on ours.
test-abi: test-install
	@scripts/install-packages python3 libmpich-dev mpich libopenmpi-dev openmpi-bin
	tests/abi/compare.py "$(TEST_PREFIX)"
	tests/abi/swap-in "$(TEST_PREFIX)"
	tests/abi/fortran-plugins "$(TEST_PREFIX)"

# flang has its own array descriptors and module files.
test-flang: compilers
	@scripts/install-packages flang-19
	$(MAKE) install PREFIX="$(CURDIR)/build/test/flang" PROFILE=quick ABIS=standard FC=flang-new-19
	scripts/run-tests --fc "$(CURDIR)/fortran-tests/support/flang $(CURDIR)/build/test/flang" build/test/flang \
		$(or $(ONLY),$(addprefix fortran-tests/,array_sections callbacks cases))

test-coverage: test-programs
	scripts/check-coverage "$(TEST_PREFIX)" build/test/programs

test-vendors: $(vendors:%=test-with-%)

# The standard that each vendor's headers have. MPICH's module leaves buffers to gfortran's mismatch warning.
openmpi_fortran_flags := -DMPI_STANDARD=31
mpich_fortran_flags := -DMPI_STANDARD=40 -w

# GCC takes the vendors' MPI_STATUSES_IGNORE and MPI_UNWEIGHTED for arrays that are too short.
$(vendors:%=test-with-%): test-with-%: test-install
	@scripts/install-packages lib$*-dev $(if $(filter mpich,$*),mpich,openmpi-bin)
	scripts/run-tests --cc "mpicc.$* -Wno-stringop-overflow -Wno-stringop-overread" \
		--fc "mpifort.$* $($*_fortran_flags)" --skip own-header --build build/test/$* "$(TEST_PREFIX)" $(ONLY)

test-cross: compilers
	ONLY="$(ONLY)" scripts/test-cross $(ARCHITECTURES)

# The quick profile does not vectorise, so the kernels' tests run again here, optimised. The two release
# builds are those of test-package and test-cross, and cost nothing after them.
test-kernels: compilers
	@scripts/install-packages python3
	mkdir -p build/test
	rustc --test --edition 2024 -C opt-level=3 -C codegen-units=1 -A unused crates/engine/src/op/kernel/mod.rs \
		-o build/test/kernels
	build/test/kernels
	$(MAKE) build PROFILE=release
	BUILD_ONLY=1 CROSS_PROFILE=release scripts/test-cross aarch64
	scripts/check-kernels "$(CARGO_TARGET_DIR)/release/libmpi_abi.so" build/cross/aarch64/prefix/lib/libmpi_abi.so

test-cluster: test-install
	ONLY="$(ONLY)" scripts/test-cluster "$(TEST_PREFIX)" $(PARTS)

lint: compilers
	@scripts/install-packages shellcheck
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) xtask check
	scripts/check-layers
	shellcheck -x $(shell_scripts) packaging/completion.bash
	scripts/lint-python
