"""Each rank writes its number to one HDF5 file, and the first prints what the file then holds."""

import h5py
from mpi4py import MPI

world = MPI.COMM_WORLD
with h5py.File("ranks.h5", "w", driver="mpio", comm=world) as file:
    ranks = file.create_dataset("ranks", (world.size,), dtype="i")
    with ranks.collective:
        ranks[world.rank : world.rank + 1] = world.rank
if world.rank == 0:
    with h5py.File("ranks.h5") as file:
        print(file["ranks"][:].tolist())
