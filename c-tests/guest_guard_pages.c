/* ranks: 2 */
/* tags: fastbox native */
/* Each piece of the library's shared memory lies between pages that fault, so no overrun of an array reaches it. */
#include "check.h"

typedef struct {
    unsigned long start, end;
    char access[5];
    int is_ours;
} Area;

static int count_guarded_areas(void)
{
    static Area areas[4096];
    char line[4096];
    int count = 0, guarded = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    for (; fgets(line, sizeof line, maps); count++) {
        CHECK(count + 1 < LENGTH(areas));
        CHECK_EQ(sscanf(line, "%lx-%lx %4s", &areas[count].start, &areas[count].end, areas[count].access), 3);
        areas[count].is_ours = strstr(line, "memfd:fastbox") != NULL;
    }
    fclose(maps);
    for (Area *area = areas + 1; area < areas + count; area++)
        if (area->is_ours && area->access[0] == 'r') {
            name_case("%lx-%lx", area->start, area->end);
            CHECK(area[-1].end == area->start && strncmp(area[-1].access, "---", 3) == 0);
            CHECK(area[1].start == area->end && strncmp(area[1].access, "---", 3) == 0);
            guarded++;
        }
    return guarded;
}

int main(void)
{
    MPI_Comm host;
    MPI_Win window;
    void *base;
    start();
    CHECK(count_guarded_areas() > 0);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    /* More than may have guards at once: a freed window gives its guards back. */
    for (int round = 0; round < 2100; round++) {
        MPI_Win_allocate_shared(1, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &window);
        MPI_Win_free(&window);
    }
    MPI_Win_allocate_shared(1 << 20, 1, MPI_INFO_NULL, host, &base, &window);
    CHECK(count_guarded_areas() > 1);
    MPI_Win_free(&window);
    MPI_Comm_free(&host);
    return finish();
}
