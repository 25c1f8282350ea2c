#!/usr/bin/env python3
"""Times spawning 4 workers and disconnecting, against the race's peers, and shows what many rounds leave behind.

usage: bench/spawn.py PREFIX
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from race import HERE, WARNINGS, installed, output_of, peers

OWN_ROUNDS, PEER_ROUNDS = 2000, 7

# These reach another job only through a network, which the race turns off.
BETWEEN_JOBS = {
    "openmpi": {"OMPI_MCA_btl": "self,sm,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"},
    "impi": {"I_MPI_SPAWN": "on", "I_MPI_FABRICS": "shm:ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"},
}


def main(prefix: Path) -> None:
    ours = installed("fastbox", prefix)
    print("| MPI | Rounds | Median ms | Resident KiB, early and late | Descriptors, early and late |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for mpi in [ours, *peers()]:
            compiler, *flags = mpi.compile
            program, rounds = f"{folder}/{mpi.name}", OWN_ROUNDS if mpi is ours else PEER_ROUNDS
            subprocess.run([compiler, "-O2", *WARNINGS, HERE / "spawn.c", "-o", program, *flags], check=True)
            # Five processes on one bound core would not be a peer's best.
            launch = [word for word in mpi.launch if word not in ("-bind-to", "core")]
            settings = mpi.env | (mpi.oversubscribed_env or {}) | BETWEEN_JOBS.get(mpi.name, {})
            output, succeeded = output_of([*launch, "-n", "1", program, str(rounds)], settings, folder)
            time, *use = output.split()[-5:] if succeeded else ["failed", *"----"]
            print(f"| {mpi.name} | {rounds} | {time} | {use[0]}, {use[1]} | {use[2]}, {use[3]} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
