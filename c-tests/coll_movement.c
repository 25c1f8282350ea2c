/* ranks: 1 2 3 5 8 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 3 */
/* variant: -DLARGE_COUNT */
/* flags: -O1 */
/* The collectives that only move data put every block in its place and touch nothing else. */
#include "trials.h"

typedef enum {
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW
} Kind;

static const struct Pattern {
    const char *name;
    int root_sends, root_receives; /* only the root does */
    int personal;                  /* each destination gets its own block */
    int varying;
} patterns[] = {
    [BCAST] = {"Bcast", .root_sends = 1},
    [GATHER] = {"Gather", .root_receives = 1},
    [GATHERV] = {"Gatherv", .root_receives = 1, .varying = 1},
    [SCATTER] = {"Scatter", .root_sends = 1, .personal = 1},
    [SCATTERV] = {"Scatterv", .root_sends = 1, .personal = 1, .varying = 1},
    [ALLGATHER] = {.name = "Allgather"},
    [ALLGATHERV] = {"Allgatherv", .varying = 1},
    [ALLTOALL] = {"Alltoall", .personal = 1},
    [ALLTOALLV] = {"Alltoallv", .personal = 1, .varying = 1},
    [ALLTOALLW] = {"Alltoallw", .personal = 1, .varying = 1},
};
static Kind kind;

static int count_between(Trial trial, int from, int to)
{
    /* In place, an all-to-all needs the same amount in both directions. */
    int spread = from + (patterns[kind].personal ? to * (trial.in_place ? 1 : 2) : 0);
    return patterns[kind].varying ? trial.count * ((spread + 1) % 3) : trial.count;
}

static void call(const Team *team, int root, const void *from, Buffer *out, void *into, Buffer *in,
                 TypedBlocks *typed_out, TypedBlocks *typed_in)
{
    MPI_Comm comm = team->comm;
#define ONE(buffer) buffer->counts[0], buffer->type
#define MANY(buffer) buffer->counts, buffer->displacements, buffer->type
#define TYPED(blocks) blocks->counts, blocks->offsets, blocks->types
    switch (kind) {
    case BCAST: {
        Buffer *only = root == MPI_ROOT || (!team->inter && root == team->rank) ? out : in;
        COLLECTIVE(Bcast, Ibcast, only->data, ONE(only), root, comm);
        break;
    }
    case GATHER: COLLECTIVE(Gather, Igather, from, ONE(out), into, ONE(in), root, comm); break;
    case GATHERV: COLLECTIVE(Gatherv, Igatherv, from, ONE(out), into, MANY(in), root, comm); break;
    case SCATTER: COLLECTIVE(Scatter, Iscatter, from, ONE(out), into, ONE(in), root, comm); break;
    case SCATTERV: COLLECTIVE(Scatterv, Iscatterv, from, MANY(out), into, ONE(in), root, comm); break;
    case ALLGATHER: COLLECTIVE(Allgather, Iallgather, from, ONE(out), into, ONE(in), comm); break;
    case ALLGATHERV: COLLECTIVE(Allgatherv, Iallgatherv, from, ONE(out), into, MANY(in), comm); break;
    case ALLTOALL: COLLECTIVE(Alltoall, Ialltoall, from, ONE(out), into, ONE(in), comm); break;
    case ALLTOALLV: COLLECTIVE(Alltoallv, Ialltoallv, from, MANY(out), into, MANY(in), comm); break;
    case ALLTOALLW: COLLECTIVE(Alltoallw, Ialltoallw, from, TYPED(typed_out), into, TYPED(typed_in), comm);
    }
}

static void blocks_arrive(const Team *team, Trial trial)
{
    const struct Pattern *pattern = &patterns[kind];
    int me = world_rank, root = root_argument(team, trial.root), is_root = me == trial.root;
    int rooted = pattern->root_sends || pattern->root_receives;
    int sends = pattern->root_sends ? is_root : !rooted || root >= 0;
    int receives = pattern->root_receives ? is_root : !rooted || root >= 0;
    int in_place = trial.in_place && (is_root || !rooted);
    int out_blocks = pattern->personal ? team->peers : 1, in_blocks = pattern->root_sends ? 1 : team->peers;
    const int *sources = pattern->root_sends ? &trial.root : team->peer;
    int out_counts[MAX_BLOCKS], in_counts[MAX_BLOCKS];
    name_case("%s on %s, count %d, root %d, in place %d, gapped %d", pattern->name, team->name, trial.count,
              trial.root, trial.in_place, trial.gapped);

    for (int i = 0; i < out_blocks; i++)
        out_counts[i] = count_between(trial, me, team->peer[i]);
    for (int i = 0; i < in_blocks; i++)
        in_counts[i] = count_between(trial, sources[i], me);
    /* Ranks lay their data out differently: only the type signatures agree. */
    Buffer out = new_buffer(out_blocks, out_counts, pattern->varying && pattern->personal,
                            trial.gapped && me % 3 != 1);
    Buffer in = new_buffer(in_blocks, in_counts, pattern->varying && !pattern->root_sends,
                           trial.gapped && me % 3 != 2);
    TypedBlocks typed_out = typed_blocks(&out, kind == ALLTOALLW ? out_blocks : 0);
    TypedBlocks typed_in = typed_blocks(&in, kind == ALLTOALLW ? in_blocks : 0);

    /* Arguments that the standard calls not significant get no buffer. */
    const void *from = in_place && !pattern->root_sends ? MPI_IN_PLACE : sends ? out.data : NULL;
    void *into = in_place && pattern->root_sends ? MPI_IN_PLACE : receives ? in.data : NULL;
    if (into == MPI_IN_PLACE || (kind == BCAST && is_root))
        receives = 0;

    for (form = trial.first_form; form <= trial.last_form; form++) {
        wipe(&out);
        wipe(&in);
        for (int i = 0; from != MPI_IN_PLACE && i < out_blocks; i++)
            give(&out, i, me, pattern->personal ? team->peer[i] : 0);
        for (int i = 0; receives && i < in_blocks; i++) {
            if (from == MPI_IN_PLACE && (pattern->personal || sources[i] == me))
                give(&in, i, me, pattern->personal ? sources[i] : 0);
            want(&in, i, sources[i], pattern->personal ? me : 0);
        }
        call(team, root, from, &out, into, &in, &typed_out, &typed_in);
        verify(&out, "send");
        verify(&in, "receive");
    }
    free_typed_blocks(&typed_out);
    free_typed_blocks(&typed_in);
    free_buffer(&out);
    free_buffer(&in);
}

static void every_pattern(const Team *team)
{
    for (kind = BCAST; kind <= ALLTOALLW; kind++)
        for_each_trial(team, blocks_arrive);
}

int main(void)
{
    start();
    for_each_team(every_pattern);
    return finish();
}
