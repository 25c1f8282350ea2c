"""Shares a map among workers, which mpi4py starts with MPI_Comm_spawn."""

from mpi4py.futures import MPIPoolExecutor

if __name__ == "__main__":
    with MPIPoolExecutor(max_workers=3) as pool:
        print(list(pool.map(pow, [2] * 5, range(5))), "from", pool.num_workers, "workers")
