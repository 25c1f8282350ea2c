/* Computes pi as the integral of 4 / (1 + x^2) over [0, 1], with the steps shared among the ranks. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 1000000 };

int main(int argc, char **argv)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, ranks, length;
    double mine = 0, pi;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    for (int step = rank; step < STEPS; step += ranks) {
        double x = (step + 0.5) / STEPS;
        mine += 4 / (1 + x * x) / STEPS;
    }
    MPI_Reduce(&mine, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

    if (rank == 0) {
        MPI_Get_library_version(library, &length);
        printf("%s\nC on %d ranks: pi is %.10f\n", library, ranks, pi);
    }
    MPI_Finalize();
    return 0;
}
