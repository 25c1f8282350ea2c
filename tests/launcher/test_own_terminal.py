"""What changes when the launcher writes to a terminal."""

import fcntl
import os
import shlex
import signal
import struct
import subprocess
import termios
from typing import IO

from harness import ENVIRONMENT, FOLDER, LIMIT, LauncherTest

SIZE = "stty size <&1"


def resize(terminal: IO[bytes], rows: int, columns: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


class Terminal(LauncherTest):
    def start_on_terminal(self, line: str) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        ours, theirs = os.openpty()
        screen = os.fdopen(ours, "r+b", buffering=0)
        self.addCleanup(screen.close)
        resize(screen, 45, 150)
        variables = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("OMP_")}
        job = subprocess.Popen(
            ["bash", "-c", f"exec {line}"], cwd=FOLDER, env=variables, stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.addCleanup(job.wait)
        self.addCleanup(job.kill)
        return job, screen

    def shows(self, line: str) -> str:
        """All that a command which succeeds puts on the terminal."""
        _, screen = self.start_on_terminal(shlex.join(["sh", "-c", f"{line} && echo END"]))
        return self.read_until(screen, b"END\r\n").decode().removesuffix("END\r\n")

    def test_ranks_have_terminals_of_the_same_size(self) -> None:
        self.assertEqual(self.shows(f"mpiexec -n 2 sh -c '[ -t 2 ] && {SIZE}'"), 2 * "45 150\r\n")

    def test_a_redirected_stream_is_no_terminal(self) -> None:
        self.assertEqual(self.shows("mpiexec sh -c '[ -t 1 ] || { [ -t 2 ] && echo yes; }' | cat"), "yes\r\n")

    def test_bytes_pass_unchanged_and_none_is_lost(self) -> None:
        expected = "".join(f"{number}\r\n" for number in range(1, 20001))
        self.assertEqual(self.shows(r"""mpiexec sh -c 'seq 20000; printf "\033[1m\r"'"""), expected + "\033[1m\r")

    def test_ranks_hear_of_a_new_size(self) -> None:
        script = f'trap "{SIZE}; exit" WINCH; echo ready; while :; do sleep 0.05; done'
        job, screen = self.start_on_terminal(f"mpiexec sh -c '{script}'")
        self.read_until(screen, b"ready\r\n")
        resize(screen, 20, 60)
        job.send_signal(signal.SIGWINCH)
        self.assertEqual(self.read_until(screen, b"\n"), b"20 60\r\n")

    def test_pdb_prompts_and_answers(self) -> None:
        job, screen = self.start_on_terminal("mpiexec python3 -c 'breakpoint(); pass'")
        self.read_until(screen, b"(Pdb) ")
        screen.write(b"p 6 * 7\n")
        self.read_until(screen, b"42\r\n")
        self.read_until(screen, b"(Pdb) ")
        screen.write(b"c\n")
        self.assertEqual(job.wait(LIMIT), 0)

    def test_a_long_wait_without_proof_is_shown_and_the_job_goes_on(self) -> None:
        job, screen = self.start_on_terminal("mpiexec -x FASTBOX_DETECT_DEADLOCK=0 -n 2 ./actor receive")
        text = self.read_until(screen, b"rank 1: MPI_Recv").decode()
        self.assertRegex(text, r"\Ampiexec: warning: every rank has waited .* the job goes on")
        job.terminate()
        self.assertEqual(job.wait(LIMIT), 143)

    def test_too_many_openmp_threads_get_one_warning(self) -> None:
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("one thread for each rank is never too many")
        self.shell("mpicc $SOURCE -Wl,--no-as-needed -fopenmp -o hybrid")
        self.assertEqual(self.shows("mpiexec -n 2 ./hybrid").count("OMP_NUM_THREADS is not set"), 1)
        for line in "-n 2 ./actor", "-x OMP_NUM_THREADS=9 -n 2 ./hybrid", "--bind-to hwthread -n 2 ./hybrid":
            self.assertNotIn("warning", self.shows(f"mpiexec {line}"))
        self.prints("mpiexec -n 2 ./hybrid", "2 of 2 on Fastbox")
