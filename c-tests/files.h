/* What the I/O tests share: looking at a file without MPI. */
#ifndef FILES_H
#define FILES_H
#include "check.h"

/* Reads up to `room` bytes from the start of the file, and returns how many it has. */
static inline size_t load_file(const char *name, void *bytes, size_t room)
{
    FILE *file = fopen(name, "rb");
    CHECK(file != NULL);
    size_t length = fread(bytes, 1, room, file);
    fclose(file);
    return length;
}

/* Collectively replaces the file's contents. */
static inline void store_file(const char *name, const void *bytes, size_t length)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        FILE *file = fopen(name, "wb");
        CHECK(file != NULL && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static inline MPI_File open_file(MPI_Comm comm, const char *name, int mode)
{
    MPI_File file;
    CHECK_ERROR(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    return file;
}

/* Shows this rank one block of `length` elements in every `length * world_size`. */
static inline void interleave(MPI_File file, MPI_Offset start, int length, MPI_Datatype element)
{
    MPI_Datatype block, tile;
    int size;
    MPI_Type_size(element, &size);
    MPI_Type_contiguous(length, element, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint)size * length * world_size, &tile);
    MPI_Type_commit(&tile);
    start += (MPI_Offset)size * length * world_rank;
    CHECK_ERROR(MPI_File_set_view(file, start, element, tile, "native", MPI_INFO_NULL), MPI_SUCCESS);
    MPI_Type_free(&block);
    MPI_Type_free(&tile);
}
#endif
