/* ranks: 2 3 */
/* tags: native */
/* Ports, published names and MPI_Comm_join, between jobs and within one. */
#include "spawning.h"
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { ROUNDS = 20 };

/* A name that no other run of this test uses. */
static void name_service(char *service)
{
    char folder[256];
    snprintf(service, 300, "a/b\n%s", getcwd(folder, sizeof folder) ? folder : "");
}

static void reconnect(MPI_Comm parent, UNUSED char **arguments)
{
    char port[MPI_MAX_PORT_NAME], service[300];
    MPI_Comm server;
    MPI_Comm_disconnect(&parent);
    name_service(service);
    MPI_Lookup_name(service, MPI_INFO_NULL, port);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm_connect(port, MPI_INFO_NULL, round % 2, MPI_COMM_WORLD, &server);
        check_all_answer(server);
        (round % 3 ? MPI_Comm_disconnect : MPI_Comm_free)(&server);
    }
}

static void jobs_meet_again_and_again_through_a_published_name(void)
{
    char port[MPI_MAX_PORT_NAME] = "", service[300], found[MPI_MAX_PORT_NAME];
    name_service(service);
    if (world_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name(service, MPI_INFO_NULL, port);
        CHECK_ERROR(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    }
    MPI_Comm client = spawn("reconnect", 2, MPI_COMM_WORLD);
    MPI_Comm_disconnect(&client);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client) == MPI_SUCCESS);
        CHECK_EQ(remote_size_of(client), 2);
        check_all_answer(client);
        (round % 3 ? MPI_Comm_disconnect : MPI_Comm_free)(&client);
    }
    if (world_rank == 0) {
        CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, "another port"), MPI_ERR_SERVICE);
        CHECK(MPI_Unpublish_name(service, MPI_INFO_NULL, port) == MPI_SUCCESS);
        CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
        CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
        MPI_Close_port(port);
    }
}

static void only_a_client_with_the_whole_name_gets_in(void)
{
    char port[MPI_MAX_PORT_NAME], wrong[MPI_MAX_PORT_NAME];
    MPI_Comm side, link;
    MPI_Info brief = info_with("timeout", "0.05");
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0, 0, &side);
    if (world_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        CHECK_ERROR(MPI_Comm_accept(port, brief, 0, side, &link), MPI_ERR_PORT);
    }
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (world_rank != 0)
        CHECK_ERROR(MPI_Comm_connect(port, brief, 0, side, &link), MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        CHECK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &link) == MPI_SUCCESS);
        MPI_Close_port(port);
        CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
    } else {
        char *digit = strcpy(wrong, port) + 60;
        *digit = *digit == '0' ? '1' : '0';
        CHECK_ERROR(MPI_Comm_connect(wrong, MPI_INFO_NULL, 0, side, &link), MPI_ERR_PORT);
        CHECK(MPI_Comm_connect(strcat(strcpy(wrong, port), "\n"), MPI_INFO_NULL, 0, side, &link) == MPI_SUCCESS);
    }
    check_and_disconnect(&link);
    const char *stale_or_malformed[] = {port, "", "tcp://host:1234", "fastbox:1:2:3"};
    for (int i = 0; i < LENGTH(stale_or_malformed); i++) {
        CHECK_ERROR(MPI_Comm_connect(stale_or_malformed[i], MPI_INFO_NULL, 0, side, &link), MPI_ERR_PORT);
        CHECK_ERROR(MPI_Comm_accept(stale_or_malformed[i], MPI_INFO_NULL, 0, side, &link), MPI_ERR_PORT);
        CHECK(link == MPI_COMM_NULL);
    }
    MPI_Info_free(&brief);
    MPI_Comm_free(&side);
}

static const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "socket"};

/* The socket is the program's again afterwards, with nothing left in it. */
static void join_over(int socket)
{
    MPI_Comm link;
    char byte = 0;
    CHECK(MPI_Comm_join(socket, &link) == MPI_SUCCESS);
    check_and_disconnect(&link);
    CHECK(write(socket, "x", 1) == 1 && read(socket, &byte, 1) == 1 && byte == 'x');
    close(socket);
}

static void join(MPI_Comm parent, UNUSED char **arguments)
{
    int own = socket(AF_UNIX, SOCK_STREAM, 0);
    MPI_Comm_disconnect(&parent);
    CHECK(connect(own, (const struct sockaddr *)&address, sizeof address) == 0);
    join_over(own);
}

static void a_socket_joins_two_processes(void)
{
    if (world_rank != 0)
        return;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    MPI_Comm child = spawn("join", 1, MPI_COMM_SELF);
    MPI_Comm_disconnect(&child);
    join_over(accept(listener, NULL, NULL));
    close(listener);
    CHECK_ERROR(MPI_Comm_join(-1, &child), MPI_ERR_ARG);
}

int main(UNUSED int argc, char **argv)
{
    const struct part parts[] = {PART(reconnect), PART(join)};
    start_or_play(argv, parts, LENGTH(parts));
    return_errors();
    RUN(jobs_meet_again_and_again_through_a_published_name);
    RUN(only_a_client_with_the_whole_name_gets_in);
    RUN(a_socket_joins_two_processes);
    return finish();
}
