/* ranks: 2 */
/* repeat: FASTBOX_SHARED_MALLOC=1 */
/* tags: fastbox */
/* Seeded random sends, some cancelled while their receiver or sender sleeps. Exactly those that were not cancelled
   must arrive, whole and in order. Optional arguments: seed, rounds. */
#include "random.h"
#include <unistd.h>

enum { MANY = 700, MOST = 40000, END = MANY };

int main(int argc, char **argv)
{
    int rank = start(), rounds = argc > 2 ? atoi(argv[2]) : 20, *data = malloc(4 * (MOST + MANY)), gone[MANY],
        seen[MANY];
    srand((argc > 1 ? atoi(argv[1]) : 1) * 2 + rank);
    EACH(round, rounds) {
        MPI_Status st;
        EACH(i, MOST + MANY)
            data[i] = round + i;
        memset(seen, 0, sizeof seen);
        if (rank == round % 2) {
            MPI_Request reqs[MANY];
            int n = 1 + rand() % MANY;
            EACH(k, n) {
                (rand() % 2 ? MPI_Isend : MPI_Issend)(data + k, rand() % (MOST >> rand() % 4 * 4), MPI_INT,
                                                      !rank, k, MPI_COMM_WORLD, reqs + k);
                if (rand() % 2)
                    MPI_Cancel(reqs + k - rand() % (k < 20 ? k + 1 : 20));
                if (rand() % 100 == 0)
                    usleep(rand() % 4000);
            }
            EACH(k, MANY)
                if (gone[k] = 1, k < n)
                    MPI_Wait(reqs + k, &st), MPI_Test_cancelled(&st, gone + k);
            MPI_Send(gone, MANY, MPI_INT, !rank, END, MPI_COMM_WORLD);
            continue;
        }
        for (int last = -1, n;; last = st.MPI_TAG) {
            if (rand() % 100 == 0)
                usleep(rand() % 4000);
            MPI_Recv(data, MOST, MPI_INT, !rank, MPI_ANY_TAG, MPI_COMM_WORLD, &st),
                MPI_Get_count(&st, MPI_INT, &n);
            CHECK(st.MPI_TAG > last);
            if (st.MPI_TAG == END)
                break;
            EACH(i, n)
                CHECK(data[i] == round + st.MPI_TAG + i);
            seen[st.MPI_TAG] = 1;
        }
        EACH(k, MANY)
            CHECK(seen[k] == !data[k]);
    }
    free(data);
    return finish();
}
