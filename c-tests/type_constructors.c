/* ranks: 1 */
/* variant: -DLARGE_COUNT */
/* Each constructor gives the type map and the bounds that the standard defines, and can be decoded. */
#include "check.h"

enum { INT = sizeof(int), ORIGIN = 100 };
#define COUNTS(...) ((Count[]){__VA_ARGS__})
#define BYTES(...) ((ByteCount[]){__VA_ARGS__})

/* Bounds are in ints. Every way to ask must agree. */
static void check_bounds(MPI_Datatype type, int size, int lower, int extent, int true_lower, int true_extent)
{
    Count plain_size;
    ByteCount plain[4];
    MPI_Count wide[5];
    SIZED(MPI_Type_size)(type, &plain_size);
    SIZED(MPI_Type_get_extent)(type, &plain[0], &plain[1]);
    SIZED(MPI_Type_get_true_extent)(type, &plain[2], &plain[3]);
    MPI_Type_get_extent_x(type, &wide[0], &wide[1]);
    MPI_Type_get_true_extent_x(type, &wide[2], &wide[3]);
    MPI_Type_size_x(type, &wide[4]);
    CHECK_EQ(plain_size, size * INT);
    CHECK_ARRAY(plain, lower * INT, extent * INT, true_lower * INT, true_extent * INT);
    CHECK_ARRAY(wide, plain[0], plain[1], plain[2], plain[3], plain_size);
}

/* The type selects the ints at `places`, in that order, and its second element does so one extent on. */
static void check_map(MPI_Datatype type, int lower, int extent, const int *places, int count)
{
    int memory[3 * ORIGIN], got[ORIGIN], least = places[0], most = places[0];
    for (int i = 0; i < LENGTH(memory); i++)
        memory[i] = i - ORIGIN;
    MPI_Sendrecv(memory + ORIGIN, 2, committed(type), 0, 0, got, 2 * count, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) {
        CHECK_EQ(got[i], places[i]);
        CHECK_EQ(got[count + i], places[i] + extent);
        least = places[i] < least ? places[i] : least;
        most = places[i] > most ? places[i] : most;
    }
    check_bounds(type, count, lower, extent, least, most + 1 - least);
}
#define CHECK_MAP(type, lower, extent, ...) \
    (name_case("line %d", __LINE__), \
     check_map(type, lower, extent, INTS(__VA_ARGS__), LENGTH(INTS(__VA_ARGS__))))

/* Writes the constructor's arguments as "integers;addresses;large counts", and returns the combiner. */
static int decode(MPI_Datatype type, char *text)
{
    int integers[32], combiner;
    MPI_Aint addresses[8];
    MPI_Count large[16] = {0};
    MPI_Datatype types[4];
    Count integer_count, address_count, large_count = 0, type_count;
#if USES_LARGE_COUNT
    MPI_Type_get_envelope_c(type, &integer_count, &address_count, &large_count, &type_count, &combiner);
    MPI_Type_get_contents_c(type, integer_count, address_count, large_count, type_count, integers, addresses,
                            large, types);
#else
    MPI_Type_get_envelope(type, &integer_count, &address_count, &type_count, &combiner);
    MPI_Type_get_contents(type, integer_count, address_count, type_count, integers, addresses, types);
#endif
    for (int i = 0; i < integer_count; i++)
        text += sprintf(text, i ? " %d" : "%d", integers[i]);
    text += sprintf(text, ";");
    for (int i = 0; i < address_count; i++)
        text += sprintf(text, i ? " %ld" : "%ld", (long)addresses[i]);
    text += sprintf(text, ";");
    for (int i = 0; i < large_count; i++)
        text += sprintf(text, i ? " %ld" : "%ld", (long)large[i]);
    CHECK(type_count >= 1 && types[type_count - 1] == MPI_INT);
    return combiner;
}

static void check_contents_and_free(MPI_Datatype type, int combiner, const char *plain, const char *large)
{
    char text[200];
    const char *expected = USES_LARGE_COUNT ? large : plain;
    CHECK_EQ(decode(type, text), combiner);
    CHECK_TEXT(text, expected);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

static void regular_types(void)
{
    MPI_Datatype type;
    SIZED(MPI_Type_contiguous)(3, MPI_INT, &type);
    CHECK_MAP(type, 0, 3, 0, 1, 2);
    check_contents_and_free(type, MPI_COMBINER_CONTIGUOUS, "3;;", ";;3");

    SIZED(MPI_Type_vector)(3, 2, 4, MPI_INT, &type);
    CHECK_MAP(type, 0, 10, 0, 1, 4, 5, 8, 9);
    check_contents_and_free(type, MPI_COMBINER_VECTOR, "3 2 4;;", ";;3 2 4");

    SIZED(MPI_Type_create_hvector)(2, 2, -20, MPI_INT, &type);
    CHECK_MAP(type, -5, 7, 0, 1, -5, -4);
    check_contents_and_free(type, MPI_COMBINER_HVECTOR, "2 2;-20;", ";;2 2 -20");

    SIZED(MPI_Type_create_resized)(MPI_INT, -4, 12, &type);
    CHECK_MAP(type, -1, 3, 0);
    check_contents_and_free(type, MPI_COMBINER_RESIZED, ";-4 12;", ";;-4 12");

    MPI_Type_dup(MPI_INT, &type);
    CHECK_MAP(type, 0, 1, 0);
    check_contents_and_free(type, MPI_COMBINER_DUP, ";;", ";;");
}

static void irregular_types(void)
{
    MPI_Datatype type;
    SIZED(MPI_Type_indexed)(3, COUNTS(2, 0, 1), COUNTS(5, 40, 1), MPI_INT, &type);
    CHECK_MAP(type, 1, 6, 5, 6, 1);
    check_contents_and_free(type, MPI_COMBINER_INDEXED, "3 2 0 1 5 40 1;;", ";;3 2 0 1 5 40 1");

    SIZED(MPI_Type_create_hindexed)(2, COUNTS(1, 2), BYTES(-8, 12), MPI_INT, &type);
    CHECK_MAP(type, -2, 7, -2, 3, 4);
    check_contents_and_free(type, MPI_COMBINER_HINDEXED, "2 1 2;-8 12;", ";;2 1 2 -8 12");

    SIZED(MPI_Type_create_indexed_block)(3, 2, COUNTS(6, 0, 2), MPI_INT, &type);
    CHECK_MAP(type, 0, 8, 6, 7, 0, 1, 2, 3);
    check_contents_and_free(type, MPI_COMBINER_INDEXED_BLOCK, "3 2 6 0 2;;", ";;3 2 6 0 2");

    SIZED(MPI_Type_create_hindexed_block)(2, 1, BYTES(16, 4), MPI_INT, &type);
    CHECK_MAP(type, 1, 4, 4, 1);
    check_contents_and_free(type, MPI_COMBINER_HINDEXED_BLOCK, "2 1;16 4;", ";;2 1 16 4");

    SIZED(MPI_Type_create_struct)(2, COUNTS(1, 2), BYTES(12, 0), (MPI_Datatype[]){MPI_INT, MPI_INT}, &type);
    CHECK_MAP(type, 0, 4, 3, 0, 1);
    check_contents_and_free(type, MPI_COMBINER_STRUCT, "2 1 2;12 0;", ";;2 1 2 12 0");
}

static void subarrays(void)
{
    char plain[100], large[100];
    MPI_Datatype type;
    SIZED(MPI_Type_create_subarray)(2, COUNTS(4, 5), COUNTS(2, 3), COUNTS(1, 2), MPI_ORDER_C, MPI_INT, &type);
    CHECK_MAP(type, 0, 20, 7, 8, 9, 12, 13, 14);
    sprintf(plain, "2 4 5 2 3 1 2 %d;;", MPI_ORDER_C);
    sprintf(large, "2 %d;;4 5 2 3 1 2", MPI_ORDER_C);
    check_contents_and_free(type, MPI_COMBINER_SUBARRAY, plain, large);

    SIZED(MPI_Type_create_subarray)
    (2, COUNTS(4, 5), COUNTS(2, 3), COUNTS(1, 2), MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK_MAP(type, 0, 20, 9, 10, 13, 14, 17, 18);
    MPI_Type_free(&type);
}

static void distributed_arrays(void)
{
    enum { BLOCK = MPI_DISTRIBUTE_BLOCK, CYCLIC = MPI_DISTRIBUTE_CYCLIC, DEFAULT = MPI_DISTRIBUTE_DFLT_DARG };
    char plain[100], large[100];
    MPI_Datatype type;
    /* Rank 2 of a 2 by 2 grid has row 2 of 3, and columns 0, 1 and 4 of 5. */
    SIZED(MPI_Type_create_darray)
    (4, 2, 2, COUNTS(3, 5), INTS(BLOCK, CYCLIC), INTS(DEFAULT, 2), INTS(2, 2), MPI_ORDER_C, MPI_INT, &type);
    CHECK_MAP(type, 0, 15, 10, 11, 14);
    sprintf(plain, "4 2 2 3 5 %d %d %d 2 2 2 %d;;", BLOCK, CYCLIC, DEFAULT, MPI_ORDER_C);
    sprintf(large, "4 2 2 %d %d %d 2 2 2 %d;;3 5", BLOCK, CYCLIC, DEFAULT, MPI_ORDER_C);
    check_contents_and_free(type, MPI_COMBINER_DARRAY, plain, large);

    SIZED(MPI_Type_create_darray)
    (3, 1, 2, COUNTS(2, 5), INTS(MPI_DISTRIBUTE_NONE, CYCLIC), INTS(DEFAULT, DEFAULT), INTS(1, 3),
     MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK_MAP(type, 0, 10, 2, 3, 8, 9);
    MPI_Type_free(&type);
}

static void explicit_bounds_survive_nesting_and_freeing(void)
{
    MPI_Datatype spaced, outer, decoded;
    int three;
    MPI_Aint none;
    MPI_Type_create_resized(MPI_INT, 0, 3 * INT, &spaced);
    MPI_Type_create_struct(2, INTS(2, 1), (MPI_Aint[]){0, 10 * INT}, (MPI_Datatype[]){spaced, MPI_INT},
                           &outer);
    CHECK_MAP(outer, 0, 6, 0, 3, 10);
    MPI_Type_free(&outer);

    MPI_Type_contiguous(3, spaced, &outer);
    MPI_Type_free(&spaced);
    MPI_Type_get_contents(outer, 1, 0, 1, &three, &none, &decoded);
    CHECK_MAP(outer, 0, 9, 0, 3, 6);
    MPI_Type_free(&outer);
    CHECK_MAP(decoded, 0, 3, 0);
    MPI_Type_free(&decoded);
}

static void a_struct_is_padded_as_the_compiler_pads_it(void)
{
    static struct {
        double value;
        char flag;
    } items[2];
    MPI_Aint addresses[3], offsets[2], lower, extent;
    MPI_Datatype type;
    MPI_Get_address(&items[0], &addresses[0]);
    MPI_Get_address(&items[0].flag, &addresses[1]);
    MPI_Get_address(&items[1], &addresses[2]);
    offsets[0] = 0;
    offsets[1] = MPI_Aint_diff(addresses[1], addresses[0]);
    MPI_Type_create_struct(2, INTS(1, 1), offsets, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    MPI_Type_get_extent(type, &lower, &extent);
    CHECK_EQ(offsets[1], sizeof(double));
    CHECK_EQ(extent, sizeof *items);
    CHECK_EQ(MPI_Aint_add(addresses[0], extent), addresses[2]);
    MPI_Type_free(&type);
}

static void a_size_beyond_an_int_needs_the_wide_calls(void)
{
    MPI_Datatype type;
    MPI_Count wide;
    int narrow;
    if (sizeof(MPI_Aint) < sizeof wide)
        return;
    SIZED(MPI_Type_contiguous)(USES_LARGE_COUNT ? (Count)(1LL << 33) : 1 << 30, MPI_INT, &type);
    MPI_Type_size(type, &narrow);
    MPI_Type_size_x(type, &wide);
    CHECK_EQ(narrow, MPI_UNDEFINED);
    CHECK_EQ(wide, 1LL << (USES_LARGE_COUNT ? 35 : 32));
    MPI_Type_free(&type);
}

static void a_misaligned_element_keeps_room_for_its_padding(void)
{
    MPI_Aint lower, extent;
    MPI_Datatype padded, pair;
    MPI_Type_create_struct(2, INTS(1, 1), (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_CHAR}, &padded);
    MPI_Type_create_hvector(2, 1, 9, padded, &pair);
    MPI_Type_get_extent(pair, &lower, &extent);
    CHECK_EQ(extent, 20); /* 9 + 8, rounded up to an int's alignment */
    MPI_Type_free(&pair);
    MPI_Type_free(&padded);
}

int main(void)
{
    start();
    RUN(regular_types);
    RUN(irregular_types);
    RUN(subarrays);
    RUN(distributed_arrays);
    RUN(explicit_bounds_survive_nesting_and_freeing);
    RUN(a_struct_is_padded_as_the_compiler_pads_it);
    RUN(a_size_beyond_an_int_needs_the_wide_calls);
    RUN(a_misaligned_element_keeps_room_for_its_padding);
    return finish();
}
