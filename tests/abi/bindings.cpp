// The vendors' own C++ bindings, with every kind of callback, over our C library.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(condition) \
    ((condition) ? (void)0 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)))

static int deletions, handled_class;

static void add_and_one(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    CHECK(type == MPI::INT);
    for (int i = 0; i < count; i++)
        static_cast<int *>(inout)[i] += static_cast<const int *>(in)[i] + 1;
}

static int copy_next(const MPI::Comm &comm, int, void *, void *in, void *out, bool &flag)
{
    CHECK(comm.Get_size() == 2);
    *static_cast<int **>(out) = static_cast<int *>(in) + 1;
    flag = true;
    return MPI::SUCCESS;
}

static int count_deletion(MPI::Comm &, int, void *, void *extra_state)
{
    ++*static_cast<int *>(extra_state);
    return MPI::SUCCESS;
}

static void note_error(MPI::Comm &comm, int *code, ...)
{
    CHECK(comm.Get_size() == 2);
    handled_class = MPI::Get_error_class(*code);
}

static void user_operation_is_applied()
{
    MPI::Op op;
    op.Init(add_and_one, true);
    int ten = 10, result = 0;
    MPI::COMM_WORLD.Allreduce(&ten, &result, 1, MPI::INT, op);
    CHECK(result == 21);
    op.Free();
}

static void attribute_is_copied_and_deleted(MPI::Intracomm &comm)
{
    int values[2], *found = 0;
    int key = MPI::Comm::Create_keyval(copy_next, count_deletion, &deletions);
    comm.Set_attr(key, values);
    MPI::Intracomm copy = comm.Dup();
    CHECK(copy.Get_attr(key, &found) && found == values + 1);
    copy.Free();
    comm.Delete_attr(key);
    CHECK(deletions == 2);
    MPI::Comm::Free_keyval(key);
}

static void error_reaches_the_handler(MPI::Intracomm &comm)
{
    MPI::Errhandler handler = MPI::Comm::Create_errhandler(note_error);
    comm.Set_errhandler(handler);
    handler.Free();
    comm.Send(0, 0, MPI::INT, 99, 0);
    CHECK(handled_class == MPI_ERR_RANK);
}

// Open MPI built without exception support reports the error and returns.
static void error_is_thrown(MPI::Intracomm &comm)
{
#if !defined OPEN_MPI || OMPI_HAVE_CXX_EXCEPTION_SUPPORT
    int thrown = MPI::SUCCESS;
    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        comm.Send(0, 0, MPI::INT, 99, 0);
    } catch (MPI::Exception &error) {
        thrown = error.Get_error_class();
    }
    CHECK(thrown == MPI_ERR_RANK);
#else
    (void)comm;
#endif
}

int main(int argc, char **argv)
{
    MPI::Init(argc, argv);
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
    user_operation_is_applied();
    attribute_is_copied_and_deleted(comm);
    error_reaches_the_handler(comm);
    error_is_thrown(comm);
    comm.Free();

    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    if (MPI::COMM_WORLD.Get_rank() == 0)
        std::printf("2 ranks on %s\n", version);
    MPI::Finalize();
}
