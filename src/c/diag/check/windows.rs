//! One-sided calls.

use fastbox_engine::diag::check::{Access, Effect, Kind, Region, Signature, Sync};
use fastbox_engine::op::Builtin;
use fastbox_engine::rma::Flavor;

use super::messages::signature_of;
use super::operation::Plan;
use super::{Checked, is_within_job, region};
use crate::c::prelude::*;

const ORIGIN: [&str; 3] = ["origin_addr", "origin_count", "origin_datatype"];
const RESULT: [&str; 3] = ["result_addr", "result_count", "result_datatype"];

/// The assertions that all ranks of a fence must make alike.
const SHARED_ASSERTIONS: i32 = abi::MPI_MODE_NOPRECEDE | abi::MPI_MODE_NOSUCCEED;

impl Checked<'_> {
    fn int(&self, name: &str) -> Option<i32> {
        self.call.get::<Int>(name).map(Int::get)
    }

    /// Whether the call can tell this rank nothing of the others.
    pub(super) fn keeps_phase(&self) -> bool {
        self.call.function.body == "MPI_Win_lock_all" || self.int("lock_type") == Some(abi::MPI_LOCK_SHARED)
    }

    fn follows_accesses(&self, win: &WinObject) -> bool {
        self.checker.looks_for(Kind::OneSided) && is_within_job(&win.window.comm.team)
    }

    /// The access, and its buffers at the origin.
    fn decode_access(&self, win: &WinObject) -> Option<(Access, Vec<Region>)> {
        let (call, body) = (&*self.call, self.call.function.body);
        let only_reads =
            call.get::<OpArg>("op").is_some_and(|op| op.among(&Builtin::ALL) == Some(Builtin::NoOp));
        let effect = match body {
            "MPI_Put" => Effect::Put,
            "MPI_Get" => Effect::Get,
            _ if only_reads => Effect::AtomicRead,
            _ => Effect::Update,
        };
        let datatype =
            self.mpi.datatype(call.get("target_datatype").or_else(|| call.get("datatype"))?).ok()?;
        let buffer = |names: [&str; 3], is_written| match call.has("datatype") {
            true => region(call.get(names[0])?, 0, 1, &datatype, is_written),
            false => self.region(names, is_written),
        };
        let buffers = [(ORIGIN, effect == Effect::Get), (["compare_addr"; 3], false), (RESULT, true)];
        let buffers =
            buffers.into_iter().filter(|(names, _)| call.has(names[0]) && !(only_reads && *names == ORIGIN));
        let regions = buffers.map(|(names, is_written)| buffer(names, is_written)).collect::<Option<_>>()?;
        let access = Access {
            caller: self.caller,
            target: win.peer(call.get("target_rank")?).ok()??,
            displacement: call.get::<Aint>("target_disp")?.get(),
            count: call.get::<Count>("target_count").map_or(Some(1), |count| count.checked().ok())?,
            datatype,
            effect,
            fetches: effect == Effect::Get || call.has("result_addr"),
            has_request: call.has("request"),
            uses: Vec::new(),
        };
        Some((access, regions))
    }

    pub(super) fn access(&mut self) -> Result {
        let (checker, caller) = (self.checker, self.caller);
        let win = self.object::<WinObject>("win");
        let Some(((mut access, mut regions), win)) =
            win.and_then(|win| Some((self.decode_access(&win)?, win)))
        else {
            return self.execute(Plan::of(caller, Vec::new()));
        };
        regions.retain(|region| !region.buffer.is_empty());
        let at_target = Signature::of(access.count, &access.datatype);
        regions
            .iter()
            .for_each(|it| checker.compare_with_target(caller, it.name, &signature_of(it), &at_target));
        if !self.follows_accesses(&win) {
            regions.iter().for_each(|region| checker.inspect_memory(caller, region));
            return self.execute(Plan::of(caller, Vec::new()));
        }
        if let [origin] = &regions[..]
            && checker.repeats_last_get(&win.window, &access, origin)
        {
            return self.proceed();
        }
        if matches!(access.effect, Effect::Put | Effect::Update) {
            checker.announce_store(&win.window, access.target);
        }
        access.uses.extend(regions.into_iter().map(|it| checker.begin_use(Kind::OneSided, caller, it, true)));
        let mut operation = Plan::of(caller, Vec::new()).begin(checker, true);
        if access.has_request {
            operation.uses.clone_from(&access.uses);
        }
        let mut outcome = self.carry_out(operation);
        if access.fetches && !access.has_request {
            // Once the result is here, any change to it is the program's.
            outcome = outcome.and_then(|()| Ok(win.window.complete_locally(access.target)?));
        }
        if let Err(failure) = &outcome {
            if failure.error().class() == Class::RmaSync {
                checker
                    .report(Kind::OneSided, "a window is accessed outside an epoch")
                    .here(caller, format_args!("fails: {}", failure.error().cause()))
                    .cure("make the access between two fences, under a lock of its target, or after MPI_Win_start");
            }
            access.uses.iter().for_each(|&id| checker.forget_use(id));
            return outcome;
        }
        access.uses.iter().filter(|_| !access.has_request).for_each(|&id| checker.seal(id));
        checker.access(&win.window, access);
        Ok(())
    }

    pub(super) fn window_call(&mut self) -> Result {
        let action = &self.call.function.body["MPI_Win_".len()..];
        if self.call.has("comm") {
            return self.create_window();
        } else if action == "free" {
            return self.free_window();
        }
        let Some(win) = self.object::<WinObject>("win") else { return self.proceed() };
        let (window, group) =
            (&*win.window, self.object::<GroupObject>("group").filter(|_| self.call.has("assert")));
        // Memory that was attached may be gone without harm, if no origin goes there any more.
        if matches!(action, "fence" | "post" | "wait") && window.flavor == Flavor::Create {
            self.ensure_still_lent(win.handle.id());
        }
        if let Some(assert) = self.int("assert").filter(|_| action == "fence") {
            if assert & abi::MPI_MODE_NOPRECEDE != 0 {
                self.checker.ensure_none_precedes(window, self.caller);
            }
            let call = self.plain_collective();
            let call = call.sharing("MPI_MODE_NOPRECEDE and MPI_MODE_NOSUCCEED", assert & SHARED_ASSERTIONS);
            self.meet(&window.comm.team, None, call);
        }
        self.proceed()?;
        match action {
            "attach" => self.lend_base(win.handle.id()),
            "detach" => self.detach(win.handle.id()),
            _ => {}
        }
        let target = match self.call.get::<Rank>("rank").map(|rank| win.peer(rank)) {
            Some(Ok(None) | Err(_)) => return Ok(()),
            Some(Ok(rank)) => rank,
            None => None,
        };
        let sync = match (action, &group) {
            ("fence", _) => Sync::Fence,
            ("post", Some(origins)) => Sync::Post(&origins.group),
            ("start", Some(targets)) => Sync::Start(&targets.group),
            ("complete", _) => Sync::Complete,
            ("wait", _) => Sync::Wait,
            ("lock" | "lock_all", _) => Sync::Lock { target, is_shared: self.keeps_phase() },
            ("unlock" | "unlock_all", _) => Sync::Unlock(target),
            ("flush" | "flush_all", _) => Sync::Flush { target, only_locally: false },
            ("flush_local" | "flush_local_all", _) => Sync::Flush { target, only_locally: true },
            _ => return Ok(()),
        };
        if self.follows_accesses(&win) {
            self.checker.synchronise(window, sync, self.caller);
        }
        Ok(())
    }

    fn base(&self) -> Option<Region> {
        self.bytes("base", self.call.get::<Aint>("size")?.get())
            .filter(|_| self.checker.looks_for(Kind::Buffers))
    }

    fn lend_base(&self, win: Id) {
        self.base().into_iter().for_each(|region| self.lend(win, region));
    }

    fn detach(&self, win: Id) {
        let base = self.call.get::<Choice>("base").map(Choice::address);
        let id = base.and_then(|base| self.checks.lent.borrow_mut().get_mut(&win)?.remove(&base));
        id.into_iter().for_each(|id| self.checker.end_use(id, self.caller));
    }

    fn create_window(&mut self) -> Result {
        self.base().inspect(|region| self.checker.inspect_memory(self.caller, region));
        self.constructor();
        self.proceed()?;
        if let Some(win) = self.call.made().and_then(|(_, id)| self.mpi_object::<WinObject>(id)) {
            self.checker.open_window(&win.window);
            self.lend_base(win.handle.id());
        }
        Ok(())
    }

    fn free_window(&mut self) -> Result {
        let win =
            self.call.get::<InOut<WinObject>>("win").and_then(|win| self.mpi_object::<WinObject>(win.get()));
        let Some(win) = win.filter(|win| win.window.ensure_closed().is_ok()) else { return self.proceed() };
        self.meet(&win.window.comm.team, None, self.plain_collective());
        // A delete callback may free the memory.
        self.take_back(win.handle.id());
        self.proceed()?;
        self.checker.close_window(&win.window);
        self.checker.forget_context(&win.window.comm.team);
        Ok(())
    }
}
