! What the Fortran tests share. A test is written once and built for each interface:
! "use mpi" by default, mpif.h with -DMPIF_H, and "use mpi_f08" with -DMPI_F08, to which
! -DLARGE_COUNT adds the large-count forms. -DMPI_STANDARD=31 or 40 leaves out newer calls.
#ifndef MPI_STANDARD
#define MPI_STANDARD 50
#endif
! A test raises this if MPICH 4.0 lacks some of its large-count forms.
#ifndef LARGE_COUNT_SINCE
#define LARGE_COUNT_SINCE 40
#endif
#if MPI_STANDARD < LARGE_COUNT_SINCE
#undef LARGE_COUNT
#endif

#ifdef MPI_F08
#define HANDLE(class) type(class)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, field) status%field
#define NTH(statuses, index) statuses(index)
#define NTH_FIELD(statuses, index, field) statuses(index)%field
#define AS_INTEGER(handle) handle%MPI_VAL
#else
#define HANDLE(class) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, field) status(field)
#define NTH(statuses, index) statuses(:, index)
#define NTH_FIELD(statuses, index, field) statuses(field, index)
#define AS_INTEGER(handle) handle
#endif
#define CHECK(condition) call check(condition, __LINE__)

module harness
  use, intrinsic :: iso_c_binding
#if defined MPI_F08
  use mpi_f08
  implicit none
#elif defined MPIF_H
  implicit none
  include 'mpif.h'
#else
  use mpi
  implicit none
#endif

  ! Kinds: ak for addresses and ok for file offsets. Counts (ck), displacements in
  ! elements (dk) and byte counts (bk) widen in the large-count forms.
  integer, parameter :: ak = MPI_ADDRESS_KIND, ok = MPI_OFFSET_KIND
#ifdef LARGE_COUNT
  integer, parameter :: ck = MPI_COUNT_KIND, dk = ak, bk = MPI_COUNT_KIND
#else
  integer, parameter :: ck = kind(0), dk = kind(0), bk = ak
#endif
  integer(ck), parameter :: one = 1, two = 2
  integer, parameter :: integer_bytes = storage_size(0) / 8
  HANDLE(MPI_Comm) :: world
  integer :: ierr, rank, ranks, next, previous

contains

  subroutine start()
    logical :: started
    call MPI_Initialized(started, ierr)
    if (.not. started) call MPI_Init(ierr)
    world = MPI_COMM_WORLD
    rank = rank_in(world)
    ranks = size_of(world)
    next = modulo(rank + 1, ranks)
    previous = modulo(rank - 1, ranks)
  end subroutine

  subroutine finish()
    call MPI_Barrier(world, ierr)
    call MPI_Finalize(ierr)
    if (rank == 0) print '(a)', 'ok'
  end subroutine

  subroutine check(passed, line)
    logical, intent(in) :: passed
    integer, intent(in) :: line
    if (passed) return
    write (0, '(a, i0, a, i0)') 'rank ', rank, ': failed check on line ', line
    call MPI_Abort(MPI_COMM_WORLD, 1, ierr)
  end subroutine

  integer function rank_in(comm)
    HANDLE(MPI_Comm), intent(in) :: comm
    call MPI_Comm_rank(comm, rank_in, ierr)
  end function

  integer function size_of(comm)
    HANDLE(MPI_Comm), intent(in) :: comm
    call MPI_Comm_size(comm, size_of, ierr)
  end function

  integer function group_size(group)
    HANDLE(MPI_Group), intent(in) :: group
    call MPI_Group_size(group, group_size, ierr)
  end function

  integer function class_of(code)
    integer, intent(in) :: code
    integer :: ignored
    call MPI_Error_class(code, class_of, ignored)
  end function

  integer(ck) function integers_in(status)
    STATUS(status)
    call MPI_Get_count(status, MPI_INTEGER, integers_in, ierr)
  end function

  ! The integers from first to last.
  pure function span(first, last)
    integer, intent(in) :: first, last
    integer :: span(max(0, last - first + 1)), i
    span = [(i, i = first, last)]
  end function

  subroutine await(request)
    HANDLE(MPI_Request), intent(inout) :: request
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
  end subroutine
end module
