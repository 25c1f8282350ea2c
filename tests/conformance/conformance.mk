# MPICH's and mpi4py's test suites. Included by the Makefile; described in docs/conformance.md.

CONFORMANCE_PREFIX ?= $(CURDIR)/build/conformance/prefix
CONFORMANCE_FLAGS ?=

.PHONY: conformance

conformance: compilers
	@scripts/install-packages perl python3 python3-dev python3-venv xz-utils
	$(MAKE) install PREFIX="$(CONFORMANCE_PREFIX)"
	python3 -B conformance/run.py "$(CONFORMANCE_PREFIX)" $(ONLY) $(CONFORMANCE_FLAGS)
