/* ranks: 1 2 3 5 8 */
/* Barriers hold ranks back, and collectives in flight neither block nor disturb other communication. */
#include "trials.h"
#include <unistd.h>

static void barrier_in_current_form(MPI_Comm comm)
{
    if (form == BLOCKING)
        MPI_Barrier(comm);
    else if (form == NONBLOCKING)
        MPI_Ibarrier(comm, &form_request);
#if MPI_AT_LEAST(4, 0)
    else if (form == PERSISTENT)
        MPI_Barrier_init(comm, MPI_INFO_NULL, &form_request);
#endif
    complete_form();
}

/* The others write to the late rank once they are through, which they cannot be before it arrives. */
static void nobody_leaves_a_barrier_early(const Team *team)
{
    for (form = BLOCKING; form <= LAST_FORM; form++) {
        int late = form % world_size, early;
        if (world_rank == late) {
            usleep(5000);
            MPI_Iprobe(MPI_ANY_SOURCE, 0, team->comm, &early, MPI_STATUS_IGNORE);
            CHECK(!early);
        }
        barrier_in_current_form(team->comm);
        if (root_argument(team, late) >= 0 && world_rank != late)
            MPI_Send(NULL, 0, MPI_INT, root_argument(team, late), 0, team->comm);
        for (int i = 0; world_rank == late && i < team->peers - !team->inter; i++)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, team->comm, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void many_collectives_complete_in_any_order(void)
{
    enum { MANY = 100 };
    int values[MANY], sum;
    MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++) {
        values[i] = i + world_rank;
        if (i % 2)
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Ibcast(&values[i], 1, MPI_INT, i % world_size, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Allreduce(&world_size, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, world_size * world_size);
    for (int turn = 0; turn < MANY; turn++) {
        int i = world_rank % 2 ? turn : MANY - 1 - turn;
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQ(values[i], i + (i % 2 ? world_size - 1 : i % world_size));
    }
}

static void communicators_may_start_in_different_orders(void)
{
    MPI_Comm comms[2];
    MPI_Request requests[2];
    int sums[2] = {1, 10};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int turn = 0; turn < 2; turn++) {
        int i = (world_rank + turn) % 2;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, comms[i], &requests[i]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_ARRAY(sums, world_size, 10 * world_size);
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
}

/* Rank 0 speaks only when its reduction is over, for which the others must work inside MPI_Recv. */
static void a_blocking_receive_advances_collectives(void)
{
    MPI_Request request;
    int sum = 1;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (world_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int rank = 1; world_rank == 0 && rank < world_size; rank++)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    CHECK_EQ(sum, world_size);
}

/* The last rank joins the barrier only after a message that rank 0 sends from inside it. */
static void a_blocking_collective_advances_messages(void)
{
    enum { COUNT = 300000 };
    int *data = allocate(COUNT, sizeof *data), last = world_size - 1;
    MPI_Request request = MPI_REQUEST_NULL;
    data[COUNT - 1] = world_rank == 0;
    if (world_rank == 0 && last > 0)
        MPI_Isend(data, COUNT, MPI_INT, last, 0, MPI_COMM_WORLD, &request);
    else if (world_rank == last && last > 0)
        MPI_Recv(data, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(data[COUNT - 1], world_rank == 0 || world_rank == last);
    free(data);
}

static void add_pairs(void *in, void *inout, int *length, UNUSED MPI_Datatype *type)
{
    for (int i = 0; i < 2 * *length; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void objects_may_be_freed_while_in_use(void)
{
    int sums[2] = {1, 2}, done = 0;
    MPI_Comm comm;
    MPI_Datatype pair;
    MPI_Op op;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Op_create(add_pairs, 1, &op);
    MPI_Iallreduce(MPI_IN_PLACE, sums, 1, committed(pair), op, comm, &request);
    MPI_Type_free(&pair);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK_ARRAY(sums, world_size, 2 * world_size);
}

/* Roots may run far ahead of the others, so whatever a collective reuses must not be overwritten. */
static void back_to_back_collectives_keep_their_data(void)
{
    for (int i = 0; i < 1500; i++) {
        int root = i / 100 % world_size, value = i + world_rank, result;
        if (i / 50 % 3 == 0) {
            MPI_Bcast(&value, 1, MPI_INT, root, MPI_COMM_WORLD);
            CHECK_EQ(value, i + root);
        } else if (i / 50 % 3 == 1) {
            MPI_Reduce(&value, &result, 1, MPI_INT, MPI_MIN, root, MPI_COMM_WORLD);
            CHECK(world_rank != root || result == i);
        } else {
            MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
            CHECK_EQ(result, i + world_size - 1);
        }
    }
}

#if MPI_AT_LEAST(4, 0)
static void persistent_collectives_may_start_in_different_orders(void)
{
    int values[2];
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Allreduce_init(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                           &requests[i]);
    for (int round = 1; round <= 3; round++) {
        values[0] = round;
        values[1] = 100 * round;
        MPI_Start(&requests[world_rank % 2]);
        MPI_Start(&requests[1 - world_rank % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_ARRAY(values, round * world_size, 100 * round * world_size);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
#endif

static void a_nonblocking_collective_may_start_on_either_side_of_a_blocking_one(void)
{
    int one = 1, sum = 0;
    MPI_Comm fresh;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    if (world_rank != 0)
        MPI_Barrier(fresh);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, fresh, &request);
    if (world_rank == 0)
        MPI_Barrier(fresh);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(sum, world_size);
    MPI_Comm_free(&fresh);
}

typedef struct {
    char before[4000];
    int value;
    char after[4000];
} Record;

static void keep_larger(void *in, void *inout, int *count, UNUSED MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++)
        if (((Record *)in)[i].value > ((Record *)inout)[i].value)
            ((Record *)inout)[i] = ((Record *)in)[i];
}

static void an_operation_may_copy_members_that_its_datatype_leaves_out(void)
{
    static Record mine[2], best[2];
    MPI_Datatype member, record;
    MPI_Op op;
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){offsetof(Record, value)}, MPI_INT, &member);
    MPI_Type_create_resized(member, 0, sizeof(Record), &record);
    MPI_Type_commit(&record);
    MPI_Op_create(keep_larger, 1, &op);
    mine[0].value = mine[1].value = -world_rank;
    MPI_Reduce(mine, best, 2, record, op, world_size - 1, MPI_COMM_WORLD);
    CHECK(best[0].value == 0 && best[1].value == 0);
    MPI_Op_free(&op);
    MPI_Type_free(&record);
    MPI_Type_free(&member);
}

int main(void)
{
    start();
    for_each_team(nobody_leaves_a_barrier_early);
    RUN(many_collectives_complete_in_any_order);
    RUN(communicators_may_start_in_different_orders);
    RUN(a_blocking_receive_advances_collectives);
    RUN(a_blocking_collective_advances_messages);
    RUN(objects_may_be_freed_while_in_use);
    RUN(back_to_back_collectives_keep_their_data);
#if MPI_AT_LEAST(4, 0)
    RUN(persistent_collectives_may_start_in_different_orders);
#endif
    RUN(a_nonblocking_collective_may_start_on_either_side_of_a_blocking_one);
    RUN(an_operation_may_copy_members_that_its_datatype_leaves_out);
    return finish();
}
