"""Planted causes that keep the CPUs busy. These need a machine that does nothing else."""

import os

from profiled import CAUSES, HERE, StatsTest, figures


class BusyFindings(StatsTest):
    def planted_and_twin(self, name: str) -> None:
        for ranks in 2, 8:
            for manner in "sleep 50", "spin 20", "work 20", "work 4":
                with self.subTest(ranks=ranks, manner=manner):
                    self.finds(name, ranks, manner=manner)
                    self.finds_nothing(name, ranks, manner)

    def test_the_example_of_the_manual(self) -> None:
        self.shell(f"mpicc -O2 -g {HERE}/../../examples/primes.c -o primes")
        text = self.shell("mpiexec --stats -n 2 ./primes").stderr
        self.assertRegex(text, r"1\. .* at primes.c:27 in MPI_Allreduce, waiting for rank 1,")
        self.assertIn("No findings.", self.shell("mpiexec --stats -n 2 ./primes dealt").stderr)

    def test_ranks_that_share_a_core(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            self.skipTest("no other CPU could idle")
        self.shell(f"taskset -c {cpus[0]} mpiexec --report report.html -n 2 ./causes overload balanced work")
        first = figures()["findings"][0]
        self.assertEqual((first["cause"], first["ranks"]), ("shared core", [0, 1]))
        self.assertIn(f"share CPU {cpus[0]} while CPU", first["text"])


for cause in CAUSES:
    setattr(BusyFindings, f"test_{cause}", lambda self, name=cause: self.planted_and_twin(name))
