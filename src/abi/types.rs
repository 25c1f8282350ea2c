//! The C types of `mpi.h`, as the entry points spell them. Those of callbacks are generated.

use std::ffi::c_int;

use super::{MPI_Status, RawHandle};

pub type MPI_Aint = isize;
pub type MPI_Offset = i64;
pub type MPI_Count = i64;
pub type MPI_Fint = c_int;
pub type MPI_F08_status = MPI_Status;

pub type MPI_Comm = RawHandle;
pub type MPI_Datatype = RawHandle;
pub type MPI_Errhandler = RawHandle;
pub type MPI_Group = RawHandle;
pub type MPI_Info = RawHandle;
pub type MPI_Message = RawHandle;
pub type MPI_Op = RawHandle;
pub type MPI_Request = RawHandle;
pub type MPI_Session = RawHandle;
pub type MPI_Win = RawHandle;
pub type MPI_File = usize;

pub type MPI_T_enum = usize;
pub type MPI_T_cvar_handle = usize;
pub type MPI_T_pvar_handle = usize;
pub type MPI_T_pvar_session = usize;
pub type MPI_T_event_registration = usize;
pub type MPI_T_event_instance = usize;
pub type MPI_T_cb_safety = c_int;
pub type MPI_T_source_order = c_int;
