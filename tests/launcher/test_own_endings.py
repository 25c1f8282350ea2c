"""How a job ends: its status, the message, and that nothing is left."""

import os
import pty
import signal
from pathlib import Path

from harness import ENVIRONMENT, LIMIT, PREFIX, LauncherTest

# Each rank prints two ids: of a daemon that its script has left, and of its MPI program, two shells down.
BEHIND_SCRIPTS = """-n 2 sh -c 'setsid sleep 600 & echo $!; sh -c "./actor linger; true"; true'"""


class Failures(LauncherTest):
    def test_an_abort_gives_its_status(self) -> None:
        self.fails("mpiexec -n 3 ./actor abort", 7, "rank 1 .*aborted")
        self.fails("mpiexec -n 3 ./actor abort-256", 1, "rank 1 .*aborted")

    def test_a_script_cannot_hide_an_abort_or_a_crash(self) -> None:
        self.fails("mpiexec -n 3 sh -c './actor abort; sleep 600'", 7, "rank 1 .*aborted")
        self.fails("mpiexec -n 3 sh -c './actor crash; sleep 600'", 1, "rank 1 .*lost its MPI program")

    def test_leaving_without_finalize_is_a_failure(self) -> None:
        self.fails("mpiexec -n 3 ./actor leave", 1, "rank 1 .*without calling MPI_Finalize")

    def test_leaving_before_others_join_is_a_failure(self) -> None:
        self.fails("mpiexec sh -c 'sleep 0.2; ./actor linger' : true", 1, "rank 1 .*before MPI_Init")

    def test_skipping_a_second_program_is_a_failure(self) -> None:
        self.fails("mpiexec sh -c './actor; ./actor' : ./actor", 1, "rank 1 .*before MPI_Init")

    def test_a_plain_command_that_fails_ends_the_job(self) -> None:
        self.fails("mpiexec sleep 600 : sh -c 'exit 3'", 3, "rank 1 .*status 3")

    def test_a_failure_after_finalize_lets_the_others_finish(self) -> None:
        self.assertEqual(self.fails("mpiexec -n 2 ./actor fail-late", 5, "rank 1 .*status 5"), "results\n")

    def test_a_program_that_cannot_start_gets_the_shells_status(self) -> None:
        self.fails("mpiexec -n 2 ./absent", 127, "cannot run ./absent")
        self.fails("mpiexec -n 2 $SOURCE", 126, "not an executable")
        self.fails("echo '#!/absent' >bad; chmod +x bad; mpiexec -n 2 ./bad", 127, "interpreter")

    def test_a_time_limit_ends_the_job(self) -> None:
        self.fails("mpiexec --timeout 0.2 -n 2 sleep 600", 124, "timed out")
        self.fails("MPIEXEC_TIMEOUT=0.2 mpiexec -n 2 sleep 600", 124, "timed out")

    def test_work_left_in_the_background_may_finish_but_not_linger(self) -> None:
        result = self.shell("mpiexec sh -c '(sleep 0.1; echo done) & sleep 600 & echo $! >&2'")
        self.assertEqual(result.stdout, "done\n")
        self.assert_all_end([int(result.stderr)])


class Signals(LauncherTest):
    def test_any_end_of_the_launcher_leaves_no_process(self) -> None:
        for number, status in (signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130):
            job = self.start(BEHIND_SCRIPTS)
            pids = self.read_pids(job, 4)
            job.send_signal(number)
            self.assertEqual(job.wait(LIMIT), status)
            self.assert_all_end(pids)

    def test_the_death_of_the_ranks_parent_leaves_no_process(self) -> None:
        job = self.start(BEHIND_SCRIPTS + " : sh -c 'echo $PPID >&2; exec ./actor linger'")
        pids = self.read_pids(job, 5)
        os.kill(int(self.read_until(job.stderr, b"\n")), signal.SIGKILL)
        self.assertEqual(job.wait(LIMIT), 137)
        self.assert_all_end(pids)

    def test_mpi_programs_die_with_both_processes_of_the_launcher(self) -> None:
        job = self.start("""-n 2 sh -c 'echo $PPID >&2; sh -c "./actor linger; true"; true'""")
        pids = self.read_pids(job, 2)
        parent = int(self.read_until(job.stderr, b"\n"))
        for number in signal.SIGSTOP, signal.SIGKILL:
            os.kill(job.pid, number)
            os.kill(parent, number)
        self.assert_all_end(pids)

    def test_ranks_receive_the_launchers_signals(self) -> None:
        traps = 'trap "echo user" USR1; trap "echo term; exit" TERM'
        job = self.start(f"sh -c '{traps}; echo $$; while :; do sleep 0.05; done'")
        self.read_pids(job, 1)
        for number, word in (signal.SIGUSR1, b"user\n"), (signal.SIGTERM, b"term\n"):
            job.send_signal(number)
            self.assertEqual(self.read_until(job.stdout, b"\n"), word)
        self.assertEqual(job.wait(LIMIT), 143)

    def test_a_rank_that_ignores_the_signal_is_killed(self) -> None:
        job = self.start("""sh -c 'trap "" TERM; echo $$; exec sleep 600'""")
        pids = self.read_pids(job, 1)
        job.terminate()
        self.assertEqual(job.wait(LIMIT), 143)
        self.assert_all_end(pids)

    def test_ranks_start_with_no_signal_blocked(self) -> None:
        self.prints("mpiexec grep -c 'SigBlk:\\s0*$' /proc/self/status", "1")

    def test_the_keyboard_shows_the_job_and_then_ends_it(self) -> None:
        if not Path("/dev/ptmx").exists():
            self.skipTest("no terminals here")
        pid, descriptor = pty.fork()
        if pid == 0:
            # A shell starts background jobs, such as this test run may be, with the signal ignored.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execve(PREFIX / "bin/mpiexec", ["mpiexec", "sh", "-c", "echo up; exec cat"], ENVIRONMENT)
        with open(descriptor, "r+b", buffering=0) as terminal:
            self.read_until(terminal, b"up")
            terminal.write(b"\x1c")
            self.read_until(terminal, b"MPI_Init")
            terminal.write(b"alive\n")
            self.read_until(terminal, b"alive\r\nalive")
            terminal.write(b"\x03")
            self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), -signal.SIGINT)
