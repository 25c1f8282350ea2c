/* ranks: 1 */
/* Handles and statuses survive the trip to Fortran, and to the standard ABI's integers, and back. */
#include "check.h"

#ifdef MPI_ABI_VERSION
#define SURVIVES_AS_INT(Kind, handle) (MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle))
#else
#define SURVIVES_AS_INT(Kind, handle) 1
#endif
#define SURVIVES(Kind, handle) \
    (MPI_##Kind##_f2c(MPI_##Kind##_c2f(handle)) == (handle) && SURVIVES_AS_INT(Kind, handle))

static void add(UNUSED void *in, UNUSED void *inout, UNUSED int *length, UNUSED MPI_Datatype *type) {}
static void ignore(UNUSED MPI_Comm *comm, UNUSED int *code, ...) {}

static void predefined_and_null_handles_survive(void)
{
    CHECK(SURVIVES(Comm, MPI_COMM_WORLD) && SURVIVES(Comm, MPI_COMM_NULL));
    CHECK(SURVIVES(Type, MPI_DOUBLE_PRECISION) && SURVIVES(Type, MPI_DATATYPE_NULL));
    CHECK(SURVIVES(Group, MPI_GROUP_EMPTY) && SURVIVES(Group, MPI_GROUP_NULL));
    CHECK(SURVIVES(Op, MPI_MAXLOC) && SURVIVES(Op, MPI_OP_NULL));
    CHECK(SURVIVES(Info, MPI_INFO_ENV) && SURVIVES(Info, MPI_INFO_NULL));
    CHECK(SURVIVES(Errhandler, MPI_ERRORS_RETURN) && SURVIVES(Errhandler, MPI_ERRHANDLER_NULL));
    CHECK(SURVIVES(Message, MPI_MESSAGE_NO_PROC) && SURVIVES(Message, MPI_MESSAGE_NULL));
    CHECK(SURVIVES(Request, MPI_REQUEST_NULL) && SURVIVES(Win, MPI_WIN_NULL) &&
          SURVIVES(File, MPI_FILE_NULL));
#if MPI_AT_LEAST(4, 0)
    CHECK(SURVIVES(Session, MPI_SESSION_NULL));
#endif
}

static void new_handles_survive(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Group group;
    MPI_Op op;
    MPI_Info info;
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Message message;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Comm_group(comm, &group);
    MPI_Op_create(add, 1, &op);
    MPI_Info_create(&info);
    MPI_Comm_create_errhandler(ignore, &handler);
    MPI_Issend(NULL, 0, type, 0, 0, comm, &request);
    MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
    CHECK(SURVIVES(Comm, comm) && SURVIVES(Type, type) && SURVIVES(Group, group) && SURVIVES(Op, op));
    CHECK(SURVIVES(Info, info) && SURVIVES(Errhandler, handler));
    CHECK(SURVIVES(Request, request) && SURVIVES(Message, message));
    MPI_Mrecv(NULL, 0, type, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm), MPI_Type_free(&type), MPI_Group_free(&group), MPI_Op_free(&op);
    MPI_Info_free(&info), MPI_Errhandler_free(&handler);
}

static void statuses_survive(void)
{
    MPI_Status status = {0}, back;
    MPI_Fint fortran[sizeof status / sizeof(MPI_Fint)];
    int got[4];
    MPI_Sendrecv(INTS(1, 2, 3), 3, MPI_INT, 0, 9, got, 4, MPI_INT, 0, 9, MPI_COMM_SELF, &status);
    MPI_Status_c2f(&status, fortran);
#ifdef MPI_ABI_VERSION
    MPI_F08_status modern[2];
    MPI_Status_f2f08(fortran, &modern[0]);
    MPI_Status_f082c(&modern[0], &back);
    MPI_Status_c2f08(&back, &modern[1]);
    memset(fortran, 0, sizeof fortran);
    MPI_Status_f082f(&modern[1], fortran);
#endif
    MPI_Status_f2c(fortran, &back);
    CHECK(back.MPI_SOURCE == 0 && back.MPI_TAG == 9 && count_in(&back, MPI_INT) == 3);
}

int main(void)
{
    start();
    RUN(predefined_and_null_handles_survive);
    RUN(new_handles_survive);
    RUN(statuses_survive);
    return finish();
}
