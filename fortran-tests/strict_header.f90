! ranks: 1
! flags: -std=f2008 -pedantic -Wextra -Wno-unused-parameter
! with: support/fixed_form.f
! tags: own-header
! mpif.h is standard Fortran in either form, and the modules take keywords and share their handle types.
subroutine through_header(status)
  implicit none
  include 'mpif.h'
  integer :: status(MPI_STATUS_SIZE), ierror
  call start()
  call MPI_Probe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, status, ierror)
end subroutine

subroutine through_mpi(comm)
  use mpi
  implicit none
  type(MPI_Comm), intent(in) :: comm
  type(MPI_Status) :: typed
  integer :: status(MPI_STATUS_SIZE), bytes, ierror
  integer(MPI_ADDRESS_KIND) :: address
  call through_header(status)
  call MPI_Status_f2f08(f_status=status, f08_status=typed, ierror=ierror)
  if (typed%MPI_SOURCE /= MPI_PROC_NULL) error stop 'MPI_Status_f2f08'
  typed%MPI_TAG = 8
  call MPI_Status_f082f(typed, status, ierror)
  if (status(MPI_TAG) /= 8) error stop 'MPI_Status_f082f'
  call MPI_Pack_size(comm=comm%MPI_VAL, size=bytes, incount=3, datatype=MPI_BYTE, ierror=ierror)
  if (bytes < 3) error stop 'keywords'
  call MPI_Alltoallv(MPI_IN_PLACE, 0, 0, MPI_DATATYPE_NULL, status, [1], [0], MPI_INTEGER, comm%MPI_VAL, ierror)
  if (ierror /= MPI_SUCCESS) error stop 'scalars for ignored arrays'
  address = 0
  call MPI_Alloc_mem(8_MPI_ADDRESS_KIND, MPI_INFO_NULL, address, ierror)
  if (address == 0) error stop 'MPI_Alloc_mem with an integer'
  call free_at(address)
end subroutine

subroutine free_at(address)
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  integer(MPI_ADDRESS_KIND), intent(in) :: address
  integer, pointer :: memory(:)
  call c_f_pointer(transfer(address, c_null_ptr), memory, [2])
  call PMPI_F_sync_reg(memory)
  call MPI_Free_mem(base=memory)
end subroutine

program strict_header
  use mpi_f08
  implicit none
  call through_mpi(MPI_COMM_SELF)
  if (count([MPI_COMM_SELF, MPI_COMM_WORLD] /= MPI_COMM_SELF) /= 1) error stop 'elemental comparison'
  call PMPI_Finalize()
  print '(a)', 'ok'
end program
