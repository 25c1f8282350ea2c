/* ranks: 1 2 */
/* tags: fastbox one-host native */
/* With the standard streams closed, the library keeps nothing on their numbers. All that it opens closes on exec. */
#include "check.h"
#include <fcntl.h>
#include <unistd.h>

enum { STREAMS = 3, NUMBERS = 256 };

static int saved[STREAMS], was_open[NUMBERS];

static void close_streams(void)
{
    for (int stream = 0; stream < STREAMS; stream++)
        close(stream);
}

/* Puts the streams back, so that a failure can be seen. */
static void check_descriptors(const char *after)
{
    int taken = 0;
    for (int stream = 0; stream < STREAMS; stream++) {
        taken += fcntl(stream, F_GETFD) != -1;
        dup2(saved[stream], stream);
    }
    name_case("after %s", after);
    CHECK_EQ(taken, 0);
    for (int number = STREAMS; number < NUMBERS; number++)
        CHECK(was_open[number] || fcntl(number, F_GETFD) != 0);
}

int main(void)
{
    MPI_Win window;
    void *base;
    int number = 0;
    for (int stream = 0; stream < STREAMS; stream++)
        saved[stream] = dup(stream);
    for (int number = 0; number < NUMBERS; number++)
        was_open[number] = fcntl(number, F_GETFD) != -1;

    close_streams();
    start();
    check_descriptors("MPI_Init");

    close_streams();
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    check_descriptors("MPI_Win_allocate");

    close_streams();
    MPI_File file = scratch_file("data", 0);
    MPI_File_write_shared(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE);
    check_descriptors("MPI_File_open");

    MPI_File_close(&file);
    MPI_Win_free(&window);
    return finish();
}
