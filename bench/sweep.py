#!/usr/bin/env python3
"""Draws latency and bandwidth against message size, for one MPI installation and its peers.

usage: sweep.py PREFIX OUTPUT-FOLDER
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

from matplotlib import pyplot
from race import HERE, Mpi, measure, peers

LARGEST_MIB = 64
MALLOC_OFFSET = 16  # race.py aligns its buffers to pages, which few programs do
ROUNDS = 3  # the best is kept, so that a move of the cores in one round does not decide
SIZES = [8 << power for power in range(24)]
NAMES = {"mpich": "MPICH", "openmpi": "Open MPI", "impi": "Intel MPI", "ours": "Fastbox MPI"}

Figures = dict[str, dict[str, float]]


def build(mpi: Mpi, folder: str) -> None:
    compiler, *flags = mpi.compile
    layout = [f"-DBUFFER_MIB={LARGEST_MIB}", f"-DBUFFER_OFFSET={MALLOC_OFFSET}"]
    subprocess.run([compiler, "-O2", *layout, HERE / "race.c", "-o", mpi.name, *flags], cwd=folder, check=True)


def sweep(entrants: list[Mpi], folder: str) -> Figures:
    best: Figures = {mpi.name: {} for mpi in entrants}
    jobs = [[f"relay:{size}" for size in [0, *SIZES]], [f"stream:{size}" for size in SIZES]]
    for _, cases, mpi in product(range(ROUNDS), jobs, entrants):
        for case, time in measure(mpi, 2, cases, folder).items():
            best[mpi.name][case] = min(time, best[mpi.name].get(case, time))
    return best


def draw(figures: Figures, case: str, label: str, value: Callable[[int, float], float], file: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for name, times in figures.items():
        sizes = [size for size in SIZES if f"{case}:{size}" in times]
        values = [value(size, times[f"{case}:{size}"]) for size in sizes]
        axes.plot(sizes, values, label=NAMES[name], linewidth=2.5 if name == "ours" else 1)
    axes.set(xscale="log", yscale="log", xlabel="message size (bytes)", ylabel=label)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=100)


def main() -> None:
    tools, output = Path(sys.argv[1]).resolve() / "bin", Path(sys.argv[2])
    entrants = [*peers(), Mpi("ours", [f"{tools}/mpicc"], [f"{tools}/mpiexec"])]
    with tempfile.TemporaryDirectory() as folder:
        for mpi in entrants:
            build(mpi, folder)
        figures = sweep(entrants, folder)
    print(f"{'microseconds':<18}" + "".join(f"{name:>12}" for name in figures))
    for case in figures["ours"]:
        print(f"{case:<18}" + "".join(f"{times.get(case, float('nan')):>12.3f}" for times in figures.values()))
    output.mkdir(parents=True, exist_ok=True)
    draw(figures, "relay", "one-way time (µs)", lambda _, time: time, output / "latency.png")
    draw(figures, "stream", "bandwidth (GB/s)", lambda size, time: size / time / 1e3, output / "bandwidth.png")


if __name__ == "__main__":
    main()
