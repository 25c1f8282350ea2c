/* ranks: 1 2 3 */
/* repeat: FASTBOX_TOPOLOGY=sockets:2,numa:2,caches:2,cores:2 at 3 13 */
/* tags: fastbox own-header one-host */
/* Hardware resources are reported, and communicators are split by them: on the real machine as the affinity mask
   allows, and on a described node with consecutive ranks. */
#define _GNU_SOURCE
#include "check.h"
#include <sched.h>

#define TYPE_KEY "mpi_hw_resource_type"

static const struct {
    const char *key, *alias;
    int ranks;
} described[] = {{"hwloc://Machine", "mpi_shared_memory", 16},
                 {"hwloc://Package", "socket", 8},
                 {"hwloc://NUMANode", "numanode", 4},
                 {"hwloc://L3Cache", "L3Cache", 2},
                 {"hwloc://Core", "core", 1}};

/* Empty if there is no such key. */
static const char *value_of(MPI_Info info, const char *key)
{
    static char value[64];
    int found;
    MPI_Info_get_string(info, key, INTS(sizeof value), value, &found);
    return found ? value : "";
}

static const char *confinement(const char *key)
{
    MPI_Info resources;
    MPI_Get_hw_resource_info(&resources);
    const char *value = value_of(resources, key);
    MPI_Info_free(&resources);
    return value;
}

static MPI_Comm guided(int split_type, const char *key)
{
    MPI_Info guide;
    MPI_Comm part;
    name_case("%s", key);
    MPI_Info_create(&guide);
    MPI_Info_set(guide, TYPE_KEY, key);
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, guide, &part);
    MPI_Info_free(&guide);
    return part;
}

/* How many ranks are in this one's block, when the world is cut into blocks of `width`. */
static int block_size(int width)
{
    int left = world_size - world_rank / width * width;
    return left < width ? left : width;
}

static void check_block_and_free(MPI_Comm part, int width)
{
    CHECK(part != MPI_COMM_NULL);
    CHECK_EQ(size_of(part), block_size(width));
    CHECK_EQ(rank_in(part), world_rank % width);
    MPI_Comm_free(&part);
}

static void a_key_guides_the_ranks_for_which_it_is_true(void)
{
    MPI_Info resources;
    int keys;
    MPI_Get_hw_resource_info(&resources);
    MPI_Info_get_nkeys(resources, &keys);
    for (int i = 0; i < keys; i++) {
        char key[MPI_MAX_INFO_KEY + 1];
        MPI_Info_get_nthkey(resources, i, key);
        MPI_Comm part = guided(MPI_COMM_TYPE_HW_GUIDED, key);
        CHECK(strstr(key, "hwloc://") == key);
        CHECK_TEXT(value_of(resources, key), part == MPI_COMM_NULL ? "false" : "true");
        if (part != MPI_COMM_NULL)
            MPI_Comm_free(&part);
    }
    MPI_Info_free(&resources);
    CHECK(guided(MPI_COMM_TYPE_HW_GUIDED, "hwloc://Abacus") == MPI_COMM_NULL);
}

static void the_affinity_mask_decides(void)
{
    cpu_set_t all, one;
    MPI_Comm part, expected;
    int cpu = -1;
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    CHECK_TEXT(confinement("hwloc://PU"), CPU_COUNT(&all) == 1 ? "true" : "false");
    for (int skipped = -1; skipped < world_rank % CPU_COUNT(&all);) {
        cpu++;
        skipped += CPU_ISSET(cpu, &all) != 0;
    }
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK_TEXT(confinement("hwloc://PU"), "true");
    part = guided(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU");
    MPI_Comm_split(MPI_COMM_WORLD, cpu, 0, &expected);
    int likeness;
    MPI_Comm_compare(part, expected, &likeness);
    CHECK_EQ(likeness, MPI_CONGRUENT);
    MPI_Comm_free(&part);

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &part);
    CHECK_EQ(part == MPI_COMM_NULL, size_of(expected) == world_size);
    if (part != MPI_COMM_NULL) {
        CHECK(size_of(expected) <= size_of(part) && size_of(part) < world_size);
        MPI_Comm_free(&part);
    }
    MPI_Comm_free(&expected);
    a_key_guides_the_ranks_for_which_it_is_true();
}

static void guided_splits_follow_the_description(void)
{
    for (int i = 0; i < LENGTH(described); i++) {
        CHECK_TEXT(confinement(described[i].key), "true");
        check_block_and_free(guided(MPI_COMM_TYPE_HW_GUIDED, described[i].key), described[i].ranks);
        check_block_and_free(guided(MPI_COMM_TYPE_RESOURCE_GUIDED, described[i].alias), described[i].ranks);
    }
    CHECK_TEXT(confinement("hwloc://L1Cache"), "");
}

static void unguided_splits_descend_through_the_levels_that_divide(void)
{
    MPI_Comm whole, part;
    MPI_Info given, used;
    MPI_Info_create(&given);
    MPI_Comm_dup(MPI_COMM_WORLD, &whole);
    for (int i = 1; i < LENGTH(described); i++) {
        if (block_size(described[i].ranks) == size_of(whole))
            continue;
        MPI_Comm_split_type(whole, MPI_COMM_TYPE_HW_UNGUIDED, 0, given, &part);
        MPI_Comm_get_info(part, &used);
        CHECK_TEXT(value_of(used, TYPE_KEY), described[i].key);
        CHECK_TEXT(value_of(given, TYPE_KEY), described[i].key);
        MPI_Info_free(&used);
        MPI_Comm_free(&whole);
        MPI_Comm_dup(part, &whole);
        check_block_and_free(part, described[i].ranks);
    }
    MPI_Comm_split_type(whole, MPI_COMM_TYPE_HW_UNGUIDED, 0, given, &part);
    CHECK(part == MPI_COMM_NULL);
    MPI_Comm_free(&whole);
    MPI_Info_free(&given);
}

static void a_rank_may_stay_out_of_an_unguided_split(void)
{
    MPI_Comm part;
    int width = world_size > 8 ? 8 : 2;
    MPI_Comm_split_type(MPI_COMM_WORLD, world_rank ? MPI_COMM_TYPE_HW_UNGUIDED : MPI_UNDEFINED, 0, MPI_INFO_NULL, &part);
    CHECK_EQ(part == MPI_COMM_NULL, world_rank == 0);
    if (part != MPI_COMM_NULL) {
        CHECK_EQ(size_of(part), block_size(width) - (world_rank < width));
        MPI_Comm_free(&part);
    }
}

int main(void)
{
    start();
    RUN(a_key_guides_the_ranks_for_which_it_is_true);
    if (getenv("FASTBOX_TOPOLOGY")) {
        RUN(guided_splits_follow_the_description);
        RUN(unguided_splits_descend_through_the_levels_that_divide);
        RUN(a_rank_may_stay_out_of_an_unguided_split);
    } else {
        RUN(the_affinity_mask_decides);
    }
    return finish();
}
