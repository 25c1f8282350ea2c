//! Spawning, and a spawned job's parent.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use fastbox_engine::coll::Kind;
use fastbox_engine::dynamic;
use fastbox_engine::dynamic::request::{Program, softest};
use fastbox_engine::sys::settings;

use crate::c::prelude::*;

/// A program or why it cannot start, and how many copies were asked for.
type Asked = (Result<Program>, u32);

fn ask(command: OsString, argv: Argv, maxprocs: Int, info: Option<&Info>) -> Result<Asked> {
    let most = maxprocs.non_negative(Class::Arg)? as u32;
    Ok((program(command, argv, most, info), most))
}

/// With the key `soft`, fewer than `most` copies may start.
fn program(command: OsString, argv: Argv, most: u32, info: Option<&Info>) -> Result<Program> {
    let value = |key| {
        OsString::from_vec(info.and_then(|info| info.bytes(key)).unwrap_or_default().trim_ascii().into())
    };
    let ranks = match info.and_then(|info| info.get("soft")) {
        None => most,
        Some(soft) => softest(&soft, most)
            .ok_or_else(|| {
                failure!(InfoValue, "soft is {soft:?}, but must list counts or ranges, as in 1:4,8")
            })?
            .ok_or_else(|| failure!(Spawn, "soft is {soft:?}, which allows no count up to {most}"))?,
    };
    ensure!(!command.is_empty(), Spawn, "the command is empty");
    // Without the key, the children get the usual handler and not their parents'.
    let mut variables = OsString::from(format!("{}=", settings::INITIAL_ERRHANDLER.name));
    variables.extend([value("mpi_initial_errhandler"), "\n".into(), value("env")]);
    Ok(Program {
        words: [command].into_iter().chain(argv.words()).collect(),
        ranks,
        folder: value("wdir"),
        search_path: value("path"),
        hosts: value("host"),
        host_file: value("hostfile"),
        variables,
    })
}

fn spawn(
    mpi: &Mpi,
    programs: impl FnOnce() -> Result<Vec<Asked>>,
    root: Rank,
    comm: &CommObject,
    intercomm: Out<CommObject>,
    codes: OutArray<SpawnCode>,
) -> Result {
    intercomm.give(mpi, None)?;
    let (root, is_root) = comm.root_of_connection(root)?;
    let asked = is_root.then(programs);
    let ranks = |program: &Result<Program>| program.as_ref().map_or(0, |program| program.ranks);
    let counts =
        asked.iter().flatten().flatten().flat_map(|(program, most)| [ranks(program), *most].map(u64::from));
    let counts = mpi.engine().block_on(comm.comm.coll_op(Kind::Setup).bcast_list(counts.collect(), root));
    let to_start = |asked: Result<Vec<Asked>>| {
        let programs: Vec<_> = asked?.into_iter().map(|(program, _)| program).collect::<Result<_>>()?;
        let is_any = programs.iter().any(|program| program.ranks > 0);
        ensure!(is_any, Arg, "no process is asked for, but an intercommunicator needs one");
        Ok(programs)
    };
    let programs = asked.map(|asked| to_start(asked).map_err(Failure::into_error));
    let spawned = mpi.world().launchers.spawn(&comm.comm, root, programs);
    if !codes.is_null() {
        let has_started = counts.chunks(2).flat_map(|pair| (0..pair[1]).map(|copy| copy < pair[0]));
        let code =
            |has_started| if has_started && spawned.is_ok() { abi::MPI_SUCCESS } else { abi::MPI_ERR_SPAWN };
        codes.fill(Vec::from_iter(has_started.map(code)))?;
    }
    intercomm.give(mpi, Some(comm.child(spawned?)))
}

pub fn MPI_Comm_spawn(
    mpi: &Mpi,
    command: Text,
    argv: Argv,
    maxprocs: Int,
    info: Handle<Info>,
    root: Rank,
    comm: &CommObject,
    intercomm: Out<CommObject>,
    array_of_errcodes: OutArray<SpawnCode>,
) -> Result {
    let only =
        || ask(OsString::from_vec(command.bytes()?.into()), argv, maxprocs, info.optional(mpi)?.as_deref());
    spawn(mpi, || Ok(vec![only()?]), root, comm, intercomm, array_of_errcodes)
}

pub fn MPI_Comm_spawn_multiple(
    mpi: &Mpi,
    count: Int,
    array_of_commands: Argv,
    array_of_argv: Argvs,
    array_of_maxprocs: Array<Int>,
    array_of_info: Array<Info>,
    root: Rank,
    comm: &CommObject,
    intercomm: Out<CommObject>,
    array_of_errcodes: OutArray<SpawnCode>,
) -> Result {
    let programs = || {
        let count = count.non_negative(Class::Arg)?;
        let each = |(index, (maxprocs, info)): (usize, (Int, Handle<Info>))| {
            ask(
                array_of_commands.word(index)?,
                array_of_argv.at(index),
                maxprocs,
                info.optional(mpi)?.as_deref(),
            )
        };
        array_of_maxprocs.items(count)?.zip(array_of_info.items(count)?).enumerate().map(each).collect()
    };
    spawn(mpi, programs, root, comm, intercomm, array_of_errcodes)
}

/// Part of `MPI_Init`.
pub(in crate::c) fn connect_to_parent(mpi: &Mpi) -> Result {
    let Some(parent) = dynamic::find_parent(&mpi.world().everyone)? else { return Ok(()) };
    let parent = Rc::new(CommObject::new(parent, Errhandler::initial(mpi), None));
    parent.name.set(b"MPI_COMM_PARENT");
    mpi.processes.parent.set(Some(CommObject::publish(mpi, &parent)?));
    Ok(())
}

pub fn MPI_Comm_get_parent(mpi: &Mpi, parent: Out<CommObject>) -> Result {
    parent.set(mpi.processes.parent.get().unwrap_or(Id::NULL));
    Ok(())
}
