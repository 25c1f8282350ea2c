/* ranks: 1 2 */
/* Info objects map keys to values, and never write past the room that the caller gives. */
#include "check.h"

static MPI_Info info;

static const char *value_in(MPI_Info object, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info_get(object, key, MPI_MAX_INFO_VAL, value, &found);
    return found ? value : "(none)";
}

static int keys_in(MPI_Info object)
{
    int count;
    MPI_Info_get_nkeys(object, &count);
    return count;
}

static void keys_are_case_sensitive_and_set_once(void)
{
    char keys[2][MPI_MAX_INFO_KEY + 1];
    CHECK_EQ(keys_in(info), 0);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "Colour", "blue");
    MPI_Info_set(info, "colour", "orange");
    CHECK_EQ(keys_in(info), 2);
    CHECK_TEXT(value_in(info, "colour"), "orange");
    CHECK_TEXT(value_in(info, "size"), "(none)");
    for (int i = 0; i < 2; i++)
        MPI_Info_get_nthkey(info, i, keys[i]);
    CHECK(strcmp(keys[0], keys[1]) != 0);
    CHECK(strcmp(keys[0] + 1, "olour") == 0 && strcmp(keys[1] + 1, "olour") == 0);
}

static void a_duplicate_is_independent(void)
{
    MPI_Info copy;
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "Colour");
    CHECK(keys_in(info) == 1 && keys_in(copy) == 2);
    CHECK_TEXT(value_in(copy, "Colour"), "blue");
    MPI_Info_free(&copy);
    CHECK(copy == MPI_INFO_NULL);
}

static void short_buffers_get_a_terminated_prefix(void)
{
    char value[] = "########";
    int length, found;
    MPI_Info_get_valuelen(info, "colour", &length, &found);
    CHECK(found && length == 6);
    MPI_Info_get_valuelen(info, "size", &length, &found);
    CHECK(!found);
    MPI_Info_get(info, "colour", 3, value, &found);
    CHECK(memcmp(value, "ora\0#", 5) == 0);
#if MPI_AT_LEAST(4, 0)
    length = 0;
    MPI_Info_get_string(info, "colour", &length, NULL, &found);
    CHECK(found && length == 7);
    length = 2;
    MPI_Info_get_string(info, "colour", &length, value, &found);
    CHECK(length == 7 && memcmp(value, "o\0a", 3) == 0);
#endif
}

static void the_environment_tells_the_job_size(void)
{
    CHECK_EQ(atoi(value_in(MPI_INFO_ENV, "maxprocs")), world_size);
#if MPI_AT_LEAST(4, 0)
    MPI_Info environment;
    MPI_Info_create_env(0, NULL, &environment);
    CHECK_EQ(atoi(value_in(environment, "maxprocs")), world_size);
    MPI_Info_free(&environment);
#endif
#if MPI_AT_LEAST(4, 1)
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Get_hw_resource_info(&environment);
    for (int i = 0; i < keys_in(environment); i++) {
        MPI_Info_get_nthkey(environment, i, key);
        CHECK(strstr(key, "://") != NULL);
        CHECK(strcmp(value_in(environment, key), "true") == 0 ||
              strcmp(value_in(environment, key), "false") == 0);
    }
    MPI_Info_free(&environment);
#endif
}

static void bad_keys_and_values_are_refused(void)
{
    char text[MPI_MAX_INFO_VAL + 2] = "";
    memset(text, 'x', sizeof text - 1);
    return_errors();
    CHECK_ERROR(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY);
    CHECK_ERROR(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE);
    CHECK_ERROR(MPI_Info_delete(info, "size"), MPI_ERR_INFO_NOKEY);
    CHECK_ERROR(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG);
    CHECK_EQ(keys_in(info), 1);
}

int main(void)
{
    /* Info objects may be used outside initialisation. */
    MPI_Info_create(&info);
    keys_are_case_sensitive_and_set_once();
    start();
    RUN(a_duplicate_is_independent);
    RUN(short_buffers_get_a_terminated_prefix);
    RUN(the_environment_tells_the_job_size);
    RUN(bad_keys_and_values_are_refused);
    MPI_Info_free(&info);
    return finish();
}
