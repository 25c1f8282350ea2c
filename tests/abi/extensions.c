/* The vendors' extensions that we support, declared as their headers declare them. Run on 3 ranks. */
#include "../../c-tests/check.h"

#ifdef FOR_openmpi
extern char ompi_mpi_short_float;
#define MPIX_C_FLOAT16 ((MPI_Datatype)&ompi_mpi_short_float)
int MPIX_Comm_is_revoked(MPI_Comm, int *), MPIX_Comm_failure_ack(MPI_Comm);
int MPIX_Comm_ack_failed(MPI_Comm, int, int *), MPIX_Comm_shrink(MPI_Comm, MPI_Comm *);
int MPIX_Comm_get_failed(MPI_Comm, MPI_Group *), MPIX_Comm_failure_get_acked(MPI_Comm, MPI_Group *);
int MPIX_Comm_agree(MPI_Comm, int *), MPIX_Comm_iagree(MPI_Comm, int *, MPI_Request *);

static void no_process_has_failed(void)
{
    int revoked = 1, acknowledged = 1, likeness;
    MPI_Group failed, known;
    MPI_Comm survivors;
    MPIX_Comm_is_revoked(MPI_COMM_WORLD, &revoked);
    MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, 3, &acknowledged);
    MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed);
    MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &known);
    CHECK(!revoked && !acknowledged && failed == MPI_GROUP_EMPTY && known == MPI_GROUP_EMPTY);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
    MPI_Comm_compare(survivors, MPI_COMM_WORLD, &likeness);
    CHECK_EQ(likeness, MPI_CONGRUENT);
    MPI_Comm_free(&survivors);
}

static void ranks_agree_on_the_bits_that_all_have_set(void)
{
    int flags[] = {0xf0 | 1 << world_rank, ~(1 << world_rank)};
    MPI_Request request;
    MPIX_Comm_iagree(MPI_COMM_WORLD, &flags[1], &request);
    MPIX_Comm_agree(MPI_COMM_WORLD, &flags[0]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_ARRAY(flags, 0xf0, ~7);
}
#else
#define MPIX_C_FLOAT16 ((MPI_Datatype)0x4c000246)
#endif

static void half_precision_floats_add_up(void)
{
    uint16_t one = 0x3c00, three = 0x4200, sum = 0;
    MPI_Allreduce(&one, &sum, 1, MPIX_C_FLOAT16, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, three);
}

int main(void)
{
    start();
#ifdef FOR_openmpi
    RUN(no_process_has_failed);
    RUN(ranks_agree_on_the_bits_that_all_have_set);
#endif
    RUN(half_precision_floats_add_up);
    return finish();
}
