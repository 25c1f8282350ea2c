//! The C types of `mpi.h`, as the entry points spell them.

use std::ffi::{c_int, c_void};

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

// Callbacks arrive as plain addresses: some are sentinels, and some are Fortran procedures.
pub type MPI_Comm_copy_attr_function = c_void;
pub type MPI_Comm_delete_attr_function = c_void;
pub type MPI_Comm_errhandler_function = c_void;
pub type MPI_Copy_function = c_void;
pub type MPI_Datarep_conversion_function = c_void;
pub type MPI_Datarep_conversion_function_c = c_void;
pub type MPI_Datarep_extent_function = c_void;
pub type MPI_Delete_function = c_void;
pub type MPI_File_errhandler_function = c_void;
pub type MPI_Grequest_cancel_function = c_void;
pub type MPI_Grequest_free_function = c_void;
pub type MPI_Grequest_query_function = c_void;
pub type MPI_Session_errhandler_function = c_void;
pub type MPI_T_event_cb_function = c_void;
pub type MPI_T_event_dropped_cb_function = c_void;
pub type MPI_T_event_free_cb_function = c_void;
pub type MPI_Type_copy_attr_function = c_void;
pub type MPI_Type_delete_attr_function = c_void;
pub type MPI_User_function = c_void;
pub type MPI_User_function_c = c_void;
pub type MPI_Win_copy_attr_function = c_void;
pub type MPI_Win_delete_attr_function = c_void;
pub type MPI_Win_errhandler_function = c_void;
