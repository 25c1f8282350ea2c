/* Prints, as a mean and a greatest value over the ranks: connections and memory after a few collectives, the same
   after all pairs have talked, and the packets of an idle minute. Ranks ping five times per time-out, so the count of
   a few seconds under a short time-out is scaled to the default of 30. */
#include "sockets.h"
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT = 30 };

static int rank, size;

static void report(const char *what, double value)
{
    double sum, most;
    MPI_Reduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(&value, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s\t%.1f\t%.0f\n", what, sum / size, most);
}

static double private_kib(void)
{
    char line[256];
    double kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        sscanf(line, "RssAnon: %lf", &kib);
    fclose(status);
    return kib;
}

int main(void)
{
    int timeout = atoi(getenv("FASTBOX_NETWORK_TIMEOUT")), value = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    sleep(timeout / 5 + 1);
    double connections = look_at_sockets().connections, kib = private_kib();
    report("Connections after Allreduce, Bcast and Barrier", connections);
    report("Private memory then, KiB", kib);
    if (getenv("START_UP_ONLY"))
        return MPI_Finalize();

    for (int step = 1; step < size; step++)
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + step) % size, 0, (rank + size - step) % size, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    /* Each pair first confirms, once, that its last message has arrived. */
    sleep(timeout);
    struct sockets before = look_at_sockets();
    sleep(timeout);
    double packets = look_at_sockets().packets_sent - before.packets_sent, more_kib = private_kib() - kib;
    sleep(1);
    report("Connections after all pairs have talked", before.connections);
    report("Memory for each of those added, KiB", more_kib / (before.connections - connections));
    report("Packets sent in an idle minute after that", packets * 60 / DEFAULT_TIMEOUT);
    return MPI_Finalize();
}
