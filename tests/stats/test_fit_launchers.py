"""The settings under Hydra and Open MPI's launcher, on one host and on two that are network namespaces."""

import time

from harness import FOLDER
from profiled import HERE, StatsTest, figures, trace

CLUSTER = HERE.parent / "cluster"
SETTINGS = "env FASTBOX_STATS=1 FASTBOX_REPORT=report.html FASTBOX_TRACE=trace.json"
# The hosts vanish with the command, so it stays until the collectors have gone.
LINGER = "while grep -qsx fastbox-report /proc/[0-9]*/comm; do sleep 0.1; done"


def on_two_hosts(launcher: str) -> str:
    return f"{CLUSTER}/with-hosts 2 sh -c '\"$@\"; status=$?; {LINGER}; exit $status' - {CLUSTER}/launch {launcher} halves"


class Launchers(StatsTest):
    def ends_badly(self, launcher: str, how: str) -> str:
        self.setUp()
        printed = self.shell(f"! {launcher} -n 4 {SETTINGS} ./jobs {how}").stderr
        # Another launcher need not wait for the collector, which writes the trace last.
        deadline, last = time.monotonic() + 30, FOLDER / "trace.json"
        while not (last.exists() and last.read_text().endswith("}\n")) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assert_cut_short(4)
        self.assertEqual(list(FOLDER.glob(".fastbox-*")), [])
        return printed

    def test_hydra(self) -> None:
        self.finds("late_sender", 3, "mpiexec.hydra")
        self.assertIn("until the job was cut short", self.ends_badly("mpiexec.hydra", "abort"))

    def test_open_mpi(self) -> None:
        launcher = "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none"
        self.finds("overload", 3, launcher)
        self.ends_badly(launcher, "kill")
        self.assertIn("until the job was cut short", (FOLDER / "fastbox-stats.txt").read_text())

    def test_findings_across_hosts(self) -> None:
        for cause in "overload", "chain", "lock":
            self.finds(cause, 2, on_two_hosts("hydra"), "sleep 100")

    def test_traffic_and_arrows_across_hosts(self) -> None:
        self.shell(f"{on_two_hosts('$PREFIX/bin/mpiexec')} -n 4 --report report.html --trace trace.json ./jobs phases")
        self.assertEqual(figures()["traffic"]["point_to_point"][3], [7 * 8 + (1 << 18), 0, 0, 0])
        self.assertEqual(sum(event["ph"] == "f" for event in trace()["traceEvents"]), 12)

    def test_an_abort_across_hosts(self) -> None:
        self.ends_badly(on_two_hosts("hydra"), "abort")
