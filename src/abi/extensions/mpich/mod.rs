//! MPICH's extensions.

mod attributes;
mod callbacks;

use std::ffi::c_int;

use crate::c::entry::{Target, always_available, arg};
use crate::c::prelude::*;

unsupported_functions! {
    MPIX_Allreduce_enqueue MPIX_Allreduce_enqueue_c MPIX_Async_get_state MPIX_Async_spawn MPIX_Async_start
    MPIX_Comm_agree MPIX_Comm_failure_ack MPIX_Comm_failure_get_acked MPIX_Comm_get_failed MPIX_Comm_get_stream
    MPIX_Comm_revoke MPIX_Comm_shrink MPIX_Comm_test_threadcomm MPIX_Grequest_class_allocate
    MPIX_Grequest_class_create MPIX_Grequest_start MPIX_Info_set_hex MPIX_Irecv_enqueue MPIX_Irecv_enqueue_c
    MPIX_Isend_enqueue MPIX_Isend_enqueue_c MPIX_Recv_enqueue MPIX_Recv_enqueue_c MPIX_Request_is_complete
    MPIX_Send_enqueue MPIX_Send_enqueue_c MPIX_Start_progress_thread MPIX_Stop_progress_thread
    MPIX_Stream_comm_create MPIX_Stream_comm_create_multiplex MPIX_Stream_create MPIX_Stream_free
    MPIX_Stream_irecv MPIX_Stream_irecv_c MPIX_Stream_isend MPIX_Stream_isend_c MPIX_Stream_progress
    MPIX_Stream_recv MPIX_Stream_recv_c MPIX_Stream_send MPIX_Stream_send_c MPIX_Threadcomm_finish
    MPIX_Threadcomm_free MPIX_Threadcomm_init MPIX_Threadcomm_start MPIX_Type_iov MPIX_Type_iov_len
    MPIX_Wait_enqueue MPIX_Waitall_enqueue
}

absent_accelerators!(MPIX_Query_cuda_support MPIX_Query_hip_support MPIX_Query_ze_support);

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPIX_GPU_query_support(_gpu_type: c_int, is_supported: *mut c_int) -> c_int {
    always_available(&"MPIX_GPU_query_support", Target::Process, |_| {
        // SAFETY: it is the caller's result.
        unsafe { arg::<Out<bool>>(is_supported, &Param("is_supported", false)) }?.set(false);
        Ok(())
    })
}

/// How MPICH 5's Fortran library writes a LOGICAL.
#[unsafe(no_mangle)]
static MPIR_fortran_true: c_int = 1;
#[unsafe(no_mangle)]
static MPIR_fortran_false: c_int = 0;
