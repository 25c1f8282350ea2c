#!/usr/bin/env python3
"""Draws latency and bandwidth against message size, for one MPI installation and its peers.

usage: sweep.py PREFIX OUTPUT-FOLDER

Each point is the median of samples that the MPIs take in turns, as in race.py.
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from matplotlib import pyplot
from race import CYCLES, Row, build, installed, peers, race, resident

LARGEST_MIB = 64
SIZES = [8 << power for power in range(24)]
NAMES = {"mpich": "MPICH", "openmpi": "Open MPI", "impi": "Intel MPI", "ours": "Fastbox MPI"}

# Microseconds, by case and size, and then by MPI.
Figures = dict[tuple[str, int], dict[str, float]]


def sweep(prefix: Path) -> Figures:
    mpis = [*peers(), installed("ours", prefix)]
    rows = [Row("messages", 2, case, size) for case in ["relay", "stream"] for size in SIZES]
    figures: Figures = {}
    print(f"{'microseconds':<20}" + "".join(f"{mpi.name:>12}" for mpi in mpis))
    with tempfile.TemporaryDirectory() as folder:
        build(mpis, folder, f"-DBUFFER_MIB={LARGEST_MIB}")
        with resident(mpis, rows[0].shape, folder) as jobs:
            for row in rows:
                times = {name: statistics.median(taken) for name, taken in race(row, jobs, CYCLES).items()}
                figures[row.case, row.size] = times
                print(f"{row.label:<20}" + "".join(f"{time:>12.3f}" for time in times.values()), flush=True)
    return figures


def draw(figures: Figures, case: str, label: str, value: Callable[[int, float], float], file: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for name in figures[case, SIZES[0]]:
        values = [value(size, figures[case, size][name]) for size in SIZES]
        axes.plot(SIZES, values, label=NAMES[name], linewidth=2.5 if name == "ours" else 1)
    axes.set(xscale="log", yscale="log", xlabel="message size (bytes)", ylabel=label)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=100)


def main() -> None:
    figures, output = sweep(Path(sys.argv[1])), Path(sys.argv[2])
    output.mkdir(parents=True, exist_ok=True)
    draw(figures, "relay", "one-way time (µs)", lambda _, time: time, output / "latency.png")
    draw(figures, "stream", "bandwidth (GB/s)", lambda size, time: size / time / 1e3, output / "bandwidth.png")


if __name__ == "__main__":
    main()
