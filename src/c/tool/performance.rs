//! Performance variables: the counters of messages and of collectives. A handle counts what happens while it is
//! started.

use std::cell::Cell;
use std::collections::BTreeMap;

use fastbox_engine::coll::Totals;
use fastbox_engine::world::World;

use super::{OrCode, at, give, give_count, give_index, give_text, load, store, tools};
use crate::c::prelude::*;

pub(super) struct Variable {
    name: &'static str,
    summary: &'static str,
    total: fn(&World) -> u64,
}

pub(super) static VARIABLES: &[Variable] = &[
    Variable {
        name: "unexpected_messages",
        summary: "Messages that arrived before their receive was posted.",
        total: |world| world.engine.p2p().counters.unexpected_messages,
    },
    Variable {
        name: "rendezvous_sends",
        summary: "Sends whose data waited for the receive to be posted.",
        total: |world| world.engine.p2p().counters.rendezvous_sends,
    },
    Variable {
        name: "direct_reads",
        summary: "Messages read straight from the sender's memory.",
        total: |world| world.engine.p2p().counters.direct_reads,
    },
    Variable {
        name: "collective_steps",
        summary: "On a described node: the longest chain of ranks in each collective that ends at this one.",
        total: |world| collective_totals(world).steps,
    },
    Variable {
        name: "cross_socket_lines",
        summary: "On a described node: cache lines that collectives read from ranks on other sockets.",
        total: |world| collective_totals(world).cross_socket_lines,
    },
    Variable {
        name: "collective_network_messages",
        summary: "Messages that collectives sent to other hosts or received from them.",
        total: |_| fastbox_engine::coll::network_messages(),
    },
];

fn collective_totals(world: &World) -> Totals {
    world.everyone.team.tuning.totals.map(Cell::get).unwrap_or_default()
}

pub(super) type Session = BTreeMap<isize, Meter>;

pub(super) struct Meter {
    variable: &'static Variable,
    is_started: bool,
    value: u64,
    /// The variable's total when `value` was last brought up to date.
    seen: u64,
}

impl Meter {
    fn update(&mut self, mpi: &Mpi) -> &mut Self {
        let total = mpi.joined.get().map_or(0, |world| (self.variable.total)(world));
        if self.is_started {
            self.value = self.value.wrapping_add(total - self.seen);
        }
        self.seen = total;
        self
    }
}

fn in_session(mpi: &Mpi, session: PvarSession, act: impl FnOnce(&mut Session) -> Result) -> Result {
    act(tools(mpi)?.sessions.borrow_mut().get_mut(&session.get()).or_code(abi::MPI_T_ERR_INVALID_SESSION)?)
}

fn on_meter(
    mpi: &Mpi,
    session: PvarSession,
    handle: PvarHandle,
    act: impl FnOnce(&mut Meter) -> Result,
) -> Result {
    in_session(mpi, session, |meters| {
        act(meters.get_mut(&handle.get()).or_code(abi::MPI_T_ERR_INVALID_HANDLE)?.update(mpi))
    })
}

/// Also accepts `MPI_T_PVAR_ALL_HANDLES`.
fn on_meters(mpi: &Mpi, session: PvarSession, handle: PvarHandle, act: fn(&mut Meter)) -> Result {
    let all = handle.get() as usize == abi::MPI_T_PVAR_ALL_HANDLES;
    in_session(mpi, session, |meters| {
        (all || meters.contains_key(&handle.get())).then_some(()).or_code(abi::MPI_T_ERR_INVALID_HANDLE)?;
        for (_, meter) in meters.iter_mut().filter(|(key, _)| all || **key == handle.get()) {
            act(meter.update(mpi));
        }
        Ok(())
    })
}

pub fn MPI_T_pvar_get_num(mpi: AlwaysAvailable, num_pvar: Out<Int>) -> Result {
    give_count(mpi, num_pvar, VARIABLES.len())
}

pub fn MPI_T_pvar_get_index(
    mpi: AlwaysAvailable,
    name: Text,
    var_class: Int,
    pvar_index: Out<Int>,
) -> Result {
    let of_class = if var_class.get() == abi::MPI_T_PVAR_CLASS_COUNTER { VARIABLES } else { &[] };
    give_index(mpi, pvar_index, of_class.iter().map(|variable| variable.name), name)
}

pub fn MPI_T_pvar_get_info(
    mpi: AlwaysAvailable,
    pvar_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    verbosity: Option<Out<Int>>,
    var_class: Option<Out<Int>>,
    datatype: Option<Out<TypeObject>>,
    enumtype: Option<Out<ToolEnum>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    bind: Option<Out<Int>>,
    readonly: Option<Out<Int>>,
    continuous: Option<Out<Int>>,
    atomic: Option<Out<Int>>,
) -> Result {
    let variable = at(mpi, VARIABLES, pvar_index)?;
    give(verbosity, abi::MPI_T_VERBOSITY_TUNER_BASIC);
    give(var_class, abi::MPI_T_PVAR_CLASS_COUNTER);
    give(datatype, abi::MPI_UNSIGNED_LONG_LONG);
    give(enumtype, 0);
    give(bind, abi::MPI_T_BIND_NO_OBJECT);
    give(readonly, 0);
    give(continuous, 0);
    give(atomic, 1);
    give_text(name, name_len, variable.name)?;
    give_text(desc, desc_len, variable.summary)
}

pub fn MPI_T_pvar_session_create(mpi: AlwaysAvailable, session: Out<PvarSession>) -> Result {
    let new = tools(mpi)?.new_handle()?;
    mpi.tools.sessions.borrow_mut().insert(new, Session::new());
    session.set(new);
    Ok(())
}

pub fn MPI_T_pvar_session_free(mpi: AlwaysAvailable, session: InOut<PvarSession>) -> Result {
    tools(mpi)?.sessions.borrow_mut().remove(&session.get()).or_code(abi::MPI_T_ERR_INVALID_SESSION)?;
    session.set(0);
    Ok(())
}

pub fn MPI_T_pvar_handle_alloc(
    mpi: AlwaysAvailable,
    session: PvarSession,
    pvar_index: Int,
    _obj_handle: OutBuffer,
    handle: Out<PvarHandle>,
    count: Out<Int>,
) -> Result {
    in_session(mpi, session, |meters| {
        let variable = at(mpi, VARIABLES, pvar_index)?;
        let new = mpi.tools.new_handle()?;
        meters.insert(new, Meter { variable, is_started: false, value: 0, seen: 0 });
        handle.set(new);
        count.set(1);
        Ok(())
    })
}

pub fn MPI_T_pvar_handle_free(
    mpi: AlwaysAvailable,
    session: PvarSession,
    handle: InOut<PvarHandle>,
) -> Result {
    in_session(mpi, session, |meters| {
        meters.remove(&handle.get()).or_code(abi::MPI_T_ERR_INVALID_HANDLE)?;
        handle.set(0);
        Ok(())
    })
}

pub fn MPI_T_pvar_start(mpi: AlwaysAvailable, session: PvarSession, handle: PvarHandle) -> Result {
    on_meters(mpi, session, handle, |meter| meter.is_started = true)
}

pub fn MPI_T_pvar_stop(mpi: AlwaysAvailable, session: PvarSession, handle: PvarHandle) -> Result {
    on_meters(mpi, session, handle, |meter| meter.is_started = false)
}

pub fn MPI_T_pvar_reset(mpi: AlwaysAvailable, session: PvarSession, handle: PvarHandle) -> Result {
    on_meters(mpi, session, handle, |meter| meter.value = 0)
}

pub fn MPI_T_pvar_read(
    mpi: AlwaysAvailable,
    session: PvarSession,
    handle: PvarHandle,
    buf: OutBuffer,
) -> Result {
    on_meter(mpi, session, handle, |meter| store(buf, meter.value))
}

pub fn MPI_T_pvar_readreset(
    mpi: AlwaysAvailable,
    session: PvarSession,
    handle: PvarHandle,
    buf: OutBuffer,
) -> Result {
    on_meter(mpi, session, handle, |meter| store(buf, meter.value).map(|()| meter.value = 0))
}

pub fn MPI_T_pvar_write(
    mpi: AlwaysAvailable,
    session: PvarSession,
    handle: PvarHandle,
    buf: InBuffer,
) -> Result {
    on_meter(mpi, session, handle, |meter| load(buf).map(|value| meter.value = value))
}
