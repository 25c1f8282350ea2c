"""A Python job in which rank 1 dies of an exception while rank 0 keeps printing. The argument is the library."""

import atexit
import ctypes
import sys
import time

# The standard ABI's handle.
WORLD = ctypes.c_void_p(0x101)

mpi = ctypes.CDLL(sys.argv[1])
rank = ctypes.c_int()
mpi.MPI_Init(None, None)
# As mpi4py does.
atexit.register(mpi.MPI_Finalize)
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
if rank.value == 1:
    raise ValueError("no such mesh")
while True:
    print("working")
    time.sleep(0.01)
