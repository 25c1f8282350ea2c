! ranks: 1
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! variant: -DMPI_F08 -DLARGE_COUNT
! Each constructor selects the elements that the standard says, and the queries describe it.
#include "support/harness.h"
program datatypes
  use harness
  implicit none
  integer(bk), parameter :: word = integer_bytes
  HANDLE(MPI_Datatype) :: made
  integer :: numbers(0:23)

  call start()
  numbers = span(0, 23)
  call constructors_select_their_elements()
  call contents_give_back_the_arguments()
  call bounds_follow_resizing()
  call elements_count_part_of_a_type()
  call absolute_addresses_start_at_bottom()
  call packed_data_unpacks()
  call kinds_have_matching_types()
  call finish()
contains
  ! Checks that one element of `made` holds these numbers, and frees it.
  subroutine selects(expected)
    integer, intent(in) :: expected(:)
    integer :: got(24)
    STATUS(status)
    call MPI_Type_commit(made, ierr)
    call MPI_Sendrecv(numbers, one, made, 0, 0, got, 24_ck, MPI_INTEGER, 0, 0, MPI_COMM_SELF, status, ierr)
    CHECK(integers_in(status) == size(expected))
    CHECK(all(got(:size(expected)) == expected))
    call MPI_Type_free(made, ierr)
    CHECK(made == MPI_DATATYPE_NULL)
  end subroutine

  subroutine constructors_select_their_elements()
    call MPI_Type_dup(MPI_2INTEGER, made, ierr)
    call selects([0, 1])
    call MPI_Type_contiguous(3_ck, MPI_INTEGER, made, ierr)
    call selects([0, 1, 2])
    call MPI_Type_vector(two, two, 5_ck, MPI_INTEGER, made, ierr)
    call selects([0, 1, 5, 6])
    call MPI_Type_create_hvector(two, one, 7 * word, MPI_INTEGER, made, ierr)
    call selects([0, 7])
    call MPI_Type_indexed(two, [two, one], [4_ck, 1_ck], MPI_INTEGER, made, ierr)
    call selects([4, 5, 1])
    call MPI_Type_create_hindexed(two, [one, two], [9, 2] * word, MPI_INTEGER, made, ierr)
    call selects([9, 2, 3])
    call MPI_Type_create_indexed_block(two, two, [6_ck, 0_ck], MPI_INTEGER, made, ierr)
    call selects([6, 7, 0, 1])
    call MPI_Type_create_hindexed_block(two, one, [3, 8] * word, MPI_INTEGER, made, ierr)
    call selects([3, 8])
    call MPI_Type_create_struct(two, [one, two], [5, 1] * word, [MPI_INTEGER, MPI_INTEGER], made, ierr)
    call selects([5, 1, 2])
    call MPI_Type_create_subarray(2, [4_ck, 6_ck], [two, two], [one, 3_ck], MPI_ORDER_FORTRAN, &
                                  MPI_INTEGER, made, ierr)
    call selects([13, 14, 17, 18])
    call MPI_Type_create_darray(2, 1, 2, [4_ck, two], [MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE], &
                                [1, MPI_DISTRIBUTE_DFLT_DARG], [2, 1], MPI_ORDER_FORTRAN, MPI_INTEGER, made, ierr)
    call selects([1, 3, 5, 7])
  end subroutine

  subroutine contents_give_back_the_arguments()
    HANDLE(MPI_Datatype) :: types(3)
    integer(ck) :: integer_count, address_count, type_count
    integer(ak) :: addresses(2)
    integer :: combiner, integers(3), length
    character(MPI_MAX_OBJECT_NAME) :: name
#ifdef LARGE_COUNT
    integer(ck) :: large_count, large(5)
#endif
    call MPI_Type_create_struct(two, [one, two], [0_bk, 16_bk], [MPI_REAL, MPI_LOGICAL], made, ierr)
    types = MPI_CHARACTER
#ifdef LARGE_COUNT
    call MPI_Type_get_envelope(made, integer_count, address_count, large_count, type_count, combiner, ierr)
    call MPI_Type_get_contents(made, integer_count, address_count, large_count, 3_ck, &
                               integers, addresses, large, types, ierr)
    CHECK(large_count == 5 .and. all(large == [2, 1, 2, 0, 16]))
#else
    call MPI_Type_get_envelope(made, integer_count, address_count, type_count, combiner, ierr)
    call MPI_Type_get_contents(made, integer_count, address_count, 3, integers, addresses, types, ierr)
    CHECK(all(integers == [2, 1, 2]) .and. all(addresses == [0, 16]))
#endif
    CHECK(combiner == MPI_COMBINER_STRUCT .and. type_count == 2)
    CHECK(types(1) == MPI_REAL .and. types(2) == MPI_LOGICAL)

    call MPI_Type_set_name(made, ' mixed  ', ierr)
    call MPI_Type_get_name(made, name, length, ierr)
    CHECK(name == ' mixed' .and. length == 6)
    call MPI_Type_get_name(MPI_DOUBLE_PRECISION, name, length, ierr)
    CHECK(name == 'MPI_DOUBLE_PRECISION')
    call MPI_Type_get_name(MPI_C_COMPLEX, name, length, ierr)
    CHECK(name == 'MPI_C_COMPLEX')
    call MPI_Type_free(made, ierr)
  end subroutine

  subroutine bounds_follow_resizing()
    integer(ck) :: bytes
    integer(bk) :: lower, extent
    integer(MPI_COUNT_KIND) :: wide_lower, wide_extent, wide_bytes
    call MPI_Type_create_resized(MPI_INTEGER, -8_bk, 40_bk, made, ierr)
    call MPI_Type_size(made, bytes, ierr)
    call MPI_Type_size_x(made, wide_bytes, ierr)
    CHECK(bytes == word .and. wide_bytes == word)
    call MPI_Type_get_extent(made, lower, extent, ierr)
    call MPI_Type_get_extent_x(made, wide_lower, wide_extent, ierr)
    CHECK(lower == -8 .and. extent == 40 .and. wide_lower == -8 .and. wide_extent == 40)
    call MPI_Type_get_true_extent(made, lower, extent, ierr)
    call MPI_Type_get_true_extent_x(made, wide_lower, wide_extent, ierr)
    CHECK(lower == 0 .and. extent == word .and. wide_lower == 0 .and. wide_extent == word)
    call MPI_Type_free(made, ierr)
  end subroutine

  subroutine elements_count_part_of_a_type()
    integer(MPI_COUNT_KIND), parameter :: huge_count = 5000000001_MPI_COUNT_KIND
    integer(MPI_COUNT_KIND) :: wide_elements
    integer(ck) :: elements, whole
    STATUS(status)
    call MPI_Type_contiguous(two, MPI_INTEGER, made, ierr)
    call MPI_Type_commit(made, ierr)
#if MPI_STANDARD >= 41
    call MPI_Status_set_elements(status, MPI_INTEGER, 3_ck, ierr)
#else
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, ierr)
#endif
    call MPI_Get_elements(status, made, elements, ierr)
    call MPI_Get_count(status, made, whole, ierr)
    CHECK(elements == 3 .and. whole == MPI_UNDEFINED)
    call MPI_Status_set_elements_x(status, MPI_INTEGER, huge_count, ierr)
    call MPI_Get_elements_x(status, made, wide_elements, ierr)
    CHECK(wide_elements == huge_count)
    call MPI_Type_free(made, ierr)
  end subroutine

  subroutine absolute_addresses_start_at_bottom()
    integer, volatile :: target
    integer(ak) :: address
    call MPI_Get_address(MPI_BOTTOM, address, ierr)
    CHECK(address == 0)
    call MPI_Get_address(target, address, ierr)
    call MPI_Type_create_hindexed(one, [one], [int(address, bk)], MPI_INTEGER, made, ierr)
    call MPI_Type_commit(made, ierr)
    call MPI_Sendrecv(42, one, MPI_INTEGER, 0, 0, MPI_BOTTOM, one, made, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierr)
#if MPI_STANDARD >= 41
    call MPI_F_sync_reg(target)
#endif
    CHECK(target == 42)
    call MPI_Type_free(made, ierr)
  end subroutine

  subroutine packed_data_unpacks()
    character(64) :: packed
    integer(ck) :: position, bound
    integer(bk) :: external_position, external_bytes
    integer :: got(2)
    position = 0
    call MPI_Pack(numbers(5), two, MPI_INTEGER, packed, 64_ck, position, world, ierr)
    call MPI_Pack_size(two, MPI_INTEGER, world, bound, ierr)
    CHECK(position > 0 .and. position <= bound)
    position = 0
    call MPI_Unpack(packed, 64_ck, position, got, two, MPI_INTEGER, world, ierr)
    CHECK(all(got == [5, 6]))

    external_position = 0
    call MPI_Pack_external('external32  ', numbers(1), two, MPI_INTEGER, packed, 64_bk, external_position, ierr)
    call MPI_Pack_external_size('external32', two, MPI_INTEGER, external_bytes, ierr)
    CHECK(external_position == 8 .and. external_bytes == 8)
    CHECK(packed(:4) == repeat(achar(0), 3) // achar(1))
    external_position = 0
    call MPI_Unpack_external('external32', packed, 8_bk, external_position, got, two, MPI_INTEGER, ierr)
    CHECK(all(got == [1, 2]))
  end subroutine

  subroutine has_bits(bits)
    integer, intent(in) :: bits
    integer :: bytes
    call MPI_Type_size(made, bytes, ierr)
    CHECK(8 * bytes == bits)
  end subroutine

  subroutine kinds_have_matching_types()
    integer, parameter :: short = selected_int_kind(4), precise = selected_real_kind(12, 200)
    call MPI_Type_create_f90_integer(4, made, ierr)
    call has_bits(storage_size(0_short))
    call MPI_Type_create_f90_real(12, 200, made, ierr)
    call has_bits(storage_size(0.0_precise))
    call MPI_Type_create_f90_complex(12, MPI_UNDEFINED, made, ierr)
    call has_bits(2 * storage_size(0.0_precise))
    call MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, made, ierr)
    call has_bits(64)
#ifndef MPIF_H
    block
      complex :: waves(2)
      integer :: bytes
      waves = 0
      call MPI_Sizeof(waves, bytes, ierr)
      CHECK(8 * bytes == storage_size(waves) .and. ierr == MPI_SUCCESS)
      call MPI_Sizeof(0_short, bytes, ierr)
      CHECK(8 * bytes == storage_size(0_short))
    end block
#endif
#if MPI_STANDARD >= 41
    call MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, made, ierr)
    CHECK(made == MPI_DOUBLE_INT)
#endif
  end subroutine
end program
