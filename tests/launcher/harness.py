"""What the launcher's tests share. They test the install named by $PREFIX."""

import atexit
import os
import select
import shlex
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import IO

PREFIX = Path(os.environ["PREFIX"]).resolve()
SOURCE = Path(__file__).resolve().with_name("actor.c")
# Only a hang takes this long.
LIMIT = 60

SCRATCH = tempfile.TemporaryDirectory(prefix="launcher-")
atexit.register(SCRATCH.cleanup)
FOLDER = Path(SCRATCH.name)
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
    "PREFIX": str(PREFIX),
    "SOURCE": str(SOURCE),
}


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class LauncherTest(unittest.TestCase):
    """Commands are shell lines, run in a scratch folder that holds `actor`, built by our mpicc."""

    @classmethod
    def setUpClass(cls) -> None:
        if not (FOLDER / "actor").exists():
            flags = ["-Wall", "-Wextra", "-Werror"]
            subprocess.run([PREFIX / "bin/mpicc", *flags, SOURCE, "-o", FOLDER / "actor"], check=True)

    def shell(self, line: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            ["timeout", "-k", "2", str(LIMIT), "bash", "-o", "pipefail", "-c", line],
            cwd=FOLDER,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, status, f"{line}\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
        return result

    def prints(self, line: str, *expected: str) -> None:
        """The command succeeds, with these lines in any order and nothing on stderr."""
        result = self.shell(line)
        self.assertEqual((sorted(result.stdout.splitlines()), result.stderr), (sorted(expected), ""), line)

    def fails(self, line: str, status: int, pattern: str) -> str:
        result = self.shell(line, status)
        self.assertRegex(result.stderr, pattern)
        return result.stdout

    def start(self, arguments: str) -> subprocess.Popen[bytes]:
        job = subprocess.Popen(
            [PREFIX / "bin/mpiexec", *shlex.split(arguments)],
            cwd=FOLDER,
            env=ENVIRONMENT,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def read_until(self, pipe: IO[bytes] | None, end: bytes) -> bytes:
        assert pipe
        descriptor = pipe.fileno()
        text = b""
        while not text.endswith(end):
            self.assertTrue(select.select([descriptor], [], [], LIMIT)[0], f"stuck after {text!r}")
            byte = os.read(descriptor, 1)
            self.assertTrue(byte, f"ended after {text!r}")
            text += byte
        return text

    def read_pids(self, job: subprocess.Popen[bytes], count: int) -> list[int]:
        return [int(self.read_until(job.stdout, b"\n")) for _ in range(count)]

    def assert_all_end(self, pids: list[int]) -> None:
        deadline = time.monotonic() + LIMIT
        while any(map(is_alive, pids)) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertEqual([pid for pid in pids if is_alive(pid)], [])
