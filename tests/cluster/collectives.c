/* Collectives across hosts: how many network messages a short one costs a rank, that each host's ranks use shared
   memory, and what relaying must not change. Run it on a described node (FASTBOX_TOPOLOGY). */
#include "counted.h"

#define WORLD MPI_COMM_WORLD
enum { MOST_RANKS = 64, COUNT = 4 };

static double sent[MOST_RANKS * COUNT], got[MOST_RANKS * COUNT];
static int hosts, root;
static MPI_Request persistent;

static void barrier(void) { MPI_Barrier(WORLD); }
static void bcast(void) { MPI_Bcast(sent, COUNT, MPI_DOUBLE, root, WORLD); }
static void reduce(void) { MPI_Reduce(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, root, WORLD); }
static void allreduce(void) { MPI_Allreduce(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, WORLD); }
static void gather(void) { MPI_Gather(sent, COUNT, MPI_DOUBLE, got, COUNT, MPI_DOUBLE, root, WORLD); }
static void scatter(void) { MPI_Scatter(sent, COUNT, MPI_DOUBLE, got, COUNT, MPI_DOUBLE, root, WORLD); }
static void allgather(void) { MPI_Allgather(sent, COUNT, MPI_DOUBLE, got, COUNT, MPI_DOUBLE, WORLD); }
static void alltoall(void) { MPI_Alltoall(sent, COUNT, MPI_DOUBLE, got, COUNT, MPI_DOUBLE, WORLD); }
static void reduce_scatter(void) { MPI_Reduce_scatter_block(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, WORLD); }
static void scan(void) { MPI_Scan(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, WORLD); }
static void exscan(void) { MPI_Exscan(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, WORLD); }

static void persistent_allreduce(void)
{
    MPI_Start(&persistent);
    MPI_Wait(&persistent, MPI_STATUS_IGNORE);
}

static void nonblocking_allreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#define CALL(body) {#body, body}
static const struct {
    const char *name;
    void (*body)(void);
} calls[] = {CALL(barrier), CALL(bcast), CALL(reduce), CALL(allreduce), CALL(gather), CALL(scatter), CALL(allgather),
             CALL(alltoall), CALL(reduce_scatter), CALL(scan), CALL(exscan), CALL(persistent_allreduce),
             CALL(nonblocking_allreduce)};

/* The most that one rank sends and receives. */
static int network_messages(void (*body)(void))
{
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    unsigned long long count;
    int index, unused;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &unused);
    MPI_T_pvar_session_create(&session);
    CHECK(MPI_T_pvar_get_index("collective_network_messages", MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &unused);
    MPI_T_pvar_start(session, handle);
    body();
    CHECK(MPI_T_pvar_read(session, handle, &count) == MPI_SUCCESS);
    MPI_T_finalize();
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_UNSIGNED_LONG_LONG, MPI_MAX, WORLD);
    return (int)count;
}

static void messages_grow_with_the_logarithm_of_the_hosts(void)
{
    int rounds = 0;
    while (1 << rounds < hosts)
        rounds++;
    for (root = 0; root < world_size; root += world_size - 1)
        for (int i = 0; i < LENGTH(calls); i++) {
            void (*body)(void) = calls[i].body;
            int is_rooted = body == bcast || body == reduce || body == gather || body == scatter;
            int most = body == alltoall ? 2 * (hosts - 1) : is_rooted ? rounds : 2 * rounds;
            int count = network_messages(body);
            name_case("%s, root %d: %d messages on %d hosts", calls[i].name, root, count, hosts);
            CHECK(count > 0 && count <= most);
        }
    root = 0;
}

/* No barrier is needed first: any call that makes the ranks wait for each other will do. */
static void hosts_use_shared_memory(void)
{
    for (int i = 0; i < 8; i++)
        allreduce(), persistent_allreduce(), nonblocking_allreduce();
    for (int i = 0; i < LENGTH(calls); i++) {
        name_case("%s", calls[i].name);
        CHECK_EQ(counted(calls[i].body, 1).steps > 0, hosts < world_size);
    }
}

/* Magnitudes differ so much that each order of additions rounds differently. */
static double input(int rank, int index)
{
    uint64_t seed = (uint64_t)rank << 32 | (uint64_t)index;
    random_below(&seed, 2);
    return (random_below(&seed, 2000001) - 1000000) / 7.0 * (1 << random_below(&seed, 24));
}

/* The first ranks are folded in pairs until a power of two remains, and those form a balanced tree. */
static double sum_of_all(int index)
{
    double sums[MOST_RANKS];
    int players = 1;
    while (2 * players <= world_size)
        players *= 2;
    for (int player = 0, pairs = world_size - players; player < players; player++)
        sums[player] = player < pairs ? input(2 * player, index) + input(2 * player + 1, index) : input(player + pairs, index);
    for (; players > 1; players /= 2)
        for (int i = 0; i < players / 2; i++)
            sums[i] = sums[2 * i] + sums[2 * i + 1];
    return sums[0];
}

/* Plays recursive doubling for all ranks. */
static double prefix(int index, int exclusive)
{
    double totals[MOST_RANKS], before = 0;
    for (int rank = 0; rank < world_size; rank++)
        totals[rank] = input(rank, index);
    for (int distance = 1; distance <= world_rank; distance *= 2) {
        before = distance == 1 ? totals[world_rank - 1] : totals[world_rank - distance] + before;
        for (int rank = world_size - 1; rank >= distance; rank--)
            totals[rank] = totals[rank - distance] + totals[rank];
    }
    return exclusive ? before : totals[world_rank];
}

static void bits_are_those_of_one_host(void)
{
    /* One for each algorithm. */
    const int shares[] = {1, 3, 8000 / world_size, 512, 3000};
    for (int s = 0; s < LENGTH(shares); s++) {
        int share = shares[s], count = share * world_size;
        double *in = allocate(count, sizeof(double)), *out = allocate(count, sizeof(double));
        name_case("%d elements for each rank", share);
        for (int i = 0; i < count; i++)
            in[i] = input(world_rank, i);
        MPI_Reduce_scatter_block(in, out, share, MPI_DOUBLE, MPI_SUM, WORLD);
        for (int i = 0; i < share; i++)
            CHECK(out[i] == sum_of_all(world_rank * share + i));
        for (int exclusive = 0; exclusive < 2; exclusive++) {
            (exclusive ? MPI_Exscan : MPI_Scan)(in, out, share, MPI_DOUBLE, MPI_SUM, WORLD);
            for (int i = 0; i < share && world_rank >= exclusive; i++)
                CHECK(out[i] == prefix(i, exclusive));
        }
        free(in);
        free(out);
    }
}

/* Programs get away with more room than data. Too little is an error where it is too little, and nobody hangs. */
static void only_the_ends_of_a_block_know_its_length(void)
{
    enum { ROOM = 3000, LONG = 2000 };
    int *all = allocate(world_size * ROOM, sizeof(int)), own[ROOM];
    return_errors();
    for (root = 0; root < world_size; root += world_size - 1)
        for (int count = 2; count <= LONG; count += LONG - 2) {
            name_case("root %d, %d elements", root, count);
            for (int i = 0; i < world_size * count; i++)
                all[i] = i;
            CHECK_ERROR(MPI_Scatter(all, count, MPI_INT, own, ROOM, MPI_INT, root, WORLD), MPI_SUCCESS);
            CHECK(own[0] == world_rank * count && own[count - 1] == own[0] + count - 1);
            memset(all, 0, world_size * ROOM * sizeof(int));
            CHECK_ERROR(MPI_Gather(own, count, MPI_INT, all, ROOM, MPI_INT, root, WORLD), MPI_SUCCESS);
            for (int rank = 0; rank < world_size && world_rank == root; rank++)
                CHECK(all[rank * ROOM + count - 1] == (rank + 1) * count - 1 && all[rank * ROOM + count] == 0);

            int is_odd = world_rank == world_size / 2;
            CHECK_ERROR(MPI_Scatter(all, count, MPI_INT, own, count - is_odd, MPI_INT, root, WORLD),
                        is_odd ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
            CHECK_ERROR(MPI_Gather(own, count + is_odd, MPI_INT, all, count, MPI_INT, root, WORLD),
                        world_rank == root ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        }
    free(all);
}

/* Long calls are overtaken between the hosts by the short ones behind them, and still each gets its own result. */
static void pending_calls_keep_their_results_apart(void)
{
    enum { PENDING = 24, LONG = 40000 };
    MPI_Request requests[PENDING];
    int *data = allocate(PENDING * LONG, sizeof(int));
    for (int call = 0; call < PENDING; call++) {
        int count = call % 4 ? 1 : LONG;
        for (int i = 0; i < count; i++)
            data[call * LONG + i] = call + i + world_rank;
        if (call % 3 == 2)
            MPI_Iscan(MPI_IN_PLACE, data + call * LONG, count, MPI_INT, MPI_MAX, WORLD, &requests[call]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, data + call * LONG, count, MPI_INT, MPI_MAX, WORLD, &requests[call]);
    }
    for (int call = PENDING - 1; call >= 0; call--) {
        MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
        for (int i = 0; i < (call % 4 ? 1 : LONG); i++)
            CHECK_EQ(data[call * LONG + i], call + i + (call % 3 == 2 ? world_rank : world_size - 1));
    }
    free(data);
}

/* The others start only when the root has left, also where it does not lead its host. */
static void the_root_of_a_short_scatter_waits_for_nobody(void)
{
    root = world_size - 1;
    if (world_rank != root)
        MPI_Recv(NULL, 0, MPI_INT, root, 0, WORLD, MPI_STATUS_IGNORE);
    sent[world_rank == root ? COUNT : 0] = 42;
    scatter();
    CHECK(world_rank != 1 || got[0] == 42);
    for (int rank = 0; rank < root && world_rank == root; rank++)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
}

int main(void)
{
    MPI_Comm host;
    start();
    CHECK(world_size <= MOST_RANKS);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    hosts = rank_in(host) == 0;
    MPI_Allreduce(MPI_IN_PLACE, &hosts, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Allreduce_init(sent, got, COUNT, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &persistent);
    hosts_use_shared_memory();
    RUN(messages_grow_with_the_logarithm_of_the_hosts);
    RUN(bits_are_those_of_one_host);
    RUN(only_the_ends_of_a_block_know_its_length);
    RUN(pending_calls_keep_their_results_apart);
    RUN(the_root_of_a_short_scatter_waits_for_nobody);
    MPI_Request_free(&persistent);
    MPI_Comm_free(&host);
    return finish();
}
