! ranks: 1 2 3 5 8
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! Every collective in every form. Rank r contributes 100 r, 100 r + 1, and so on.
#include "support/harness.h"
program collectives
  use harness
  implicit none
  integer, allocatable, asynchronous :: mine(:), got(:)
  integer, allocatable :: all_ranks(:)
  integer(ck), allocatable :: ones(:)
  integer(dk), allocatable :: ordered(:), reversed(:), byte_offsets(:)
  HANDLE(MPI_Datatype), allocatable :: types(:)
  HANDLE(MPI_Datatype) :: no_types(1)
  HANDLE(MPI_Request) :: request
  integer :: root

  call start()
  root = ranks / 2
  allocate (all_ranks(ranks), mine(ranks), got(ranks + 1), ones(ranks), types(ranks))
  allocate (ordered(ranks), reversed(ranks), byte_offsets(ranks))
  all_ranks = span(0, ranks - 1)
  mine = 100 * rank + all_ranks
  got = -1
  ones = 1
  ordered = all_ranks
  reversed = ranks - 1 - all_ranks
  byte_offsets = integer_bytes * all_ranks
  types = MPI_INTEGER
  no_types = MPI_DATATYPE_NULL
#define CASES "collective_cases.h"
#include "support/each_form.h"
  call finish()
contains
  subroutine got_is(expected)
    integer, intent(in) :: expected(:)
    CHECK(all(got(:size(expected)) == expected))
    got = -1
  end subroutine
end program
