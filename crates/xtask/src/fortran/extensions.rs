//! The vendors' Fortran extensions that this library lacks. Each is exported, and reports that.

use crate::constants::Abi;

/// Names after `MPIX_`, by the number of arguments before `ierror`.
fn table(abi: Abi) -> &'static [(usize, &'static str)] {
    match abi {
        Abi::Standard => &[],
        Abi::OpenMpi => &[
            (1, "Comm_failure_ack Comm_revoke"),
            (2, "Comm_agree Comm_failure_get_acked Comm_get_failed Comm_is_revoked Comm_shrink"),
            (3, "Comm_ack_failed Comm_iagree"),
        ],
        Abi::Mpich => &[
            (
                1,
                "Comm_failure_ack Comm_revoke Request_is_complete Start_progress_thread Stop_progress_thread",
            ),
            (1, "Stream_free Stream_progress Threadcomm_finish Threadcomm_free Threadcomm_start"),
            (2, "Comm_agree Comm_failure_get_acked Comm_get_failed Comm_shrink Comm_test_threadcomm"),
            (2, "Stream_create Wait_enqueue"),
            (3, "Comm_get_stream Stream_comm_create Threadcomm_init Waitall_enqueue"),
            (4, "Info_set_hex Stream_comm_create_multiplex"),
            (6, "Allreduce_enqueue Send_enqueue"),
            (7, "Irecv_enqueue Isend_enqueue Recv_enqueue"),
            (8, "Stream_send"),
            (9, "Stream_irecv Stream_isend Stream_recv"),
        ],
    }
}

/// Each extension's name, and its number of arguments before `ierror`.
pub fn unsupported(abi: Abi) -> impl Iterator<Item = (String, usize)> {
    table(abi)
        .iter()
        .flat_map(|&(count, names)| names.split(' ').map(move |name| (format!("MPIX_{name}"), count)))
}
