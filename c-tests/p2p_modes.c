/* ranks: 1 2 3 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* variant: -DLARGE_COUNT */
/* flags: -O1 */
/* Every way to send meets every way to receive, at any size, round a ring of all ranks. */
#include "trials.h"

enum { TAG = 5, LONGEST = 800003 };
typedef enum { STANDARD, BUFFERED, SYNCHRONOUS, READY } Mode;

static void send_in_current_form(Mode mode, const Buffer *out)
{
#define MESSAGE out->data, out->counts[0], out->type, next_rank(), TAG, MPI_COMM_WORLD
#define SEND(name, nonblocking_name) \
    (form == BLOCKING      ? SIZED(MPI_##name)(MESSAGE) \
     : form == NONBLOCKING ? SIZED(MPI_##nonblocking_name)(MESSAGE, &form_request) \
     : form == PERSISTENT  ? SIZED(MPI_##name##_init)(MESSAGE, &form_request) \
                           : MPI_SUCCESS)
    switch (mode) {
    case STANDARD: SEND(Send, Isend); break;
    case BUFFERED: SEND(Bsend, Ibsend); break;
    case SYNCHRONOUS: SEND(Ssend, Issend); break;
    case READY: SEND(Rsend, Irsend);
    }
    complete_form();
}

static void prepare(Buffer *out, Buffer *in)
{
    wipe(out);
    wipe(in);
    give(out, 0, world_rank, 0);
    want(in, 0, previous_rank(), 0);
}

static void check_arrival(const Buffer *in, const MPI_Status *status)
{
    verify(in, "receive");
    CHECK_EQ(status->MPI_SOURCE, previous_rank());
    CHECK_EQ(status->MPI_TAG, TAG);
    CHECK_EQ(count_in(status, in->type), in->counts[0]);
}

/* The receive has room to spare, which the guard of the buffer provides. */
#define ROOM(in) (in)->data, (in)->counts[0] + 3, (in)->type

static void posted_receives_get_each_mode(Buffer *out, Buffer *in)
{
    MPI_Request persistent, request;
    MPI_Status status;
    SIZED(MPI_Recv_init)(ROOM(in), MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &persistent);
    for (Mode mode = STANDARD; mode <= READY; mode++) {
        for (form = BLOCKING; form <= (in->counts[0] < LONGEST ? RESTARTED : BLOCKING); form++) {
            prepare(out, in);
            if (form % 2)
                MPI_Start(&persistent);
            else
                SIZED(MPI_Irecv)(ROOM(in), previous_rank(), MPI_ANY_TAG, MPI_COMM_WORLD, &request);
            MPI_Barrier(MPI_COMM_WORLD);
            send_in_current_form(mode, out);
            verify(out, "send");
            wipe(out); /* a finished send no longer reads its buffer */
            MPI_Wait(form % 2 ? &persistent : &request, &status);
            check_arrival(in, &status);
        }
    }
    MPI_Request_free(&persistent);
}

static void late_receives_find_their_message(Buffer *out, Buffer *in)
{
    for (int way = 0; way < 3; way++) {
        MPI_Request send, receive;
        MPI_Message message;
        MPI_Status status;
        prepare(out, in);
        MPI_Isend(out->data, out->counts[0], out->type, next_rank(), TAG, MPI_COMM_WORLD, &send);
        if (way == 0) {
            MPI_Probe(previous_rank(), TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            SIZED(MPI_Recv)(ROOM(in), previous_rank(), TAG, MPI_COMM_WORLD, &status);
        } else {
            MPI_Mprobe(previous_rank(), TAG, MPI_COMM_WORLD, &message, &status);
            CHECK_EQ(count_in(&status, in->type), in->counts[0]);
            if (way == 1)
                SIZED(MPI_Mrecv)(ROOM(in), &message, &status);
            else
                SIZED(MPI_Imrecv)(ROOM(in), &message, &receive), MPI_Wait(&receive, &status);
            CHECK(message == MPI_MESSAGE_NULL);
        }
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        check_arrival(in, &status);
    }
}

static void exchanges_shift_the_ring(Buffer *out, Buffer *in)
{
#define TO_NEXT(buffer) buffer->data, buffer->counts[0], buffer->type, next_rank(), TAG
#define FROM_PREVIOUS previous_rank(), TAG, MPI_COMM_WORLD
    MPI_Status status;
    prepare(out, in);
    SIZED(MPI_Sendrecv)(TO_NEXT(out), ROOM(in), FROM_PREVIOUS, &status);
    check_arrival(in, &status);
    prepare(in, out), want(in, 0, previous_rank(), 0);
    SIZED(MPI_Sendrecv_replace)(TO_NEXT(in), FROM_PREVIOUS, &status);
    check_arrival(in, &status);
#if MPI_AT_LEAST(4, 0)
    MPI_Request request;
    prepare(out, in);
    SIZED(MPI_Isendrecv)(TO_NEXT(out), ROOM(in), FROM_PREVIOUS, &request);
    MPI_Wait(&request, &status);
    check_arrival(in, &status);
    prepare(in, out), want(in, 0, previous_rank(), 0);
    SIZED(MPI_Isendrecv_replace)(TO_NEXT(in), FROM_PREVIOUS, &request);
    MPI_Wait(&request, &status);
    check_arrival(in, &status);
#endif
}

static void every_way_at_every_size(void)
{
    static const int counts[] = {0, 1, 11, 100, 1024, 4099, 16384, 70001, LONGEST};
    for (int i = 0; i < LENGTH(counts) - USES_LARGE_COUNT; i++) {
        for (int gaps = 0; gaps < 4; gaps++) {
            Buffer out = new_buffer(1, &counts[i], 0, gaps % 2), in = new_buffer(1, &counts[i], 0, gaps / 2);
            name_case("count %d, gaps %d", counts[i], gaps);
            posted_receives_get_each_mode(&out, &in);
            late_receives_find_their_message(&out, &in);
            exchanges_shift_the_ring(&out, &in);
            free_buffer(&out);
            free_buffer(&in);
        }
    }
}

static void check_bytes_arrive(int length)
{
    enum { GUARD = 8 };
    unsigned char *out = allocate(length + GUARD, 1), *in = allocate(length + 2 * GUARD, 1);
    int shift = length % GUARD;
    name_case("%d bytes", length);
    for (int i = 0; i < length; i++)
        out[1 + i] = 1 + (i + length) % 251;
    MPI_Sendrecv(out + 1, length, MPI_BYTE, next_rank(), 0, in + shift, length, MPI_BYTE, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(in + shift, out + 1, length) == 0);
    CHECK(in[shift + length] == 0 && (shift == 0 || in[shift - 1] == 0));
    free(out);
    free(in);
}

/* Protocols switch at a power of two, or at one less a header. */
static void unaligned_bytes_arrive_around_each_power_of_two(void)
{
    for (int length = 0; length < 200; length++)
        check_bytes_arrive(length);
    for (int power = 256; power <= 1 << 18; power *= 2)
        for (int less = 0; less <= 64; less += 8)
            for (int odd = -1; odd <= 1; odd++)
                check_bytes_arrive(power - less + odd);
}

int main(void)
{
    Count size = 2 * (LONGEST * sizeof(unsigned) + MPI_BSEND_OVERHEAD), detached_size;
    void *space = allocate(size, 1), *detached;
    start();
    SIZED(MPI_Buffer_attach)(space, size);
    RUN(every_way_at_every_size);
    RUN(unaligned_bytes_arrive_around_each_power_of_two);
    SIZED(MPI_Buffer_detach)(&detached, &detached_size);
    CHECK(detached == space && detached_size == size);
    free(space);
    return finish();
}
