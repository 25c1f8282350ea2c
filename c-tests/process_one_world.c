/* ranks: 1 2 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* tags: native */
/* Three jobs become one communicator, on which everything works. Two of them have never met before. */
#include "spawning.h"

enum { LONG = 300000 };

static void messages_of_every_length_go_round(MPI_Comm comm)
{
    int rank = rank_in(comm), size = size_of(comm), from = (rank + size - 1) % size, *shared;
    MPI_Alloc_mem(2 * LONG * sizeof(int), MPI_INFO_NULL, &shared);
    int *places[] = {shared, allocate(2 * LONG, sizeof(int))};
    for (int round = 0; round < 4; round++)
        for (int count = 1; count <= LONG; count = 3 * count + 1) {
            int *out = places[round % 2], *in = places[round / 2] + LONG;
            for (int i = 0; i < count; i++)
                out[i] = rank + i * count;
            MPI_Sendrecv(out, count, MPI_INT, (rank + 1) % size, 0, in, count, MPI_INT, from, 0, comm, MPI_STATUS_IGNORE);
            for (int i = 0; i < count; i += 1 + i / 64)
                CHECK_EQ(in[i], from + i * count);
        }
    MPI_Request requests[600];
    for (int i = 0; i < LENGTH(requests); i++) {
        shared[i] = i;
        MPI_Isend(&shared[i], 1, MPI_INT, (rank + 1) % size, 1, comm, &requests[i]);
    }
    for (int i = 0, value; i < LENGTH(requests); i++) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
        CHECK_EQ(value, i);
    }
    for (int i = 0; i < LENGTH(requests); i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    free(places[1]);
    MPI_Free_mem(shared);
}

static void collectives_reach_everyone(MPI_Comm comm)
{
    int rank = rank_in(comm), size = size_of(comm), *data, *sums = allocate(LONG, sizeof(int));
    MPI_Alloc_mem(LONG * sizeof(int), MPI_INFO_NULL, &data);
    for (int round = 0; round < 3; round++)
        for (int count = 1; count * size <= LONG; count *= 9) {
            MPI_Request request;
            for (int i = 0; i < count * size; i++)
                data[i] = rank + i;
            MPI_Allreduce(data, sums, count, MPI_INT, MPI_SUM, comm);
            CHECK_EQ(sums[count - 1], size * (size - 1) / 2 + size * (count - 1));
            MPI_Ialltoall(data, count, MPI_INT, sums, count, MPI_INT, comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK_EQ(sums[(size - 1) * count], size - 1 + rank * count);
            MPI_Bcast(data, count, MPI_INT, size - 1, comm);
            CHECK_EQ(data[count - 1], size - 1 + count - 1);
        }
    free(sums);
    MPI_Free_mem(data);
}

/* Children run on the host of the rank that spawns them. */
static int is_on_one_host(MPI_Comm comm)
{
    MPI_Comm host;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    int size = size_of(host);
    CHECK(size >= 2);
    MPI_Comm_free(&host);
    return size == size_of(comm);
}

static void windows_of_each_kind_work(MPI_Comm comm)
{
    int rank = rank_in(comm), size = size_of(comm), own = 0, *base = &own, one = 1, unit;
    for (int kind = 0; kind < (is_on_one_host(comm) ? 3 : 2); kind++) {
        MPI_Win win;
        MPI_Aint bytes;
        if (kind == 0)
            MPI_Win_create(base, sizeof own, sizeof own, MPI_INFO_NULL, comm, &win);
        else
            (kind == 1 ? MPI_Win_allocate : MPI_Win_allocate_shared)(sizeof own, sizeof own, MPI_INFO_NULL, comm, &base, &win);
        *base = 100 * rank;
        MPI_Barrier(comm);
        for (int target = 0; target < size; target++) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
            MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
            MPI_Win_unlock(target, win);
        }
        MPI_Win_fence(0, win);
        CHECK_EQ(*base, 100 * rank + size);
        if (kind == 2) {
            MPI_Win_shared_query(win, size - 1, &bytes, &unit, &base);
            CHECK_EQ(*base, 100 * (size - 1) + size);
        }
        MPI_Win_free(&win);
    }
}

static void a_file_is_written_in_rank_order(MPI_Comm comm)
{
    MPI_File file;
    int rank = rank_in(comm), last = -1;
    CHECK(MPI_File_open(comm, "ranks", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(comm);
    MPI_File_read_at_all(file, (size_of(comm) - 1) * sizeof rank, &last, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQ(last, size_of(comm) - 1);
    MPI_File_close(&file);
}

static void communicators_are_made_from_it(MPI_Comm comm)
{
    MPI_Comm half, across, again, made;
    MPI_Group group;
    int rank = rank_in(comm), result;
    MPI_Comm_split(comm, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 5, &across);
    MPI_Intercomm_merge(across, 0, &again);
    MPI_Comm_compare(comm, again, &result);
    CHECK_EQ(result, MPI_SIMILAR);
    MPI_Comm_group(again, &group);
    MPI_Comm_create_group(comm, group, 6, &made);
    CHECK_EQ(rank_in(made), rank_in(again));
    MPI_Group_free(&group);
    MPI_Comm *all[] = {&half, &across, &again, &made};
    for (int i = 0; i < LENGTH(all); i++)
        check_and_disconnect(all[i]);
}

static void use_as_one(MPI_Comm across, int high)
{
    MPI_Comm all;
    MPI_Intercomm_merge(across, high, &all);
    CHECK_EQ(rank_in(all), rank_in(across) + (high ? remote_size_of(across) : 0));
    messages_of_every_length_go_round(all);
    collectives_reach_everyone(all);
    windows_of_each_kind_work(all);
    a_file_is_written_in_rank_order(all);
    communicators_are_made_from_it(all);
    MPI_Comm_disconnect(&all);
    MPI_Comm_disconnect(&across);
}

static void first_children(MPI_Comm parent, UNUSED char **arguments)
{
    MPI_Comm merged, across;
    MPI_Intercomm_merge(parent, 1, &merged);
    MPI_Intercomm_create(merged, 0, MPI_COMM_NULL, 0, 9, &across);
    use_as_one(across, 0);
}

static void second_children(MPI_Comm parent, UNUSED char **arguments)
{
    MPI_Comm across;
    MPI_Intercomm_create(MPI_COMM_WORLD, 1, parent, 0, 9, &across);
    use_as_one(across, 1);
}

int main(UNUSED int argc, char **argv)
{
    const struct part parts[] = {PART(first_children), PART(second_children)};
    start_or_play(argv, parts, LENGTH(parts));
    MPI_Comm first = spawn("first_children", 1, MPI_COMM_WORLD), second = MPI_COMM_NULL, merged, across;
    if (world_rank == 0)
        second = spawn("second_children", 2, MPI_COMM_SELF);
    MPI_Intercomm_merge(first, 0, &merged);
    MPI_Intercomm_create(merged, 0, second, 1, 9, &across);
    use_as_one(across, 0);
    return finish();
}
