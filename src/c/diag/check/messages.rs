//! The plans of point-to-point calls.

use fastbox_engine::diag::check::{Received, Region, Signature};

use super::operation::{Plan, Send, SendMode};
use super::{Checked, is_within_job};
use crate::c::prelude::*;

const BUFFER: [&str; 3] = ["buf", "count", "datatype"];

pub(super) fn signature_of(region: &Region) -> Signature {
    Signature::of(region.count, &region.datatype)
}

impl Checked<'_> {
    pub(super) fn transfer(&mut self) -> Result {
        if matches!(self.call.function.body, "MPI_Bsend" | "MPI_Ibsend") {
            self.ensure_still_lent(Id::NULL);
        }
        let plan = self.plan_transfer().unwrap_or_else(|| Plan::of(self.caller, Vec::new()));
        self.execute(plan)
    }

    fn follows_messages_on(&self, comm: &CommObject) -> bool {
        self.checker.follows_messages() && is_within_job(&comm.comm.team)
    }

    fn received(&self, room: &Region, comm: Option<&CommObject>) -> Received {
        let truncation_is_fatal = comm.is_some_and(|comm| comm.errhandler.get().ends_job());
        Received { caller: self.caller, room: signature_of(room), truncation_is_fatal }
    }

    fn plan_transfer(&self) -> Option<Plan> {
        let (call, comm) = (&*self.call, self.object::<CommObject>("comm")?);
        // The program fills and reads the partitions of a buffer while the operation is pending.
        if call.has("partitions") {
            return None;
        }
        let has_one_buffer = call.has("buf");
        let side = |own_names| if has_one_buffer { BUFFER } else { own_names };
        let tag = |own_name| call.get::<Tag>("tag").or_else(|| call.get(own_name));
        let (mut plan, is_followed) = (Plan::of(self.caller, Vec::new()), self.follows_messages_on(&comm));
        if let Some(source) = call.get("source") {
            let room = self.region(side(["recvbuf", "recvcount", "recvtype"]), true)?;
            if let Some(pattern) = comm.pattern(source, tag("recvtag")?).ok()? {
                plan.receive = is_followed.then(|| (pattern, self.received(&room, Some(&comm))));
                plan.regions.push(room);
            }
        }
        if let Some(dest) = call.get("dest") {
            let data = self.region(side(["sendbuf", "sendcount", "sendtype"]), false)?;
            let envelope =
                comm.comm.envelope(comm.comm.rank() as u32, tag("sendtag")?.get().try_into().ok()?);
            if let Some(rank) = comm.peer(dest).ok()? {
                let mode = match call.function.body.trim_end_matches("_init") {
                    "MPI_Rsend" | "MPI_Irsend" => SendMode::Ready,
                    "MPI_Ssend" | "MPI_Issend" | "MPI_Bsend" | "MPI_Ibsend" => SendMode::Explicit,
                    _ => SendMode::Standard,
                };
                let to = comm.comm.peers.process(rank);
                plan.send = is_followed.then(|| Send { to, envelope, signature: signature_of(&data), mode });
                if !has_one_buffer || plan.regions.is_empty() {
                    plan.regions.push(data);
                }
            }
        }
        Some(plan)
    }

    pub(super) fn matched_probe(&mut self) -> Result {
        let (outcome, status) = self.call.proceed_with_status(self.mpi);
        if let (Some(status), Some((_, message))) = (status, self.call.made())
            && let Some(comm) =
                self.object::<CommObject>("comm").filter(|comm| self.follows_messages_on(comm))
            && !message.is_predefined()
        {
            let posted = self.checker.post_matched(comm.comm.envelope(status.source, status.tag));
            self.checks.probed.borrow_mut().insert(message, (posted, self.caller));
        }
        outcome
    }

    pub(super) fn matched_receive(&mut self) -> Result {
        let message = self.call.get::<InOut<MessageObject>>("message").map(Ptr::get);
        let comm = message.and_then(|id| self.mpi.messages.with(id, |message| message.1));
        let (Some(message), Some(comm), Some(room)) = (message, comm, self.region(BUFFER, true)) else {
            return self.proceed();
        };
        let received = self.received(&room, self.mpi.comms.get(comm).as_deref());
        let mut operation =
            Plan::of(self.caller, vec![room]).begin(self.checker, self.new_request().is_some());
        operation.posted =
            self.checks.probed.borrow_mut().remove(&message).map(|(posted, _)| (posted, received));
        self.carry_out(operation)
    }
}
