/* ranks: 1 3 */
/* Sessions give communicators without MPI_Init, side by side, one after another, and beside the world. */
#include "check.h"

#if MPI_AT_LEAST(4, 0)
static MPI_Session open_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

static MPI_Comm comm_of_set(MPI_Session session, const char *set)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, "fastbox.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* Returns the size of the communicator, by asking its ranks. */
static int count_and_free(MPI_Comm comm)
{
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(count, size_of(comm));
    MPI_Comm_free(&comm);
    return count;
}

static const char *value_and_free(MPI_Info info, const char *key)
{
    static char value[64];
    int length = sizeof value, found;
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(found);
    MPI_Info_free(&info);
    return value;
}

static void every_listed_set_makes_a_communicator(void)
{
    MPI_Session session = open_session();
    int sets, standard_sets = 0, initialized;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
    for (int i = 0; i < sets; i++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = 0;
        MPI_Info info;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
        CHECK_EQ(length, strlen(name) + 1);
        standard_sets += strcmp(name, "mpi://WORLD") == 0 || strcmp(name, "mpi://SELF") == 0;
        MPI_Session_get_pset_info(session, name, &info);
        CHECK_EQ(atoi(value_and_free(info, "mpi_size")), count_and_free(comm_of_set(session, name)));
    }
    CHECK_EQ(standard_sets, 2);
    MPI_Initialized(&initialized);
    CHECK(!initialized);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
}

static void one_session_outlives_another(void)
{
    MPI_Session first = open_session(), second = open_session();
    MPI_Comm all = comm_of_set(second, "mpi://WORLD"), half;
    int size = count_and_free(comm_of_set(first, "mpi://WORLD")), rank = rank_in(all);
    CHECK_EQ(count_and_free(comm_of_set(first, "mpi://SELF")), 1);
    MPI_Session_finalize(&first);
    MPI_Comm_split(all, rank % 2, 0, &half);
    CHECK_EQ(count_and_free(half), (size + 1 - rank % 2) / 2);
    CHECK_EQ(count_and_free(all), size);
    MPI_Session_finalize(&second);
}

static int handled;
static void handle(UNUSED MPI_Session *session, int *code, ...) { handled = *code; }

static void a_session_has_a_handler_and_a_thread_level(void)
{
    MPI_Errhandler handler, current;
    MPI_Session session;
    MPI_Group group;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    CHECK_TEXT(value_and_free(info, "thread_level"), "MPI_THREAD_MULTIPLE");
    CHECK_ERROR(MPI_Group_from_session_pset(session, "mpi://nothing", &group), MPI_ERR_ARG);

    MPI_Session_create_errhandler(handle, &handler);
    MPI_Session_set_errhandler(session, handler);
    MPI_Session_get_errhandler(session, &current);
    CHECK(current == handler);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    CHECK_EQ(handled, MPI_ERR_OTHER);
    MPI_Errhandler_free(&handler);
    MPI_Errhandler_free(&current);
    MPI_Session_finalize(&session);
}
#endif

int main(void)
{
#if MPI_AT_LEAST(4, 0)
    every_listed_set_makes_a_communicator();
    one_session_outlives_another();
    a_session_has_a_handler_and_a_thread_level();

    MPI_Session session = open_session();
    start();
    MPI_Comm all = comm_of_set(session, "mpi://WORLD");
    CHECK_EQ(rank_in(all), world_rank);
    finish();
    CHECK_EQ(count_and_free(all), world_size);
    MPI_Session_finalize(&session);
    return 0;
#else
    start();
    return finish();
#endif
}
