"""The ranks' input and output."""

import signal

from harness import LIMIT, LauncherTest


class Streams(LauncherTest):
    def test_lines_written_in_slow_pieces_arrive_whole(self) -> None:
        script = "for i in 1 2; do printf a$PMI_RANK; sleep 0.1; echo b$PMI_RANK; done"
        self.prints(f"mpiexec -n 3 sh -c '{script}'", *2 * ["a0b0", "a1b1", "a2b2"])

    def test_lines_longer_than_any_buffer_arrive_whole(self) -> None:
        script = 'head -c 3000000 /dev/zero | tr "\\0" $PMI_RANK; echo'
        self.prints(f"mpiexec -n 3 sh -c '{script}' | tr -s 012", "0", "1", "2")

    def test_a_printed_line_survives_a_crash(self) -> None:
        self.assertEqual(self.fails("mpiexec -n 3 ./actor crash", 139, "rank 1 .*SIGSEGV"), "last words\n")

    def test_a_prompt_shows_before_it_is_answered(self) -> None:
        job = self.start("-n 2 ./actor prompt")
        self.read_until(job.stdout, b"number: ")
        self.assertEqual(job.communicate(b"21\n", LIMIT), (b"42\n", b""))

    def test_an_unfinished_line_does_not_silence_other_ranks(self) -> None:
        job = self.start("sh -c 'printf wait; read x' : sh -c 'sleep 0.2; echo heard'")
        self.read_until(job.stdout, b"heard\n")

    def test_binary_data_passes_unchanged_both_ways(self) -> None:
        self.prints("head -c 3000000 /dev/urandom >noise; mpiexec -n 3 cat <noise | cmp - noise")

    def test_stdin_goes_to_one_rank(self) -> None:
        self.prints("echo hi | mpiexec -l -n 3 cat", "[0] hi")
        self.prints("echo hi | mpiexec -l -n 3 --stdin 2 cat", "[2] hi")

    def test_stdout_and_stderr_keep_their_order_in_one_file(self) -> None:
        result = self.shell("mpiexec sh -c 'for i in $(seq 50); do echo $i; echo $i >&2; done' 2>&1")
        self.assertEqual(result.stdout.split(), [str(1 + i // 2) for i in range(100)])

    def test_tags_name_the_rank_and_the_stream(self) -> None:
        line = "mpiexec --tag-output -n 1 echo a : sh -c 'echo b >&2' 2>&1"
        self.prints(line, "[1,0]<stdout>:a", "[1,1]<stderr>:b")

    def test_a_closed_pipe_ends_the_job_quietly(self) -> None:
        self.assertEqual(self.fails("mpiexec -n 2 yes | head -n 1", 141, r"\A\Z"), "y\n")

    def test_a_full_disk_is_reported(self) -> None:
        self.fails("mpiexec echo lost >/dev/full", 1, "cannot write the job's output")

    def test_a_stalled_reader_does_not_keep_a_job_from_ending(self) -> None:
        job = self.start("-n 2 sh -c 'echo $$ >&2; exec yes'")
        pids = [int(self.read_until(job.stderr, b"\n"))]
        job.send_signal(signal.SIGTERM)
        self.assertEqual(job.wait(LIMIT), 143)
        self.assert_all_end(pids)

    def test_ranks_may_outnumber_open_files(self) -> None:
        expected = (f"[{rank}] 64" for rank in range(150))
        self.prints("ulimit -n 64; mpiexec -l -n 150 sh -c 'ulimit -n'", *expected)

    def test_the_launcher_may_start_with_its_streams_closed(self) -> None:
        job = "mpiexec -n 2 sh -c 'cat; echo a; echo b >&2; ./actor >>closed.log' <&- >&- 2>&-"
        self.prints(f"{job} && cat closed.log", "2 of 2 on Fastbox")
