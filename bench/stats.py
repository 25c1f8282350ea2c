#!/usr/bin/env python3
"""Measures what --stats and --trace add to a call, and --stats to Debian's HPCC, on 2 ranks.

Runs take turns, and each figure is the median of the differences within a turn. It fails if a target is missed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

FLAGS = {"off": [], "--stats": ["--stats"], "--trace": ["--trace", "trace.json"]}
MOST_NANOSECONDS = {"--stats": 60, "--trace": 150}
MOST_PERCENT = 3
CALL_TURNS = 15
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def launch(prefix: Path, folder: Path, *arguments: str) -> str:
    command = [str(prefix / "bin/mpiexec"), "--timeout", "100", "-n", "2", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0 or "reached its limit" in result.stderr:
        sys.exit(result.stderr)
    return result.stdout


def calls(prefix: Path, folder: Path) -> bool:
    source = Path(__file__).with_name("stats.c")
    subprocess.run([prefix / "bin/mpicc", "-O2", "-g", source, "-o", folder / "calls"], check=True)
    times: dict[str, dict[str, list[float]]] = {}
    for _ in range(CALL_TURNS):
        for mode, flags in FLAGS.items():
            for line in launch(prefix, folder, *flags, "./calls").splitlines():
                name, nanoseconds = line.split("\t")
                times.setdefault(name, {}).setdefault(mode, []).append(float(nanoseconds))
    print(f"{'ns for each call':<24}", *(f"{mode:>8}" for mode in FLAGS))
    is_met = True
    for name, by_mode in times.items():
        off = by_mode.pop("off")
        added = {mode: median(a - b for a, b in zip(on, off, strict=True)) for mode, on in by_mode.items()}
        print(f"{name:<24} {median(off):8.1f}", *(f"{more:+8.1f}" for more in added.values()))
        is_met &= all(added[mode] <= most for mode, most in MOST_NANOSECONDS.items())
    return is_met


def hpcc(prefix: Path, folder: Path, order: int, seconds: float) -> bool:
    if not shutil.which("hpcc"):
        sys.exit("HPCC is missing; install Debian's hpcc")
    lines = HPCC_INPUT.read_text().splitlines()
    lines[5], lines[10], lines[11] = f"{order} Ns", "1 Ps", "2 Qs"
    (folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")

    def timed(mode: str) -> float:
        began = time.monotonic()
        launch(prefix, folder, "-x", "OMP_NUM_THREADS=1", *FLAGS[mode], "hpcc")
        return time.monotonic() - began

    turns: list[dict[str, float]] = []
    deadline = time.monotonic() + seconds
    while not turns or time.monotonic() < deadline:
        modes = ["off", "--stats"] if len(turns) % 2 else ["--stats", "off"]
        turns.append({mode: timed(mode) for mode in modes})
    percents = sorted(100 * (turn["--stats"] / turn["off"] - 1) for turn in turns)
    print(
        f"HPCC, N = {order}: {median(turn['off'] for turn in turns):.2f} s; --stats {median(percents):+.1f}% "
        f"({percents[0]:+.1f}% to {percents[-1]:+.1f}% in {len(turns)} turns)"
    )
    return median(percents) <= MOST_PERCENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a release install; HPCC needs its Open MPI ABI")
    parser.add_argument("--order", type=int, default=2000, help="of HPCC's matrix")
    parser.add_argument("--seconds", type=float, default=50, help="for HPCC; 0 leaves it out")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    with tempfile.TemporaryDirectory() as folder:
        is_met = calls(prefix, Path(folder))
        if arguments.seconds > 0:
            is_met &= hpcc(prefix, Path(folder), arguments.order, arguments.seconds)
    sys.exit(None if is_met else "A target is missed.")


if __name__ == "__main__":
    main()
