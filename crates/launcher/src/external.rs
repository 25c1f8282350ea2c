//! A job that names other hosts goes to a launcher that can reach them, with our library swapped in.

use std::ffi::OsString;
use std::net::IpAddr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use fastbox_engine::boot::this_host;
use fastbox_engine::diag::ranges;
use fastbox_engine::sys::topology::{Cpus, Unit};
use fastbox_engine::sys::{network, settings};

use crate::command::hosts::Host;
use crate::command::layout::Layout;
use crate::command::streams::{RankFiles, Stdin, Tags};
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
    let passed = match family {
        Family::Hydra => for_hydra(request, &mut command),
        Family::OpenMpi => for_open_mpi(request, &mut command),
        Family::Slurm if request.programs.len() == 1 => for_slurm(request, &mut command),
        Family::Slurm => {
            return Err(failure!(USAGE, "srun cannot take \"a : b\"; install Hydra (mpich on Debian)"));
        }
    };
    let dropped =
        wishes(request).into_iter().filter(|(flag, is_wanted)| *is_wanted && !passed.contains(flag));
    request.warn(
        dropped.map(|(flag, _)| format!("{} runs this job across hosts, and does not get {flag}", words[0])),
    );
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

/// What not every launcher can do, as the flag that asks for it and whether it was asked for.
fn wishes(request: &Request) -> [(&'static str, bool); 15] {
    let Request { layout, streams, .. } = request;
    let is_pinned = layout.bind.is_some_and(|unit| unit != Unit::Host);
    [
        ("--bind-to UNIT", is_pinned),
        ("--bind-to user", layout.listed.is_some()),
        ("--map-by", request.map_by.is_some()),
        ("--cpus-per-rank", layout.width.is_some()),
        ("--cpu-set", layout.cpus.is_some() && !is_only_confined(request)),
        ("--rankfile", layout.rank_file.is_some()),
        ("--display-map", request.display_map),
        ("--stdin", streams.stdin != Stdin::default()),
        ("--prepend-pattern", matches!(&streams.tags, Some(Tags::Pattern(pattern)) if pattern != "[%r] ")),
        ("--timestamp-output", streams.timestamps),
        ("--merge-stderr-to-stdout", streams.merges_stderr),
        ("--output-filename", streams.files.is_some()),
        ("--outfile-pattern and --errfile-pattern", streams.patterns != [None, None]),
        ("--launcher and Hydra's other flags", !request.for_hydra.is_empty()),
        ("--mca and Open MPI's other flags", !request.for_open_mpi.is_empty()),
    ]
}

/// Whether the job has a list of CPUs and no other pinning, which `taskset` can see to under any launcher.
fn is_only_confined(request: &Request) -> bool {
    let Layout { bind, width, mapped, cpus, is_ordered, listed, rank_file, .. } = &request.layout;
    let pins = bind.or(*mapped).is_some_and(|unit| unit != Unit::Host) || width.is_some();
    cpus.is_some() && !pins && !is_ordered && listed.is_none() && rank_file.is_none()
}

/// This and the next two return the [`wishes`] that they have passed on.
fn for_hydra(request: &Request, command: &mut Command) -> Vec<&'static str> {
    let Request { layout, streams, .. } = request;
    let mut passed = vec!["--bind-to UNIT", "--bind-to user", "--cpus-per-rank", "--prepend-pattern"];
    passed.extend(["--outfile-pattern and --errfile-pattern", "--launcher and Hydra's other flags"]);
    command.args(&request.for_hydra).args(["-hosts", &host_list(request)]);
    match &streams.tags {
        Some(Tags::Pattern(pattern)) => command.arg("-prepend-pattern").arg(pattern),
        tags => command.args(tags.as_ref().map(|_| "-prepend-rank")),
    };
    for (flag, pattern) in ["-outfile-pattern", "-errfile-pattern"].into_iter().zip(&streams.patterns) {
        command.args(pattern.iter().flat_map(|pattern| [flag.as_ref(), pattern.as_os_str()]));
    }
    let unit = layout.bind.or(layout.width.map(|_| Unit::Core)).or(layout.mapped).and_then(hydra_name);
    if let Some(sets) = &layout.listed {
        let set = |cpus: &Cpus| Vec::from_iter(cpus.iter().map(usize::to_string)).join("+");
        command.args(["-bind-to", &format!("user:{}", Vec::from_iter(sets.iter().map(set)).join(","))]);
    } else if let Some(unit) = unit {
        command.args(["-bind-to", &format!("{unit}:{}", layout.width.unwrap_or(1))]);
        let is_coarser = |area: &Unit| layout.width.is_none() || !matches!(area, Unit::Thread | Unit::Core);
        command.args(
            layout.spread.filter(is_coarser).and_then(hydra_name).iter().flat_map(|area| ["-map-by", area]),
        );
    }
    // Hydra fills each host's slots before the next host's, and each part of a host with one rank at a time.
    let is_by_host = layout.spread == Some(Unit::Host);
    let is_in_runs = layout.per_unit.is_some_and(|(run, unit)| run > 1 && unit != Unit::Host);
    passed.extend((!is_by_host && !is_in_runs).then_some("--map-by"));
    command.envs(whole_seconds(request).map(|limit| ("MPIEXEC_TIMEOUT", limit)));
    passed
}

fn hydra_name(unit: Unit) -> Option<String> {
    Some(match unit {
        Unit::Thread => "hwthread".into(),
        Unit::Core => "core".into(),
        Unit::Cache(level) => format!("l{level}cache"),
        Unit::Numa => "numa".into(),
        Unit::Socket => "socket".into(),
        Unit::Host => return None,
    })
}

fn for_open_mpi(request: &Request, command: &mut Command) -> Vec<&'static str> {
    let Request { layout, streams, .. } = request;
    let mut passed =
        vec!["--bind-to UNIT", "--map-by", "--cpus-per-rank", "--rankfile", "--display-map", "--stdin"];
    passed.extend(["--timestamp-output", "--merge-stderr-to-stdout", "--mca and Open MPI's other flags"]);
    command.args(&request.for_open_mpi).args(["--allow-run-as-root", "--host", &host_list(request)]);
    command.args(layout.counts_threads.then_some("--use-hwthread-cpus"));
    if let Some(file) = &layout.rank_file {
        command.arg("--rankfile").arg(file);
    } else {
        // Its own default is to pin, which is right only where a flag implies that.
        let is_implied = layout.width.is_some() || layout.mapped.is_some_and(|unit| unit != Unit::Host);
        let unit =
            request.bind_to.as_deref().filter(|_| layout.bind.is_some()).or((!is_implied).then_some("none"));
        command.args(unit.iter().flat_map(|unit| ["--bind-to", unit.split(':').next().unwrap_or_default()]));
        let is_kept = |part: &&str| {
            !["pe=", "pe-list=", "ordered", "oversubscribe"].iter().any(|it| part.starts_with(it))
        };
        let map = request.map_by.as_deref().unwrap_or_default().to_lowercase();
        let map = Vec::from_iter(map.split(':').filter(is_kept)).join(":");
        let width = layout.width.map(|width| format!("PE={width},")).unwrap_or_default();
        command.args([
            "--map-by",
            &format!("{}:{width}OVERSUBSCRIBE", if map.is_empty() { "slot" } else { &map }),
        ]);
    }
    command
        .args(streams.tags.as_ref().map(|_| "--tag-output"))
        .args(request.display_map.then_some("--display-map"));
    command.args(streams.timestamps.then_some("--timestamp-output"));
    command.args(streams.merges_stderr.then_some("--merge-stderr-to-stdout"));
    if let Some(RankFiles::Folder(folder)) = &streams.files {
        let options = [("nojobid", streams.no_job_id), ("nocopy", streams.no_copy)]
            .map(|(word, is_on)| is_on.then_some(word));
        let options = Vec::from_iter(options.into_iter().flatten()).join(",");
        let value =
            [folder.as_os_str(), if options.is_empty() { "" } else { ":" }.as_ref(), options.as_ref()];
        command.arg("--output-filename").arg(OsString::from_iter(value));
        passed.push("--output-filename");
    }
    command.args(["--stdin", &reader(streams.stdin)]);
    command.args(whole_seconds(request).into_iter().flat_map(|limit| ["--timeout".into(), limit]));
    passed
}

fn reader(stdin: Stdin) -> String {
    match stdin {
        Stdin::Rank(rank) => rank.to_string(),
        Stdin::All => "all".into(),
        Stdin::Nobody => "none".into(),
    }
}

fn for_slurm(request: &Request, command: &mut Command) -> Vec<&'static str> {
    let Request { layout, streams, .. } = request;
    let names: Vec<_> = request.hosts.iter().map(|host| &*host.name).collect();
    command.args(["--mpi=pmi2", "--kill-on-bad-exit", "--nodelist", &names.join(",")]);
    command.args(layout.ranks_per_host().map(|ranks| format!("--ntasks-per-node={ranks}")));
    command.args(streams.tags.as_ref().map(|_| "--label"));
    command.args(whole_seconds(request).map(|limit| format!("--time=0:{limit}")));
    command.args((streams.stdin != Stdin::default()).then(|| format!("--input={}", reader(streams.stdin))));
    vec!["--stdin"]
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
    let cpus = request.layout.cpus.as_ref().filter(|_| is_only_confined(request));
    let taskset = cpus.into_iter().flat_map(|cpus| ["taskset".into(), "-c".into(), ranges(cpus).into()]);
    let command = taskset.chain(["env".into()]).chain(assignments).chain([file.into()]);
    Ok(command.chain(program.words[1..].to_vec()).collect())
}
