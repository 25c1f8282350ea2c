"""Runs commands under a time limit, and keeps the outcomes of tests so that a run can be resumed."""

import json
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Verdict = Literal["passed", "failed", "skipped"]

# Ends the output of a command that ran out of time.
NO_END = "\nno end within the time limit"


@dataclass
class Options:
    prefix: Path
    build: Path
    patterns: list[str]
    jobs: int
    time_limit: int
    memory: float
    all_variants: bool

    def selects(self, name: str) -> bool:
        return not self.patterns or any(name.startswith(pattern) for pattern in self.patterns)

    def may_select_below(self, folder: str) -> bool:
        return self.selects(folder) or any(pattern.startswith(folder) for pattern in self.patterns)

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name


def attempt(seconds: int, folder: Path, *command: str | Path) -> tuple[int, str]:
    """Returns the exit status, and both output streams together."""
    deadline = time.monotonic() + seconds
    done = subprocess.run(
        ["timeout", "--kill-after=5", str(seconds), *command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    note = NO_END if time.monotonic() >= deadline else ""
    return done.returncode, done.stdout.decode(errors="replace") + note


def require(folder: Path, *command: str | Path) -> None:
    """Runs a step of the preparation, and ends the run if it fails."""
    status, output = attempt(3600, folder, *command)
    if status != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{output}")


class Ledger:
    """Each test's latest outcome. The file has one JSON array a line; a later line overrides an earlier."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.Lock()
        lines = path.read_text().splitlines() if path.exists() else []
        self.outcomes: dict[str, tuple[Verdict, str]] = {
            name: (verdict, output) for name, verdict, output in map(json.loads, lines)
        }

    def is_settled(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name][0] != "failed"

    def record(self, name: str, verdict: Verdict, output: str = "") -> None:
        with self.lock, self.path.open("a") as file:
            self.outcomes[name] = (verdict, output)
            file.write(json.dumps([name, verdict, output]) + "\n")
