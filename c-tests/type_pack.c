/* ranks: 2 */
/* variant: -DLARGE_COUNT */
/* Packed data travels and unpacks as typed data does, and external32 has the standard's bytes. */
#include "check.h"

static MPI_Datatype every_other_int(void)
{
    MPI_Datatype type;
    MPI_Type_vector(3, 1, 2, MPI_INT, &type);
    return committed(type);
}

static void pieces_unpack_in_order(void)
{
    MPI_Datatype strided = every_other_int();
    int ints[] = {1, 2, 3, 4, 5}, three[3];
    double real = 2.5, got_real;
    char out[100], in[100], letter = 'x';
    Count position = 0, bound, length;
    MPI_Status status;
    SIZED(MPI_Pack)(&letter, 1, MPI_CHAR, out, sizeof out, &position, MPI_COMM_WORLD);
    length = position;
    SIZED(MPI_Pack)(ints, 1, strided, out, sizeof out, &position, MPI_COMM_WORLD);
    SIZED(MPI_Pack_size)(1, strided, MPI_COMM_WORLD, &bound);
    CHECK(position - length >= 12 && position - length <= bound);
    SIZED(MPI_Pack)(&real, 1, MPI_DOUBLE, out, sizeof out, &position, MPI_COMM_WORLD);

    MPI_Sendrecv(out, position, MPI_PACKED, next_rank(), 0, in, sizeof in, MPI_PACKED, previous_rank(), 0,
                 MPI_COMM_WORLD, &status);
    length = count_in(&status, MPI_PACKED);
    position = letter = 0;
    SIZED(MPI_Unpack)(in, length, &position, &letter, 1, MPI_CHAR, MPI_COMM_WORLD);
    SIZED(MPI_Unpack)(in, length, &position, three, 3, MPI_INT, MPI_COMM_WORLD);
    SIZED(MPI_Unpack)(in, length, &position, &got_real, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    CHECK(letter == 'x' && got_real == 2.5 && position == length);
    CHECK_ARRAY(three, 1, 3, 5);
    MPI_Type_free(&strided);
}

static void typed_data_may_be_received_packed(void)
{
    MPI_Datatype strided = every_other_int();
    int three[] = {7, 8, 9}, ints[5] = {0};
    char in[100];
    Count position = 0;
    MPI_Sendrecv(three, 3, MPI_INT, next_rank(), 0, in, sizeof in, MPI_PACKED, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    SIZED(MPI_Unpack)(in, sizeof in, &position, ints, 1, strided, MPI_COMM_WORLD);
    CHECK_ARRAY(ints, 7, 0, 8, 0, 9);
    MPI_Type_free(&strided);
}

static void a_partial_element_is_counted_in_basic_elements(void)
{
    MPI_Datatype strided = every_other_int();
    int four[] = {1, 2, 3, 4}, ints[10] = {0};
    Count elements;
    MPI_Status status;
    MPI_Sendrecv(four, 4, MPI_INT, next_rank(), 0, ints, 2, strided, previous_rank(), 0, MPI_COMM_WORLD,
                 &status);
    SIZED(MPI_Get_elements)(&status, strided, &elements);
    CHECK_EQ(elements, 4);
    CHECK_EQ(count_in(&status, strided), MPI_UNDEFINED);
    CHECK_ARRAY(ints, 1, 0, 2, 0, 3, 4, 0, 0, 0, 0);
    MPI_Type_free(&strided);
}

static void check_external(const void *native, size_t size, MPI_Datatype type, const char *bytes, int length)
{
    char packed[32], back[32] = {0};
    ByteCount position = 0, needed;
    SIZED(MPI_Pack_external_size)("external32", 1, type, &needed);
    CHECK_EQ(needed, length);
    SIZED(MPI_Pack_external)("external32", native, 1, type, packed, sizeof packed, &position);
    CHECK(position == length && memcmp(packed, bytes, length) == 0);
    position = 0;
    SIZED(MPI_Unpack_external)("external32", packed, length, &position, back, 1, type);
    CHECK(position == length && memcmp(back, native, size) == 0);
}
#define CHECK_EXTERNAL(c_type, type, bytes, ...) \
    do { \
        static const c_type native[] = {__VA_ARGS__}; \
        name_case("%s", #type); \
        check_external(native, sizeof native, type, bytes, sizeof bytes - 1); \
    } while (0)

static void external32_is_big_endian_with_fixed_sizes(void)
{
    MPI_Datatype strided = every_other_int();
    CHECK_EXTERNAL(short, MPI_SHORT, "\x01\x02", 0x102);
    CHECK_EXTERNAL(long, MPI_LONG, "\xFF\xFF\xFF\xFE", -2);
    CHECK_EXTERNAL(int64_t, MPI_INT64_T, "\0\0\0\x01\0\0\0\x02", 0x100000002);
    CHECK_EXTERNAL(double, MPI_DOUBLE, "\x3F\xF8\0\0\0\0\0\0", 1.5);
    CHECK_EXTERNAL(float, MPI_C_FLOAT_COMPLEX, "\x3F\x80\0\0\xC0\0\0\0", 1, -2);
    CHECK_EXTERNAL(int, strided, "\0\0\0\x01\0\0\0\x02\0\0\0\x03", 1, 0, 2, 0, 3);
    MPI_Type_free(&strided);
}

int main(void)
{
    start();
    RUN(pieces_unpack_in_order);
    RUN(typed_data_may_be_received_packed);
    RUN(a_partial_element_is_counted_in_basic_elements);
    RUN(external32_is_big_endian_with_fixed_sizes);
    return finish();
}
