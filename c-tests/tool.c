/* ranks: 1 2 */
/* tags: fastbox */
/* MPI_T: settings as control variables, counters as performance variables, and categories. */
#include "check.h"

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)
enum { EAGER_LIMIT = 1000 };

static MPI_T_cvar_handle control(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    CHECK_EQ(count, 1);
    return handle;
}

static void settings_are_written_before_the_start(void)
{
    unsigned long long limit = EAGER_LIMIT;
    int choice = 99;
    MPI_T_cvar_handle handle = control("FASTBOX_EAGER_LIMIT"), stale = handle;
    OK(MPI_T_cvar_write(handle, &limit));
    limit = 0;
    OK(MPI_T_cvar_read(handle, &limit));
    CHECK_EQ(limit, EAGER_LIMIT);
    OK(MPI_T_cvar_handle_free(&handle));
    CHECK(handle == MPI_T_CVAR_HANDLE_NULL);
    CHECK_EQ(MPI_T_cvar_read(stale, &limit), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_cvar_write(control("FASTBOX_ALLREDUCE"), &choice), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_get_index("FASTBOX_NOTHING", &choice), MPI_T_ERR_INVALID_NAME);
}

static void settings_are_fixed_after_the_start(void)
{
    int on = 1;
    CHECK_EQ(MPI_T_cvar_write(control("FASTBOX_CHECK"), &on), MPI_T_ERR_CVAR_SET_NEVER);
}

static void names_are_measured_and_cut(void)
{
    char name[32];
    int index, value, length = 0;
    MPI_Datatype type;
    MPI_T_enum words;
    OK(MPI_T_cvar_get_index("FASTBOX_ALLREDUCE", &index));
    OK(MPI_T_cvar_get_info(index, name, &length, NULL, &type, &words, NULL, NULL, NULL, NULL));
    CHECK_EQ(length, sizeof "FASTBOX_ALLREDUCE");
    CHECK(type == MPI_INT);
    length = sizeof "recursive";
    OK(MPI_T_enum_get_item(words, 1, &value, name, &length));
    CHECK_TEXT(name, "recursive");
    CHECK_EQ(value, 1);
    CHECK_EQ(MPI_T_enum_get_item(words, -1, &value, name, &length), MPI_T_ERR_INVALID_INDEX);
}

/* Above the limit that was written, and far below the default. */
static void pass_long_message(void)
{
    static char out[2 * EAGER_LIMIT], in[sizeof out];
    MPI_Sendrecv(out, sizeof out, MPI_CHAR, next_rank(), 0, in, sizeof in, MPI_CHAR, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void a_counter_counts_only_while_started(void)
{
    int index, count;
    unsigned long long value;
    MPI_T_pvar_session session, other;
    MPI_T_pvar_handle handle;
    CHECK_EQ(MPI_T_pvar_get_index("rendezvous_sends", MPI_T_PVAR_CLASS_TIMER, &index), MPI_T_ERR_INVALID_NAME);
    OK(MPI_T_pvar_get_index("rendezvous_sends", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_session_create(&other));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    pass_long_message();
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    pass_long_message();
    pass_long_message();
    OK(MPI_T_pvar_stop(session, handle));
    pass_long_message();
    OK(MPI_T_pvar_readreset(session, handle, &value));
    if (world_size > 1)
        CHECK_EQ(value, 2);
    OK(MPI_T_pvar_read(session, handle, &value));
    CHECK_EQ(value, 0);
    OK(MPI_T_pvar_write(session, handle, &(unsigned long long){7}));
    OK(MPI_T_pvar_read(session, handle, &value));
    CHECK_EQ(value, 7);
    CHECK_EQ(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_handle_free(session, &handle));
    OK(MPI_T_pvar_session_free(&session));
    CHECK_EQ(MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);
}

static void categories_hold_every_variable(void)
{
    int categories, controls, counters, index, indices[] = {-1, -1, -1};
    OK(MPI_T_category_get_num(&categories));
    OK(MPI_T_cvar_get_num(&controls));
    OK(MPI_T_pvar_get_num(&counters));
    for (int i = 0, own_controls, own_counters; i < categories; i++) {
        OK(MPI_T_category_get_info(i, NULL, NULL, NULL, NULL, &own_controls, &own_counters, NULL));
        controls -= own_controls;
        counters -= own_counters;
    }
    CHECK(controls == 0 && counters == 0);
    OK(MPI_T_category_get_index("settings", &index));
    OK(MPI_T_category_get_cvars(index, 2, indices));
    CHECK_ARRAY(indices, 0, 1, -1);
    CHECK_EQ(MPI_T_category_get_pvars(categories, 2, indices), MPI_T_ERR_INVALID_INDEX);
#if MPI_AT_LEAST(4, 0)
    OK(MPI_T_event_get_num(&index));
    CHECK_EQ(index, 0);
    CHECK_EQ(MPI_T_event_get_index("any", &index), MPI_T_ERR_INVALID_NAME);
#endif
}

static void variables_and_categories_describe_themselves(void)
{
    char name[32];
    int index, length = sizeof name, kind, bind, continuous, items, stamp, later, untouched = -1;
    MPI_Datatype type;
    MPI_T_enum words;
    OK(MPI_T_pvar_get_index("rendezvous_sends", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_get_info(index, name, &length, NULL, &kind, &type, &words, NULL, NULL, &bind, NULL,
                           &continuous, NULL));
    CHECK_TEXT(name, "rendezvous_sends");
    CHECK(kind == MPI_T_PVAR_CLASS_COUNTER && type == MPI_UNSIGNED_LONG_LONG && words == MPI_T_ENUM_NULL);
    CHECK(bind == MPI_T_BIND_NO_OBJECT && !continuous);

    OK(MPI_T_cvar_get_index("FASTBOX_ALLREDUCE", &index));
    OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, &words, NULL, NULL, NULL, NULL));
    OK(MPI_T_enum_get_info(words, &items, NULL, NULL));
    CHECK_EQ(items, 3);

    OK(MPI_T_category_changed(&stamp));
    OK(MPI_T_category_changed(&later));
    CHECK_EQ(later, stamp);
    OK(MPI_T_category_get_categories(0, 1, &untouched));
    CHECK_EQ(untouched, -1);
}

static void there_are_no_events_or_sources(void)
{
#if MPI_AT_LEAST(4, 0)
    int count = -1, untouched = -1;
    MPI_Count time;
    MPI_Info info = MPI_INFO_NULL;
    MPI_T_event_registration registration = 0;
    MPI_T_event_instance instance = 0;
    const MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_NONE;
    const int bad_index = MPI_T_ERR_INVALID_INDEX, bad_handle = MPI_T_ERR_INVALID_HANDLE;

    OK(MPI_T_source_get_num(&count));
    CHECK_EQ(count, 0);
    OK(MPI_T_category_get_num_events(0, &count));
    CHECK_EQ(count, 0);
    OK(MPI_T_category_get_events(0, 1, &untouched));
    CHECK_EQ(untouched, -1);

    CHECK_EQ(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL), bad_index);
    CHECK_EQ(MPI_T_source_get_timestamp(0, &time), bad_index);
    CHECK_EQ(MPI_T_event_get_info(0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL), bad_index);
    CHECK_EQ(MPI_T_event_handle_alloc(0, NULL, info, &registration), bad_index);

    CHECK_EQ(MPI_T_event_handle_get_info(registration, &info), bad_handle);
    CHECK_EQ(MPI_T_event_handle_set_info(registration, info), bad_handle);
    CHECK_EQ(MPI_T_event_register_callback(registration, safety, info, NULL, NULL), bad_handle);
    CHECK_EQ(MPI_T_event_callback_get_info(registration, safety, &info), bad_handle);
    CHECK_EQ(MPI_T_event_callback_set_info(registration, safety, info), bad_handle);
    CHECK_EQ(MPI_T_event_set_dropped_handler(registration, NULL), bad_handle);
    CHECK_EQ(MPI_T_event_handle_free(registration, NULL, NULL), bad_handle);
    CHECK_EQ(MPI_T_event_read(instance, 0, &count), bad_handle);
    CHECK_EQ(MPI_T_event_copy(instance, &count), bad_handle);
    CHECK_EQ(MPI_T_event_get_source(instance, &count), bad_handle);
    CHECK_EQ(MPI_T_event_get_timestamp(instance, &time), bad_handle);
#endif
}

int main(void)
{
    int provided, count;
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    OK(MPI_T_finalize());
    settings_are_written_before_the_start();
    start();
    RUN(settings_are_fixed_after_the_start);
    RUN(names_are_measured_and_cut);
    RUN(a_counter_counts_only_while_started);
    RUN(categories_hold_every_variable);
    RUN(variables_and_categories_describe_themselves);
    RUN(there_are_no_events_or_sources);
    OK(MPI_T_finalize());
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return finish();
}
