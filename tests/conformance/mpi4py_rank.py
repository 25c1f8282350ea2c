"""One rank of a job that runs mpi4py's tests, noting each as it starts and ends, so a crash loses only one.

usage: mpi4py_rank.py TESTS WORK. WORK/plan.json holds the ABI, the selection and the tests to leave out.
"""

import json
import sys
import unittest
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def main(tests: Path, work: Path) -> None:
    sys.path.insert(0, str(tests))
    # The suite's own main.py leaves the GPU packages out in this way.
    sys.modules.update(dict.fromkeys(["cupy", "numba"]))  # type: ignore[arg-type]
    mpi = import_module("mpi4py.MPI")
    abi, starts, done = json.loads((work / "plan.json").read_text())
    library = mpi.Get_library_version()
    if not library.startswith("Fastbox MPI") or f"({abi} ABI)" not in library:
        sys.exit(f"mpi4py loaded another library: {library}")
    finished = set(done)
    log = (work / f"rank-{mpi.COMM_WORLD.rank}").open("w", buffering=1)
    for module in sorted(path.stem for path in tests.glob("test_*.py")):
        wanted = any(module.startswith(start) or start.startswith(f"{module}.") for start in starts)
        if not wanted:
            continue
        for test in flatten(unittest.defaultTestLoader.loadTestsFromName(module)):
            if test.id() in finished or not test.id().startswith(tuple(starts)):
                continue
            print(json.dumps([test.id(), None, ""]), file=log)
            result = unittest.TestResult()
            unittest.TestSuite([test]).run(result)
            faults = "".join(text for _, text in result.errors + result.failures)
            verdict = "passed" if result.wasSuccessful() else "failed"
            print(
                json.dumps([test.id(), "skipped" if result.skipped and not faults else verdict, faults]),
                file=log,
            )
            mpi.COMM_WORLD.Barrier()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
