/* ranks: 5 */
/* Group constructors give the members, and the order, that the standard defines. */
#include "members.h"

static void selections_keep_the_order_asked_for(void)
{
    MPI_Group group = group_of("43210"), result;
    int ranges[][3] = {{4, 1, -2}, {0, 1, 1}};
    MPI_Group_incl(group, 2, INTS(3, 0), &result);
    CHECK_TEXT(members(result), "14");
    MPI_Group_excl(group, 2, INTS(3, 0), &result);
    CHECK_TEXT(members(result), "320");
    MPI_Group_range_incl(group, 2, ranges, &result);
    CHECK_TEXT(members(result), "0243");
    MPI_Group_range_excl(group, 2, ranges, &result);
    CHECK_TEXT(members(result), "1");
    MPI_Group_incl(group, 0, INTS(0), &result);
    CHECK(result == MPI_GROUP_EMPTY);
    CHECK_TEXT(members(result), "");
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

static const char *combined(int (*operation)(MPI_Group, MPI_Group, MPI_Group *), const char *a, const char *b)
{
    MPI_Group first = group_of(a), second = group_of(b), result;
    operation(first, second, &result);
    MPI_Group_free(&first);
    MPI_Group_free(&second);
    return members(result);
}

static void set_operations_follow_the_first_group(void)
{
    CHECK_TEXT(combined(MPI_Group_union, "310", "4123"), "31042");
    CHECK_TEXT(combined(MPI_Group_union, "", "21"), "21");
    CHECK_TEXT(combined(MPI_Group_intersection, "310", "4123"), "31");
    CHECK_TEXT(combined(MPI_Group_intersection, "0", "1"), "");
    CHECK_TEXT(combined(MPI_Group_difference, "4123", "310"), "42");
    CHECK_TEXT(combined(MPI_Group_difference, "12", "21"), "");
}

static int compared(const char *a, const char *b)
{
    MPI_Group first = group_of(a), second = group_of(b);
    int result;
    MPI_Group_compare(first, second, &result);
    MPI_Group_free(&first);
    MPI_Group_free(&second);
    return result;
}

static void comparison_tells_order_from_membership(void)
{
    CHECK_EQ(compared("031", "031"), MPI_IDENT);
    CHECK_EQ(compared("031", "013"), MPI_SIMILAR);
    CHECK_EQ(compared("031", "032"), MPI_UNEQUAL);
    CHECK_EQ(compared("031", "03"), MPI_UNEQUAL);
}

static void outsiders_have_no_rank(void)
{
    MPI_Group first = group_of("314"), second = group_of("43");
    int rank, translated[4];
    MPI_Group_rank(second, &rank);
    CHECK_EQ(rank, world_rank >= 3 ? 4 - world_rank : MPI_UNDEFINED);
    MPI_Group_translate_ranks(first, 4, INTS(0, 1, 2, MPI_PROC_NULL), second, translated);
    CHECK_ARRAY(translated, 1, MPI_UNDEFINED, 0, MPI_PROC_NULL);
    MPI_Group_free(&first);
    MPI_Group_free(&second);
}

int main(void)
{
    start();
    RUN(selections_keep_the_order_asked_for);
    RUN(set_operations_follow_the_first_group);
    RUN(comparison_tells_order_from_membership);
    RUN(outsiders_have_no_rank);
    return finish();
}
