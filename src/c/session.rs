//! Sessions. All of a process's sessions, and its world model, share one engine.
#![forbid(unsafe_code)]

use fastbox_engine::group::Group;

use super::failure::BoundErrhandler;
use super::init::THREAD_LEVELS;
use super::prelude::*;

const PROCESS_SETS: [&str; 2] = ["mpi://WORLD", "mpi://SELF"];

pub(super) fn process_set(mpi: &Mpi, name: &str) -> Option<Rc<Group>> {
    let position = PROCESS_SETS.iter().position(|known| known.eq_ignore_ascii_case(name))?;
    Some([&mpi.world().everyone, &mpi.world().alone][position].peers.clone())
}

fn named_set(mpi: &Mpi, pset_name: Text) -> Result<Rc<Group>> {
    let name = pset_name.string()?;
    process_set(mpi, &name).ok_or_else(|| {
        failure!(Arg, "pset_name is \"{name}\", but the process sets are {}", PROCESS_SETS.join(" and "))
    })
}

pub fn MPI_Session_init(
    mpi: AlwaysAvailable,
    info: Option<&Info>,
    errhandler: Handle<Errhandler>,
    session: Out<SessionObject>,
) -> Result {
    let handler = errhandler.optional(mpi)?.unwrap_or_else(|| Errhandler::initial(mpi));
    handler.check_kind(abi::HandleKind::Session)?;
    let bound = BoundErrhandler { handler: handler.clone(), kind: abi::HandleKind::Session, id: Id::NULL };
    let start = || {
        let level =
            info.and_then(|info| info.get("thread_level")).unwrap_or_else(|| "MPI_THREAD_MULTIPLE".into());
        ensure!(
            THREAD_LEVELS.iter().any(|(name, _)| *name == level),
            Arg,
            "thread_level is \"{level}\", which names no level"
        );
        mpi.open()?.hangs.note_session_opened();
        let hints = Info::default();
        hints.set("thread_level", level);
        hints.set_memory_kinds();
        let (handle, errhandler) = (OwnHandle::default(), ErrhandlerSlot::new(handler));
        session.publish(
            mpi,
            &Rc::new(SessionObject { handle, errhandler, hints, send_buffer: Default::default() }),
        )
    };
    start().map_err(|failure| failure.through(bound))
}

pub fn MPI_Session_finalize(mpi: &Mpi, session: InOut<SessionObject>) -> Result {
    session.release(mpi)?;
    if mpi.users.get() == 1 {
        mpi.world().finish_sends();
    }
    mpi.world().hangs.note_session_closed();
    mpi.close();
    Ok(())
}

pub fn MPI_Session_get_info(mpi: &Mpi, session: &SessionObject, info_used: Out<Info>) -> Result {
    info_used.publish(mpi, &Rc::new(session.hints.duplicate()))
}

pub fn MPI_Session_get_num_psets(
    _mpi: &Mpi,
    _session: &SessionObject,
    _info: Option<&Info>,
    npset_names: Out<Int>,
) -> Result {
    npset_names.set(PROCESS_SETS.len() as i32);
    Ok(())
}

pub fn MPI_Session_get_nth_pset(
    _mpi: &Mpi,
    _session: &SessionObject,
    _info: Option<&Info>,
    n: Int,
    pset_len: InOut<Int>,
    pset_name: OutText,
) -> Result {
    let name = PROCESS_SETS.get(n.non_negative(Class::Arg)?);
    let name =
        name.ok_or_else(|| failure!(Arg, "n is {n}, but there are {} process sets", PROCESS_SETS.len()))?;
    if pset_len.item().non_negative(Class::Arg)? > 0 {
        pset_name.set(name, pset_len.get())?;
    }
    pset_len.set(name.len() as i32 + 1);
    Ok(())
}

pub fn MPI_Session_get_pset_info(
    mpi: &Mpi,
    _session: &SessionObject,
    pset_name: Text,
    info: Out<Info>,
) -> Result {
    let facts = Info::default();
    facts.set("mpi_size", named_set(mpi, pset_name)?.size().to_string());
    info.publish(mpi, &Rc::new(facts))
}

pub fn MPI_Group_from_session_pset(
    mpi: &Mpi,
    session: &SessionObject,
    pset_name: Text,
    newgroup: Out<GroupObject>,
) -> Result {
    newgroup.give(mpi, named_set(mpi, pset_name)?, mpi.sessions.get(session.handle.id()))
}
