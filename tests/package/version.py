"""Prints the number of ranks that take part in a sum, and which MPI they use."""

from mpi4py import MPI

ranks = MPI.COMM_WORLD.allreduce(1)
major, minor = MPI.Get_version()
if MPI.COMM_WORLD.rank == 0:
    print(f"{ranks} ranks, MPI {major}.{minor}, {MPI.Get_library_version()}")
