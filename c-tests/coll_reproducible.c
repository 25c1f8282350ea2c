/* ranks: 1 2 3 5 8 */
/* repeat: FASTBOX_ALLREDUCE=recursive-doubling */
/* repeat: FASTBOX_ALLREDUCE=halving-doubling */
/* repeat: FASTBOX_ALLREDUCE=auto FASTBOX_SINGLE_COPY=0 at 2 5 */
/* flags: -O1 */
/* Each MPI_Allreduce algorithm is right, and gives the same bits on every rank, in every form and
   whatever the timing. */
#include "trials.h"
#include <math.h>
#include <unistd.h>

static const int counts[] = {1, 2, 7, 64, 1001, 20011, 270001};

/* Magnitudes differ so much that each order of additions rounds differently. */
static double term(int rank, int index)
{
    unsigned bits = (rank * 7919u + index + 1) * 2654435761u;
    return (int)bits / 3.0 / (1 << (bits >> 8 & 15));
}

static void check_same_as_on_rank_0(const double *values, int count)
{
    double *theirs = allocate(count, sizeof *theirs);
    memcpy(theirs, values, count * sizeof *theirs);
    MPI_Bcast(theirs, count * sizeof *theirs, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK(memcmp(theirs, values, count * sizeof *theirs) == 0);
    free(theirs);
}

static void check_close_to_serial_sum(const double *sums, int count)
{
    for (int i = world_rank; i < count; i += world_size) {
        double sum = 0, scale = 0;
        for (int rank = 0; rank < world_size; rank++) {
            sum += term(rank, i);
            scale += fabs(term(rank, i));
        }
        CHECK(fabs(sums[i] - sum) <= scale * 1e-14);
    }
}

static void sums_have_the_same_bits(int count)
{
    double *mine = allocate(count, sizeof *mine), *first = allocate(count, sizeof *first);
    double *again = allocate(count, sizeof *again);
    size_t bytes = count * sizeof *mine;
    for (int i = 0; i < count; i++)
        mine[i] = term(world_rank, i);
    MPI_Allreduce(mine, first, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    check_close_to_serial_sum(first, count);
    check_same_as_on_rank_0(first, count);

    for (form = BLOCKING; form <= LAST_FORM; form++) {
        name_case("count %d, form %d", count, form);
        memcpy(again, mine, bytes);
        if (world_rank == (count + (int)form) % world_size)
            usleep(500);
        COLLECTIVE(Allreduce, Iallreduce, MPI_IN_PLACE, again, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        CHECK(memcmp(first, again, bytes) == 0);
    }
    free(mine);
    free(first);
    free(again);
}

/* The maximum of zeros of both signs, or of NaNs, depends on the order of the two operands. */
static void ties_have_the_same_bits(int count)
{
    double *values = allocate(count, sizeof *values);
    name_case("count %d", count);
    for (int i = 0; i < count; i++)
        values[i] = (world_rank + i) % 5 == 4 ? NAN : (world_rank + i) % 2 ? 0.0 : -0.0;
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    check_same_as_on_rank_0(values, count);
    free(values);
}

/* Appends hexadecimal digits: associative, but not commutative. */
static void append(void *in, void *inout, int *length, UNUSED MPI_Datatype *type)
{
    const uint64_t *first = in;
    uint64_t *second = inout;
    for (int i = 0; i < *length; i++)
        second[i] |= first[i] << (67 - __builtin_clzll(second[i])) / 4 * 4;
}

static void operands_stay_in_rank_order(int count)
{
    uint64_t *digits = allocate(count, sizeof *digits);
    MPI_Op op;
    name_case("count %d", count);
    MPI_Op_create(append, 0, &op);
    for (int i = 0; i < count; i++)
        digits[i] = 1 + (world_rank + i) % 15;
    MPI_Allreduce(MPI_IN_PLACE, digits, count, MPI_UINT64_T, op, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        uint64_t expected = 0;
        for (int rank = 0; rank < world_size; rank++)
            expected = expected << 4 | (1 + (rank + i) % 15);
        CHECK_EQ(digits[i], expected);
    }
    MPI_Op_free(&op);
    free(digits);
}

int main(void)
{
    start();
    for (int i = 0; i < LENGTH(counts); i++) {
        sums_have_the_same_bits(counts[i]);
        ties_have_the_same_bits(counts[i]);
        operands_stay_in_rank_order(counts[i]);
    }
    return finish();
}
