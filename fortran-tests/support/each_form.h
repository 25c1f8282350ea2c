! Includes the file CASES once for each form of a collective: blocking, nonblocking and
! persistent. In it, FORM(Bcast) is the form's call, REST its last arguments, and
! COMPLETE whatever must follow. The includer declares `request`.
#define FORM(name) MPI_/**/name
#define REST ierr
#define COMPLETE continue
#include CASES
#undef FORM
#undef REST
#undef COMPLETE

#define FORM(name) MPI_I/**/name
#define REST request, ierr
#define COMPLETE call await(request)
#include CASES
#undef FORM
#undef REST
#undef COMPLETE

#if MPI_STANDARD >= 40
#define FORM(name) MPI_/**/name/**/_init
#define REST MPI_INFO_NULL, request, ierr
#define COMPLETE call MPI_Start(request, ierr); call await(request); call MPI_Request_free(request, ierr)
#include CASES
#endif
