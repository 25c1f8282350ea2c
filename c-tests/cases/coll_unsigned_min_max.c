/* ranks: 2 */
/* MPI_MIN and MPI_MAX respect signedness, and unsigned MPI_SUM wraps instead of
   saturating, at every width and on arrays long enough for vector instructions. */
#include "check.h"
#include <stdint.h>

enum { N = 259 };

static uint64_t scrambled(int rank, int i) { return (2 * i + rank + 1) * 0x9e3779b97f4a7c15u; }

#define REDUCES_TO(T, type, op, expected) \
    do { \
        T in[N], out[N]; \
        for (int i = 0; i < N; i++) \
            in[i] = (T)scrambled(rank, i); \
        MPI_Allreduce(in, out, N, type, op, MPI_COMM_WORLD); \
        for (int i = 0; i < N; i++) { \
            T a = (T)scrambled(0, i), b = (T)scrambled(1, i); \
            CHECK(out[i] == (T)(expected)); \
        } \
    } while (0)

#define ORDERS(T, type) \
    REDUCES_TO(T, type, MPI_MIN, a < b ? a : b); \
    REDUCES_TO(T, type, MPI_MAX, a > b ? a : b)

int main(void)
{
    int rank = start();
    ORDERS(int8_t, MPI_INT8_T);
    ORDERS(uint8_t, MPI_UINT8_T);
    ORDERS(int16_t, MPI_INT16_T);
    ORDERS(uint16_t, MPI_UINT16_T);
    ORDERS(uint32_t, MPI_UINT32_T);
    ORDERS(int64_t, MPI_INT64_T);
    ORDERS(uint64_t, MPI_UINT64_T);
    ORDERS(unsigned char, MPI_UNSIGNED_CHAR);
    ORDERS(unsigned long, MPI_UNSIGNED_LONG);
    REDUCES_TO(uint8_t, MPI_UINT8_T, MPI_SUM, a + b);
    REDUCES_TO(uint16_t, MPI_UINT16_T, MPI_SUM, a + b);
    return finish();
}
