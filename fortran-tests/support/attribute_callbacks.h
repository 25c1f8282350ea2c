! A copy callback that adds one and a delete callback that notes the value, for objects of CLASS.
  subroutine COPIER(object, key, extra_state, value_in, value_out, copied, error)
    HANDLE(CLASS) :: object
    integer :: key, error
    integer(ak) :: extra_state, value_in, value_out
    logical :: copied
    CHECK(AS_INTEGER(object) == expected_object .and. key == own_key .and. extra_state == state)
    value_out = value_in + 1
    copied = .true.
    error = MPI_SUCCESS
  end subroutine

  subroutine DELETER(object, key, value, extra_state, error)
    HANDLE(CLASS) :: object
    integer :: key, error
    integer(ak) :: value, extra_state
    CHECK(AS_INTEGER(object) == expected_object .and. key == own_key .and. extra_state == state)
    last_deleted = value
    error = MPI_SUCCESS
  end subroutine
#undef CLASS
#undef COPIER
#undef DELETER
