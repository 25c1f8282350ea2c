/* ranks: 3 5 */
/* tags: fastbox */
/* With FASTBOX_CHECK, collectives whose ranks disagree fail on every rank, and the communicator lives on. */
#define _GNU_SOURCE
#include "check.h"

#define WORLD MPI_COMM_WORLD

static int in[64], out[64], odd;

static void check_message(int code, const char *part)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (!strstr(text, part))
        FAIL("\"%s\" lacks \"%s\"", text, part);
}

static void different_collectives_name_each_other(void)
{
    int code = odd ? MPI_Bcast(in, 1, MPI_INT, 0, WORLD) : MPI_Barrier(WORLD);
    CHECK_ERROR(code, MPI_ERR_NOT_SAME);
    check_message(code,
                  odd ? "MPI_Bcast: rank 0 called MPI_Barrier" : "MPI_Barrier: rank 1 called MPI_Bcast");
}

static void roots_must_agree(void)
{
    int code = MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, odd ? 2 : 0, WORLD);
    CHECK_ERROR(code, MPI_ERR_ROOT);
    check_message(code, odd ? "root is 2 here, but 0 at rank 0" : "root is 0 here, but 2 at rank 1");
}

static void operations_must_agree_however_busy_the_communicator(void)
{
    for (int i = 0; i < 50; i++)
        CHECK_ERROR(MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    int code = MPI_Allreduce(in, out, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, WORLD);
    CHECK_ERROR(code, MPI_ERR_OP);
    check_message(code, odd ? "MPI_MAX here, but MPI_SUM" : "MPI_SUM here, but MPI_MAX");
}

static void amounts_must_agree_also_where_only_the_root_can_tell(void)
{
    CHECK_ERROR(MPI_Bcast(in, 2 + odd, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Gather(in, 2 - odd, MPI_INT, out, 2, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Scatter(in, 2, MPI_INT, out, 2 + odd, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Alltoall(in, 1 + odd, MPI_INT, out, 1 + odd, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Scan(in, out, 1 + odd, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT);
}

static void a_nonblocking_collective_fails_on_completion(void)
{
    MPI_Request request;
    MPI_Ibcast(in, 1, MPI_INT, odd, WORLD, &request);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_ROOT);
}

static void both_groups_of_an_intercommunicator_hear_of_it(void)
{
    MPI_Comm local, across;
    int upper = world_rank >= 2, root = upper ? 0 : world_rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Comm_split(WORLD, upper, 0, &local);
    MPI_Intercomm_create(local, 0, WORLD, upper ? 0 : 2, 0, &across);
    MPI_Comm_set_errhandler(across, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, root, across), MPI_SUCCESS);
    CHECK_ERROR(MPI_Bcast(in, 1, MPI_INT, world_rank == 2 ? 1 : root, across), MPI_ERR_ROOT);
    MPI_Comm_free(&across);
    MPI_Comm_free(&local);
}

static void one_buffer_cannot_serve_both_purposes(void)
{
    CHECK_ERROR(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allgather(&in[world_rank], 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Alltoall(in, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allreduce(in, in, 0, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Reduce(world_rank ? in : MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, 0, WORLD), MPI_SUCCESS);
}

int main(void)
{
    setenv("FASTBOX_CHECK", "1", 1);
    odd = start() == 1;
    return_errors();
    RUN(different_collectives_name_each_other);
    RUN(roots_must_agree);
    RUN(operations_must_agree_however_busy_the_communicator);
    RUN(amounts_must_agree_also_where_only_the_root_can_tell);
    RUN(a_nonblocking_collective_fails_on_completion);
    RUN(both_groups_of_an_intercommunicator_hear_of_it);
    RUN(one_buffer_cannot_serve_both_purposes);
    return finish();
}
