/* ranks: 1 2 3 5 8 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 3 */
/* variant: -DLARGE_COUNT */
/* flags: -O1 */
/* Reductions and scans combine the right ranks, in rank order when the operation does not commute. */
#include "trials.h"

typedef enum { REDUCE, ALLREDUCE, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER, SCAN, EXSCAN } Kind;
static const char *const names[] = {"Reduce",         "Allreduce", "Reduce_scatter_block",
                                    "Reduce_scatter", "Scan",      "Exscan"};
static Kind kind;
static int commutes;

/* A value stands for the map x -> (high | 1) * x + low on 16-bit numbers. Composing them is associative,
   loses no operand and does not commute. */
static unsigned compose(unsigned first, unsigned second)
{
    unsigned scale = second >> 16 | 1;
    return ((first >> 16 | 1) * scale) << 16 | ((first * scale + second) & 0xFFFF);
}

static unsigned combine(unsigned first, unsigned second)
{
    return commutes ? first + second : compose(first, second);
}

static void user_function(void *in, void *inout, Count *length, MPI_Datatype *type)
{
    int gapped = *type != MPI_UNSIGNED;
    const unsigned *first = in;
    unsigned *second = inout;
    for (Count i = gapped; i < *length * (1 + gapped); i += 1 + gapped)
        second[i] = combine(first[i], second[i]);
}

static void call(const Team *team, int root, const void *from, Buffer *in, int total, const Count *shares,
                 MPI_Op op)
{
    MPI_Comm comm = team->comm;
    void *into = in->data;
    switch (kind) {
    case REDUCE: COLLECTIVE(Reduce, Ireduce, from, into, total, in->type, op, root, comm); break;
    case ALLREDUCE: COLLECTIVE(Allreduce, Iallreduce, from, into, total, in->type, op, comm); break;
    case REDUCE_SCATTER_BLOCK:
        COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, from, into, shares[0], in->type, op, comm);
        break;
    case REDUCE_SCATTER:
        COLLECTIVE(Reduce_scatter, Ireduce_scatter, from, into, shares, in->type, op, comm);
        break;
    case SCAN: COLLECTIVE(Scan, Iscan, from, into, total, in->type, op, comm); break;
    case EXSCAN: COLLECTIVE(Exscan, Iexscan, from, into, total, in->type, op, comm);
    }
}

/* Splits `total` among the local ranks, and returns where the caller's share begins. */
static int share_out(const Team *team, int total, Count *shares)
{
    int first = 0;
    for (int i = 0; i < team->size; i++)
        shares[i] = total / team->size;
    for (int i = 1; kind == REDUCE_SCATTER && i < team->size; i += 3) {
        shares[i - 1] += shares[i];
        shares[i] = 0;
    }
    for (int i = 0; i < team->rank; i++)
        first += shares[i];
    return first;
}

static void results_match_a_serial_reduction(const Team *team, Trial trial)
{
    int scatters = kind == REDUCE_SCATTER || kind == REDUCE_SCATTER_BLOCK;
    int receives = kind != REDUCE || world_rank == trial.root, in_place = trial.in_place && receives;
    int operands = kind == SCAN ? team->rank + 1 : kind == EXSCAN ? team->rank : team->peers;
    int total = trial.count > 300 ? trial.count * world_size : trial.count, first = 0, mine;
    Count shares[MAX_BLOCKS];
    MPI_Op op = MPI_SUM;
    name_case("%s on %s, count %d, root %d, in place %d, gapped %d, commutes %d", names[kind], team->name,
              trial.count, trial.root, trial.in_place, trial.gapped, commutes);

    if (scatters) {
        /* Both sides of an intercommunicator must be able to divide the same total. */
        int unit = team->inter ? team->size * team->peers : team->size;
        total = (total + unit - 1) / unit * unit;
        first = share_out(team, total, shares);
    }
    mine = scatters ? shares[team->rank] : total;
    if (trial.gapped || !commutes)
        SIZED(MPI_Op_create)(user_function, commutes, &op);
    Buffer out = new_buffer(1, &total, 0, trial.gapped);
    Buffer in = new_buffer(1, in_place ? &total : &mine, 0, trial.gapped);

    for (form = trial.first_form; form <= trial.last_form; form++) {
        wipe(&out);
        wipe(&in);
        give(in_place ? &in : &out, 0, world_rank, 0);
        for (int i = 0; receives && operands > 0 && i < mine; i++) {
            unsigned result = value_of(team->peer[0], 0, first + i);
            for (int rank = 1; rank < operands; rank++)
                result = combine(result, value_of(team->peer[rank], 0, first + i));
            in.wanted[position(&in, 0, i)] = result;
        }
        call(team, root_argument(team, trial.root), in_place ? MPI_IN_PLACE : out.data, &in, total, shares,
             op);
        /* Undefined: what follows an in-place share, and the first rank's exclusive scan. */
        for (int i = operands > 0 ? mine : 0; i < in.counts[0]; i++)
            in.wanted[position(&in, 0, i)] = in.data[position(&in, 0, i)];
        verify(&out, "send");
        verify(&in, "receive");
    }
    if (op != MPI_SUM)
        MPI_Op_free(&op);
    free_buffer(&out);
    free_buffer(&in);
}

static void every_reduction(const Team *team)
{
    for (commutes = 0; commutes <= 1; commutes++)
        for (kind = REDUCE; kind <= (team->inter ? REDUCE_SCATTER : EXSCAN); kind++)
            for_each_trial(team, results_match_a_serial_reduction);
}

static void user_operations_apply_locally_and_report_commuting(void)
{
    for (commutes = 0; commutes <= 1; commutes++) {
        unsigned first[] = {0x30005, 0x70001}, second[] = {0x50002, 0x90004};
        int flag;
        MPI_Op op;
        SIZED(MPI_Op_create)(user_function, commutes, &op);
        MPI_Op_commutative(op, &flag);
        CHECK_EQ(flag, commutes);
        SIZED(MPI_Reduce_local)(first, second, 2, MPI_UNSIGNED, op);
        CHECK_ARRAY(second, combine(0x30005, 0x50002), combine(0x70001, 0x90004));
        MPI_Op_free(&op);
        CHECK(op == MPI_OP_NULL);
    }
}

int main(void)
{
    start();
    RUN(user_operations_apply_locally_and_report_commuting);
    for_each_team(every_reduction);
    return finish();
}
