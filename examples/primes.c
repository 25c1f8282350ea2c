/* Counts the primes below a limit by trial division. docs/manual/slow-jobs.md finds out why it does not scale.
 * usage: primes [dealt] */
#include <mpi.h>
#include <stdio.h>

enum { LIMIT = 100000, BATCH = 100 };

static int is_prime(int number)
{
    for (int divisor = 2; divisor < number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

int main(int argc, char **argv)
{
    int rank, size, count = 0, batches = LIMIT / BATCH, is_dealt = argc > 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int batch = 0; batch < batches; batch++) {
        int owner = is_dealt ? batch % size : batch * size / batches;
        for (int number = batch * BATCH; owner == rank && number < (batch + 1) * BATCH; number++)
            count += is_prime(number);
    }
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d primes\n", count);
    return MPI_Finalize();
}
