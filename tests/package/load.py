"""Loads an MPI library by its path, and prints its version."""

import ctypes
import sys

text = ctypes.create_string_buffer(8192)
ctypes.CDLL(sys.argv[1]).MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
print(text.value.decode())
