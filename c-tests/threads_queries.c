/* ranks: 1 2 */
/* tags: fastbox */
/* At MPI_THREAD_FUNNELED, other threads make read-only queries and calls that are always thread-safe, while the
   main thread communicates and creates and frees objects. */
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 3, BURSTS = 4, ROUNDS = 150, OBJECTS = 40 };

static MPI_Comm line;
static MPI_Datatype triple;
static MPI_Group everyone;
static MPI_Status received;
static int key;
static atomic_int finished;

static void query(void)
{
    char text[MPI_MAX_ERROR_STRING + MPI_MAX_OBJECT_NAME];
    int number, found, *value;
    MPI_Aint lower, extent;
    CHECK_EQ(rank_in(MPI_COMM_WORLD), world_rank);
    CHECK_EQ(size_of(line), world_size);
    MPI_Group_size(everyone, &number);
    CHECK_EQ(number, world_size);
    MPI_Cart_coords(line, world_rank, 1, &number);
    CHECK_EQ(number, world_rank);
    MPI_Type_size(triple, &number);
    MPI_Type_get_extent(triple, &lower, &extent);
    CHECK(number == 3 * sizeof(int) && lower == 0 && extent == number);
    CHECK_EQ(count_in(&received, MPI_INT), 3);
    MPI_Comm_get_name(line, text, &number);
    CHECK_TEXT(text, "line");
    MPI_Comm_get_attr(line, key, &value, &found);
    CHECK(found && value == &key);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &found);
    CHECK(found && *value >= 32767);
    MPI_Error_string(MPI_ERR_RANK, text, &number);
    CHECK(number > 0 && number == (int)strlen(text));
}

static void fail_with_info(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    CHECK_ERROR(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY);
    MPI_Info_free(&info);
}

static void use_session(UNUSED const char *tag)
{
#if MPI_AT_LEAST(4, 0)
    MPI_Session session;
    MPI_Group self;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &self);
    MPI_Comm_create_from_group(self, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    for (int i = 0, got; i < 20; i++) {
        MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, &got, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&self);
    MPI_Session_finalize(&session);
#endif
}

/* The pauses leave the main thread alone for long enough to go back to its quickest path. */
static void *work(void *tag)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        usleep(40000);
        for (int round = 0; round < ROUNDS; round++)
            query(), fail_with_info();
        use_session(tag);
    }
    finished++;
    return NULL;
}

static void churn(void)
{
    MPI_Comm comms[OBJECTS];
    MPI_Datatype types[OBJECTS];
    for (int i = 0; i < OBJECTS; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
        MPI_Type_vector(2, 1, 2, triple, &types[i]);
        query();
    }
    for (int i = 0; i < OBJECTS; i++)
        MPI_Comm_free(&comms[i]), MPI_Type_free(&types[i]);
    fail_with_info();
}

int main(void)
{
    static char tags[THREADS][2] = {"a", "b", "c"};
    pthread_t threads[THREADS];
    int level, data[3];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    start();
    return_errors();
    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, INTS(0), 0, &line);
    MPI_Comm_set_name(line, "line");
    MPI_Comm_group(line, &everyone);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(line, key, &key);
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    MPI_Sendrecv(INTS(1, 2, 3), 1, triple, 0, 0, data, 1, triple, 0, 0, MPI_COMM_SELF, &received);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, work, tags[i]), 0);
    for (int fewest = 0; fewest < THREADS;) {
        churn();
        MPI_Allreduce(INTS(finished), &fewest, 1, MPI_INT, MPI_MIN, line);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return finish();
}
