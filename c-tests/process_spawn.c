/* ranks: 1 3 */
/* tags: native */
/* MPI_Comm_spawn and MPI_Comm_spawn_multiple: arguments, info keys, attributes, errors, and what a round leaves. */
#include "spawning.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int attribute(int key)
{
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    CHECK(found);
    return *value;
}

static void answer(MPI_Comm parent, UNUSED char **arguments)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm again;
    MPI_Comm_get_parent(&again);
    CHECK(again == parent);
    MPI_Comm_get_name(parent, name, &length);
    CHECK_TEXT(name, "MPI_COMM_PARENT");
    check_and_disconnect(&parent);
    MPI_Comm_get_parent(&again);
    CHECK(again == MPI_COMM_NULL);
}

static void describe(MPI_Comm parent, char **arguments)
{
    char text[256] = "";
    const char *first = getenv("FIRST"), *second = getenv("SECOND");
    int length = sprintf(text, "%d %d %s %s %d", attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE) >= 3,
                         first ? first : "-", second ? second : "-", access("marker", F_OK) == 0);
    while (*arguments)
        length += sprintf(text + length, " [%s]", *arguments++);
    MPI_Send(text, sizeof text, MPI_CHAR, 0, 0, parent);
    MPI_Comm_disconnect(&parent);
}

static void spawn_in_turn(MPI_Comm parent, UNUSED char **arguments)
{
    MPI_Comm children = spawn("answer", 2, MPI_COMM_WORLD);
    check_and_disconnect(&parent);
    check_and_disconnect(&children);
}

/* The parents may have finished with the communicator before the message is read. */
static void receive_late(MPI_Comm parent, UNUSED char **arguments)
{
    static int values[4000];
    usleep(50000);
    MPI_Recv(values, LENGTH(values), MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
    CHECK_EQ(values[LENGTH(values) - 1], 7);
}

static void each_program_gets_its_own_arguments_and_keys(void)
{
    char *commands[] = {own_program, own_program, own_program}, *first[] = {"describe", ":", "-n", "", "a b", NULL};
    char *second[] = {"describe", NULL}, **arguments[] = {first, second, second}, text[256];
    int counts[] = {1, 0, 2}, codes[3] = {-1, -1, -1}, universe = attribute(MPI_UNIVERSE_SIZE);
    MPI_Info infos[] = {info_with("env", "FIRST=a=b\nSECOND=\n"), MPI_INFO_NULL, info_with("wdir", "folder")};
    MPI_Info_set(infos[2], "host", "localhost");
    MPI_Comm children;
    if (world_rank == 0) {
        mkdir("folder", 0700);
        close(creat("folder/marker", 0600));
        MPI_Comm_spawn_multiple(3, commands, arguments, counts, infos, 0, MPI_COMM_WORLD, &children, codes);
    } else {
        MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, 0, MPI_COMM_WORLD, &children, codes);
    }
    CHECK_ARRAY(codes, MPI_SUCCESS, MPI_SUCCESS, MPI_SUCCESS);
    CHECK(remote_size_of(children) == 3 && universe >= world_size);
    for (int child = 0; child < 3 && world_rank == 0; child++) {
        MPI_Recv(text, sizeof text, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
        CHECK_TEXT(text, child ? "2 1 - - 1" : "0 1 a=b  0 [:] [-n] [] [a b]");
    }
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[2]);
}

static void a_bare_name_is_sought_in_path_and_soft_starts_fewer(void)
{
    char folder[4096], *arguments[] = {"answer", NULL};
    CHECK(realpath(own_program, folder) != NULL);
    char *name = strrchr(folder, '/');
    *name++ = '\0';
    MPI_Info info = info_with("soft", "1, 2:9:4");
    MPI_Info_set(info, "path", folder);
    int codes[4];
    MPI_Comm children;
    MPI_Comm_spawn(name, arguments, 4, info, 0, MPI_COMM_WORLD, &children, codes);
    CHECK_ARRAY(codes, MPI_SUCCESS, MPI_SUCCESS, MPI_ERR_SPAWN, MPI_ERR_SPAWN);
    CHECK_EQ(remote_size_of(children), 2);
    check_and_disconnect(&children);
    return_errors();
    MPI_Info_set(info, "soft", "5:8");
    CHECK_ERROR(MPI_Comm_spawn(name, arguments, 4, info, 0, MPI_COMM_WORLD, &children, codes), MPI_ERR_SPAWN);
    CHECK_ARRAY(codes, MPI_ERR_SPAWN, MPI_ERR_SPAWN);
    MPI_Info_free(&info);
}

static void children_that_do_not_come_are_an_error_with_its_cause(void)
{
    const struct {
        const char *command, *script, *cause;
    } cases[] = {
        {"./no-such-program", NULL, "no such file"},
        {"sh", "exit 3", "status 3"},
        {"sh", "kill -KILL $$", "SIGKILL"},
        {"sh", "true", "MPI_Init"},
        {"sh", "test $FASTBOX_RANK = 1 || exec \"$0\" answer", "MPI_Init"},
    };
    return_errors();
    for (int i = 0; i < LENGTH(cases); i++) {
        name_case("%s %s", cases[i].command, cases[i].script ? cases[i].script : "");
        char *arguments[] = {"-c", (char *)cases[i].script, own_program, NULL}, message[MPI_MAX_ERROR_STRING];
        int codes[2] = {0, 0}, length;
        MPI_Comm children = MPI_COMM_WORLD;
        int code = MPI_Comm_spawn(cases[i].command, arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes);
        CHECK(class_of(code) == MPI_ERR_SPAWN && children == MPI_COMM_NULL);
        CHECK_ARRAY(codes, MPI_ERR_SPAWN, MPI_ERR_SPAWN);
        MPI_Error_string(code, message, &length);
        if (!strstr(message, cases[i].cause))
            FAIL("the message is: %s", message);
    }
    MPI_Comm children;
    CHECK_ERROR(MPI_Comm_spawn(own_program, MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                               MPI_ERRCODES_IGNORE), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Comm_spawn(own_program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, world_size, MPI_COMM_WORLD, &children,
                               MPI_ERRCODES_IGNORE), MPI_ERR_ROOT);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void children_spawn_too(void)
{
    MPI_Comm children = spawn("spawn_in_turn", 2, MPI_COMM_WORLD);
    check_and_disconnect(&children);
}

static int open_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

/* A link goes at the next call if its other end is slow to leave, hence the margin. */
static void rounds_leave_no_descriptors_even_if_groups_are_kept(void)
{
    MPI_Group groups[16];
    int before = open_descriptors(), result;
    for (int round = 0; round < LENGTH(groups); round++) {
        MPI_Comm children = spawn("answer", 1, MPI_COMM_SELF);
        MPI_Comm_remote_group(children, &groups[round]);
        check_and_disconnect(&children);
    }
    CHECK(open_descriptors() <= before + 4);
    for (int round = 1; round < LENGTH(groups); round++) {
        MPI_Group_compare(groups[0], groups[round], &result);
        CHECK_EQ(result, MPI_UNEQUAL);
        MPI_Group_free(&groups[round]);
    }
    MPI_Group_free(&groups[0]);
}

static void a_message_outlasts_a_freed_communicator(void)
{
    static int values[4000];
    values[LENGTH(values) - 1] = 7;
    MPI_Comm children = spawn("receive_late", 1, MPI_COMM_SELF);
    MPI_Send(values, LENGTH(values), MPI_INT, 0, 0, children);
    MPI_Comm_free(&children);
}

int main(UNUSED int argc, char **argv)
{
    const struct part parts[] = {PART(answer), PART(describe), PART(spawn_in_turn), PART(receive_late)};
    start_or_play(argv, parts, LENGTH(parts));
    RUN(each_program_gets_its_own_arguments_and_keys);
    RUN(a_bare_name_is_sought_in_path_and_soft_starts_fewer);
    RUN(children_that_do_not_come_are_an_error_with_its_cause);
    RUN(children_spawn_too);
    RUN(rounds_leave_no_descriptors_even_if_groups_are_kept);
    RUN(a_message_outlasts_a_freed_communicator);
    return finish();
}
