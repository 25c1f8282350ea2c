/* ranks: 5 */
/* Intercommunicators are made, copied, cut down and merged with the right ranks on each side. */
#include "members.h"

static MPI_Comm inter;
static int is_odd;

static void check_sides_and_free(MPI_Comm comm, const char *even, const char *odd)
{
    check_and_free(comm, is_odd ? odd : even, is_odd ? even : odd);
}

/* The leaders are the second rank of each side: world ranks 2 and 3. Only they need a peer communicator. */
static MPI_Comm join_even_and_odd(void)
{
    MPI_Comm side, joined;
    MPI_Comm_split(MPI_COMM_WORLD, is_odd, 0, &side);
    MPI_Intercomm_create(side, 1, rank_in(side) == 1 ? MPI_COMM_WORLD : MPI_COMM_NULL, 3 - is_odd, 17,
                         &joined);
    MPI_Comm_free(&side);
    return joined;
}

static void duplicates_have_the_same_sides(void)
{
    MPI_Comm copy;
    MPI_Request request;
    int result, remote_size;
    MPI_Comm_dup(inter, &copy);
    MPI_Comm_remote_size(copy, &remote_size);
    CHECK_EQ(remote_size, is_odd ? 3 : 2);
    MPI_Comm_compare(inter, copy, &result);
    CHECK_EQ(result, MPI_CONGRUENT);
    MPI_Comm_compare(inter, MPI_COMM_WORLD, &result);
    CHECK_EQ(result, MPI_UNEQUAL);
    check_sides_and_free(copy, "024", "13");
    MPI_Comm_idup(inter, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sides_and_free(copy, "024", "13");
}

static void a_colour_needs_ranks_on_both_sides(void)
{
    MPI_Comm part;
    MPI_Comm_split(inter, world_rank == 2, -world_rank, &part);
    check_sides_and_free(part, "40", "31");
}

static void create_takes_a_group_from_each_side(void)
{
    MPI_Group group = group_of(is_odd ? "3" : "20");
    MPI_Comm part;
    MPI_Comm_create(inter, group, &part);
    check_sides_and_free(part, "20", "3");
    MPI_Comm_create(inter, is_odd ? MPI_GROUP_EMPTY : group, &part);
    CHECK(part == MPI_COMM_NULL);
    MPI_Group_free(&group);
}

static void a_merge_puts_the_high_side_last(void)
{
    MPI_Comm merged;
    int first = is_odd;
    MPI_Intercomm_merge(inter, is_odd, &merged);
    check_and_free(merged, "02413", NULL);
    MPI_Intercomm_merge(inter, is_odd ? 0 : 5, &merged);
    check_and_free(merged, "13024", NULL);
    /* With equal arguments the order is open, but all must see the same one. */
    MPI_Intercomm_merge(inter, 1, &merged);
    MPI_Bcast(&first, 1, MPI_INT, 0, merged);
    check_and_free(merged, first ? "13024" : "02413", NULL);
}

#if MPI_AT_LEAST(4, 0)
static void groups_alone_make_an_intercommunicator(void)
{
    MPI_Group even = group_of("420"), odd = group_of("13");
    MPI_Comm comm;
    MPI_Intercomm_create_from_groups(is_odd ? odd : even, 1, is_odd ? even : odd, 1, "sides", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &comm);
    check_sides_and_free(comm, "420", "13");
    MPI_Group_free(&even);
    MPI_Group_free(&odd);
}
#endif

int main(void)
{
    is_odd = start() % 2;
    inter = join_even_and_odd();
    RUN(duplicates_have_the_same_sides);
    RUN(a_colour_needs_ranks_on_both_sides);
    RUN(create_takes_a_group_from_each_side);
    RUN(a_merge_puts_the_high_side_last);
#if MPI_AT_LEAST(4, 0)
    RUN(groups_alone_make_an_intercommunicator);
#endif
    check_sides_and_free(inter, "024", "13");
    return finish();
}
