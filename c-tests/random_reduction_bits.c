/* ranks: 2 5 */
/* repeat: FASTBOX_SHARED_MALLOC=1 at 3 */
/* tags: fastbox one-host */
/* Seeded random Allreduces of many predefined types and operations, at odd offsets, give the same values on a fresh
   communicator, on a long-used one and without blocking. The standard only advises this for floating point.
   Runs on any number of ranks. Optional arguments: seed, steps. */
#include "random.h"
#include <math.h>

#define REAL (rand() % 50 ? (rand() - RAND_MAX / 2) / 1e7 / (1 + rand() % 1000) : rand() % 2 ? 0.0 : -0.0)
#define TRY(T, type, parts, fill, same, ...) \
    if (which-- == 0) { \
        typedef T E; \
        MPI_Op ops[] = {__VA_ARGS__}, op = ops[choice % (sizeof ops / sizeof *ops)]; \
        int n = bytes / sizeof(E) / parts, skew = rand() % 4; \
        E *all = calloc(4 * (n * parts + 4), sizeof(E)), *in = all + skew, *out[3]; \
        EACH(i, n * parts) { \
            E *x = in + i; \
            fill; \
        } \
        EACH(k, 3) \
            out[k] = memcpy(in + (k + 1) * (n * parts + 4), in, n * parts * sizeof(E)); \
        MPI_Allreduce(in, out[0], n, type, op, fresh); \
        MPI_Allreduce(choice & 64 ? MPI_IN_PLACE : in, out[1], n, type, op, MPI_COMM_WORLD); \
        MPI_Iallreduce(in, out[2], n, type, op, MPI_COMM_WORLD, &req), MPI_Wait(&req, MPI_STATUS_IGNORE); \
        EACH(k, 2) \
            EACH(i, n * parts) { \
                E *x = out[0] + i, *y = out[k + 1] + i; \
                CHECK(same); \
            } \
        free(all); \
    }
#define FLOATS(T, type, parts, ...) \
    TRY(T, type, parts, *x = REAL, (*x == *y && !signbit(*x) == !signbit(*y)) || (isnan(*x) && isnan(*y)), \
        __VA_ARGS__)
#define INTEGERS(T, type) \
    TRY(T, type, 1, *x = rand() % 4 ? rand() : 0, *x == *y, MPI_SUM, MPI_PROD, MPI_MIN, MPI_LAND, MPI_LXOR, \
        MPI_BOR)
#define PAIRS(V, type) \
    TRY( \
        struct { \
            V v; \
            int at; \
        }, \
        type, 1, (x->v = rand() % 5, x->at = rand() % 9), x->v == y->v && x->at == y->at, MPI_MINLOC, \
        MPI_MAXLOC)

int main(int argc, char **argv)
{
    unsigned shared = argc > 1 ? atoi(argv[1]) : 1;
    int steps = argc > 2 ? atoi(argv[2]) : 200;
    srand(shared * 100 + start());
    EACH(step, steps) {
        int which = rand_r(&shared) % 14, choice = rand_r(&shared),
            bytes = rand_r(&shared) % (16 << rand_r(&shared) % 16);
        MPI_Comm fresh;
        MPI_Request req;
        MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
        FLOATS(float, MPI_FLOAT, 1, MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX)
        FLOATS(double, MPI_DOUBLE, 1, MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX)
        FLOATS(long double, MPI_LONG_DOUBLE, 1, MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX)
        FLOATS(float, MPI_C_FLOAT_COMPLEX, 2, MPI_SUM, MPI_PROD)
        FLOATS(double, MPI_C_DOUBLE_COMPLEX, 2, MPI_SUM, MPI_PROD)
        FLOATS(long double, MPI_C_LONG_DOUBLE_COMPLEX, 2, MPI_SUM, MPI_PROD)
        INTEGERS(signed char, MPI_SIGNED_CHAR)
        INTEGERS(unsigned short, MPI_UNSIGNED_SHORT) INTEGERS(long, MPI_LONG) PAIRS(int, MPI_2INT)
            PAIRS(float, MPI_FLOAT_INT) PAIRS(double, MPI_DOUBLE_INT) PAIRS(short, MPI_SHORT_INT)
                PAIRS(long double, MPI_LONG_DOUBLE_INT) MPI_Comm_free(&fresh);
    }
    return finish();
}
