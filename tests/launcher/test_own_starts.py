"""How ranks find their job, and what flags and wrappers do."""

import os

from harness import PREFIX, LauncherTest

ALONE, THREE = "1 of 1 on Fastbox", "3 of 3 on Fastbox"


class Joining(LauncherTest):
    def test_a_program_needs_no_launcher_and_no_environment(self) -> None:
        self.prints("env -i ./actor", ALONE)

    def test_programs_are_numbered(self) -> None:
        self.prints("mpiexec -n 2 ./actor appnum : -np 1 actor appnum", "0 0", "1 0", "2 1")

    def test_ranks_may_have_their_own_pid_namespaces(self) -> None:
        apart = "setarch -R unshare --user --map-root-user --pid --fork --mount-proc"
        if self.shell(f"{apart} true || echo refused").stdout:
            self.skipTest("this user cannot make namespaces")
        self.shell('mpicc -pthread "${SOURCE%/tests/*}/c-tests/guest_identity.c" -o identity')
        # One more process before rank 1 gives it the pid that a thread of rank 0 has.
        script = '[ "$FASTBOX_RANK" = 1 ] && /bin/true; ./identity; exit $?'
        self.prints(f"mpiexec -n 2 {apart} sh -c '{script}'", "ok")

    def test_a_parent_may_close_descriptors(self) -> None:
        self.prints("""mpiexec -n 3 python3 -c 'import subprocess; subprocess.run("./actor")'""", THREE)

    def test_a_script_may_run_programs_in_turn(self) -> None:
        self.prints("mpiexec -n 3 sh -c './actor; ./actor; ./actor'", THREE, THREE, THREE)

    def test_a_script_may_not_run_programs_at_once(self) -> None:
        line = "! mpiexec sh -c './actor linger | (read pid; ./actor; kill $pid)'"
        self.assertIn("already started an MPI program", self.shell(line).stderr)

    def test_a_ranks_child_is_a_job_of_its_own(self) -> None:
        self.prints("mpiexec -n 3 ./actor run ./actor", ALONE)
        self.prints("mpiexec -n 3 sh -c './actor run-later ./actor; true'", ALONE)
        self.prints("mpiexec -n 2 ./actor run '(sleep 0.1; ./actor) &'", ALONE)

    def test_a_rank_may_start_a_job(self) -> None:
        self.prints("mpiexec -n 2 ./actor run 'mpiexec -n 3 ./actor'", THREE)

    def test_a_launcher_that_we_cannot_talk_to_gets_its_cure(self) -> None:
        for variables, cure in (
            ("SLURM_STEP_NUM_TASKS=4", "--mpi=pmi2"),
            ("SLURM_STEP_NUM_TASKS=4 PMI_SIZE=4 PMI_RANK=0 PALS_RANKID=0", "--mpi=pmi2"),
            ("PALS_RANKID=0 PALS_LOCAL_SIZE=1", "--pmi=pmix"),
            ("PALS_RANKID=1 PALS_LOCAL_SIZE=1 PMI_SIZE=2", "--pmi=pmix"),
            ("OMPI_COMM_WORLD_SIZE=4", "Open MPI 4"),
            ("PMI_SIZE=4 PMI_RANK=0 PMI_FD=99", "keep that descriptor open"),
            ("PMIX_NAMESPACE=job FASTBOX_PMIX_LIBRARY=./absent.so", "install it"),
        ):
            self.assertIn(cure, self.shell(f"! {variables} ./actor").stderr)
            self.prints(f"{variables} FASTBOX_ALONE=1 ./actor", ALONE)
            self.prints(f"{variables} mpiexec -n 3 ./actor", THREE)


class Flags(LauncherTest):
    def test_both_vendors_variables_are_set(self) -> None:
        ranks = "$OMPI_COMM_WORLD_RANK$OMPI_COMM_WORLD_LOCAL_RANK$PMI_RANK$MPI_LOCALRANKID"
        sizes = "$OMPI_COMM_WORLD_SIZE$OMPI_COMM_WORLD_LOCAL_SIZE$PMI_SIZE$MPI_LOCALNRANKS"
        self.prints(f"mpiexec -n 2 sh -c 'echo {ranks} {sizes}'", "0000 2222", "1111 2222")

    def test_other_launchers_command_lines_work(self) -> None:
        show = "sh -c 'echo $A$B $PWD'"
        open_mpi = "--allow-run-as-root --oversubscribe --mca btl self --prefix /x -H localhost:2"
        self.prints(f"B=2 mpirun {open_mpi} -x A=1 -x B --wdir / {show}", "12 /", "12 /")
        hydra = "-genvall -hosts $(hostname) -ppn 2 -prepend-rank"
        self.prints(f"mpiexec {hydra} -genv A 1 -env B 2 -wdir / {show}", "[0] 12 /", "[1] 12 /")

    def test_a_host_file_gives_the_count(self) -> None:
        text = r"\xef\xbb\xbf# here\r\nlocalhost slots=2\r\n\r\n127.0.0.1\r\n"
        self.prints(f"printf '{text}' >hosts; mpiexec --hostfile hosts ./actor", THREE)

    def test_ranks_are_pinned_only_on_request(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        show = "python3 -c 'import os; print(sorted(os.sched_getaffinity(0)))'"
        self.prints(f"mpiexec -n 2 {show}", str(cpus), str(cpus))
        self.prints(f"mpiexec -n 2 --bind-to hwthread {show}", str(cpus[:1]), str([cpus[1 % len(cpus)]]))

    def test_another_host_needs_another_launcher(self) -> None:
        self.fails("PATH=$PREFIX/bin mpiexec -H far.invalid ./actor", 127, "far.invalid .*install Hydra")

    def test_queries_name_the_product(self) -> None:
        self.assertIn("Fastbox MPI", self.shell("mpirun --version").stdout)
        self.assertIn("--bind-to", self.shell("mpiexec -h").stdout)
        report = self.shell("FASTBOX_SINGLE_COPY=off mpiexec --explain ./actor").stdout
        for fact in "ABI: standard", f"{PREFIX}/lib/libmpi_abi.so.1", "FASTBOX_SINGLE_COPY=0\n":
            self.assertIn(fact, report)


class Wrappers(LauncherTest):
    def test_queries_give_flags_that_build_a_program(self) -> None:
        self.prints("cc $(mpicc -showme:compile) $SOURCE $(mpicc --showme:link) -o plain && ./plain", ALONE)
        self.prints("$(mpicc -compile-info) -c $SOURCE && $(mpicc -show actor.o -o shown) && ./shown", ALONE)

    def test_only_linking_gets_the_library(self) -> None:
        self.assertNotIn("-lmpi_abi", self.shell("mpicxx -show -c a.cpp").stdout)
        self.shell("mpicc -v")

    def test_old_fortran_may_pass_different_types_to_one_routine(self) -> None:
        source = r"      call s(1)\n      call s(1.0)\n      end\n"
        self.shell(f"printf '{source}' >old.f && mpif77 -c old.f")

    def test_an_install_may_move_to_a_path_with_a_space(self) -> None:
        self.shell("cp -a $PREFIX 'new home' && 'new home'/bin/mpicc $SOURCE -o moved")
        self.assertIn("new home/lib/libmpi_abi.so.1", self.shell("ldd moved").stdout)
        for flags in "", "--abi standard":
            launcher = f"'new home'/bin/mpiexec {flags}"
            self.assertIn("new home/lib/libmpi", self.shell(f"{launcher} ldd actor").stdout)
            self.prints(f"{launcher} -n 3 ./actor", THREE)
