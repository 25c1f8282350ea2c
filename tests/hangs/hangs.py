"""A Python job with numpy and an idle thread, in which each rank waits for the other. The argument is the library."""

import ctypes
import importlib
import sys
import threading

# Handles of the standard ABI.
WORLD, INT = ctypes.c_void_p(0x101), ctypes.c_void_p(0x209)

importlib.import_module("numpy")
threading.Thread(target=threading.Event().wait, daemon=True).start()
mpi = ctypes.CDLL(sys.argv[1])
level, rank = ctypes.c_int(), ctypes.c_int()
# No level is higher, so this gives MPI_THREAD_MULTIPLE.
mpi.MPI_Init_thread(None, None, 1 << 30, ctypes.byref(level))
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
mpi.MPI_Recv(None, 0, INT, 1 - rank.value, 7, WORLD, None)
