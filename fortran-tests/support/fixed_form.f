C     mpif.h in fixed form, for strict_header.f90.
      SUBROUTINE START()
      IMPLICIT NONE
      INCLUDE 'mpif.h'
      INTEGER LEVEL, IERROR
      CALL MPI_INIT_THREAD(MPI_THREAD_SINGLE, LEVEL, IERROR)
      END
