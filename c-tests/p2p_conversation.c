/* ranks: 2 3 */
/* flags: -O1 */
/* Messages stay whole when ranks keep answering each other, and when long ones arrive in bulk. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { LONGEST = 70000, GUARD = 64, UNTOUCHED = 255 };

static unsigned char out[LONGEST + GUARD], in[LONGEST + 2 * GUARD];

static unsigned char byte_of(int message, int index) { return (unsigned char)((message * 7 + index) % 251); }

static void write_message(unsigned char *to, int message, int len)
{
    for (int i = 0; i < len; i++)
        to[i] = byte_of(message, i);
}

/* The byte on either side must be untouched. */
static void check_message(const unsigned char *at, int message, int len)
{
    for (int i = 0; i < len; i++)
        CHECK_EQ(at[i], byte_of(message, i));
    CHECK_EQ(at[-1], UNTOUCHED);
    CHECK_EQ(at[len], UNTOUCHED);
}

/* Every rank draws the same script: who sends how much to whom, and whether the answer crosses it. */
static void turns_of_any_length_arrive_whole(void)
{
    const int bounds[] = {100, 3000, 20000, LONGEST};
    uint64_t seed = 1;
    for (int turn = 0; turn < 600; turn++) {
        int from = random_below(&seed, world_size),
            to = (from + 1 + random_below(&seed, world_size - 1)) % world_size;
        int len = random_below(&seed, bounds[random_below(&seed, LENGTH(bounds))]);
        int crosses = random_below(&seed, 3) == 0, shift = random_below(&seed, GUARD);
        int sends = world_rank == from || (crosses && world_rank == to);
        int receives = world_rank == to || (crosses && world_rank == from), other = from + to - world_rank;
        unsigned char *room = in + 1 + shift;
        MPI_Status status;
        name_case("turn %d, %d bytes", turn, len);
        if (sends)
            write_message(out + shift / 2, turn + world_rank, len);
        if (receives)
            memset(in, UNTOUCHED, len + 2 * GUARD);
        if (sends && receives)
            MPI_Sendrecv(out + shift / 2, len, MPI_BYTE, other, turn, room, LONGEST, MPI_BYTE, other, turn,
                         WORLD, &status);
        else if (sends)
            MPI_Send(out + shift / 2, len, MPI_BYTE, other, turn, WORLD);
        else if (receives)
            MPI_Recv(room, LONGEST, MPI_BYTE, other, MPI_ANY_TAG, WORLD, &status);
        if (receives) {
            CHECK_EQ(status.MPI_TAG, turn);
            CHECK_EQ(count_in(&status, MPI_BYTE), len);
            check_message(room, turn + other, len);
        }
    }
}

/* The sender runs out of room in the middle of a message, while the receiver is taking them one by one. */
static void a_backlog_is_received_in_order(void)
{
    enum { MESSAGES = 40, LEN = 60001 };
    MPI_Request requests[MESSAGES];
    unsigned char *all = allocate(MESSAGES, LEN);
    for (int i = 0; world_rank == 0 && i < MESSAGES; i++) {
        write_message(all + i * LEN, i, LEN);
        MPI_Isend(all + i * LEN, LEN, MPI_BYTE, 1, 0, WORLD, &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        if (world_rank == 0)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        if (world_rank == 1) {
            memset(in, UNTOUCHED, sizeof in);
            MPI_Recv(in + 1, LEN, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            check_message(in + 1, i, LEN);
        }
    }
    free(all);
}

static void more_than_a_cache_of_messages_arrives_at_once(void)
{
    enum { MESSAGES = 6, LEN = (4 << 20) + 37, STRIDE = LEN + 2 };
    MPI_Request requests[MESSAGES];
    if (world_rank > 1)
        return;
    unsigned char *all = memset(allocate(MESSAGES, STRIDE), UNTOUCHED, MESSAGES * STRIDE);
    for (int i = 0; world_rank == 0 && i < MESSAGES; i++)
        write_message(all + i * STRIDE, i, LEN);
    for (int i = 0; i < MESSAGES; i++) {
        if (world_rank == 0)
            MPI_Isend(all + i * STRIDE, LEN, MPI_BYTE, 1, i, WORLD, &requests[i]);
        else
            MPI_Irecv(all + i * STRIDE + 1, LEN, MPI_BYTE, 0, i, WORLD, &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int i = 0; world_rank == 1 && i < MESSAGES; i++)
        check_message(all + i * STRIDE + 1, i, LEN);
    free(all);
}

int main(void)
{
    start();
    RUN(turns_of_any_length_arrive_whole);
    RUN(a_backlog_is_received_in_order);
    RUN(more_than_a_cache_of_messages_arrives_at_once);
    return finish();
}
