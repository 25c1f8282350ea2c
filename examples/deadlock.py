"""Two ranks each wait for the other's message before they send their own."""

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
message = world.recv(source=other)
world.send("hello", dest=other)
