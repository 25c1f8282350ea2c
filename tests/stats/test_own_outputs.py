"""The tables, the page and the timeline of jobs whose traffic is known, and of jobs that end badly."""

import os
import signal

from harness import FOLDER
from profiled import HOSTILE_NAME, StatsTest, figures, marked, trace

ALL = "--stats --report report.html --trace trace.json"


class Outputs(StatsTest):
    def test_bytes_of_every_kind(self) -> None:
        self.shell(f"mpiexec {ALL} -n 3 ./jobs traffic")
        text = self.shell("mpiexec --stats -n 3 ./jobs messages").stderr
        for row in r" +2 +[0-9.]+ +[0-9.]+ +[0-9.]+%", "  MPI_Send +3 .*", "  MPI_Recv +3 .*", " +0 +1 +3 +100020":
            self.assertRegex(text, f"(?m)^{row}$")
        report = figures()
        traffic = report["traffic"]
        self.assertEqual(traffic["point_to_point"], [[0, 100020, 0], [0, 0, 0], [0, 0, 0]])
        self.assertEqual(traffic["collective"], [[0, 12, 13], [110, 0, 10], [1110, 1010, 0]])
        self.assertEqual(traffic["one_sided"], [[0, 300, 0], [0, 0, 0], [70, 0, 0]])
        self.assertEqual((traffic["file_bytes_written"], traffic["file_bytes_read"]), (1500, 120))
        calls = {site["call"]: (site["calls"], site["bytes"], site["function"]) for site in report["sites"]}
        self.assertEqual([calls["MPI_Send"], calls["MPI_Recv"]], 2 * [(3, 100020, "messages")])
        sizes = {it["least"]: it["counts"]["point_to_point"] for it in report["sizes"]}
        self.assertEqual((sizes[8], sizes[65536]), (2, 1))
        for rank in report["ranks"]:
            parts = rank["computing"] + rank["transfer"] + sum(rank["waiting"].values())
            self.assertAlmostEqual(parts, rank["run"], 6)

    def test_every_poll_is_counted_at_its_own_site_and_work_between_polls_is_computing(self) -> None:
        tests = sum(map(int, self.shell("mpiexec --report report.html -n 2 ./jobs polls").stdout.split()))
        report = figures()
        calls = {site["site"]: site["calls"] for site in report["sites"]}
        counted = [calls[marked("jobs.c", f"{which} POLL")] for which in ("FIRST", "SECOND", "LAST")]
        self.assertEqual(counted, [2 * sum(range(401)), 2 * 400 * 100, tests])
        self.assertEqual([site["bytes"] for site in report["sites"] if site["call"] == "MPI_Irecv"], [16])
        for rank in report["ranks"]:
            self.assertGreater(rank["computing"], 0.9 * 400 * 500e-6)

    def test_files_alone_print_nothing_and_need_no_launcher(self) -> None:
        self.prints("mkdir -p below && mpiexec --report report.html -wdir below -n 2 $PWD/jobs phases")
        self.assertEqual(figures()["size"], 2)
        self.prints("FASTBOX_TRACE=trace.json ./jobs phases")
        self.assertTrue(trace()["otherData"]["complete"])

    def test_tracks_arrows_and_phases(self) -> None:
        self.prints("mpiexec --trace trace.json -n 3 ./jobs phases")
        events = trace()["traceEvents"]
        for rank in range(3):
            own = [event for event in events if event["pid"] == rank]
            names = [event["args"]["name"] for event in own if event["name"] in ("process_name", "thread_name")]
            self.assertEqual(names, [f"rank {rank}", "phases", "thread 0", "thread 1"])
            slices = [event["name"] for event in own if event["ph"] == "X"]
            self.assertEqual(slices[:3], ["phase 1", "paused", "phase 2"])
            self.assertEqual(slices.count("MPI_Isend"), 3)

        def call_around(end: dict[str, float]) -> str:
            track = (it for it in events if it["ph"] == "X" and it["tid"] == end["tid"])
            (call,) = (it for it in track if it["ts"] <= end["ts"] < it["ts"] + it["dur"])
            return str(call["name"])

        starts, ends = ({it["id"]: it for it in events if it["ph"] == phase} for phase in "sf")
        self.assertEqual((len(starts), starts.keys()), (9, ends.keys()))
        for name, start in starts.items():
            end = ends[name]
            self.assertEqual(end["pid"], (start["pid"] + 1) % 3)
            self.assertEqual((call_around(start), call_around(end)), ("MPI_Isend", "MPI_Waitall"))

    def test_the_trace_keeps_to_its_limit_and_says_so(self) -> None:
        line = "FASTBOX_TRACE_LIMIT=20K mpiexec --trace trace.json -n 2 ./jobs many"
        self.fails(line, 0, "reached its limit of 20 KiB and is cut short for ranks 0-1")
        self.assertIn((FOLDER / "trace.json").stat().st_size, range(10 << 10, 20 << 10))
        self.assertTrue(trace()["otherData"]["limit_reached"])
        self.assertEqual([it["pid"] for it in trace()["traceEvents"] if it["name"] == "trace limit reached"], [0, 1])

    def test_names_stay_text(self) -> None:
        self.shell(f"mpiexec {ALL} -n 2 ./jobs hostile")
        page = (FOLDER / "report.html").read_text()
        self.assertEqual((page.count("<script"), page.count("<img"), page.count("<!--")), (1, 0, 0))
        self.assertIn(f"{HOSTILE_NAME}:4", [site["site"] for site in figures()["sites"]])
        self.assertIn(f"{HOSTILE_NAME}:4", [it.get("args", {}).get("at") for it in trace()["traceEvents"]])

    def test_a_spawned_job_has_files_of_its_own(self) -> None:
        self.prints("mpiexec --report report.html --trace trace.json -n 2 ./jobs spawn")
        (child,) = FOLDER.glob("report.spawned-*.html")
        self.assertEqual((figures()["size"], figures(child.name)["size"]), (2, 1))
        self.assertEqual({event["pid"] for event in trace()["traceEvents"]}, {0, 1})

    def test_a_path_that_cannot_be_written_is_refused(self) -> None:
        for flag in "report", "trace":
            for path in "absent/file", ".":
                output = self.fails(f"mpiexec --{flag} {path} echo started", 2, f"cannot write the {flag} to /")
                self.assertEqual(output, "")
        self.fails("mpiexec --report same --trace ./same true", 2, "a file each")
        self.fails("! FASTBOX_REPORT=absent/file ./jobs phases", 0, "MPI_Init_thread.*cannot write the report")
        self.prints("echo old >kept; mpiexec --report kept --trace unmade true; cat kept; test ! -e unmade", "old")

    def test_an_abort_and_a_killed_rank(self) -> None:
        for how, status in ("abort", 7), ("kill", 137):
            self.setUp()
            self.fails(f"mpiexec {ALL} -n 3 ./jobs {how}", status, "until the job was cut short")
            self.assert_cut_short(3)

    def test_a_timeout(self) -> None:
        self.fails(f"mpiexec {ALL} --timeout 3 -n 3 ./jobs hang", 124, "until the job was cut short")
        self.assert_cut_short(3)

    def test_an_interrupt(self) -> None:
        job = self.start(f"{ALL} -n 3 ./jobs hang")
        self.read_until(job.stdout, b"ready\n")
        os.killpg(job.pid, signal.SIGINT)
        self.assertIn(b"until the job was cut short", job.communicate(timeout=60)[1])
        self.assert_cut_short(3)
