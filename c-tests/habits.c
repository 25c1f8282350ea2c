/* ranks: 1 2 */
/* tags: fastbox */
/* What programs written for other MPIs count on, where the standard says little. */
#include "check.h"

static int deletions;

static int free_own_key(UNUSED MPI_Comm comm, int key, UNUSED void *value, UNUSED void *state)
{
    deletions++;
    return MPI_Comm_free_keyval(&key);
}

static void a_key_in_use_may_be_freed_again(void)
{
    MPI_Comm comms[2];
    int key, stale;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_own_key, &key, NULL);
    stale = key;
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
        MPI_Comm_set_attr(comms[i], key, NULL);
    }
    CHECK_ERROR(MPI_Comm_free(&comms[0]), MPI_SUCCESS);
    CHECK_ERROR(MPI_Comm_free_keyval(&key), MPI_SUCCESS);
    CHECK_ERROR(MPI_Comm_free(&comms[1]), MPI_SUCCESS);
    CHECK_EQ(deletions, 2);
    CHECK_ERROR(MPI_Comm_free_keyval(&stale), MPI_ERR_KEYVAL);
}

static void an_empty_message_needs_no_datatype(void)
{
    MPI_Request request;
    MPI_Status status;
    CHECK_ERROR(MPI_Isend(NULL, 0, MPI_DATATYPE_NULL, next_rank(), 5, MPI_COMM_WORLD, &request), MPI_SUCCESS);
    CHECK_ERROR(MPI_Recv(NULL, 0, MPI_DATATYPE_NULL, previous_rank(), 5, MPI_COMM_WORLD, &status), MPI_SUCCESS);
    CHECK_EQ(status.MPI_TAG, 5);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void any_operation_accumulates_nothing(void)
{
    char *base, byte;
    MPI_Win win;
    MPI_Win_allocate(1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    CHECK_ERROR(MPI_Get_accumulate("", 0, MPI_BYTE, &byte, 0, MPI_BYTE, 0, 0, 0, MPI_BYTE, MPI_SUM, win),
                MPI_SUCCESS);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void a_refused_grid_is_null(void)
{
    MPI_Comm grid = MPI_COMM_WORLD;
    CHECK(MPI_Cart_create(MPI_COMM_WORLD, 1, INTS(world_size + 1), INTS(0), 0, &grid) != MPI_SUCCESS);
    CHECK(grid == MPI_COMM_NULL);
}

static void errors_are_those_of_the_header(void)
{
#ifdef MPI_ERR_ERRHANDLER
    CHECK_ERROR(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ERRHANDLER);
#endif
#ifdef OPEN_MPI
    int version, subversion;
    MPI_Get_version(&version, &subversion);
    CHECK(version == MPI_VERSION && subversion == MPI_SUBVERSION);
    CHECK_ERROR(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ARG);
#endif
#ifdef MPIX_ERR_REVOKED
    CHECK_EQ(class_of(MPIX_ERR_REVOKED), MPIX_ERR_REVOKED);
#endif
}

static int keys_of_a_created_environment(void)
{
    int keys = 0;
#if MPI_AT_LEAST(4, 0)
    MPI_Info info;
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get_nkeys(info, &keys);
    MPI_Info_free(&info);
#endif
    return keys;
}

int main(void)
{
    int keys_before_the_start = keys_of_a_created_environment();
    start();
    return_errors();
    CHECK_EQ(keys_of_a_created_environment(), keys_before_the_start);
    RUN(a_key_in_use_may_be_freed_again);
    RUN(an_empty_message_needs_no_datatype);
    RUN(any_operation_accumulates_nothing);
    RUN(a_refused_grid_is_null);
    RUN(errors_are_those_of_the_header);
    return finish();
}
