/* Reads what collectives have done on a described node, through MPI_T. */
#ifndef COUNTED_H
#define COUNTED_H
#include "check.h"

typedef struct {
    /* The longest chain at any rank, and the lines of all ranks together. */
    unsigned long long steps, lines;
} Counted;

/* Collective. Counts `calls` calls of `body`. */
static inline Counted counted(void (*body)(void), int calls)
{
    const char *names[] = {"collective_steps", "cross_socket_lines"};
    unsigned long long own[2];
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handles[2];
    Counted all;
    int index, unused;
    CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &unused) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_session_create(&session) == MPI_SUCCESS);
    for (int i = 0; i < 2; i++) {
        CHECK(MPI_T_pvar_get_index(names[i], MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS);
        CHECK(MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &unused) == MPI_SUCCESS);
        CHECK(MPI_T_pvar_start(session, handles[i]) == MPI_SUCCESS);
    }
    while (calls--)
        body();
    for (int i = 0; i < 2; i++)
        CHECK(MPI_T_pvar_read(session, handles[i], &own[i]) == MPI_SUCCESS);
    MPI_T_finalize();
    MPI_Allreduce(&own[0], &all.steps, 1, MPI_UNSIGNED_LONG_LONG, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(&own[1], &all.lines, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

/* Only what runs on a collective segment is counted. */
static inline void give_a_segment(MPI_Comm comm)
{
    for (int i = 0; i < 8; i++)
        MPI_Barrier(comm);
}
#endif
