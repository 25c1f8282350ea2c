# The speed benchmarks; docs/manual/performance.md has the method. Run them on an idle machine.

BENCH_PREFIX ?= $(CURDIR)/build/prefix
SCALE_PREFIX ?= $(CURDIR)/build/prefix
# Where the plots go.
PLOTS ?= build/bench
plotting := build/python-plotting

.PHONY: bench bench-scale bench-stats bench-checks

$(plotting)/installed:
	@scripts/install-packages python3-venv
	python3 -m venv $(plotting)
	$(plotting)/bin/pip install --quiet matplotlib
	touch $@

# A missed target is a result, not a failure.
bench: compilers $(plotting)/installed ## Compare the speed with other MPIs', and draw the plots
	$(MAKE) install PREFIX="$(BENCH_PREFIX)"
	mkdir -p "$(PLOTS)"
	-bench/race.py --prefix "$(BENCH_PREFIX)" --save "$(PLOTS)/race.csv"
	bench/spawn.py "$(BENCH_PREFIX)"
	$(plotting)/bin/python bench/plot-race.py "$(PLOTS)/race.csv" "$(PLOTS)/race.png"
	$(plotting)/bin/python bench/sweep.py "$(BENCH_PREFIX)" "$(PLOTS)"

bench-scale: compilers ## Measure time and memory, and count the steps of collectives, as jobs grow
	$(MAKE) install PREFIX="$(SCALE_PREFIX)"
	bench/scale-nodes "$(SCALE_PREFIX)"
	bench/scale-hosts "$(SCALE_PREFIX)"
	bench/scale "$(SCALE_PREFIX)"

bench-stats: compilers ## Measure what --stats and --trace add to a call, and to HPCC
	@scripts/install-packages hpcc python3
	$(MAKE) install PREFIX="$(BENCH_PREFIX)"
	-bench/stats.py "$(BENCH_PREFIX)"

bench-checks: compilers ## Measure what --check=all adds to HPCC and ScaLAPACK's xdlu
	@scripts/install-packages hpcc scalapack-mpi-test
	$(MAKE) install PREFIX="$(BENCH_PREFIX)"
	bench/checks "$(BENCH_PREFIX)"
