//! The C and Fortran face of Fastbox MPI.
