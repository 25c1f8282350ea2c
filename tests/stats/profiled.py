"""What the tests of statistics share."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from harness import FOLDER, PREFIX, LauncherTest

HERE = Path(__file__).resolve().parent
HOSTILE_NAME = '<!--<script>"&amp;<img src=x onerror=alert(1)>.c'

# A job of causes.c, and its finding's cause, call and rank. No rank stands for several.
CAUSES = {
    "overload": ("late arrival", "MPI_Allreduce", -1),
    "late_sender": ("late sender", "MPI_Recv", 1),
    "late_receiver": ("late receiver", "MPI_Send", 1),
    "halo": ("late sender", "MPI_Waitall", 1),
    "chain": ("serial chain", "MPI_Recv", None),
    "flood": ("tiny messages", "MPI_Send", 1),
    "lock": ("window lock", "MPI_Win_lock", None),
    "polling": ("polling", "MPI_Test", 1),
}


def marked(file: str, mark: str) -> str:
    """The site of the line that has the mark in a comment."""
    lines = (HERE / file).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)
    return f"{file}:{number}"


def figures(name: str = "report.html") -> Any:
    found = re.search(r'id="figures">(.*?)</script>', (FOLDER / name).read_text())
    assert found
    return json.loads(found[1])


def trace(name: str = "trace.json") -> Any:
    return json.loads((FOLDER / name).read_text())


class StatsTest(LauncherTest):
    """The scratch folder holds `causes` and `jobs`."""

    @classmethod
    def setUpClass(cls) -> None:
        for name in "causes", "jobs":
            if not (FOLDER / name).exists():
                flags = ["-g", "-Wall", "-Wextra", "-Werror", "-pthread"]
                subprocess.run([PREFIX / "bin/mpicc", *flags, HERE / f"{name}.c", "-o", FOLDER / name], check=True)

    def setUp(self) -> None:
        for name in "report.html", "trace.json", "fastbox-stats.txt":
            (FOLDER / name).unlink(missing_ok=True)

    def finds(self, name: str, ranks: int, launcher: str = "mpiexec", manner: str = "") -> str:
        """The planted cause is the first finding, in the figures and in the text, which is returned."""
        settings = "FASTBOX_STATS=1 FASTBOX_REPORT=report.html"
        text = self.shell(f"{launcher} -n {ranks} env {settings} ./causes {name} planted {manner}").stderr
        cause, call, rank = CAUSES[name]
        self.assertTrue(figures()["findings"], text)
        first = figures()["findings"][0]
        site = marked("causes.c", name.upper())
        self.assertEqual((first["cause"], first["call"], first["site"]), (cause, call, site), text)
        if rank is None:
            self.assertGreaterEqual(len(first["ranks"]), ranks // 2, text)
        else:
            self.assertEqual(first["ranks"], [rank % ranks], text)
        self.assertIn(f"Findings\n  1. {first['text']}\n", text)
        self.assertIn(f"at {site} in {call}", first["text"])
        return text

    def finds_nothing(self, name: str, ranks: int, manner: str = "") -> None:
        text = self.shell(f"mpiexec --stats -n {ranks} ./causes {name} balanced {manner}").stderr
        self.assertIn("\nNo findings.\n", text)

    def assert_cut_short(self, ranks: int) -> None:
        """The files show the job of jobs.c whose last rank never comes."""
        report = figures()
        self.assertEqual((report["complete"], len(report["ranks"])), (False, ranks))
        waits = [(it["cause"], it["site"], it["late_rank"]) for it in report["waiting"]]
        self.assertIn(("late sender", marked("jobs.c", "END"), ranks - 1), waits)
        self.assertEqual(report["traffic"]["point_to_point"][ranks - 1][0], 8)
        waiting = {event["pid"] for event in trace()["traceEvents"] if event["name"] == "MPI_Recv"}
        self.assertEqual(waiting, set(range(ranks - 1)))
