"""Planted causes. Work is a sleep here, and long beside the delays of a busy machine."""

import re

from harness import FOLDER
from profiled import StatsTest, figures, marked

# Milliseconds of work in a round. A twin must not be held up for a tenth of that.
TWIN = "sleep 200"


class Findings(StatsTest):
    def planted_and_twin(self, name: str) -> None:
        sizes = 2, 8
        twins = [self.start(f"--stats -n {ranks} ./causes {name} balanced {TWIN}") for ranks in sizes]
        for twin in twins:
            self.assertIn("\nNo findings.\n", twin.communicate(timeout=60)[1].decode())
        for ranks in sizes:
            self.finds(name, ranks)

    def test_an_overloaded_rank(self) -> None:
        self.planted_and_twin("overload")
        self.assertRegex(figures()["findings"][0]["text"], r"rank 7, which computes [234]\.\d times as long")
        self.assertLess(figures()["efficiency"]["load_balance"], 0.6)

    def test_a_late_sender(self) -> None:
        self.planted_and_twin("late_sender")

    def test_a_serial_chain(self) -> None:
        self.planted_and_twin("chain")
        self.assertLess(figures()["efficiency"]["communication_efficiency"], 0.4)

    def test_a_contended_lock(self) -> None:
        self.planted_and_twin("lock")
        self.assertIn("the window lock of rank 1", figures()["findings"][0]["text"])

    def test_a_flood_of_tiny_messages(self) -> None:
        self.planted_and_twin("flood")

    def test_a_polling_loop(self) -> None:
        self.finds("polling", 2, manner="sleep 100")

    def test_a_late_receiver(self) -> None:
        self.finds("late_receiver", 3)

    def test_a_wait_names_the_start_of_its_request(self) -> None:
        start = marked("causes.c", "HALO_START")
        self.assertIn(f"request started at {start} in MPI_Irecv", self.finds("halo", 4))
        (site,) = (site for site in figures()["sites"] if site["site"] == start)
        self.assertGreater(site["in_later_waits"], 0.1)

    def test_a_long_unexpected_queue(self) -> None:
        text = self.shell("mpiexec --stats -n 2 ./causes queue planted").stderr
        site = marked("causes.c", "QUEUE")
        self.assertRegex(text, rf"Rank 0 has a long unexpected queue: 1\d\d\d messages, the last from rank 1, .*{site}")

    def test_a_line_of_fortran(self) -> None:
        program = ["use mpi_f08", "integer :: rank", "call MPI_Init()", "call MPI_Comm_rank(MPI_COMM_WORLD, rank)"]
        program += ["if (rank == 1) call sleep(1)", "call MPI_Barrier(MPI_COMM_WORLD)", "call MPI_Finalize()", "end"]
        (FOLDER / "late.f90").write_text("\n".join(program) + "\n")
        text = self.shell("mpifort -g late.f90 -o late && mpiexec --stats -n 2 ./late").stderr
        self.assertTrue(re.search(r"1\. .* at late.f90:6 in MPI_Barrier, waiting for rank 1", text), text)
