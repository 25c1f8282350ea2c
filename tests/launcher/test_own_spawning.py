"""Spawned and connected jobs: their output, their failures and their deadlocks, with a launcher and with none."""

import subprocess
from pathlib import Path

from harness import FOLDER, PREFIX, LauncherTest

FAMILY = Path(__file__).resolve().with_name("family.c")
STARTS = ["mpiexec ./family", "./family"]


class Families(LauncherTest):
    @classmethod
    def setUpClass(cls) -> None:
        flags = ["-Wall", "-Wextra", "-Werror"]
        subprocess.run([PREFIX / "bin/mpicc", *flags, FAMILY, "-o", FOLDER / "family"], check=True)

    def test_the_output_of_children_that_end_last_is_whole(self) -> None:
        for start in STARTS:
            self.prints(f"{start} spawn disconnect,parent disconnect,nap,nap,child", "parent", "child", "child")

    def test_a_flag_sets_the_universe_for_children_too(self) -> None:
        self.prints("mpiexec --universe-size 9 ./family spawn universe universe", "9", "9", "9")

    def test_children_may_have_another_abi(self) -> None:
        abis = [abi for abi in ("mpich", "openmpi") if (PREFIX / f"lib/libfastbox_{abi}.so").exists()]
        for abi in abis:
            self.shell(f"mpicc --abi={abi} {FAMILY} -o family-{abi}")
            self.prints(f"./family spawn barrier barrier,{abi} ./family-{abi}", abi, abi)
            self.prints(f"mpiexec --abi {abi} ./family-{abi} spawn barrier barrier,own ./family", "own", "own")

    def test_a_connected_childs_failure_ends_the_parent(self) -> None:
        for start in STARTS:
            self.fails(f"{start} spawn receive abort", 7, "connected job has failed")
            self.assertEqual(self.shell(f"! {start} spawn barrier,pause,alive barrier,die").stdout, "")

    def test_a_disconnected_childs_failure_does_not(self) -> None:
        for start in STARTS:
            result = self.shell(f"{start} spawn disconnect,nap,nap,alive disconnect,abort")
            self.assertEqual(result.stdout, "alive\n")
            self.assertRegex(result.stderr, "in a spawned job, rank . .*aborted")

    def test_connected_children_end_with_their_parent(self) -> None:
        for start in STARTS:
            pids = self.shell(f"rm -f pids; ! {start} spawn barrier,die pid,barrier,pause >>pids 2>&1; grep -x '[0-9]*' pids")
            self.assertEqual(len(pids.stdout.split()), 2)
            self.assert_all_end([int(pid) for pid in pids.stdout.split()])

    def test_a_deadlock_among_parents_and_children_is_reported_once(self) -> None:
        for start in STARTS:
            report = self.shell(f"{start} spawn receive receive", 1).stderr
            self.assertEqual(report.count("deadlock"), 1, report)
            self.assertRegex(report, r"(?s)MPI_Recv.*tag 4.*connected job.*MPI_Recv.*MPI_COMM_PARENT")

    def test_a_wait_for_a_busy_child_is_no_deadlock(self) -> None:
        self.prints("mpiexec ./family spawn receive,done nap,send", "done")
        self.prints("mpiexec ./family spawn ssend,done post,free,nap,wait", "done")

    def test_a_waiting_server_is_no_deadlock_and_outlives_a_client_that_has_left(self) -> None:
        server = "mpiexec ./family accept disconnect,nap,alive"
        line = f"{server} | {{ read -r port; sleep 1; ! mpiexec ./family connect disconnect,abort <<<$port && cat; }}"
        self.assertEqual(self.shell(line).stdout, "alive\n")

    def test_a_connected_clients_failure_ends_the_server(self) -> None:
        line = "mpiexec ./family accept receive | { mpiexec ./family connect die; true; }"
        self.fails(line, 1, "connected job has failed")
