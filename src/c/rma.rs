//! One-sided communication.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Accumulate(
    mpi: &Mpi,
    origin_addr: InBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    op: OpArg,
    win: &WinObject,
    form: RmaForm,
) -> Result {
    unsupported()
}

pub fn MPI_Compare_and_swap(
    mpi: &Mpi,
    origin_addr: InBuffer,
    compare_addr: InBuffer,
    result_addr: OutBuffer,
    datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    win: &WinObject,
) -> Result {
    unsupported()
}

pub fn MPI_Fetch_and_op(
    mpi: &Mpi,
    origin_addr: InBuffer,
    result_addr: OutBuffer,
    datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    op: OpArg,
    win: &WinObject,
) -> Result {
    unsupported()
}

pub fn MPI_Get(
    mpi: &Mpi,
    origin_addr: OutBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    win: &WinObject,
    form: RmaForm,
) -> Result {
    unsupported()
}

pub fn MPI_Get_accumulate(
    mpi: &Mpi,
    origin_addr: InBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    result_addr: OutBuffer,
    result_count: Count,
    result_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    op: OpArg,
    win: &WinObject,
    form: RmaForm,
) -> Result {
    unsupported()
}

pub fn MPI_Put(
    mpi: &Mpi,
    origin_addr: InBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    win: &WinObject,
    form: RmaForm,
) -> Result {
    unsupported()
}

pub fn MPI_Win_allocate(
    mpi: &Mpi,
    size: Aint,
    disp_unit: Displacement,
    info: Option<&Info>,
    comm: &CommObject,
    baseptr: Out<Pointer>,
    win: Out<WinObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Win_allocate_shared(
    mpi: &Mpi,
    size: Aint,
    disp_unit: Displacement,
    info: Option<&Info>,
    comm: &CommObject,
    baseptr: Out<Pointer>,
    win: Out<WinObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Win_attach(mpi: &Mpi, win: &WinObject, base: OutBuffer, size: Aint) -> Result {
    unsupported()
}

pub fn MPI_Win_complete(mpi: &Mpi, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_create(
    mpi: &Mpi,
    base: OutBuffer,
    size: Aint,
    disp_unit: Displacement,
    info: Option<&Info>,
    comm: &CommObject,
    win: Out<WinObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Win_create_dynamic(
    mpi: &Mpi,
    info: Option<&Info>,
    comm: &CommObject,
    win: Out<WinObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Win_detach(mpi: &Mpi, win: &WinObject, base: InBuffer) -> Result {
    unsupported()
}

pub fn MPI_Win_fence(mpi: &Mpi, assert: Int, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_flush(mpi: &Mpi, rank: Rank, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_flush_all(mpi: &Mpi, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_flush_local(mpi: &Mpi, rank: Rank, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_flush_local_all(mpi: &Mpi, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_free(mpi: &Mpi, win: InOut<WinObject>) -> Result {
    unsupported()
}

pub fn MPI_Win_get_group(mpi: &Mpi, win: &WinObject, group: Out<GroupObject>) -> Result {
    unsupported()
}

pub fn MPI_Win_get_info(mpi: &Mpi, win: &WinObject, info_used: Out<Info>) -> Result {
    unsupported()
}

pub fn MPI_Win_lock(mpi: &Mpi, lock_type: Int, rank: Rank, assert: Int, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_lock_all(mpi: &Mpi, assert: Int, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_post(mpi: &Mpi, group: &GroupObject, assert: Int, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_set_info(mpi: &Mpi, win: &WinObject, info: Option<&Info>) -> Result {
    unsupported()
}

pub fn MPI_Win_shared_query(
    mpi: &Mpi,
    win: &WinObject,
    rank: Rank,
    size: Out<Aint>,
    disp_unit: Out<Displacement>,
    baseptr: Out<Pointer>,
) -> Result {
    unsupported()
}

pub fn MPI_Win_start(mpi: &Mpi, group: &GroupObject, assert: Int, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_sync(mpi: &Mpi, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_test(mpi: &Mpi, win: &WinObject, flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Win_unlock(mpi: &Mpi, rank: Rank, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_unlock_all(mpi: &Mpi, win: &WinObject) -> Result {
    unsupported()
}

pub fn MPI_Win_wait(mpi: &Mpi, win: &WinObject) -> Result {
    unsupported()
}
