/* An MPI program that behaves, or misbehaves, as its argument says. Rank 1 is the one that misbehaves. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *part;

static int plays(const char *name) { return strcmp(part, name) == 0; }

static void report(int rank, int size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, one = 1, sum, found, *appnum;
    MPI_Get_library_version(version, &length);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (plays("appnum"))
        printf("%d %d\n", rank, found ? *appnum : -1);
    else if (rank == 0)
        printf("%d of %d on %.7s\n", sum, size, version);
}

static void misbehave(void)
{
    printf("last words\n");
    if (plays("crash"))
        raise(SIGSEGV);
    if (plays("abort"))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (plays("abort-256"))
        MPI_Abort(MPI_COMM_WORLD, 256);
    exit(0);
}

#if MPI_VERSION >= 4
/* Rank 1 closes its session and ends at once, with no exit handler, or opens another and crashes. */
static int use_sessions(void)
{
    MPI_Session session;
    MPI_Group world;
    int rank;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_free(&world);
    MPI_Session_finalize(&session);
    if (plays("session-crash")) {
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        if (rank == 1)
            raise(SIGKILL);
        for (;;)
            pause();
    }
    if (rank == 1 && plays("session-exec"))
        execlp("true", "true", (char *)NULL);
    if (rank == 1)
        _exit(0);
    usleep(400000);
    return puts("results") < 0;
}
#endif

int main(int argc, char **argv)
{
    int rank, size, number;
    part = argc > 1 ? argv[1] : "report";
#if MPI_VERSION >= 4
    if (strncmp(part, "session-", 8) == 0)
        return use_sessions();
#endif
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (plays("report") || plays("appnum")) {
        report(rank, size);
    } else if (plays("run") || plays("run-later")) {
        if (plays("run-later"))
            MPI_Finalize();
        number = rank == 0 ? system(argv[2]) : 0;
        return plays("run") ? MPI_Finalize() || number : number != 0;
    } else if (plays("err")) {
        if (MPI_Send(NULL, 0, MPI_INT, size, 0, MPI_COMM_WORLD) != MPI_SUCCESS)
            report(rank, size);
    } else if (plays("receive")) {
        MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (plays("prompt")) {
        if (rank == 0 && printf("number: ") && scanf("%d", &number) == 1)
            printf("%d\n", 2 * number);
    } else if (plays("fail-late")) {
        MPI_Finalize();
        if (rank == 1)
            return 5;
        usleep(400000);
        return puts("results") < 0;
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
        if (plays("linger"))
            printf("%d\n", (int)getpid());
        else if (rank == 1)
            misbehave();
        for (;;)
            pause();
    }
    return MPI_Finalize();
}
