! ranks: 2
! variant: -DMPIF_H -fallow-argument-mismatch -w
! variant: -DMPI_F08
! Start and finish, timers, memory, info objects and error codes.
#include "support/harness.h"
program environment
  use harness
  implicit none
  logical :: flag
  integer :: provided, level
#if MPI_STANDARD >= 40
  HANDLE(MPI_Info) :: early_environment
#endif

  call MPI_Initialized(flag, ierr)
  if (flag) error stop 'initialised too early'
#if MPI_STANDARD >= 40
  call MPI_Info_create_env(early_environment, ierr)
#endif
  ierr = -1
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierr)
  CHECK(ierr == MPI_SUCCESS .and. provided >= MPI_THREAD_FUNNELED)
  call start()
  call MPI_Query_thread(level, ierr)
  call MPI_Is_thread_main(flag, ierr)
  CHECK(level == provided .and. flag)
  call MPI_Finalized(flag, ierr)
  CHECK(.not. flag)
  call MPI_Pcontrol(1)

  call names_are_padded_with_blanks()
  call timers_advance()
  call allocated_memory_is_usable()
  call info_strings_lose_their_blanks()
  call added_error_codes_have_class_and_text()
#if MPI_STANDARD >= 40
  call info_strings_report_their_length()
#endif
#if MPI_STANDARD >= 50
  call abi_describes_this_compiler()
#endif

  call finish()
  call MPI_Finalized(flag, ierr)
  if (.not. flag) error stop 'not finalised'
contains
  subroutine names_are_padded_with_blanks()
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
    character(MPI_MAX_PROCESSOR_NAME) :: host
    integer :: length, major, minor
    library = repeat('x', len(library))
    call MPI_Get_library_version(library, length, ierr)
    CHECK(length > 0 .and. library(length + 1:) == '' .and. index(library, c_null_char) == 0)
    host = repeat('x', len(host))
    call MPI_Get_processor_name(host, length, ierr)
    CHECK(length > 0 .and. length == len_trim(host))
    call MPI_Get_version(major, minor, ierr)
    CHECK(major >= MPI_VERSION .and. minor >= 0)
  end subroutine

  subroutine timers_advance()
    double precision :: began, tick
    began = MPI_Wtime()
    tick = MPI_Wtick()
    CHECK(tick > 0 .and. tick < 0.1d0)
    do while (MPI_Wtime() <= began)
    end do
  end subroutine

  subroutine allocated_memory_is_usable()
    type(c_ptr) :: memory
    integer, pointer :: numbers(:)
    integer(ak) :: first, last
    call MPI_Alloc_mem(100_ak * integer_bytes, MPI_INFO_NULL, memory, ierr)
    call c_f_pointer(memory, numbers, [100])
    numbers = span(1, 100)
    call MPI_Get_address(numbers(1), first, ierr)
    call MPI_Get_address(numbers(100), last, ierr)
    CHECK(first == transfer(memory, first) .and. sum(numbers) == 5050)
#if !defined MPIF_H || MPI_STANDARD != 40
    CHECK(MPI_Aint_diff(last, first) == 99 * integer_bytes)
    CHECK(MPI_Aint_add(first, 99_ak * integer_bytes) == last)
#endif
    call MPI_Free_mem(numbers, ierr)
  end subroutine

  subroutine info_strings_lose_their_blanks()
    HANDLE(MPI_Info) :: info, copy
    character(MPI_MAX_INFO_KEY) :: key
    character(12) :: text
    integer :: length, keys
    call MPI_Info_create(info, ierr)
    call MPI_Info_set(info, '  colour  ', '  deep red  ', ierr)
    call MPI_Info_dup(info, copy, ierr)
    call MPI_Info_delete(info, ' colour', ierr)
    call MPI_Info_get_nkeys(info, keys, ierr)
    CHECK(keys == 0)
    call MPI_Info_get_nthkey(copy, 0, key, ierr)
    CHECK(key == 'colour')
    call MPI_Info_get_valuelen(copy, key, length, flag, ierr)
    CHECK(flag .and. length == 8)
    call MPI_Info_get(copy, key, len(text), text, flag, ierr)
    CHECK(flag .and. text == 'deep red')
    call MPI_Info_get(copy, 'absent', len(text), text, flag, ierr)
    CHECK(.not. flag .and. text == 'deep red')
    call MPI_Info_free(info, ierr)
    call MPI_Info_free(copy, ierr)
    CHECK(info == MPI_INFO_NULL)
  end subroutine

  subroutine added_error_codes_have_class_and_text()
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: class, code, length
    call MPI_Add_error_class(class, ierr)
    call MPI_Add_error_code(class, code, ierr)
    call MPI_Add_error_string(code, ' out of tea   ', ierr)
    call MPI_Error_string(code, text, length, ierr)
    CHECK(class_of(code) == class)
    CHECK(text == ' out of tea' .and. length == 11)
#if MPI_STANDARD >= 41
    call MPI_Remove_error_string(code, ierr)
    call MPI_Error_string(code, text, length, ierr)
    CHECK(text /= ' out of tea')
    call MPI_Remove_error_code(code, ierr)
    call MPI_Remove_error_class(class, ierr)
    CHECK(ierr == MPI_SUCCESS)
#endif
  end subroutine

#if MPI_STANDARD >= 40
  subroutine info_strings_report_their_length()
    HANDLE(MPI_Info) :: info
    character(8) :: text
    integer :: length, keys, early_keys
    call MPI_Info_create_env(info, ierr)
    call MPI_Info_get_nkeys(info, keys, ierr)
    call MPI_Info_get_nkeys(early_environment, early_keys, ierr)
    call MPI_Info_free(early_environment, ierr)
    CHECK(keys == early_keys)
    call MPI_Info_set(info, 'key', 'abcdef', ierr)
    text = 'same'
    length = 0
    call MPI_Info_get_string(info, 'key', length, text, flag, ierr)
    CHECK(flag .and. length == 6 .and. text == 'same')
    call MPI_Info_get_string(info, 'key', length, text, flag, ierr)
    CHECK(flag .and. length == 6 .and. text == 'abcdef')
    length = 3
    call MPI_Info_get_string(info, 'absent', length, text, flag, ierr)
    CHECK(.not. flag .and. length == 3 .and. text == 'abcdef')
    call MPI_Info_get_string(info, 'key', length, text, flag, ierr)
    CHECK(flag .and. length == 6 .and. text == 'abc')
    call MPI_Info_free(info, ierr)
  end subroutine
#endif

#if MPI_STANDARD >= 50
  subroutine abi_describes_this_compiler()
    HANDLE(MPI_Info) :: info
    character(8) :: text
    logical :: true, false
    integer :: major, minor, length, bytes
    call MPI_Abi_get_version(major, minor, ierr)
    CHECK(major == MPI_ABI_VERSION .and. minor == MPI_ABI_SUBVERSION)
    call MPI_Abi_get_info(info, ierr)
    length = len(text)
    call MPI_Info_get_string(info, 'mpi_aint_size', length, text, flag, ierr)
    read (text, *) bytes
    CHECK(flag .and. bytes == storage_size(0_ak) / 8)
    call MPI_Info_free(info, ierr)

    call MPI_Abi_get_fortran_booleans(integer_bytes, true, false, flag, ierr)
    CHECK(flag .and. true .and. .not. false)
    call MPI_Abi_get_fortran_info(info, ierr)
    length = len(text)
    call MPI_Info_get_string(info, 'mpi_integer_size', length, text, flag, ierr)
    read (text, *) bytes
    CHECK(flag .and. bytes == integer_bytes)

    ! A library that knows its Fortran compiler refuses to be told again.
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierr)
    call MPI_Abi_set_fortran_info(info, ierr)
    CHECK(class_of(ierr) == MPI_ERR_ABI)
    call MPI_Abi_set_fortran_booleans(integer_bytes, true, false, ierr)
    CHECK(class_of(ierr) == MPI_ERR_ABI)
    call MPI_Info_free(info, ierr)
    call MPI_Get_hw_resource_info(info, ierr)
    CHECK(ierr == MPI_SUCCESS .and. info /= MPI_INFO_NULL)
    call MPI_Info_free(info, ierr)
  end subroutine
#endif
end program
