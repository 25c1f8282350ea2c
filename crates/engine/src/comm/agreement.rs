//! Makes a collective call fail on all ranks if it fails on one, so that none is left waiting.

use crate::coll::CollOp;
use crate::{Class, Error, Result};

/// Collective. Gives every rank the error of the lowest rank that has one.
pub async fn first_error(coll: &CollOp, own: Option<&Error>) -> Result {
    let summary = own.map_or(0, |error| (error.cause().len() as u64 + 1) << u8::BITS | error.class() as u64);
    let summaries = coll.allgather_words([summary]).await;
    let Some(rank) = summaries.iter().position(|&[summary]| summary != 0) else { return Ok(()) };
    let (len, class) = ((summaries[rank][0] >> u8::BITS) as usize - 1, summaries[rank][0] as u8);
    let mut cause: Vec<_> = own.map_or("", Error::cause).bytes().map(u64::from).collect();
    cause.resize(len, 0);
    coll.bcast_words(&mut cause, rank).await;
    if let Some(own) = own.filter(|_| rank == coll.rank()) {
        return Err(own.clone());
    }
    let bytes: Vec<_> = cause.into_iter().map(|byte| byte as u8).collect();
    let cause = String::from_utf8_lossy(&bytes);
    Err(Error::new(Class::numbered(class), format_args!("on rank {rank}, {cause}")))
}

/// Collective. As [`first_error`], but a rank whose own arguments are bad keeps its own error.
pub async fn agree<T>(coll: &CollOp, arguments: Result<T>) -> Result<T> {
    let agreed = first_error(coll, arguments.as_ref().err()).await;
    arguments.and_then(|arguments| agreed.map(|()| arguments))
}
