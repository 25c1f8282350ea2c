/* ranks: 4 */
/* repeat: FASTBOX_SHARED_MALLOC=1 */
/* Seeded random file views that interleave the ranks' pieces, written and read independently, collectively, split and
   nonblocking (several at once), under random hints, against a model of the file. Runs on any number of ranks.
   Optional arguments: seed, rounds. */
#include "random.h"

enum { PIECES = 60, PARTS = 3 };

int main(int argc, char **argv)
{
    int seed = argc > 1 ? atoi(argv[1]) : 1, rounds = argc > 2 ? atoi(argv[2]) : 25, size;
    char name[64];
    MPI_Init(NULL, NULL), MPI_Comm_size(MPI_COMM_WORLD, &size);
    int me = start();
    MPI_Datatype spread;
    MPI_Type_create_resized(MPI_UNSIGNED, 0, 8, &spread), MPI_Type_commit(&spread);
    sprintf(name, "random_io.%d.%d", seed, size);
    EACH(round, rounds) {
        u64 s = mix(seed * 100000 + round), own = mix(s + me);
        static const char *hints[][4] = {{"cb_buffer_size", "1000", "4099", "65536"},
                                         {"cb_nodes", "1", "2", "3"},
                                         {"romio_cb_write", "enable", "disable", "automatic"},
                                         {"romio_cb_read", "enable", "disable", "automatic"},
                                         {"romio_ds_read", "enable", "disable", "automatic"}};
        MPI_Info info;
        MPI_Info_create(&info);
        EACH(k, 5)
            if (pick(&s, 2))
                MPI_Info_set(info, hints[k][0], hints[k][1 + pick(&s, 3)]);
        MPI_File file = scratch_file(name, MPI_MODE_DELETE_ON_CLOSE);
        MPI_File_set_info(file, info);
        MPI_File_set_atomicity(file, !pick(&s, 6));
        int longest = (int[]){2, 40, 700, 6000}[pick(&s, 4)], pieces = 1 + pick(&s, PIECES),
            tiles = 1 + pick(&s, longest < 100 ? 200 : 4);
        int lens[PIECES], at[PIECES], owner[PIECES], tile = 0, lead = pick(&s, 3) * 1001,
                                                     external = !pick(&s, 4);
        EACH(k, pieces)
            at[k] = tile, tile += lens[k] = 1 + pick(&s, longest), owner[k] = pick(&s, size + 1);
        size_t ints = (size_t)tile * tiles;
        u32 *model = malloc(4 * ints + 4), *seen = malloc(4 * ints + 4);
        EACH(i, (int)ints)
            model[i] = i * 77u;
        MPI_File_set_view(file, lead, MPI_UNSIGNED, MPI_UNSIGNED, external ? "external32" : "native", info);
        if (me == 0)
            MPI_File_write_at(file, 0, model, ints, MPI_UNSIGNED, MPI_STATUS_IGNORE);
        publish(file);
        EACH(reading, 2) {
            /* For reading, each rank takes another's view, and may ask for more than the file has. */
            int who = reading ? (int)pick(&own, size) : me, ls[PIECES], ds[PIECES], n = 0, per_tile = 0;
            EACH(k, pieces)
                if (owner[k] == who)
                    ds[n] = at[k], per_tile += ls[n++] = lens[k];
            MPI_Datatype picked, view = MPI_UNSIGNED;
            if (n)
                MPI_Type_indexed(n, ls, ds, MPI_UNSIGNED, &picked),
                    MPI_Type_create_resized(picked, 0, 4L * tile, &view), MPI_Type_commit(&view);
            MPI_File_set_view(file, lead, MPI_UNSIGNED, view, external ? "external32" : "native", info);
            if (n)
                MPI_Type_free(&picked), MPI_Type_free(&view);
            if (!reading)
                EACH(t, tiles)
                    EACH(k, pieces)
                        if (owner[k] < size)
                            EACH(i, lens[k])
                                model[t * tile + at[k] + i] ^= (u32)s;
            int stride = 1 + pick(&own, 2), count = per_tile * tiles,
                beyond = reading && n ? pick(&own, 2) * 100 : 0, j = 0;
            u32 *data = calloc((size_t)(count + beyond) * stride + 1, 4), *want = malloc(4L * count + 1);
            EACH(t, tiles)
                EACH(k, n)
                    EACH(i, ls[k])
                        want[j++] = model[t * tile + ds[k] + i];
            if (!reading)
                EACH(i, count)
                    data[i * stride] = want[i];
            MPI_Datatype type = stride == 1 ? MPI_UNSIGNED : spread;
            MPI_Request reqs[PARTS];
            MPI_Status st[PARTS];
            int first = 0, moved = 0;
            EACH(part, PARTS) {
                int len = part == PARTS - 1 ? count - first + beyond : (int)pick(&own, count - first + 1),
                    how = pick(&s, 6);
                u32 *from = data + first * stride;
                reqs[part] = MPI_REQUEST_NULL;
#define IN_FORM(r, w, ...) (reading ? MPI_File_##r(file, __VA_ARGS__) : MPI_File_##w(file, __VA_ARGS__))
                if (how == 0)
                    IN_FORM(read_at, write_at, first, from, len, type, st + part);
                if (how == 1)
                    IN_FORM(read_at_all, write_at_all, first, from, len, type, st + part);
                if (how == 2)
                    IN_FORM(iread_at, iwrite_at, first, from, len, type, reqs + part);
                if (how == 3 || how == 4)
                    IN_FORM(iread_at_all, iwrite_at_all, first, from, len, type, reqs + part);
                if (how == 5)
                    IN_FORM(read_at_all_begin, write_at_all_begin, first, from, len, type),
                        IN_FORM(read_at_all_end, write_at_all_end, from, st + part);
                first += len;
            }
            EACH(k, PARTS) {
                int part = (k + me) % PARTS, got;
                if (reqs[part] != MPI_REQUEST_NULL)
                    MPI_Wait(reqs + part, st + part);
                MPI_Get_count(st + part, MPI_UNSIGNED, &got), moved += got;
            }
            CHECK(moved == count);
            EACH(i, count)
                CHECK(data[i * stride] == want[i] && (stride == 1 || !data[2 * i + 1]));
            free(data), free(want);
            publish(file);
        }
        MPI_File_set_view(file, lead, MPI_UNSIGNED, MPI_UNSIGNED, external ? "external32" : "native", info);
        MPI_File_read_at_all(file, 0, seen, ints, MPI_UNSIGNED, MPI_STATUS_IGNORE);
        CHECK(!memcmp(seen, model, 4 * ints));
        MPI_File_close(&file), MPI_Info_free(&info), free(model), free(seen);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Type_free(&spread);
    return finish();
}
