/* ranks: 1 */
/* tags: native fastbox one-host */
/* A spawned job starts with the error handler that its info names. */
#include "check.h"

static int starts_lenient(char *program, MPI_Info info)
{
    MPI_Comm child;
    int is_lenient = -1;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &child, MPI_ERRCODES_IGNORE);
    MPI_Recv(&is_lenient, 1, MPI_INT, 0, 0, child, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&child);
    return is_lenient;
}

int main(UNUSED int argc, char **argv)
{
    MPI_Comm parent;
    MPI_Info info;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Errhandler handler;
        MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
        MPI_Send(&(int){handler == MPI_ERRORS_RETURN}, 1, MPI_INT, 0, 0, parent);
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }
    start();
    MPI_Info_create(&info);
    CHECK_EQ(starts_lenient(argv[0], info), 0);
    MPI_Info_set(info, "mpi_initial_errhandler", "mpi_errors_return");
    CHECK_EQ(starts_lenient(argv[0], info), 1);
    MPI_Info_free(&info);
    return finish();
}
