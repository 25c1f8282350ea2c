//! Partitioned communication. A send and a receive are matched once, when they are made: the sender tells
//! the receiver a new context and how it cuts the data. Then each partition is a message of its own.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use once_cell::unsync::OnceCell;

use super::{Comm, context};
use crate::coll::Channel;
use crate::datatype::{Buffer, Scratch};
use crate::group::Process;
use crate::p2p::{Context, Envelope, Mode, Status};
use crate::progress::{Engine, Event, Request};
use crate::{Result, ensure};

fn label(context: Context, partition: usize) -> Envelope {
    Envelope { context, source: 0, tag: partition as u32 }
}

fn check_partition(partition: i32, partitions: usize) -> Result<usize> {
    let valid = usize::try_from(partition).is_ok_and(|partition| partition < partitions);
    ensure!(valid, Arg, "the partition is {partition}, but the request has {partitions} partitions");
    Ok(partition as usize)
}

pub struct PartitionedSend {
    engine: &'static Engine,
    /// `None` for `MPI_PROC_NULL`.
    peer: Option<Process>,
    context: Context,
    partitions: Vec<Buffer>,
    /// This round's sends, by partition.
    requests: RefCell<Vec<Option<Request>>>,
    /// The round's task, while it waits for a partition to be marked as ready.
    waiter: Cell<Option<Waker>>,
}

impl PartitionedSend {
    pub fn new(comm: &Comm, partitions: Vec<Buffer>, destination: Option<usize>, tag: u32) -> Self {
        let (engine, context) = (comm.engine(), context::allocate(&comm.team));
        let peer = destination.map(|rank| comm.peers.process(rank));
        let cut = [context.0, partitions.len() as u64, partitions.first().map_or(0, Buffer::len) as u64];
        let envelope =
            Envelope { context: comm.team.channel(Channel::Partitioned), source: comm.rank() as u32, tag };
        if let Some(peer) = peer {
            engine.spawn(async move { engine.send_words(&cut, peer, envelope).await });
        }
        Self { engine, peer, context, partitions, requests: RefCell::default(), waiter: Cell::new(None) }
    }

    pub fn start(self: &Rc<Self>) -> impl Future<Output = Result<Status>> + use<> {
        self.requests.replace(self.partitions.iter().map(|_| None).collect());
        let (this, mut sent) = (self.clone(), 0);
        poll_fn(move |context| {
            for request in &mut this.requests.borrow_mut()[sent..] {
                let Some(request) = request else {
                    this.waiter.set(Some(context.waker().clone()));
                    return Poll::Pending;
                };
                ready!(Pin::new(request).poll(context));
                sent += 1;
            }
            Poll::Ready(Ok(Status::EMPTY))
        })
    }

    pub fn mark_ready(&self, partition: i32) -> Result {
        let partition = check_partition(partition, self.partitions.len())?;
        let request = &mut self.requests.borrow_mut()[partition];
        ensure!(request.is_none(), Arg, "partition {partition} is already marked as ready");
        let (data, envelope) = (&self.partitions[partition], label(self.context, partition));
        let send = |peer| self.engine.send(data, peer, envelope, Mode::Standard);
        *request = Some(self.peer.map_or_else(|| self.engine.no_transfer(), send));
        if let Some(waiter) = self.waiter.take() {
            waiter.wake();
        }
        self.engine.wake_sleepers();
        Ok(())
    }
}

/// How the sender cuts the data.
struct Cut {
    context: Context,
    pieces: usize,
    piece_bytes: usize,
}

pub struct PartitionedReceive {
    engine: &'static Engine,
    whole: Buffer,
    partitions: usize,
    status: Cell<Status>,
    cut: OnceCell<Cut>,
    matched: Event,
    /// Pieces cut across elements, so scattered data arrives packed.
    staging: Option<Scratch>,
    /// This round's receives, by piece, once they are posted; each until its data is in place.
    requests: RefCell<Option<Vec<Option<Request>>>>,
    /// All pieces before this one are in place.
    first_missing: Cell<usize>,
}

impl PartitionedReceive {
    pub fn new(comm: &Comm, whole: Buffer, partitions: usize, source: Option<usize>, tag: u32) -> Rc<Self> {
        let engine = comm.engine();
        let this = Rc::new(Self {
            engine,
            staging: whole.contiguous().is_none().then(|| Scratch::new(whole.len())),
            whole,
            partitions,
            status: Cell::new(Status::FROM_NO_PROCESS),
            cut: OnceCell::new(),
            matched: Event::default(),
            requests: RefCell::default(),
            first_missing: Cell::new(0),
        });
        let (receive, context) = (this.clone(), comm.team.channel(Channel::Partitioned));
        engine.spawn(async move {
            let mut words = [0; 3];
            if let Some(source) = source.map(|rank| rank as u32) {
                let arrived = Scratch::of_words(&words);
                engine.receive(arrived.all(), Envelope { context, source, tag }).await;
                words = arrived.span().read(0);
                let (len, room) = (words[1] * words[2], receive.whole.len() as u64);
                receive.status.set(Status::of(&Envelope { context, source, tag }, len, room));
            }
            let (pieces, piece_bytes) = (words[1] as usize, words[2] as usize);
            receive.cut.get_or_init(|| Cut { context: Context(words[0]), pieces, piece_bytes });
            receive.matched.set();
        });
        this
    }

    /// The part of the packed data that a piece fills, as an offset and a length.
    fn range(&self, cut: &Cut, piece: usize) -> (usize, usize) {
        let offset = (piece * cut.piece_bytes).min(self.whole.len());
        (offset, cut.piece_bytes.min(self.whole.len() - offset))
    }

    pub fn start(self: &Rc<Self>) -> impl Future<Output = Result<Status>> + use<> {
        self.requests.take();
        self.first_missing.set(0);
        let this = self.clone();
        async move {
            this.matched.wait().await;
            let cut = this.cut.get().expect("just awaited");
            let target = this.staging.as_ref().map_or_else(|| this.whole.clone(), Scratch::all);
            let post = |piece| {
                let (offset, len) = this.range(cut, piece);
                Some(this.engine.receive(target.part(offset, len), label(cut.context, piece)))
            };
            this.requests.replace(Some((0..cut.pieces).map(post).collect()));
            for piece in 0..cut.pieces {
                poll_fn(|context| {
                    match &mut this.requests.borrow_mut().as_mut().expect("just posted")[piece] {
                        Some(request) => Pin::new(request).poll(context).map(drop),
                        None => Poll::Ready(()),
                    }
                })
                .await;
                this.put_in_place(cut, piece);
                this.first_missing.set(piece + 1);
            }
            this.status.get().check_whole().map(|()| this.status.get())
        }
    }

    /// Says whether the piece has arrived.
    fn put_in_place(&self, cut: &Cut, piece: usize) -> bool {
        let mut requests = self.requests.borrow_mut();
        let Some(request) = requests.as_mut().map(|requests| &mut requests[piece]) else { return false };
        if request.take_if(|request| request.status().is_some()).is_some()
            && let Some(staging) = &self.staging
        {
            let (offset, len) = self.range(cut, piece);
            self.whole.unpack_from(offset, staging.span().part(offset, len));
        }
        request.is_none()
    }

    pub fn has_arrived(&self, partition: i32) -> Result<bool> {
        let (partition, Some(cut)) = (check_partition(partition, self.partitions)?, self.cut.get()) else {
            return Ok(false);
        };
        // An empty message is cut as if it had data, so that its partitions too wait for the sender.
        let (bytes, piece_bytes) = match self.whole.len() {
            0 => (cut.pieces, self.partitions),
            len => (len / self.partitions, cut.piece_bytes.max(1)),
        };
        let end = ((partition + 1) * bytes).div_ceil(piece_bytes).min(cut.pieces);
        let start = (partition * bytes / piece_bytes).max(self.first_missing.get());
        Ok((start..end).all(|piece| self.put_in_place(cut, piece)))
    }
}
