! Every neighbourhood collective once, for each_form.h.
    call FORM(Neighbor_allgather)(mine, one, MPI_INTEGER, &
        got, one, MPI_INTEGER, made, REST)
    COMPLETE
    call got_is(100 * sources)
    call FORM(Neighbor_allgatherv)(mine, one, MPI_INTEGER, &
        got, ones, offsets, MPI_INTEGER, made, REST)
    COMPLETE
    call got_is(100 * sources)
    call FORM(Neighbor_alltoall)(mine, one, MPI_INTEGER, got, one, MPI_INTEGER, made, REST)
    COMPLETE
    call got_is(100 * sources + slots)
    call FORM(Neighbor_alltoallv)(mine, ones, offsets, MPI_INTEGER, &
        got, ones, offsets, MPI_INTEGER, made, REST)
    COMPLETE
    call got_is(100 * sources + slots)
    call FORM(Neighbor_alltoallw)(mine, ones, byte_offsets, types, &
        got, ones, byte_offsets, types, made, REST)
    COMPLETE
    call got_is(100 * sources + slots)
