! The vendors' own mpi_f08 libraries, with sentinels and every kind of callback, over ours.
module callbacks
  use mpi_f08
  implicit none
  integer :: deletions = 0, frees = 0, handled = MPI_SUCCESS
contains
  subroutine add_and_one(invec, inoutvec, len, datatype)
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    if (datatype /= MPI_INTEGER) error stop 'the operation got another datatype'
    call c_f_pointer(invec, left, [len])
    call c_f_pointer(inoutvec, right, [len])
    right = left + right + 1
  end subroutine

  subroutine copy_plus_state(comm, key, state, old, new, flag, ierror)
    type(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: state, old, new
    logical :: flag
    new = old + state
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine count_deletion(comm, key, value, state, ierror)
    type(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    deletions = deletions + int(value)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_error(comm, code)
    type(MPI_Comm) :: comm
    integer :: code
    if (comm == MPI_COMM_WORLD) call MPI_Error_class(code, handled)
  end subroutine

  subroutine query(state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    type(MPI_Status) :: status
    integer :: ierror
    status%MPI_TAG = int(state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine count_free(state, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: ierror
    frees = frees + 1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: ierror
    ierror = MPI_SUCCESS
  end subroutine
end module

program bindings
  use callbacks
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer :: rank, number, key, length, ierror
  integer(MPI_ADDRESS_KIND) :: value, state = 5
  logical :: found
  type(MPI_Comm) :: copy
  type(MPI_Errhandler) :: handler
  type(MPI_Op) :: op
  type(MPI_Request) :: request
  type(MPI_Status) :: status

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)

  call MPI_Isend(rank, 1, MPI_INTEGER, 1 - rank, 3, MPI_COMM_WORLD, request)
  call MPI_Recv(number, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (number /= 1 - rank .or. status%MPI_SOURCE /= number .or. status%MPI_TAG /= 3) error stop 'message'

  number = 10
  call MPI_Op_create(add_and_one, .true., op)
  call MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_INTEGER, op, MPI_COMM_WORLD)
  call MPI_Op_free(op)
  if (number /= 21) error stop 'user operation'

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found)
  if (.not. found .or. value < 32767 .or. value > huge(0)) error stop 'predefined attribute'
  call MPI_Comm_create_keyval(copy_plus_state, count_deletion, key, state)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 100_MPI_ADDRESS_KIND)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_get_attr(copy, key, value, found)
  call MPI_Comm_free(copy)
  if (.not. found .or. value /= 105 .or. deletions /= 105) error stop 'attribute'

  call MPI_Grequest_start(query, count_free, cancel, state, request)
  call MPI_Grequest_complete(request)
  call MPI_Wait(request, status)
  if (status%MPI_TAG /= 5 .or. frees /= 1) error stop 'generalized request'

  call MPI_Comm_create_errhandler(note_error, handler)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler)
  call MPI_Send(rank, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, ierror)
  if (handled /= MPI_ERR_RANK) error stop 'error handler'

  call MPI_Get_library_version(version, length)
  if (rank == 0) print '(2a)', '2 ranks on ', version(:length)
  call MPI_Finalize()
end program
