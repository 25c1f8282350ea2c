# The speed benchmarks; docs/performance.md has the method. Run them on an idle machine.

BENCH_PREFIX ?= $(CURDIR)/build/prefix
# Where the plots go.
PLOTS ?= build/bench
plotting := build/python-plotting

.PHONY: bench

$(plotting)/installed:
	@scripts/install-packages python3-venv
	python3 -m venv $(plotting)
	$(plotting)/bin/pip install --quiet matplotlib
	touch $@

# A missed target is a result, not a failure.
bench: compilers $(plotting)/installed
	$(MAKE) install PREFIX="$(BENCH_PREFIX)"
	-bench/race.py --prefix "$(BENCH_PREFIX)"
	$(plotting)/bin/python bench/sweep.py "$(BENCH_PREFIX)" "$(PLOTS)"
