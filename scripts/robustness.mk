# Hang reports, memory checkers, the soak, fuzzing and the scale figures. See docs/hangs.md and docs/limits.md.

SOAK_SECONDS ?= 1800
FUZZ_SECONDS ?= 600
SCALE_PREFIX ?= $(CURDIR)/build/prefix

.PHONY: test-hangs test-memory test-races soak fuzz bench-scale

test: test-hangs

test-hangs: test-install
	robustness/test-hangs "$(TEST_PREFIX)"

test-memory: test-install
	robustness/test-memory "$(TEST_PREFIX)" $(ONLY)

test-races: test-install
	robustness/test-races "$(TEST_PREFIX)" $(ONLY)

soak: test-install
	"$(TEST_PREFIX)/bin/mpicc" -O2 -g c-tests/soak.c -o build/soak
	export SOAK_SECONDS=$(SOAK_SECONDS); \
		"$(TEST_PREFIX)/bin/mpiexec" -n 2 build/soak & pair=$$!; \
		"$(TEST_PREFIX)/bin/mpiexec" -n 8 build/soak; status=$$?; \
		wait $$pair && exit $$status

fuzz:
	robustness/fuzz/run $(FUZZ_SECONDS)

bench-scale: compilers
	$(MAKE) install PREFIX="$(SCALE_PREFIX)"
	bench/scale "$(SCALE_PREFIX)"
