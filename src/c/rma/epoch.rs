//! The calls that open, flush and close a window's epochs.
#![forbid(unsafe_code)]

use fastbox_engine::rma::LockKind;

use crate::c::diag::tapped;
use crate::c::prelude::*;

const ALL_ASSERTIONS: i32 = abi::MPI_MODE_NOCHECK
    | abi::MPI_MODE_NOSTORE
    | abi::MPI_MODE_NOPUT
    | abi::MPI_MODE_NOPRECEDE
    | abi::MPI_MODE_NOSUCCEED;

/// Checks `assert`, and says whether it has `mode`. An assertion that means nothing to a call is ignored.
fn asserts(assert: Int, mode: i32) -> Result<bool> {
    ensure!(
        assert.get() & !ALL_ASSERTIONS == 0,
        Assert,
        "assert is {assert}, which is no sum of MPI_MODE_NO* flags"
    );
    Ok(assert.get() & mode != 0)
}

pub fn MPI_Win_fence(_mpi: &Mpi, assert: Int, win: &WinObject) -> Result {
    Ok(win.window.fence(!asserts(assert, abi::MPI_MODE_NOSUCCEED)?)?)
}

pub fn MPI_Win_post(_mpi: &Mpi, group: &GroupObject, assert: Int, win: &WinObject) -> Result {
    asserts(assert, 0)?;
    Ok(win.window.post(&group.group)?)
}

pub fn MPI_Win_start(_mpi: &Mpi, group: &GroupObject, assert: Int, win: &WinObject) -> Result {
    asserts(assert, 0)?;
    Ok(win.window.start(&group.group)?)
}

pub fn MPI_Win_complete(_mpi: &Mpi, win: &WinObject) -> Result {
    Ok(win.window.complete()?)
}

pub fn MPI_Win_wait(_mpi: &Mpi, win: &WinObject) -> Result {
    Ok(win.window.wait()?)
}

pub fn MPI_Win_test(_mpi: &Mpi, win: &WinObject, flag: Out<bool>) -> Result {
    flag.set(tapped::polled(win.window.test()?.then_some(())).is_some());
    Ok(())
}

pub fn MPI_Win_lock(_mpi: &Mpi, lock_type: Int, rank: Rank, assert: Int, win: &WinObject) -> Result {
    let kind = match lock_type.get() {
        abi::MPI_LOCK_SHARED => LockKind::Shared,
        abi::MPI_LOCK_EXCLUSIVE => LockKind::Exclusive,
        _ => {
            return Err(failure!(
                Locktype,
                "lock_type is {lock_type}, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE"
            ));
        }
    };
    let trusted = asserts(assert, abi::MPI_MODE_NOCHECK)?;
    Ok(win.peer(rank)?.map_or(Ok(()), |rank| win.window.lock(rank, kind, trusted))?)
}

pub fn MPI_Win_unlock(_mpi: &Mpi, rank: Rank, win: &WinObject) -> Result {
    Ok(win.peer(rank)?.map_or(Ok(()), |rank| win.window.unlock(rank))?)
}

pub fn MPI_Win_lock_all(_mpi: &Mpi, assert: Int, win: &WinObject) -> Result {
    Ok(win.window.lock_all(asserts(assert, abi::MPI_MODE_NOCHECK)?)?)
}

pub fn MPI_Win_unlock_all(_mpi: &Mpi, win: &WinObject) -> Result {
    Ok(win.window.unlock_all()?)
}

#[inline(always)]
fn flush<P: Pass>(rank: Rank, win: &WinObject, only_locally: bool) -> P::Outcome {
    let done = P::tries_short_cut() && win.window.try_flush(rank.get() as usize, only_locally);
    P::after_short_cut(done, || match win.peer(rank)? {
        Some(rank) if !done => Ok(win.window.flush(rank, only_locally)?),
        Some(_) => Ok(()),
        None => {
            win.window.be_fair();
            Ok(())
        }
    })
}

#[inline(always)]
pub fn MPI_Win_flush<P: Pass>(_mpi: &Mpi, rank: Rank, win: &WinObject) -> P::Outcome {
    flush::<P>(rank, win, false)
}

#[inline(always)]
pub fn MPI_Win_flush_local<P: Pass>(_mpi: &Mpi, rank: Rank, win: &WinObject) -> P::Outcome {
    flush::<P>(rank, win, true)
}

pub fn MPI_Win_flush_all(_mpi: &Mpi, win: &WinObject) -> Result {
    Ok(win.window.flush_all(false)?)
}

pub fn MPI_Win_flush_local_all(_mpi: &Mpi, win: &WinObject) -> Result {
    Ok(win.window.flush_all(true)?)
}

pub fn MPI_Win_sync(_mpi: &Mpi, win: &WinObject) -> Result {
    win.window.sync();
    Ok(())
}
