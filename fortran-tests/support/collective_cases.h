! Every collective once, for each_form.h.
  call FORM(Barrier)(world, REST)
  COMPLETE

  got(1) = rank
  call FORM(Bcast)(got, one, MPI_INTEGER, root, world, REST)
  COMPLETE
  call got_is([root])

  call FORM(Gather)(mine, one, MPI_INTEGER, got, one, MPI_INTEGER, root, world, REST)
  COMPLETE
  if (rank == root) call got_is(100 * all_ranks)
  call FORM(Gatherv)(mine, one, MPI_INTEGER, &
      got, ones, reversed, MPI_INTEGER, root, world, REST)
  COMPLETE
  if (rank == root) call got_is(100 * int(reversed))

  call FORM(Scatter)(mine, one, MPI_INTEGER, got, one, MPI_INTEGER, root, world, REST)
  COMPLETE
  call got_is([100 * root + rank])
  call FORM(Scatterv)(mine, ones, reversed, MPI_INTEGER, &
      got, one, MPI_INTEGER, root, world, REST)
  COMPLETE
  call got_is([100 * root + ranks - 1 - rank])

  got(1 + rank) = -rank
  call FORM(Allgather)(MPI_IN_PLACE, one, MPI_DATATYPE_NULL, &
      got, one, MPI_INTEGER, world, REST)
  COMPLETE
  call got_is(-all_ranks)
  call FORM(Allgatherv)(mine, one, MPI_INTEGER, &
      got, ones, reversed, MPI_INTEGER, world, REST)
  COMPLETE
  call got_is(100 * int(reversed))

  call FORM(Alltoall)(mine, one, MPI_INTEGER, got, one, MPI_INTEGER, world, REST)
  COMPLETE
  call got_is(100 * all_ranks + rank)
  call FORM(Alltoallv)(mine, ones, ordered, MPI_INTEGER, &
      got, ones, reversed, MPI_INTEGER, world, REST)
  COMPLETE
  call got_is(100 * int(reversed) + rank)
  call FORM(Alltoallw)(mine, ones, byte_offsets, types, &
      got, ones, byte_offsets, types, world, REST)
  COMPLETE
  call got_is(100 * all_ranks + rank)
  got(:ranks) = mine
  call FORM(Alltoallw)(MPI_IN_PLACE, ones, ordered, no_types, &
      got, ones, byte_offsets, types, world, REST)
  COMPLETE
  call got_is(100 * all_ranks + rank)

  call FORM(Reduce)(mine, got, one, MPI_INTEGER, MPI_MAX, root, world, REST)
  COMPLETE
  if (rank == root) call got_is([100 * (ranks - 1)])
  got(:2) = [rank, 1]
  call FORM(Allreduce)(MPI_IN_PLACE, got, two, MPI_INTEGER, MPI_SUM, world, REST)
  COMPLETE
  call got_is([sum(all_ranks), ranks])
  call FORM(Reduce_scatter)(mine, got, ones, MPI_INTEGER, MPI_SUM, world, REST)
  COMPLETE
  call got_is([sum(100 * all_ranks + rank)])
  call FORM(Reduce_scatter_block)(mine, got, one, MPI_INTEGER, MPI_MIN, world, REST)
  COMPLETE
  call got_is([rank])
  call FORM(Scan)(mine, got, one, MPI_INTEGER, MPI_SUM, world, REST)
  COMPLETE
  call got_is([100 * sum(span(0, rank))])
  call FORM(Exscan)(mine, got, one, MPI_INTEGER, MPI_SUM, world, REST)
  COMPLETE
  if (rank > 0) call got_is([100 * sum(span(0, rank - 1))])
