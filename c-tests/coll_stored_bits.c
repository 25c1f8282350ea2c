/* ranks: 2 3 4 5 6 7 8 9 12 16 20 */
/* repeat: FASTBOX_TOPOLOGY=sockets:2,numa:2,caches:2,cores:2 at 7 16 */
/* repeat: FASTBOX_TOPOLOGY=sockets:3,caches:2,cores:4 at 12 20 */
/* repeat: FASTBOX_TOPOLOGY=sockets:2,caches:2,cores:3 FASTBOX_SHARED_MALLOC=1 at 9 */
/* tags: fastbox one-host */
/* flags: -O1 */
/* Every reduction gives the bits that commit 0705d56 gave: in each form, in place or not, on a new communicator
   and on a busy one. With an argument, it prints its row of the table instead. Inputs and hashes are made with
   integers alone, so they are the same on every architecture. */
#include "trials.h"

typedef enum { REDUCE_TO_FIRST, REDUCE_TO_MIDDLE, REDUCE_TO_LAST,
               ALLREDUCE, REDUCE_SCATTER, SCAN, EXSCAN, CALLS } Call;

/* By rank count and call. */
static const uint32_t stored[][CALLS] = {
    [2] = {0x608ac891, 0x4ee31ae0, 0x4ee31ae0, 0x4a5776b7, 0xbb2cfc9e, 0x5a4b8d3c, 0x4e8d4183},
    [3] = {0x95804c36, 0xdceb25cc, 0xdceb25cc, 0x0c69b968, 0x1fc4d23b, 0xcca5d36b, 0x46deeb0a},
    [4] = {0xb2e1ab62, 0x3b540070, 0x38dd17a0, 0x069571ff, 0x8e79bb88, 0x94441f66, 0xb5427780},
    [5] = {0xb834b8c0, 0x1f09af7d, 0x31e5f92a, 0x835e685e, 0x600edcc6, 0xcdcb0374, 0xf4d5a1cf},
    [6] = {0x73efebfc, 0xc4e5bf08, 0x9be2ac08, 0x39c314d3, 0xa83bc0f3, 0x3bb27462, 0xea996912},
    [7] = {0x0cd35735, 0x324574ae, 0x79eb9aea, 0x1762e23a, 0x9f7d4207, 0xac4d8d6a, 0xc78a1d9a},
    [8] = {0xf0f5bff5, 0xce0e8cbe, 0x0ae78fca, 0xee568129, 0x4ad446ef, 0xaf7f778f, 0x603b2c47},
    [9] = {0x760cda1b, 0x5dc89106, 0x9261bfed, 0x2669d53d, 0xc1558026, 0xfde9dbd2, 0x83179b5b},
    [12] = {0xc5f62cd6, 0x34c6c832, 0x8f205376, 0x0a0a0645, 0x16967b56, 0x8e86c4a4, 0x52f649aa},
    [16] = {0xbf2f614d, 0x6d5905aa, 0x6211ebbe, 0x259c423d, 0x02a4c124, 0xca34b540, 0x13d1da0c},
    [20] = {0xb3088c5a, 0xef890861, 0x7bebfd77, 0xb77211d5, 0x430ab766, 0x8fb3da22, 0xd32a7942},
};

/* A sum shows how the ranks are bracketed. A maximum of zeros of both signs shows which operand is on the left. */
typedef enum { FLOAT_SUM, DOUBLE_SUM, ZEROS_MAXIMUM } Operation;

static const struct {
    Operation operation;
    int count;
} cases[] = {{FLOAT_SUM, 5},     {DOUBLE_SUM, 1},     {DOUBLE_SUM, 61},   {ZEROS_MAXIMUM, 67},
             {FLOAT_SUM, 2503}, {DOUBLE_SUM, 33013}};

/* Starts the request that PERSISTENT made, as RESTARTED does, but does not free it. */
#define KEPT (Form)(RESTARTED + 1)

/* Enough calls for a communicator or a persistent request to get its segment. */
enum { WARM_UP = 4 };

/* To save time, persistent calls are left out where all ranks together have more than this. */
enum { PERSISTENT_BYTES = 1 << 20 };

static MPI_Comm busy;
static Call call;
static Operation operation;
static int count;
static size_t width;
static char *input, *output;

static uint64_t mixed(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 29) * 0xD6E8FEB86659FD93u;
    return bits ^ bits >> 32;
}

/* Any sign and fraction, with 8 exponents. */
static void make_input(void)
{
    for (int i = 0; i < count; i++) {
        uint64_t bits = mixed(((uint64_t)world_rank << 32) + i + 1);
        if (operation == FLOAT_SUM)
            ((uint32_t *)input)[i] = (bits & 0x83FFFFFF) | 0x3C000000;
        else if (operation == DOUBLE_SUM)
            ((uint64_t *)input)[i] = (bits & 0x807FFFFFFFFFFFFF) | 0x3F80000000000000;
        else
            ((uint64_t *)input)[i] = bits << 63;
    }
}

static int root(void) { return INTS(0, world_size / 3 + 1, world_size - 1)[call]; }
static int block_of(int rank) { return count * (rank + 1) / world_size - count * rank / world_size; }

static int result_count(void)
{
    if (call < ALLREDUCE)
        return world_rank == root() ? count : 0;
    return call == REDUCE_SCATTER ? block_of(world_rank) : call == EXSCAN && world_rank == 0 ? 0 : count;
}

static void reduce(MPI_Comm comm, int in_place)
{
    static Count blocks[MAX_BLOCKS];
    MPI_Datatype type = operation == FLOAT_SUM ? MPI_FLOAT : MPI_DOUBLE;
    MPI_Op op = operation == ZEROS_MAXIMUM ? MPI_MAX : MPI_SUM;
    void *from = in_place && (call >= ALLREDUCE || world_rank == root()) ? MPI_IN_PLACE : input;
    for (int rank = 0; rank < world_size; rank++)
        blocks[rank] = block_of(rank);
    if (from == MPI_IN_PLACE)
        memcpy(output, input, count * width);
    else
        memset(output, UNTOUCHED, result_count() * width);
    if (call < ALLREDUCE)
        COLLECTIVE(Reduce, Ireduce, from, output, count, type, op, root(), comm);
    else if (call == ALLREDUCE)
        COLLECTIVE(Allreduce, Iallreduce, from, output, count, type, op, comm);
    else if (call == REDUCE_SCATTER)
        COLLECTIVE(Reduce_scatter, Ireduce_scatter, from, output, blocks, type, op, comm);
    else if (call == SCAN)
        COLLECTIVE(Scan, Iscan, from, output, count, type, op, comm);
    else
        COLLECTIVE(Exscan, Iexscan, from, output, count, type, op, comm);
}

static void check_same_bits(MPI_Comm comm, int in_place, const char *first)
{
    name_case("call %d, operation %d, count %d, form %d, in place %d, busy %d", call, operation, count, form,
              in_place, comm == busy);
    reduce(comm, in_place);
    CHECK(memcmp(output, first, result_count() * width) == 0);
}

/* Checks that all ways to make the call agree, and returns a hash of this rank's result. */
static uint64_t hash_of_case(int in_place)
{
    char *first = allocate(count, width);
    uint64_t hash = world_rank;
    form = BLOCKING;
    reduce(busy, 0);
    memcpy(first, output, result_count() * width);
    for (int i = 0; i < result_count(); i++)
        hash = mixed(hash + 1 + (width == 4 ? ((uint32_t *)first)[i] : ((uint64_t *)first)[i]));

    check_same_bits(busy, 1, first);
    form = NONBLOCKING;
    check_same_bits(busy, in_place, first);

    MPI_Comm fresh;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    check_same_bits(fresh, !in_place, first);
    form = BLOCKING;
    check_same_bits(fresh, in_place, first);
    MPI_Comm_free(&fresh);

    int starts = LAST_FORM < PERSISTENT || count * width * world_size > PERSISTENT_BYTES ? 0 : WARM_UP;
    for (int round = 0; round < starts; round++) {
        form = round == 0 ? PERSISTENT : round == starts - 1 ? RESTARTED : KEPT;
        check_same_bits(busy, !in_place, first);
    }
    free(first);
    return hash;
}

static uint32_t hash_of_call(void)
{
    uint64_t hash = 0;
    for (int i = 0; i < LENGTH(cases); i++) {
        operation = cases[i].operation;
        count = cases[i].count;
        width = operation == FLOAT_SUM ? sizeof(float) : sizeof(double);
        input = allocate(count, width);
        output = allocate(count, width);
        make_input();
        hash = mixed(hash + hash_of_case((i + call + world_size) % 2));
        free(input);
        free(output);
    }
    MPI_Allreduce(MPI_IN_PLACE, &hash, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
    return (uint32_t)hash;
}

int main(int argc, UNUSED char **argv)
{
    int zero = 0;
    start();
    CHECK(world_size <= MAX_BLOCKS);
    MPI_Comm_dup(MPI_COMM_WORLD, &busy);
    for (int round = 0; round < WARM_UP; round++)
        for (form = BLOCKING; form <= NONBLOCKING; form++)
            COLLECTIVE(Allreduce, Iallreduce, MPI_IN_PLACE, &zero, 1, MPI_INT, MPI_SUM, busy);
    for (call = 0; call < CALLS; call++) {
        uint32_t hash = hash_of_call();
        name_case("call %d", call);
        if (argc == 1)
            CHECK_EQ(hash, world_size < LENGTH(stored) ? stored[world_size][call] : 0);
        else if (world_rank == 0)
            printf("0x%08x%s", hash, call == CALLS - 1 ? "\n" : ", ");
    }
    MPI_Comm_free(&busy);
    return finish();
}
