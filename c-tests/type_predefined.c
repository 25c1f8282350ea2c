/* ranks: 1 */
/* The predefined datatypes have their C types' sizes and their own names, and can be looked up. */
#include "check.h"

static int size_of_type(MPI_Datatype type)
{
    int size;
    MPI_Type_size(type, &size);
    return size;
}

static void check_named(MPI_Datatype type, const char *expected_name, size_t size, size_t expected_extent)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, envelope[4];
    MPI_Aint lower, extent;
    name_case("%s", expected_name);
    MPI_Type_get_name(type, name, &length);
    CHECK_TEXT(name, expected_name);
    CHECK_EQ(length, strlen(name));
    MPI_Type_get_extent(type, &lower, &extent);
    CHECK_EQ(size_of_type(type), size);
    CHECK_EQ(lower, 0);
    CHECK_EQ(extent, expected_extent);
    MPI_Type_get_envelope(type, &envelope[0], &envelope[1], &envelope[2], &envelope[3]);
    CHECK_ARRAY(envelope, 0, 0, 0, MPI_COMBINER_NAMED);
}

#define IS(type, c_type) check_named(type, #type, sizeof(c_type), sizeof(c_type))
#define IS_PAIR(type, value, index) \
    check_named(type, #type, sizeof(value) + sizeof(index), sizeof(struct { \
                    value first; \
                    index second; \
                }))

static void named_types_match_their_c_types(void)
{
    IS(MPI_CHAR, char), IS(MPI_SIGNED_CHAR, char), IS(MPI_UNSIGNED_CHAR, char), IS(MPI_WCHAR, wchar_t);
    IS(MPI_BYTE, char), IS(MPI_PACKED, char), IS(MPI_C_BOOL, _Bool), IS(MPI_CXX_BOOL, _Bool);
    IS(MPI_SHORT, short), IS(MPI_UNSIGNED_SHORT, short), IS(MPI_INT, int), IS(MPI_UNSIGNED, int);
    IS(MPI_LONG, long), IS(MPI_UNSIGNED_LONG, long), IS(MPI_UNSIGNED_LONG_LONG, long long);
    IS(MPI_INT8_T, int8_t), IS(MPI_INT16_T, int16_t), IS(MPI_INT32_T, int32_t), IS(MPI_INT64_T, int64_t);
    IS(MPI_UINT8_T, int8_t), IS(MPI_UINT16_T, int16_t), IS(MPI_UINT32_T, int32_t), IS(MPI_UINT64_T, int64_t);
    IS(MPI_AINT, MPI_Aint), IS(MPI_OFFSET, MPI_Offset), IS(MPI_COUNT, MPI_Count);
    IS(MPI_LONG_LONG_INT, long long), IS(MPI_C_COMPLEX, float[2]);
    IS(MPI_FLOAT, float), IS(MPI_DOUBLE, double), IS(MPI_LONG_DOUBLE, long double);
    IS(MPI_C_DOUBLE_COMPLEX, double[2]), IS(MPI_C_LONG_DOUBLE_COMPLEX, long double[2]);
    IS(MPI_CHARACTER, char), IS(MPI_INTEGER, int), IS(MPI_LOGICAL, int), IS(MPI_REAL, float);
    IS(MPI_DOUBLE_PRECISION, double), IS(MPI_COMPLEX, float[2]), IS(MPI_DOUBLE_COMPLEX, double[2]);
    IS_PAIR(MPI_FLOAT_INT, float, int), IS_PAIR(MPI_DOUBLE_INT, double, int), IS_PAIR(MPI_2INT, int, int);
    IS_PAIR(MPI_LONG_INT, long, int), IS_PAIR(MPI_SHORT_INT, short, int), IS_PAIR(MPI_2REAL, float, float);
    IS_PAIR(MPI_LONG_DOUBLE_INT, long double, int), IS_PAIR(MPI_2DOUBLE_PRECISION, double, double);
}

static void names_can_be_set_and_are_not_inherited(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Datatype type, outer;
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_set_name(type, "couple");
    MPI_Type_get_name(type, name, &length);
    CHECK_TEXT(name, "couple");
    MPI_Type_contiguous(2, type, &outer);
    MPI_Type_get_name(outer, name, &length);
    CHECK(length == 0 && name[0] == '\0');
    MPI_Type_free(&type);
    MPI_Type_free(&outer);
}

static void types_are_found_by_class_and_size(void)
{
    const int classes[] = {MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL, MPI_TYPECLASS_COMPLEX};
    const int least[] = {1, 4, 8}, most[] = {8, 8, 16};
    for (int i = 0; i < LENGTH(classes); i++) {
        for (int size = least[i]; size <= most[i]; size *= 2) {
            MPI_Datatype type;
            MPI_Type_match_size(classes[i], size, &type);
            CHECK_EQ(size_of_type(type), size);
        }
    }
}

static void types_are_found_by_precision_and_range(void)
{
    MPI_Datatype type, again, none;
    MPI_Aint no_address;
    int envelope[4], arguments[2];
    MPI_Type_create_f90_integer(4, &type);
    CHECK_EQ(size_of_type(type), 2);
    MPI_Type_create_f90_integer(10, &type);
    CHECK_EQ(size_of_type(type), 8);
    MPI_Type_create_f90_complex(7, MPI_UNDEFINED, &type);
    CHECK_EQ(size_of_type(type), 16);
    MPI_Type_create_f90_real(6, 37, &type);
    CHECK_EQ(size_of_type(type), 4);

    MPI_Type_create_f90_real(MPI_UNDEFINED, 100, &type);
    MPI_Type_create_f90_real(MPI_UNDEFINED, 100, &again);
    CHECK(type == again && size_of_type(type) == 8);
    MPI_Type_get_envelope(type, &envelope[0], &envelope[1], &envelope[2], &envelope[3]);
    CHECK_ARRAY(envelope, 2, 0, 0, MPI_COMBINER_F90_REAL);
    MPI_Type_get_contents(type, 2, 0, 0, arguments, &no_address, &none);
    CHECK_ARRAY(arguments, MPI_UNDEFINED, 100);

    /* Other arguments give another type, even if they select the same kind. */
    MPI_Type_create_f90_real(MPI_UNDEFINED, 101, &again);
    CHECK(type != again && size_of_type(again) == 8);
    MPI_Type_create_f90_complex(MPI_UNDEFINED, 100, &again);
    CHECK(type != again && size_of_type(again) == 16);
}

#if MPI_AT_LEAST(4, 1)
static void pairs_are_found_by_their_parts(void)
{
    MPI_Datatype pair;
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &pair);
    CHECK(pair == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_INT, MPI_INT, &pair);
    CHECK(pair == MPI_2INT);
    MPI_Type_get_value_index(MPI_C_DOUBLE_COMPLEX, MPI_INT, &pair);
    CHECK(pair == MPI_DATATYPE_NULL);
}
#endif

int main(void)
{
    start();
    RUN(named_types_match_their_c_types);
    RUN(names_can_be_set_and_are_not_inherited);
    RUN(types_are_found_by_class_and_size);
    RUN(types_are_found_by_precision_and_range);
#if MPI_AT_LEAST(4, 1)
    RUN(pairs_are_found_by_their_parts);
#endif
    return finish();
}
