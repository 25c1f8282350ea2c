/* ranks: 2 */
/* Bad arguments get the standard's error class, and leave the library usable. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
static int in[8], out[8], number;
static MPI_Request request;
static MPI_Status status;

static void point_to_point(void)
{
    CHECK_ERROR(MPI_Send(out, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, 2, 0, WORLD), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Recv(NULL, 1, MPI_INT, 0, 0, WORLD, &status), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Recv(in, 1, MPI_INT, -77, 0, WORLD, &status), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Irecv(in, 1, MPI_INT, 0, -77, WORLD, &request), MPI_ERR_TAG);
    CHECK_ERROR(MPI_Probe(2, 0, WORLD, &status), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Send_init(out, 1, MPI_INT, 2, 0, WORLD, &request), MPI_ERR_RANK);
    /* A refused exchange sends nothing and leaves no receive behind. */
    CHECK_ERROR(MPI_Sendrecv(out, 1, MPI_INT, 2, 0, in, 1, MPI_INT, 0, 0, WORLD, &status), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Sendrecv(out, 1, MPI_INT, 0, 0, in, 1, MPI_INT, 2, 0, WORLD, &status), MPI_ERR_RANK);
}

static void buffered_sends_need_room(void)
{
    static char space[MPI_BSEND_OVERHEAD + 8], large[100000];
    void *detached;
    CHECK_ERROR(MPI_Bsend(large, sizeof large, MPI_CHAR, next_rank(), 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach(space, sizeof space);
    CHECK_ERROR(MPI_Buffer_attach(large, sizeof large), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Bsend(large, sizeof large, MPI_CHAR, next_rank(), 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_detach(&detached, &number);
}

static void requests(void)
{
    request = MPI_REQUEST_NULL;
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST);
    MPI_Irecv(in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Recv_init(in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Start(&request);
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Request_free(&request);
}

static void one_truncated_receive_among_several(void)
{
    MPI_Request all[2];
    MPI_Status statuses[2];
    int got[] = {0, 0, -1};
    MPI_Irecv(&got[0], 1, MPI_INT, previous_rank(), 0, WORLD, &all[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, previous_rank(), 0, WORLD, &all[1]);
    MPI_Send(INTS(5), 1, MPI_INT, next_rank(), 0, WORLD);
    MPI_Send(INTS(6, 7), 2, MPI_INT, next_rank(), 0, WORLD);
    CHECK_ERROR(MPI_Waitall(2, all, statuses), MPI_ERR_IN_STATUS);
    CHECK_ERROR(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK(got[0] == 5 && got[2] == -1);
}

static void collectives(void)
{
    CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Bcast(out, 1, MPI_INT, 2, WORLD), MPI_ERR_ROOT);
    CHECK_ERROR(MPI_Ibcast(out, 1, MPI_INT, MPI_ROOT, WORLD, &request), MPI_ERR_ROOT);
    CHECK_ERROR(MPI_Allgather(out, -1, MPI_INT, in, -1, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Allgatherv(out, 1, MPI_INT, in, INTS(1, -1), INTS(0, 1), MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Allreduce(out, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_INT, MPI_REPLACE, WORLD), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_INT, MPI_MAXLOC, WORLD), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
    CHECK_ERROR(MPI_Scan(out, in, 1, MPI_C_FLOAT_COMPLEX, MPI_MAX, WORLD), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce_local(out, in, 1, MPI_2INT, MPI_SUM), MPI_ERR_OP);
    CHECK_ERROR(MPI_Op_free(&(MPI_Op){MPI_SUM}), MPI_ERR_OP);
    CHECK_ERROR(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
}

static void a_truncated_broadcast_stays_in_its_buffer(void)
{
    int values[] = {world_rank, world_rank};
    CHECK_ERROR(MPI_Bcast(values, 2 - world_rank, MPI_INT, 0, WORLD),
                world_rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQ(values[1], world_rank);
}

static void datatypes(void)
{
    MPI_Datatype type = MPI_INT;
    int position = 0;
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Type_vector(1, 1, 1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_create_subarray(1, INTS(4), INTS(3), INTS(2), MPI_ORDER_C, MPI_INT, &type),
                MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
    MPI_Type_contiguous(2, MPI_INT, &type);
    CHECK_ERROR(MPI_Send(out, 1, type, 0, 0, WORLD), MPI_ERR_TYPE); /* not committed */
    MPI_Type_free(&type);
    in[1] = -1;
    CHECK(MPI_Pack(out, 2, MPI_INT, in, sizeof(int), &position, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Unpack(out, sizeof(int), &position, in, 2, MPI_INT, WORLD) != MPI_SUCCESS);
    CHECK_EQ(in[1], -1);
}

static void groups_and_communicators(void)
{
    MPI_Group world, group;
    MPI_Comm comm = WORLD;
    MPI_Comm_group(WORLD, &world);
    CHECK_ERROR(MPI_Group_size(MPI_GROUP_NULL, &number), MPI_ERR_GROUP);
    CHECK_ERROR(MPI_Group_incl(world, 1, INTS(2), &group), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Group_incl(world, 2, INTS(1, 1), &group), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{0, 1, 0}}, &group), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Comm_split(WORLD, -77, 0, &comm), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Comm_create(MPI_COMM_SELF, world, &comm), MPI_ERR_GROUP);
    CHECK_ERROR(MPI_Comm_remote_size(WORLD, &number), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Intercomm_merge(WORLD, 0, &comm), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Comm_set_attr(WORLD, MPI_KEYVAL_INVALID, NULL), MPI_ERR_KEYVAL);
    CHECK_ERROR(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
    MPI_Group_free(&world);
}

static void topologies(void)
{
    MPI_Comm line;
    CHECK_ERROR(MPI_Dims_create(7, 2, INTS(2, 0)), MPI_ERR_DIMS);
    CHECK_ERROR(MPI_Cartdim_get(WORLD, &number), MPI_ERR_TOPOLOGY);
    CHECK(MPI_Cart_create(WORLD, 1, INTS(3), INTS(0), 0, &line) != MPI_SUCCESS);
    MPI_Cart_create(WORLD, 1, INTS(2), INTS(0), 0, &line);
    CHECK_ERROR(MPI_Cart_rank(line, INTS(2), &number), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Cart_coords(line, 2, 1, &number), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Graph_neighbors_count(line, 0, &number), MPI_ERR_TOPOLOGY);
    MPI_Comm_free(&line);
}

static void null_results_and_impossible_sizes(void)
{
    void *memory;
    CHECK_ERROR(MPI_Comm_rank(WORLD, NULL), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_size(MPI_INT, NULL), MPI_ERR_ARG);
    CHECK(MPI_Isend(out, 1, MPI_INT, 0, 0, WORLD, NULL) != MPI_SUCCESS);
    CHECK(MPI_Waitall(-1, &request, &status) != MPI_SUCCESS);
    CHECK(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory) != MPI_SUCCESS);
    if (sizeof(MPI_Aint) == 8)
        CHECK_ERROR(MPI_Alloc_mem(INTPTR_MAX / 2, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
}

static void no_refused_call_left_a_message(void)
{
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &number, &status);
    CHECK(!number);
}

int main(void)
{
    start();
    return_errors();
    RUN(point_to_point);
    RUN(buffered_sends_need_room);
    RUN(requests);
    RUN(one_truncated_receive_among_several);
    RUN(collectives);
    RUN(a_truncated_broadcast_stays_in_its_buffer);
    RUN(datatypes);
    RUN(groups_and_communicators);
    RUN(topologies);
    RUN(null_results_and_impossible_sizes);
    RUN(no_refused_call_left_a_message);
    return finish();
}
