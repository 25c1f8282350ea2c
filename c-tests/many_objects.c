/* ranks: 2 */
/* tags: own-header fastbox */
/* Thousands of requests or objects at once, where the library uses indexes and bookmarks. */
#include "crowds.h"

/* A call that goes on from a bookmark still reports a handle that has gone bad since. */
static void bad_handle_in_a_long_array(void)
{
    int n = 1000, index, done;
    prepare_crowd(n);
    EACH(i) MPI_Irecv(got + i, 1, MPI_INT, PEER, 0, WORLD, requests + i);
    MPI_Testany(n, requests, &index, &done, MPI_STATUS_IGNORE);
    MPI_Request freed = requests[n - 1];
    MPI_Cancel(&freed), MPI_Wait(&freed, MPI_STATUS_IGNORE);
    CHECK_ERROR(MPI_Waitany(n, requests, &index, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Testall(n, requests, &done, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    cancel_all(n - 1);
}

/* A handle has 255 generations. */
static void handles_as_generations_wrap(void)
{
    for (int i = 0, done; i < 600; i++) {
        MPI_Request request, stale;
        MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
        CHECK(request != MPI_REQUEST_NULL);
        stale = request;
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
        MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
        CHECK_ERROR(MPI_Test(&stale, &done, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
}

int main(void)
{
    start();
    for (int i = 0; i < LENGTH(crowds); i++)
        for (int n = 30; n <= 3000; n *= 10) {
            name_case("%s, %d", crowds[i].name, n);
            prepare_crowd(n);
            crowds[i].use(n);
        }
    return_errors();
    RUN(bad_handle_in_a_long_array);
    RUN(handles_as_generations_wrap);
    return finish();
}
