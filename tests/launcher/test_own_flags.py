"""The flags of other launchers' job scripts: each is honoured, or warned about."""

import os

from harness import LauncherTest

SPEAK = "sh -c 'echo out$PMI_RANK; echo err$PMI_RANK >&2'"
CPUS = sorted(os.sched_getaffinity(0))
SHOW_CPUS = "python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))'"


class Output(LauncherTest):
    def test_a_folder_gets_a_copy_of_each_stream(self) -> None:
        self.prints(f"mpiexec --output-filename copied -n 2 {SPEAK} 2>&1", "out0", "err0", "out1", "err1")
        self.prints("grep -r . copied", *(f"copied/1/rank.{n}/std{s}:{s}{n}" for n in "01" for s in ("out", "err")))

    def test_files_may_take_the_place_of_the_launchers_output(self) -> None:
        self.prints(f"mpiexec --output-filename only:nojobid,nocopy -n 11 {SPEAK} && cat only/rank.03/stderr", "err3")
        self.prints(f"mpiexec --output file=both:nocopy -n 2 {SPEAK} && xargs <both.1", "out1 err1")
        self.prints(f"mpiexec -outfile-pattern new/o.%r -errfile-pattern e%% -n 2 {SPEAK}")
        self.prints("grep . new/* e%", "new/o.0:out0", "new/o.1:out1", "e%:err0", "e%:err1")

    def test_a_file_that_cannot_be_made_is_named(self) -> None:
        self.assertEqual(self.fails("mpiexec -errfile-pattern actor/%r echo ran", 1, "output to actor/0"), "")

    def test_stderr_may_join_stdout(self) -> None:
        self.prints(f"mpiexec --merge-stderr-to-stdout -prepend-pattern '<%r>' {SPEAK}", "<0>out0", "<0>err0")

    def test_lines_may_carry_the_time(self) -> None:
        text = self.shell("mpiexec --timestamp-output --tag-output echo a").stdout
        self.assertRegex(text, r"\A\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\[1,0\]<stdout>:a\n\Z")

    def test_all_ranks_may_read_stdin_whether_or_not_others_do(self) -> None:
        idle = "sh -c 'until [ -e counted ]; do sleep 0.05; done'"
        line = f"seq 200000 | mpiexec --stdin all -n 2 sh -c 'wc -l; touch counted' : {idle} : true"
        self.prints(line, "200000", "200000")


class Placement(LauncherTest):
    def test_ranks_take_listed_cpus_in_the_order_given(self) -> None:
        last, first = CPUS[-1], CPUS[0]
        for flags in (
            f"-bind-to user:{last},{first}",
            f"--map-by pe-list={last},{first}:ordered",
            f"--cpu-list {last},{first} --bind-to cpu-list:ordered",
        ):
            self.prints(f"mpiexec -l {flags} -n 3 {SHOW_CPUS}", f"[0] {last}", f"[1] {first}", f"[2] {last}")
        self.prints(f"mpiexec --map-by hwthread:PE-LIST={last} --bind-to hwthread {SHOW_CPUS}", str(last))
        self.fails("mpiexec -bind-to user:8191 true", 2, "has CPU 8191")

    def test_a_rank_file_gives_the_count_and_the_cpus(self) -> None:
        self.shell(rf"printf 'rank 1=+n0 slot=0\nrank 0=localhost slot={len(CPUS) - 1}\n' >ranks")
        self.prints(f"mpiexec -l --use-hwthread-cpus -rf ranks {SHOW_CPUS}", f"[0] {CPUS[-1]}", f"[1] {CPUS[0]}")
        self.fails("mpiexec --rankfile ranks -n 3 true", 2, "rank 2 has no line")
        self.fails("echo 'rank 0=localhost slot=999:0' >far; mpiexec -rf far true", 2, "socket 999")

    def test_map_by_alone_pins_while_there_is_room(self) -> None:
        self.prints(f"mpiexec --map-by hwthread {SHOW_CPUS}", str(CPUS[0]))
        self.prints(f"mpiexec --map-by hwthread --bind-to none {SHOW_CPUS}", " ".join(map(str, CPUS)))
        self.fails(f"mpiexec --map-by hwthread -n {len(CPUS) + 1} true", 0, "warning: --map-by pins no rank")


class Others(LauncherTest):
    def test_the_initial_error_handler_can_be_chosen(self) -> None:
        self.prints("mpiexec -initial-errhandler MPI_ERRORS_RETURN -n 2 ./actor err", "2 of 2 on Fastbox")
        self.fails("mpiexec --initial-errhandler mpi_errors_abort ./actor err", 6, "MPI_Send: dest is")
        self.fails("mpiexec --initial-errhandler lenient ./actor", 2, "must be mpi_errors_are_fatal")

    def test_a_flag_without_its_effect_gets_a_warning_unless_quiet(self) -> None:
        for flags in "-membind interleave", "-genvnone", "--enable-recovery", "--map-by node:nolocal":
            self.fails(f"mpiexec {flags} true", 0, r"\Ampiexec: warning: .*\n\Z")
            self.prints(f"mpiexec -q {flags} true")

    def test_parameters_that_stand_for_flags_are_honoured(self) -> None:
        self.prints("mpiexec --mca mca_base_env_list 'A=1;B=2' printenv A B", "1", "2")

    def test_another_launcher_gets_what_it_can_use_and_the_rest_is_named(self) -> None:
        # The stand-in only prints its arguments.
        self.shell("""mkdir -p fake && printf '#!/bin/sh\\necho "$@"\\n' >fake/mpiexec.hydra && chmod +x fake/*""")
        far = "FASTBOX_LAUNCHER=fake/mpiexec.hydra mpiexec -H far.invalid"
        words = self.fails(f"{far} --cpu-set 3,1 -outfile-pattern o.%r true", 0, r"\A\Z")
        self.assertRegex(words, "-outfile-pattern o.%r .* taskset -c 3,1 env ")
        words = self.fails(f"{far} --map-by socket:PE=2 --timestamp-output true", 0, "not get --timestamp-output\n")
        self.assertIn("-bind-to core:2 -map-by socket", words)
        self.fails(f"{far} --cpu-set 0-3 --bind-to core true", 0, "does not get --cpu-set")
