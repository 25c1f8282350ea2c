//! A job that names other hosts goes to a launcher that can reach them, with our library swapped in.

use std::ffi::OsString;
use std::net::IpAddr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use fastbox_engine::boot::this_host;
use fastbox_engine::sys::{network, settings};

use crate::command::hosts::Host;
use crate::command::{Program, Request, setting};
use crate::install::Install;
use crate::{Failure, Result, search, swap};

const SETTING: &str = "FASTBOX_LAUNCHER";

/// For the ranks to start MPI, and then to report on a job whose time is up.
const GRACE_SECONDS: f64 = 15.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Hydra,
    OpenMpi,
    Slurm,
}

/// Names that are never ours, in order of preference.
const LAUNCHERS: [(&str, Family); 6] = [
    ("mpiexec.hydra", Family::Hydra),
    ("mpiexec.mpich", Family::Hydra),
    ("mpirun.openmpi", Family::OpenMpi),
    ("orterun", Family::OpenMpi),
    ("prterun", Family::OpenMpi),
    ("srun", Family::Slurm),
];

/// The first of the request's hosts that is not this one. No name is looked up.
pub fn other_host(request: &Request) -> Option<&Host> {
    request.hosts.iter().find(|host| !is_this_host(&host.name.to_lowercase()))
}

fn is_this_host(name: &str) -> bool {
    let name = name.rsplit('@').next().unwrap_or_default();
    if let Ok(address) = name.parse::<IpAddr>() {
        return address.is_loopback() || network::own_addresses().contains(&address);
    }
    let here = this_host().to_lowercase();
    let is_short_for = |short: &str, full: &str| full.split('.').next() == Some(short);
    name == here || is_short_for("localhost", name) || is_short_for(name, &here) || is_short_for(&here, name)
}

/// Becomes the other launcher, so it returns only if that fails.
pub fn run(request: &Request, other: &Host) -> Result<u8> {
    let (words, family) = choose(request, other)?;
    let install = Install::find()?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    match family {
        Family::Hydra => for_hydra(request, &mut command),
        Family::OpenMpi => for_open_mpi(request, &mut command),
        Family::Slurm if request.programs.len() == 1 => for_slurm(request, &mut command),
        Family::Slurm => {
            return Err(failure!(USAGE, "srun cannot take \"a : b\"; install Hydra (mpich on Debian)"));
        }
    }
    for (index, program) in request.programs.iter().enumerate() {
        command.args((index > 0).then_some(":")).arg("-n").arg(program.ranks.to_string());
        if let Some(folder) = &program.folder {
            command.arg(if family == Family::Slurm { "--chdir" } else { "-wdir" }).arg(folder);
        }
        command.args(rank_command(&install, request, program)?);
    }
    Err(Failure::cannot_run(&words[0], &command.exec()))
}

fn choose(request: &Request, other: &Host) -> Result<(Vec<String>, Family)> {
    if let Some(text) = setting(SETTING) {
        let words = shlex::split(&text).unwrap_or_default();
        let name = words.first().and_then(|path| path.rsplit('/').next());
        let Some(&(_, family)) = LAUNCHERS.iter().find(|(known, _)| Some(*known) == name) else {
            let names = LAUNCHERS.map(|(name, _)| name).join(", ");
            return Err(failure!(USAGE, "{SETTING} is \"{text}\", but must name one of {names}"));
        };
        return Ok((words, family));
    }
    let is_usable = |&&(name, family): &&(&str, Family)| {
        search::find_in_path(Path::new(name)).is_some()
            && (family != Family::Slurm || setting("SLURM_JOB_ID").is_some())
    };
    // Flags that only one launcher knows show which the user has in mind.
    let wants_open_mpi = request.for_hydra.is_empty() && !request.for_open_mpi.is_empty();
    let usable = LAUNCHERS.iter().filter(is_usable);
    let chosen = usable.min_by_key(|(_, family)| wants_open_mpi && *family != Family::OpenMpi);
    chosen.map(|&(name, family)| (vec![name.to_owned()], family)).ok_or_else(|| {
        failure!(
            NOT_FOUND,
            "{} is not this host ({}), and no launcher is installed that can reach it; install Hydra (mpich on \
             Debian) or Open MPI's (openmpi-bin), or name one in {SETTING}",
            other.name,
            this_host()
        )
    })
}

/// `name:slots,...`, which both vendors' launchers take.
fn host_list(request: &Request) -> String {
    let per_host = request.layout.ranks_per_host();
    let entry = |host: &Host| format!("{}:{}", host.name, per_host.or(host.slots).unwrap_or(1));
    request.hosts.iter().map(entry).collect::<Vec<_>>().join(",")
}

/// The other launcher's time limit. The ranks keep the real one and report, so it only ends those that cannot.
fn whole_seconds(request: &Request) -> Option<String> {
    request.timeout.map(|limit| (limit.as_secs_f64().ceil() + GRACE_SECONDS).to_string())
}

fn for_hydra(request: &Request, command: &mut Command) {
    command.args(&request.for_hydra).args(["-hosts", &host_list(request)]);
    command.args(request.tags.map(|_| "-prepend-rank"));
    command.args(request.bind_to.iter().flat_map(|unit| ["-bind-to", unit]));
    command.envs(whole_seconds(request).map(|limit| ("MPIEXEC_TIMEOUT", limit)));
}

fn for_open_mpi(request: &Request, command: &mut Command) {
    command.args(&request.for_open_mpi).args(["--allow-run-as-root", "--host", &host_list(request)]);
    command.args(["--bind-to", request.bind_to.as_deref().unwrap_or("none")]);
    command.args(["--map-by", &format!("{}:OVERSUBSCRIBE", request.map_by.as_deref().unwrap_or("slot"))]);
    command.args(request.tags.map(|_| "--tag-output")).args(request.display_map.then_some("--display-map"));
    command.args(["--stdin", &request.stdin.map_or("none".into(), |rank| rank.to_string())]);
    command.args(whole_seconds(request).into_iter().flat_map(|limit| ["--timeout".into(), limit]));
}

fn for_slurm(request: &Request, command: &mut Command) {
    let names: Vec<_> = request.hosts.iter().map(|host| &*host.name).collect();
    command.args(["--mpi=pmi2", "--kill-on-bad-exit", "--nodelist", &names.join(",")]);
    command.args(request.layout.ranks_per_host().map(|ranks| format!("--ntasks-per-node={ranks}")));
    command
        .args(request.tags.map(|_| "--label"))
        .args(whole_seconds(request).map(|limit| format!("--time=0:{limit}")));
}

/// The program behind `env`, since launchers differ in which variables they carry to other hosts, and how.
fn rank_command(install: &Install, request: &Request, program: &Program) -> Result<Vec<OsString>> {
    // The program need not exist on this host.
    let file = search::locate(request, program).unwrap_or_else(|_| program.words[0].clone().into());
    let is_carried = |name: &OsString| {
        let text = name.to_string_lossy();
        request.exported.contains(name)
            || text.starts_with("FI_")
            || text.starts_with("FASTBOX_") && text != SETTING
    };
    let carried = std::env::vars_os().filter(|(name, _)| is_carried(name));
    let given = request.variables.iter().chain(&program.variables).cloned();
    let seconds = request.timeout.map(|limit| (limit.as_secs_f64().ceil() as u64).to_string());
    let given = given.chain(seconds.map(|seconds| (settings::TIME_LIMIT.name.into(), seconds.into())));
    let variables = carried.chain(given).chain(swap::variables(install, request, program, &file)?);
    let assignments = variables.map(|(name, value)| OsString::from_iter([name, "=".into(), value]));
    let command = ["env".into()].into_iter().chain(assignments).chain([file.into()]);
    Ok(command.chain(program.words[1..].to_vec()).collect())
}
