"""mpi4py's test suite: PyPI's wheel on each swap-in library, and its source built by our mpicc."""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jobs import NO_END, Ledger, Options, Verdict, attempt, require

VERSION = "4.1.1"
FLAVOURS = ["mpich", "openmpi", "source"]
RANK_COUNTS = [1, 2, 3]
# A test's verdict is the worst of its ranks'.
SEVERITY: list[Verdict] = ["skipped", "passed", "failed"]


class Suite:
    def __init__(self, options: Options, ledger: Ledger) -> None:
        self.options, self.ledger = options, ledger
        self.home = options.build / "mpi4py"
        self.python = self.home / "environment/bin/python"
        self.sources = self.home / f"mpi4py-{VERSION}"

    def package(self, flavour: str) -> Path:
        return self.home / ("built" if flavour == "source" else "wheel")

    def prepare(self, flavour: str) -> None:
        self.home.mkdir(exist_ok=True)
        pip: list[str | Path] = [self.python, "-m", "pip"]
        if not self.sources.exists():
            require(self.home, sys.executable, "-m", "venv", "environment")
            require(self.home, *pip, "install", "numpy", "cython", "setuptools", "wheel")
            source_only = ["--no-build-isolation", "--no-binary", "mpi4py"]
            require(self.home, *pip, "download", *source_only, f"mpi4py=={VERSION}")
            require(self.home, "tar", "-xf", f"{self.sources}.tar.gz")
        if self.package(flavour).exists():
            return
        install = [*pip, "install", "--no-cache-dir", "--target", self.package(flavour)]
        if flavour == "source":
            settings = [f"MPICC={self.options.tool('mpicc')}", "CFLAGS=-O0 -g0"]
            require(self.home, "env", *settings, *install, "--no-build-isolation", self.sources)
        else:
            require(self.home, *install, "--only-binary", "mpi4py", f"mpi4py=={VERSION}")

    def launch(self, flavour: str, ranks: int) -> list[str | Path]:
        """Spawned workers import the tests' modules too."""
        path = f"PYTHONPATH={self.package(flavour)}:{self.sources / 'test'}"
        settings = [path, "OPENBLAS_NUM_THREADS=1", "MPI4PY_TEST_SPAWN=1"]
        return ["env", *settings, self.options.tool("mpiexec"), "--abi", abi_of(flavour), "-n", str(ranks), self.python]

    def run_futures(self, flavour: str, ranks: int) -> list[str]:
        """These run only as a script: with one rank it spawns its workers, and with more they are the other ranks."""
        name = group_name(flavour, ranks) + "futures"
        if not self.options.selects(name):
            return []
        if not self.ledger.is_settled(name):
            runner = ["-m", "mpi4py.futures"] if ranks > 1 else []
            command = [*self.launch(flavour, ranks), *runner, "test_futures.py"]
            status, output = attempt(self.options.time_limit, self.sources / "demo/futures", *command)
            self.ledger.record(name, "failed" if status else "passed", output[-4000:] if status else "")
        return [name]

    def run_job(self, flavour: str, ranks: int, starts: list[str], done: set[str]) -> tuple[set[str], bool]:
        """Returns the tests that the job reached, and whether there is more to run after a crash."""
        group = group_name(flavour, ranks)
        with tempfile.TemporaryDirectory(dir=self.home) as scratch:
            work = Path(scratch)
            (work / "plan.json").write_text(json.dumps([abi_of(flavour), starts, list(done)]))
            rank = [
                Path(__file__).resolve().with_name("mpi4py_rank.py"),
                self.sources / "test",
                work,
            ]
            command = [*self.launch(flavour, ranks), *rank]
            status, output = attempt(self.options.time_limit, work, *command)
            logs = [map(json.loads, log.read_text().splitlines()) for log in work.glob("rank-*")]
        notes = [{test: (verdict, text) for test, verdict, text in log} for log in logs]
        reached = {test for note in notes for test in note}
        crashed = False
        # The limit is on one test, so one that others ran before in this job starts again.
        interrupted = output.endswith(NO_END) and len(reached) > 1
        for test in sorted(reached):
            ends = [note.get(test, (None, "")) for note in notes]
            faults = "".join(dict.fromkeys(text for _, text in ends))
            if all(verdict for verdict, _ in ends):
                self.ledger.record(group + test, max((v for v, _ in ends), key=SEVERITY.index), faults)
            elif interrupted:
                reached.remove(test)
                crashed = True
            else:
                self.ledger.record(group + test, "failed", faults + output[-4000:])
                crashed = True
        if not crashed:
            # Starting and finishing count as one more test.
            self.ledger.record(
                group + "exit", "failed" if status else "passed", output[-4000:] if status else ""
            )
        return reached, crashed

    def run_group(self, flavour: str, ranks: int) -> list[str]:
        group = group_name(flavour, ranks)
        patterns = self.options.patterns
        starts = (
            [""]
            if self.options.selects(group)
            else [p[len(group) :] for p in patterns if p.startswith(group)]
        )
        earlier = [name for name in list(self.ledger.outcomes) if name.startswith(group)]
        done = {name.removeprefix(group) for name in earlier if self.ledger.is_settled(name)}
        more = True
        while more:
            reached, more = self.run_job(flavour, ranks, starts, done)
            done |= reached
        tests = {group + test for test in done if test.startswith(tuple(starts))}
        return sorted({*tests, *self.run_futures(flavour, ranks), group + "exit"})


def abi_of(flavour: str) -> str:
    return "standard" if flavour == "source" else flavour


def group_name(flavour: str, ranks: int) -> str:
    return f"mpi4py/{flavour}-{ranks}/"


def run(options: Options, ledger: Ledger) -> list[str]:
    """Runs the selected tests that have not passed yet, and returns the names of all selected tests."""
    suite = Suite(options, ledger)
    groups = [(f, n) for f in FLAVOURS for n in RANK_COUNTS if options.may_select_below(group_name(f, n))]
    for flavour, _ in groups:
        suite.prepare(flavour)
    with ThreadPoolExecutor(options.jobs) as pool:
        return [name for names in pool.map(lambda group: suite.run_group(*group), groups) for name in names]
