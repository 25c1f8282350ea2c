/* ranks: 2 8 */
/* repeat: FASTBOX_SHARED_MALLOC=1 at 3 */
/* repeat: FASTBOX_UNEXPECTED_LIMIT=64K FASTBOX_SINGLE_COPY=0 at 3 */
/* tags: one-host native */
/* Random traffic while ranks are stopped and continued at random: nothing may be lost, corrupted or
   reordered, and no deadlock may be reported. SOAK_SECONDS sets the length, and SOAK_SEED the traffic. */
#define _GNU_SOURCE
#include "check.h"
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PER_PAIR = 12, TAGS = 3, LONGEST = 1 << 16, MOST_RANKS = 16, TOKEN_TAG = TAGS };

/* Both ends derive a message from the round's seed. Its words count up from `first`. */
typedef struct {
    int tag, words, done;
    unsigned first;
} Message;

static uint64_t round_seed;
static Message inbox[MOST_RANKS][MOST_PER_PAIR];
static unsigned *sent, *received;
static MPI_Datatype spaced; /* Every other word. */

static uint64_t state_for(int source, int target, int index)
{
    uint64_t state =
        round_seed ^ (uint64_t)((source * MOST_RANKS + target) * 64 + index) * 0x9e3779b97f4a7c15u;
    random_below(&state, 2);
    return state;
}

static int random_length(uint64_t *state)
{
    return random_below(state, (LONGEST >> random_below(state, 17)) + 1);
}

static int count_between(int source, int target)
{
    uint64_t state = state_for(source, target, MOST_PER_PAIR);
    return random_below(&state, MOST_PER_PAIR + 1);
}

static Message plan(int source, int target, int index)
{
    uint64_t state = state_for(source, target, index);
    Message message = {.tag = random_below(&state, TAGS)};
    message.words = random_length(&state);
    message.first = random_below(&state, 1 << 30);
    return message;
}

static unsigned *slot(unsigned *slots, int index) { return slots + (size_t)index * 2 * LONGEST; }

static void count_up(unsigned *data, int words, int stride, unsigned first)
{
    for (int i = 0; i < words; i++)
        data[i * stride] = first + i;
}

static void check_counts_up(const unsigned *data, int words, int stride, unsigned first)
{
    for (int i = 0; i < words; i++)
        CHECK_EQ(data[i * stride], first + i);
}

static MPI_Datatype type_for(int stride) { return stride == 1 ? MPI_UNSIGNED : spaced; }

static int start_sends(uint64_t *state, MPI_Request *requests)
{
    int count = 0;
    for (int index = 0; index < MOST_PER_PAIR; index++)
        for (int target = 0; target < world_size; target++) {
            if (index >= count_between(world_rank, target))
                continue;
            Message message = plan(world_rank, target, index);
            int stride = 1 + !random_below(state, 4);
            count_up(slot(sent, count), message.words, stride, message.first);
            (random_below(state, 5) ? MPI_Isend : MPI_Issend)(slot(sent, count), message.words,
                                                              type_for(stride), target, message.tag,
                                                              MPI_COMM_WORLD, &requests[count]);
            count++;
        }
    return count;
}

/* No message overtakes another, so a receive gets its sender's oldest that it accepts. */
static void check_arrival(const MPI_Status *status, int asked_tag, const unsigned *data, int stride)
{
    int source = status->MPI_SOURCE, index = 0;
    CHECK(source >= 0 && source < world_size);
    for (; inbox[source][index].done || (asked_tag != MPI_ANY_TAG && asked_tag != inbox[source][index].tag);
         index++)
        CHECK(index + 1 < MOST_PER_PAIR);
    Message *due = &inbox[source][index];
    CHECK_EQ(status->MPI_TAG, due->tag);
    CHECK_EQ(count_in(status, MPI_UNSIGNED), due->words);
    check_counts_up(data, due->words, stride, due->first);
    due->done = 1;
}

/* Receives some message that is still due, by a random means and with random wildcards. */
static void receive_one(uint64_t *state)
{
    int pick = random_below(state, world_size * MOST_PER_PAIR), stride = 1 + !random_below(state, 4),
        found = 0;
    while (inbox[pick / MOST_PER_PAIR][pick % MOST_PER_PAIR].done)
        pick = (pick + 1) % (world_size * MOST_PER_PAIR);
    int source = random_below(state, 3) ? pick / MOST_PER_PAIR : MPI_ANY_SOURCE;
    int tag = random_below(state, 3) ? inbox[pick / MOST_PER_PAIR][pick % MOST_PER_PAIR].tag : MPI_ANY_TAG;
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    switch (random_below(state, 4)) {
    case 0:
        MPI_Mprobe(source, tag, MPI_COMM_WORLD, &message, &status);
        MPI_Mrecv(received, LONGEST, type_for(stride), &message, &status);
        break;
    case 1:
        MPI_Irecv(received, LONGEST, type_for(stride), source, tag, MPI_COMM_WORLD, &request);
        for (int polls = 0; polls < 20 && !found; polls++)
            MPI_Test(&request, &found, &status);
        if (!found)
            MPI_Wait(&request, &status);
        break;
    default: MPI_Recv(received, LONGEST, type_for(stride), source, tag, MPI_COMM_WORLD, &status);
    }
    CHECK(source == MPI_ANY_SOURCE || source == status.MPI_SOURCE);
    check_arrival(&status, tag, received, stride);
}

static int exchange_messages(uint64_t *state)
{
    MPI_Request sends[MOST_RANKS * MOST_PER_PAIR], receives[MOST_RANKS * MOST_PER_PAIR];
    int due = 0;
    for (int source = 0; source < world_size; source++)
        for (int index = 0; index < MOST_PER_PAIR; index++) {
            inbox[source][index] = plan(source, world_rank, index);
            inbox[source][index].done = index >= count_between(source, world_rank);
            due += !inbox[source][index].done;
        }
    int early = random_below(state, due + 1);
    for (int i = 0; i < early; i++)
        MPI_Irecv(slot(received, i), LONGEST, MPI_UNSIGNED, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                  &receives[i]);
    int started = start_sends(state, sends);
    /* A sender that is away has its long messages read by their receivers. */
    if (!random_below(state, 16))
        usleep(random_below(state, 5000));
    for (int i = 0; i < early; i++) {
        MPI_Status status;
        MPI_Wait(&receives[i], &status);
        check_arrival(&status, MPI_ANY_TAG, slot(received, i), 1);
    }
    for (int i = early; i < due; i++)
        receive_one(state);
    MPI_Waitall(started, sends, MPI_STATUSES_IGNORE);
    return started;
}

/* Short messages in lockstep, so that each rank keeps waiting for its neighbour. */
static int stream_around(MPI_Comm comm, int count)
{
    for (int i = 0; i < count; i++) {
        int got;
        MPI_Sendrecv(&i, 1, MPI_INT, next_rank(), TOKEN_TAG, &got, 1, MPI_INT, previous_rank(), TOKEN_TAG,
                     comm, MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
    }
    return count;
}

static void run_collectives(uint64_t *shared)
{
    int words = random_length(shared), root = random_below(shared, world_size), block = words / world_size;
    unsigned first = random_below(shared, 1 << 20);
    MPI_Request request;
    count_up(received, words, 1, world_rank == root ? first : 0);
    MPI_Bcast(received, words, MPI_UNSIGNED, root, MPI_COMM_WORLD);
    check_counts_up(received, words, 1, first);

    count_up(sent, words, 1, first + world_rank);
    MPI_Iallreduce(sent, slot(received, 1), words, MPI_UNSIGNED, MPI_MIN, MPI_COMM_WORLD, &request);
    MPI_Allreduce(sent, received, words, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_counts_up(received, words, 1, first + world_size - 1);
    check_counts_up(slot(received, 1), words, 1, first);

    MPI_Alltoall(sent, block, MPI_UNSIGNED, received, block, MPI_UNSIGNED, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++)
        check_counts_up(received + rank * block, block, 1, first + rank + world_rank * block);
}

/* Stops ranks until `quit` closes: mostly briefly, and at times for long enough that all others doze. */
static void disturb(const int *pids, int quit, uint64_t state)
{
    struct pollfd closed = {.fd = quit, .events = POLLIN};
    for (int stops = 0; poll(&closed, 1, random_below(&state, 40)) == 0; stops++) {
        int pid = pids[random_below(&state, world_size)];
        kill(pid, SIGSTOP);
        usleep(stops % 64 == 8 ? 200000 + random_below(&state, 400000) : random_below(&state, 10000));
        kill(pid, SIGCONT);
    }
    _exit(0);
}

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

int main(void)
{
    start();
    CHECK(world_size <= MOST_RANKS);
    int seed = setting("SOAK_SEED", 1), seconds = setting("SOAK_SECONDS", 1), pids[MOST_RANKS], quit[2],
        child = 0;
    uint64_t shared = seed, own = seed * MOST_RANKS + world_rank;
    MPI_Gather(INTS(getpid()), 1, MPI_INT, pids, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (world_rank == 0) {
        CHECK(pipe(quit) == 0 && (child = fork()) >= 0);
        close(quit[child ? 0 : 1]);
        if (!child)
            disturb(pids, quit[0], ~shared);
    }
    sent = allocate((size_t)world_size * MOST_PER_PAIR * 2 * LONGEST, sizeof *sent);
    received = allocate((size_t)world_size * MOST_PER_PAIR * 2 * LONGEST, sizeof *received);
    MPI_Comm ring;
    MPI_Comm_dup(MPI_COMM_WORLD, &ring);
    MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &spaced);
    MPI_Type_commit(&spaced);

    long long rounds = 0, messages = 0;
    double end = MPI_Wtime() + seconds;
    for (int again = 1; again; rounds++) {
        name_case("seed %d, round %lld", seed, rounds);
        random_below(&shared, 2);
        round_seed = shared;
        messages += exchange_messages(&own) + stream_around(ring, random_below(&shared, 8) ? 4 : 300);
        run_collectives(&shared);
        /* This also keeps the next round's messages away from this round's wildcards. */
        MPI_Allreduce(INTS(MPI_Wtime() < end), &again, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    MPI_Allreduce(MPI_IN_PLACE, &messages, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (world_rank == 0) {
        close(quit[1]);
        CHECK_EQ(waitpid(child, NULL, 0), child);
        fprintf(stderr, "%d ranks, seed %d: %lld messages in %lld rounds\n", world_size, seed, messages,
                rounds);
    }
    MPI_Type_free(&spaced);
    MPI_Comm_free(&ring);
    free(sent);
    free(received);
    return finish();
}
