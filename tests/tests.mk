# The demo, tests and linters. Included by the Makefile; described in docs/internals/testing.md.

DEMO_PREFIX ?= $(CURDIR)/build/prefix
TEST_PREFIX ?= $(CURDIR)/build/test/prefix
CONFORMANCE_PREFIX ?= $(CURDIR)/build/conformance/prefix
CONFORMANCE_FLAGS ?=
SOAK_SECONDS ?= 1800
FUZZ_SECONDS ?= 600
# Words that a test's path must contain one of, as in `make test-programs ONLY=p2p`.
ONLY ?=
ARCHITECTURES ?= i686 aarch64 aarch64-debug armv7 ppc64le s390x mipsel
PARTS ?= launchers processes faults providers interfaces windows hangs scale collectives file-systems two-hosts three-hosts

vendors := openmpi mpich
shell_scripts = $(shell grep -rlE '^\#!.*\b(ba)?sh\b' scripts .ci packaging tests bench fortran-tests)

.PHONY: compilers demo test test-install test-rust test-loom test-programs test-coverage test-vendors \
	$(vendors:%=test-with-%) test-launcher test-launcher-fit test-abi test-flang test-cross test-cluster \
	test-kernels test-package test-conda test-clients test-hangs test-checks test-memory test-races conformance soak fuzz lint

compilers:
	@scripts/install-packages gcc g++ gfortran libc6-dev

demo: compilers ## Build a release, and run the examples on 4 ranks
	$(MAKE) install PREFIX="$(DEMO_PREFIX)"
	"$(DEMO_PREFIX)/bin/mpicc" -O2 examples/pi.c -o build/pi
	"$(DEMO_PREFIX)/bin/mpiexec" -n 4 build/pi
	"$(DEMO_PREFIX)/bin/mpifort" -O2 examples/heat.f90 -o build/heat
	"$(DEMO_PREFIX)/bin/mpiexec" -n 4 build/heat

test: test-rust test-loom test-programs test-coverage test-launcher test-abi test-hangs test-checks test-stats ## Run the everyday tests

# The quick profile builds fastest, and keeps overflow checks and debug assertions.
test-install: compilers
	$(MAKE) install PREFIX="$(TEST_PREFIX)" PROFILE=quick

# The generator, and nearly all of the C layer, are tested through the programs.
test-rust: compilers ## The Rust unit and property tests
	@scripts/install-packages libfabric-dev
	$(CARGO) test --profile quick -p fastbox-engine -p fastbox-launcher -p fastbox-mpi

# RUSTFLAGS differ, so a folder of its own saves rebuilding everything else afterwards.
test-loom: compilers ## The loom models of the lock-free code
	RUSTFLAGS="--cfg loom" $(CARGO) test --profile quick --target-dir "$(CARGO_TARGET_DIR)/loom" \
		-p fastbox-engine --lib loom

test-programs: test-install ## The C and Fortran tests, or those whose path has a word of ONLY
	tests/run --build build/test/programs "$(TEST_PREFIX)" $(ONLY)

test-launcher: test-install ## The launcher and the wrappers
	@scripts/install-packages python3
	tests/run --suite launcher "$(TEST_PREFIX)" own

test-launcher-fit: test-install ## The same with other MPIs and with build systems
	@scripts/install-packages iproute2 python3 libmpich-dev mpich libopenmpi-dev openmpi-bin cmake meson \
		automake autoconf-archive
	tests/run --suite launcher "$(TEST_PREFIX)" fit

test-abi: test-install ## The three ABIs against other MPIs' headers and binaries
	tests/run --suite abi "$(TEST_PREFIX)"

.PHONY: test-stats test-stats-fit test-stats-all

test-stats: test-install ## Findings, tables, the page's figures and the timeline
	@scripts/install-packages python3
	tests/run --suite stats "$(TEST_PREFIX)" own

test-stats-fit: test-install ## The same under other launchers, and across hosts
	@scripts/install-packages iproute2 libfabric1 mpich openmpi-bin python3
	tests/run --suite stats "$(TEST_PREFIX)" fit

test-stats-all: test-stats test-stats-fit ## Also the page in Chromium, and causes that need an idle machine
	@scripts/install-packages chromium fonts-dejavu-core
	tests/run --suite stats "$(TEST_PREFIX)" browser
	tests/run --suite stats "$(TEST_PREFIX)" quiet

test-hangs: test-install ## Deadlock reports and checks
	tests/run --suite hangs "$(TEST_PREFIX)"

test-checks: test-install ## The reports of mpiexec --check=all
	tests/run --suite checks "$(TEST_PREFIX)"

# flang has its own array descriptors and module files.
test-flang: compilers ## Some Fortran tests, compiled by flang
	@scripts/install-packages flang-19
	$(MAKE) install PREFIX="$(CURDIR)/build/test/flang" PROFILE=quick ABIS=standard FC=flang-new-19
	tests/run --fc "$(CURDIR)/fortran-tests/support/flang $(CURDIR)/build/test/flang" build/test/flang \
		$(or $(ONLY),$(addprefix fortran-tests/,array_sections callbacks cases))

test-coverage: test-programs ## Check that some test calls each supported function
	tests/run --suite coverage "$(TEST_PREFIX)" build/test/programs

test-vendors: $(vendors:%=test-with-%) ## The C and Fortran tests, built by Open MPI's and MPICH's wrappers

# The standard that each vendor's headers have. MPICH's module leaves buffers to gfortran's mismatch warning.
openmpi_fortran_flags := -DMPI_STANDARD=31
mpich_fortran_flags := -DMPI_STANDARD=40 -w

# GCC takes the vendors' MPI_STATUSES_IGNORE and MPI_UNWEIGHTED for arrays that are too short.
$(vendors:%=test-with-%): test-with-%: test-install
	@scripts/install-packages lib$*-dev $(if $(filter mpich,$*),mpich,openmpi-bin)
	tests/run --cc "mpicc.$* -Wno-stringop-overflow -Wno-stringop-overread" \
		--fc "mpifort.$* $($*_fortran_flags)" --skip own-header --build build/test/$* "$(TEST_PREFIX)" $(ONLY)

test-cross: compilers ## The C and Fortran tests on other ARCHITECTURES
	ONLY="$(ONLY)" tests/run --suite cross $(ARCHITECTURES)

# The two release builds are those of test-package and test-cross, and cost nothing after them.
test-kernels: compilers ## Check that the reduction kernels are right and vectorised
	@scripts/install-packages python3
	$(MAKE) build PROFILE=release
	BUILD_ONLY=1 CROSS_PROFILE=release tests/cross/suite aarch64
	tests/run --suite kernels "$(CARGO_TARGET_DIR)/release/libmpi_abi.so" \
		build/cross/aarch64/prefix/lib/libmpi_abi.so

test-cluster: test-install ## Jobs across hosts that are network namespaces
	ONLY="$(ONLY)" tests/run --suite cluster "$(TEST_PREFIX)" $(PARTS)

test-package: compilers ## Build and run programs from the packages, and the manual's commands
	@scripts/install-packages git man-db pkg-config python3-venv valgrind valgrind-mpi
	$(MAKE) dist
	PROFILE=$(PROFILE) CARGO_TARGET_DIR="$(abspath $(CARGO_TARGET_DIR))" tests/run --suite package \
		dist/fastbox-mpi-$(version)-*.tar.gz dist/fastbox-mpi_$(version)_*.deb dist/fastbox_mpi-$(version)-*.whl

test-conda: conda ## Install the conda package, and run programs with it
	tests/run --suite package dist/conda/linux-*/fastbox-mpi-$(version)-*.conda

test-clients: compilers ## Build h5py and Rust's mpi crate with the wheel's wrappers
	@scripts/install-packages libclang-dev libhdf5-mpich-dev pkg-config python3-dev python3-venv
	$(MAKE) wheel
	tests/run --suite clients dist/fastbox_mpi-$(version)-*.whl

test-memory: test-install ## C tests under valgrind and AddressSanitizer
	tests/run --suite memory "$(TEST_PREFIX)" $(ONLY)

test-races: test-install ## The threaded C tests under ThreadSanitizer
	tests/run --suite races "$(TEST_PREFIX)" $(ONLY)

conformance: compilers ## MPICH's and mpi4py's test suites
	@scripts/install-packages perl python3 python3-dev python3-venv xz-utils
	$(MAKE) install PREFIX="$(CONFORMANCE_PREFIX)"
	tests/run --suite conformance "$(CONFORMANCE_PREFIX)" $(ONLY) $(CONFORMANCE_FLAGS)

soak: test-install ## Run mixed traffic for SOAK_SECONDS
	"$(TEST_PREFIX)/bin/mpicc" -O2 -g c-tests/soak.c -o build/soak
	export SOAK_SECONDS=$(SOAK_SECONDS); \
		"$(TEST_PREFIX)/bin/mpiexec" -n 2 build/soak & pair=$$!; \
		"$(TEST_PREFIX)/bin/mpiexec" -n 8 build/soak; status=$$?; \
		wait $$pair && exit $$status

fuzz: ## Fuzz the parsers for FUZZ_SECONDS
	tests/run --verbose --suite fuzz $(FUZZ_SECONDS)

lint: compilers ## Formatting, linters, generated files, layers and links
	@scripts/install-packages python3 shellcheck
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) xtask check
	scripts/check-layers
	scripts/check-links
	shellcheck -x $(shell_scripts) packaging/completion.bash
	scripts/lint-python
