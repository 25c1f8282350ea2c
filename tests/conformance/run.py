#!/usr/bin/env python3
"""Runs MPICH's and mpi4py's test suites on an install, and compares the outcomes with the known failures."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import mpi4py_suite
import mpich_suite
from jobs import Ledger, Options

COLUMNS = ["run", "passed", "listed", "wrong", "skipped"]


def known_failures() -> list[str]:
    """The patterns of the file, in which each paragraph opens with a comment that gives its reason."""
    patterns = []
    for paragraph in Path(__file__).with_name("known-failures.txt").read_text().strip().split("\n\n"):
        if not paragraph.startswith("#"):
            raise SystemExit(f"known-failures.txt gives no reason for:\n{paragraph}")
        patterns += [line for line in paragraph.splitlines() if not line.startswith("#")]
    return patterns


def report(names: list[str], ledger: Ledger) -> bool:
    """Prints what went wrong and the counts, and returns whether all is well."""
    patterns = known_failures()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        verdict, output = ledger.outcomes[name]
        listed = any(fnmatchcase(name.partition(",")[0], p) or name == p for p in patterns)
        if verdict == "skipped":
            columns = ["skipped"]
            print(f"skipped {name}")
        elif listed == (verdict == "failed"):
            columns = ["run", "listed" if listed else "passed"]
            print(f"skipped {name} (a known failure)" if listed else f"passed {name}")
        else:
            columns = ["run", "wrong"]
            print(f"FAIL {name}" + " (passed, but is listed as a known failure)" * listed)
            print("".join(f"    {line}\n" for line in output.splitlines()[:20]), end="")
        for group in ("/".join(name.split("/")[:2]), "total"):
            counts[group].update(columns)
    print(f"{'':24}" + "".join(f"{column:>9}" for column in COLUMNS))
    for group in sorted(counts):
        print(f"{group:24}" + "".join(f"{counts[group][column]:9}" for column in COLUMNS))
    return counts["total"]["run"] > 0 and counts["total"]["wrong"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/conformance/suite", description=__doc__)
    add = parser.add_argument
    add("prefix", type=Path, help="the install to test")
    add("patterns", nargs="*", help="how a test's name must start, such as mpich/rma or mpi4py/openmpi")
    add("--build", type=Path, default=Path("build/conformance"), help="holds sources, programs and outcomes")
    add("--resume", action="store_true", help="run only what failed or has not run yet")
    add("--jobs", type=int, default=os.cpu_count(), help="how many tests run at once")
    add("--time-limit", type=int, default=600, help="seconds for one test")
    add("--memory", type=float, default=4, help="skip tests that say they need more GiB than this")
    add("--all-variants", action="store_true", help="run the DTPools tests at every type and count")
    given = vars(parser.parse_args())
    resume = given.pop("resume")
    given |= {"prefix": given["prefix"].resolve(), "build": given["build"].resolve()}
    options = Options(**given)

    options.build.mkdir(parents=True, exist_ok=True)
    outcomes = options.build / "outcomes.jsonl"
    if not resume:
        outcomes.unlink(missing_ok=True)
    ledger = Ledger(outcomes)
    names = mpi4py_suite.run(options, ledger) + mpich_suite.run(options, ledger)
    return 0 if report(names, ledger) else 1


if __name__ == "__main__":
    sys.exit(main())
