/* ranks: 2 */
/* flags: -Wno-deprecated-declarations */
/* Attributes are stored, copied and deleted through their keys' callbacks. */
#include "check.h"

static char values[4];
typedef struct {
    int copies, deletions, error;
    void *deleted;
} Log;

/* The same checks serve each family of calls. A copy gets the value after the original's. */
#define ATTRIBUTE_TESTS(family, Object, original, duplicate, release, create_key, free_key, set, get, erase, \
                        SAME, NO_COPY, NO_DELETE) \
    static int family##_copy(UNUSED Object object, UNUSED int key, void *state, void *in, void *out, \
                             int *keep) \
    { \
        Log *log = state; \
        log->copies++; \
        *(void **)out = (char *)in + 1; \
        *keep = 1; \
        return log->error; \
    } \
    static int family##_delete(UNUSED Object object, UNUSED int key, void *value, void *state) \
    { \
        Log *log = state; \
        log->deletions++; \
        log->deleted = value; \
        return MPI_SUCCESS; \
    } \
    static void *family##_value(Object object, int key) \
    { \
        void *value; \
        int found; \
        get(object, key, &value, &found); \
        return found ? value : NULL; \
    } \
    static void family##_attributes_follow_their_callbacks(void) \
    { \
        Log log = {0}; \
        Object first, second; \
        int key, shared, private; \
        create_key(family##_copy, family##_delete, &key, &log); \
        create_key(SAME, NO_DELETE, &shared, NULL); \
        create_key(NO_COPY, NO_DELETE, &private, NULL); \
        duplicate(original, &first); \
        CHECK(family##_value(first, key) == NULL); \
        set(first, key, &values[0]); \
        set(first, key, &values[1]); \
        CHECK(log.deletions == 1 && log.deleted == &values[0]); \
        set(first, shared, &values[3]); \
        set(first, private, &values[3]); \
\
        duplicate(first, &second); \
        CHECK(log.copies == 1 && family##_value(second, key) == &values[2]); \
        CHECK(family##_value(second, shared) == &values[3] && family##_value(second, private) == NULL); \
        erase(first, key); \
        CHECK(log.deletions == 2 && log.deleted == &values[1] && family##_value(first, key) == NULL); \
\
        free_key(&key), free_key(&shared), free_key(&private); \
        CHECK_EQ(key, MPI_KEYVAL_INVALID); \
        release(&first); \
        release(&second); \
        CHECK(log.deletions == 3 && log.deleted == &values[2]); \
    }

ATTRIBUTE_TESTS(comm, MPI_Comm, MPI_COMM_WORLD, MPI_Comm_dup, MPI_Comm_free, MPI_Comm_create_keyval,
                MPI_Comm_free_keyval, MPI_Comm_set_attr, MPI_Comm_get_attr, MPI_Comm_delete_attr,
                MPI_COMM_DUP_FN, MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN)
ATTRIBUTE_TESTS(deprecated, MPI_Comm, MPI_COMM_WORLD, MPI_Comm_dup, MPI_Comm_free, MPI_Keyval_create,
                MPI_Keyval_free, MPI_Attr_put, MPI_Attr_get, MPI_Attr_delete, MPI_DUP_FN, MPI_NULL_COPY_FN,
                MPI_NULL_DELETE_FN)
ATTRIBUTE_TESTS(type, MPI_Datatype, MPI_INT, MPI_Type_dup, MPI_Type_free, MPI_Type_create_keyval,
                MPI_Type_free_keyval, MPI_Type_set_attr, MPI_Type_get_attr, MPI_Type_delete_attr,
                MPI_TYPE_DUP_FN, MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN)

static void only_duplicates_copy_and_a_failed_copy_fails_them(void)
{
    Log log = {0};
    MPI_Comm comm;
    MPI_Request request;
    int key;
    MPI_Comm_create_keyval(comm_copy, comm_delete, &key, &log);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &values[0]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    CHECK(comm_value(comm, key) == NULL);
    MPI_Comm_free(&comm);

    /* A nonblocking duplicate copies what is there when it starts. */
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &values[2]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(comm_value(comm, key) == &values[1]);
    MPI_Comm_free(&comm);

    log.error = MPI_ERR_OTHER;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Comm_dup(MPI_COMM_WORLD, &comm) != MPI_SUCCESS);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    MPI_Comm_free_keyval(&key);
}

static int free_inner(UNUSED MPI_Comm comm, UNUSED int key, void *inner, UNUSED void *state)
{
    MPI_Barrier(*(MPI_Comm *)inner);
    return MPI_Comm_free(inner);
}

/* Libraries keep a private communicator in an attribute of the user's. */
static void a_delete_callback_may_call_mpi(void)
{
    MPI_Comm outer, inner;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &outer);
    MPI_Comm_dup(outer, &inner);
    MPI_Comm_set_attr(outer, key, &inner);
    MPI_Comm_free(&outer);
    CHECK(inner == MPI_COMM_NULL);
    MPI_Comm_free_keyval(&key);
}

static void the_world_has_the_predefined_attributes(void)
{
    int *tag_bound = comm_value(MPI_COMM_WORLD, MPI_TAG_UB), *io = comm_value(MPI_COMM_WORLD, MPI_IO);
    int *global = comm_value(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL);
    int *last_code = comm_value(MPI_COMM_WORLD, MPI_LASTUSEDCODE);
    int *application = comm_value(MPI_COMM_WORLD, MPI_APPNUM);
    CHECK(tag_bound && *tag_bound >= 32767);
    CHECK(io && *io == MPI_ANY_SOURCE);
    CHECK(global && (*global == 0 || *global == 1));
    CHECK(last_code && *last_code >= MPI_ERR_LASTCODE);
    CHECK(!application || *application == 0);
}

static int delete_again(MPI_Comm comm, int key, void *calls, UNUSED void *extra)
{
    ++*(int *)calls;
    return MPI_Comm_delete_attr(comm, key);
}

static void a_delete_callback_that_deletes_its_attribute_runs_once(void)
{
    int key, calls = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_again, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &calls);
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    CHECK_EQ(calls, 1);
    MPI_Comm_free_keyval(&key);
}

int main(void)
{
    start();
    RUN(comm_attributes_follow_their_callbacks);
    RUN(deprecated_attributes_follow_their_callbacks);
    RUN(type_attributes_follow_their_callbacks);
    RUN(only_duplicates_copy_and_a_failed_copy_fails_them);
    RUN(a_delete_callback_may_call_mpi);
    RUN(the_world_has_the_predefined_attributes);
    RUN(a_delete_callback_that_deletes_its_attribute_runs_once);
    return finish();
}
