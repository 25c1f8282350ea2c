/* Spawns two copies of itself, or meets another job at a port, and each side then takes the steps that its argument lists.
   usage: family spawn PARENT_STEPS CHILD_STEPS [CHILD_PROGRAM [HOST]] |
          family accept STEPS | family connect STEPS */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void take(char *steps, MPI_Comm others)
{
    int rank, value = 0, *universe, found;
    char host[256];
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (char *step = strtok(steps, ","); step; step = strtok(NULL, ",")) {
        if (!strcmp(step, "pid"))
            printf("%d\n", getpid());
        else if (!strcmp(step, "barrier"))
            MPI_Barrier(others);
        else if (!strcmp(step, "receive"))
            MPI_Recv(&value, 1, MPI_INT, 0, 4, others, MPI_STATUS_IGNORE);
        else if (!strcmp(step, "send"))
            MPI_Send(&value, 1, MPI_INT, 0, 4, others);
        else if (!strcmp(step, "ssend"))
            MPI_Ssend(&value, 1, MPI_INT, 0, 4, others);
        else if (!strcmp(step, "post"))
            MPI_Irecv(&value, 1, MPI_INT, rank ? MPI_PROC_NULL : 0, 4, others, &request);
        else if (!strcmp(step, "wait"))
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        else if (!strcmp(step, "free"))
            MPI_Comm_free(&others);
        else if (!strcmp(step, "disconnect"))
            MPI_Comm_disconnect(&others);
        else if (!strcmp(step, "nap"))
            sleep(1);
        else if (!strcmp(step, "pause"))
            pause();
        else if (!strcmp(step, "host") && !gethostname(host, sizeof host))
            puts(host);
        else if (!strcmp(step, "abort"))
            MPI_Abort(MPI_COMM_WORLD, 7);
        else if (!strcmp(step, "die"))
            raise(SIGKILL);
        else if (!strcmp(step, "universe") && !MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found))
            printf("%d\n", *universe);
        else
            puts(step);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm others;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&others);
    if (!strcmp(argv[1], "spawn")) {
        MPI_Info info;
        MPI_Info_create(&info);
        if (argc > 5)
            MPI_Info_set(info, "host", argv[5]);
        MPI_Comm_spawn(argv[argc > 4 ? 4 : 0], (char *[]){"child", argv[3], NULL}, 2, info, 0, MPI_COMM_WORLD,
                       &others, MPI_ERRCODES_IGNORE);
        MPI_Info_free(&info);
    } else if (!strcmp(argv[1], "accept")) {
        MPI_Open_port(MPI_INFO_NULL, port);
        puts(port);
        fflush(stdout);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
    } else if (!strcmp(argv[1], "connect") && fgets(port, sizeof port, stdin)) {
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
    }
    take(argv[2], others);
    return MPI_Finalize();
}
