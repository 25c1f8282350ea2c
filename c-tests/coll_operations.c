/* ranks: 1 2 3 5 8 */
/* flags: -fwrapv */
/* Every predefined operation gives what C gives, on every type that it allows. */
#include "check.h"
#include <complex.h>

/* Long enough for the widest vector loop on bytes, with a tail. */
enum { COUNT = 139 };

typedef enum { SUM, PROD, MAX, MIN, LAND, LOR, LXOR, BAND, BOR, BXOR, MAXLOC, MINLOC, OPERATIONS } Operation;
enum {
    ARITHMETIC = 1 << SUM | 1 << PROD,
    ORDERED = ARITHMETIC | 1 << MAX | 1 << MIN,
    LOGICAL = 1 << LAND | 1 << LOR | 1 << LXOR,
    BITWISE = 1 << BAND | 1 << BOR | 1 << BXOR,
    C_INTEGER = ORDERED | LOGICAL | BITWISE,
    OTHER_INTEGER = ORDERED | BITWISE,
    LOCATED = 1 << MAXLOC | 1 << MINLOC,
};

/* How to make, combine and compare the elements of one C type. */
typedef struct {
    size_t size;
    void (*make)(void *element, uint64_t *state);
    void (*combine)(Operation, const void *first, void *second);
    int (*equal)(const void *, const void *);
} Reference;

#define REFERENCE(name, type, made, cases, same) \
    static void make_##name(void *element, uint64_t *state) { *(type *)element = made; } \
    static void combine_##name(Operation operation, const void *first, void *second) \
    { \
        type a = *(const type *)first, b = *(type *)second, *result = second; \
        switch (operation) { \
            cases; \
        default: FAIL("no reference for operation %d", operation); \
        } \
    } \
    static int equal_##name(const void *first, const void *second) \
    { \
        type a = *(const type *)first, b = *(const type *)second; \
        return same; \
    } \
    static const Reference name = {sizeof(type), make_##name, combine_##name, equal_##name}

/* clang-format off */
#define GIVES(operation, value) case operation: *result = value; break
#define ARITHMETIC_CASES GIVES(SUM, a + b); GIVES(PROD, a * b)
#define ORDERED_CASES ARITHMETIC_CASES; GIVES(MAX, a > b ? a : b); GIVES(MIN, a < b ? a : b)
#define LOGICAL_CASES GIVES(LAND, a && b); GIVES(LOR, a || b); GIVES(LXOR, !a != !b)
#define INTEGER_CASES ORDERED_CASES; LOGICAL_CASES; GIVES(BAND, a & b); GIVES(BOR, a | b); GIVES(BXOR, a ^ b)
#define LOCATED_CASES GIVES(MAXLOC, FIRST_WINS(>)); GIVES(MINLOC, FIRST_WINS(<))
/* clang-format on */
#define FIRST_WINS(better) (a.value better b.value || (a.value == b.value && a.index < b.index) ? a : b)

/* Integers use all their bits. Floating-point values are small, so that every order gives the same. */
static int64_t any_bits(uint64_t *state)
{
    return random_below(state, 4) ? (int64_t)(*state ^ *state >> 29) : 0;
}
static int small(uint64_t *state) { return random_below(state, 5) - 2; }

#define INTEGER(name, type) REFERENCE(name, type, (type)any_bits(state), INTEGER_CASES, a == b)
#define BOOLEAN(name, type) REFERENCE(name, type, random_below(state, 2), LOGICAL_CASES, a == b)
#define REAL(name, type) REFERENCE(name, type, small(state), ORDERED_CASES, a == b)
#define COMPLEX(name, type) REFERENCE(name, type, small(state) + small(state) * I, ARITHMETIC_CASES, a == b)
#define PAIR(name, value_type, index_type) \
    typedef struct { \
        value_type value; \
        index_type index; \
    } name##_pair; \
    REFERENCE(name, name##_pair, ((name##_pair){small(state), random_below(state, 100)}), LOCATED_CASES, \
              a.value == b.value && a.index == b.index)

INTEGER(i8, int8_t);
INTEGER(i16, int16_t);
INTEGER(i32, int32_t);
INTEGER(i64, int64_t);
INTEGER(u8, uint8_t);
INTEGER(u16, uint16_t);
INTEGER(u32, uint32_t);
INTEGER(u64, uint64_t);
INTEGER(word, long);
INTEGER(unsigned_word, unsigned long);
BOOLEAN(boolean, _Bool);
BOOLEAN(logical, int);
REAL(single, float);
REAL(twice, double);
REAL(extended, long double);
COMPLEX(single_complex, float complex);
COMPLEX(twice_complex, double complex);
COMPLEX(extended_complex, long double complex);
PAIR(float_int, float, int);
PAIR(double_int, double, int);
PAIR(long_int, long, int);
PAIR(int_int, int, int);
PAIR(short_int, short, int);
PAIR(extended_int, long double, int);
PAIR(float_float, float, float);
PAIR(double_double, double, double);
/* gfortran's REAL*16, which on POWER is long double although __float128 exists. */
#if defined __x86_64__ || defined __i386__
REAL(quadruple, __float128);
#elif __SIZEOF_LONG_DOUBLE__ == 16
REAL(quadruple, long double);
#endif

/* The elements of rank `rank`, starting one element into the allocation, so not aligned for vectors. */
static char *operand(const Reference *reference, int rank)
{
    char *elements = (char *)allocate(COUNT + 1, reference->size) + reference->size;
    uint64_t state = rank + 1;
    for (int i = 0; i < COUNT; i++)
        reference->make(elements + i * reference->size, &state);
    return elements;
}

/* Checks and frees `actual`, which should combine the operands of the first `ranks` ranks. */
static void check_result(char *actual, const Reference *reference, Operation operation, int ranks)
{
    size_t size = reference->size;
    char *expected = operand(reference, 0);
    for (int rank = 1; rank < ranks; rank++) {
        char *next = operand(reference, rank);
        for (int i = 0; i < COUNT; i++)
            reference->combine(operation, next + i * size, expected + i * size);
        free(next - size);
    }
    for (int i = 0; i < COUNT; i++)
        if (!reference->equal(actual + i * size, expected + i * size))
            FAIL("element %d of a reduction of %d operands is wrong", i, ranks);
    free(expected - size);
    free(actual - size);
}

static void allowed_operations_work(const char *name, MPI_Datatype type, const Reference *reference,
                                    int allowed)
{
    const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_LAND,   MPI_LOR,
                          MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    for (Operation operation = SUM; operation < OPERATIONS; operation++) {
        if (!(allowed >> operation & 1))
            continue;
        char *first = operand(reference, 0), *second = operand(reference, 1);
        char *mine = operand(reference, world_rank);
        int commutes;
        name_case("operation %d on %s", operation, name);
        MPI_Op_commutative(ops[operation], &commutes);
        CHECK(commutes);
        MPI_Reduce_local(first, second, COUNT, type, ops[operation]);
        check_result(second, reference, operation, 2);
        free(first - reference->size);
        MPI_Allreduce(MPI_IN_PLACE, mine, COUNT, type, ops[operation], MPI_COMM_WORLD);
        check_result(mine, reference, operation, world_size);
    }
}

#define TRY(type, reference, allowed) allowed_operations_work(#type, type, &reference, allowed)

static void c_types(void)
{
    TRY(MPI_SIGNED_CHAR, i8, C_INTEGER);
    TRY(MPI_UNSIGNED_CHAR, u8, C_INTEGER);
    TRY(MPI_SHORT, i16, C_INTEGER);
    TRY(MPI_UNSIGNED_SHORT, u16, C_INTEGER);
    TRY(MPI_INT, i32, C_INTEGER);
    TRY(MPI_UNSIGNED, u32, C_INTEGER);
    TRY(MPI_LONG, word, C_INTEGER);
    TRY(MPI_UNSIGNED_LONG, unsigned_word, C_INTEGER);
    TRY(MPI_LONG_LONG, i64, C_INTEGER);
    TRY(MPI_UNSIGNED_LONG_LONG, u64, C_INTEGER);
    TRY(MPI_INT8_T, i8, C_INTEGER);
    TRY(MPI_UINT8_T, u8, C_INTEGER);
    TRY(MPI_INT16_T, i16, C_INTEGER);
    TRY(MPI_UINT16_T, u16, C_INTEGER);
    TRY(MPI_INT32_T, i32, C_INTEGER);
    TRY(MPI_UINT32_T, u32, C_INTEGER);
    TRY(MPI_INT64_T, i64, C_INTEGER);
    TRY(MPI_UINT64_T, u64, C_INTEGER);
    TRY(MPI_AINT, word, OTHER_INTEGER);
    TRY(MPI_OFFSET, i64, OTHER_INTEGER);
    TRY(MPI_COUNT, i64, OTHER_INTEGER);
    TRY(MPI_BYTE, u8, BITWISE);
    TRY(MPI_C_BOOL, boolean, LOGICAL);
    TRY(MPI_CXX_BOOL, boolean, LOGICAL);
    TRY(MPI_FLOAT, single, ORDERED);
    TRY(MPI_DOUBLE, twice, ORDERED);
    TRY(MPI_LONG_DOUBLE, extended, ORDERED);
    TRY(MPI_C_FLOAT_COMPLEX, single_complex, ARITHMETIC);
    TRY(MPI_CXX_FLOAT_COMPLEX, single_complex, ARITHMETIC);
    TRY(MPI_C_DOUBLE_COMPLEX, twice_complex, ARITHMETIC);
    TRY(MPI_CXX_DOUBLE_COMPLEX, twice_complex, ARITHMETIC);
    TRY(MPI_C_LONG_DOUBLE_COMPLEX, extended_complex, ARITHMETIC);
    TRY(MPI_CXX_LONG_DOUBLE_COMPLEX, extended_complex, ARITHMETIC);
}

static void fortran_types(void)
{
    MPI_Datatype by_range, by_precision, complex_by_precision;
    TRY(MPI_INTEGER, i32, OTHER_INTEGER);
    TRY(MPI_INTEGER1, i8, OTHER_INTEGER);
    TRY(MPI_INTEGER2, i16, OTHER_INTEGER);
    TRY(MPI_INTEGER4, i32, OTHER_INTEGER);
    TRY(MPI_INTEGER8, i64, OTHER_INTEGER);
    TRY(MPI_LOGICAL, logical, LOGICAL);
    TRY(MPI_REAL, single, ORDERED);
    TRY(MPI_DOUBLE_PRECISION, twice, ORDERED);
    TRY(MPI_REAL4, single, ORDERED);
    TRY(MPI_REAL8, twice, ORDERED);
#if defined __i386__ || __SIZEOF_LONG_DOUBLE__ == 16
    TRY(MPI_REAL16, quadruple, ORDERED);
#endif
    TRY(MPI_COMPLEX, single_complex, ARITHMETIC);
    TRY(MPI_DOUBLE_COMPLEX, twice_complex, ARITHMETIC);
    TRY(MPI_COMPLEX8, single_complex, ARITHMETIC);
    TRY(MPI_COMPLEX16, twice_complex, ARITHMETIC);

    MPI_Type_create_f90_integer(9, &by_range);
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &by_precision);
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &complex_by_precision);
    TRY(by_range, i32, OTHER_INTEGER);
    TRY(by_precision, twice, ORDERED);
    TRY(complex_by_precision, single_complex, ARITHMETIC);
}

static void pair_types(void)
{
    TRY(MPI_FLOAT_INT, float_int, LOCATED);
    TRY(MPI_DOUBLE_INT, double_int, LOCATED);
    TRY(MPI_LONG_INT, long_int, LOCATED);
    TRY(MPI_2INT, int_int, LOCATED);
    TRY(MPI_SHORT_INT, short_int, LOCATED);
    TRY(MPI_LONG_DOUBLE_INT, extended_int, LOCATED);
    TRY(MPI_2INTEGER, int_int, LOCATED);
    TRY(MPI_2REAL, float_float, LOCATED);
    TRY(MPI_2DOUBLE_PRECISION, double_double, LOCATED);
}

int main(void)
{
    start();
    RUN(c_types);
    RUN(fortran_types);
    RUN(pair_types);
    return finish();
}
