//! The table of flags, from which parsing, `--help` and suggestions all come.

use fastbox_engine::diag::profile::{REPORT, TRACE};

use super::{Action, Tags};

/// What a flag means. Its values follow it on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Ranks,
    RanksPerHost,
    Export,
    ProgramVariable,
    JobVariable,
    Folder,
    SearchPath,
    ProgramFile,
    Abi,
    Hosts,
    HostFile,
    BindTo,
    MapBy,
    CpuList,
    DisplayMap,
    Tag(Tags),
    Stdin,
    Timeout,
    UniverseSize,
    /// Its value is optional, and so must follow an `=`.
    Check,
    /// Turns this setting on for all ranks.
    Switch(&'static str),
    /// Gives this variable the path of a file to write, for all ranks.
    OutputFile(&'static str),
    Do(Action),
    /// Means nothing on one host; goes to Hydra if the job is handed over.
    ForHydra,
    /// The same for Open MPI's launcher.
    ForOpenMpi,
    Nothing,
}

pub(super) struct Flag {
    /// Each may be written with one dash or two.
    pub names: &'static [&'static str],
    /// A word for each value.
    pub values: &'static str,
    pub meaning: Meaning,
    help: &'static str,
}

const fn flag(names: &'static [&str], values: &'static str, meaning: Meaning, help: &'static str) -> Flag {
    Flag { names, values, meaning, help }
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag] = {
    use Meaning::*;
    &[
        flag(&["n", "np", "c"], "N", Ranks, "start N ranks (default: the hosts' slots, or 1)"),
        flag(&["N", "ppn", "npernode", "perhost"], "N", RanksPerHost, "start N ranks on each host"),
        flag(&["x"], "NAME[=VALUE]", Export, "set a variable for this and later programs"),
        flag(&["env"], "NAME VALUE", ProgramVariable, "set a variable for this program"),
        flag(&["genv"], "NAME VALUE", JobVariable, "set a variable for all programs"),
        flag(&["wdir", "wd"], "FOLDER", Folder, "start in this folder"),
        flag(&["path"], "FOLDERS", SearchPath, "look for the program here first"),
        flag(&["configfile", "app"], "FILE", ProgramFile, "read flags and a program from each line"),
        flag(&["abi"], "ABI", Abi, "standard, openmpi or mpich (default: what the program needs)"),
        flag(&["H", "host", "hosts"], "HOST[:SLOTS],...", Hosts, "run on these hosts"),
        flag(&["f", "hostfile", "machinefile"], "FILE", HostFile, "run on the hosts in this file"),
        flag(&["bind-to"], "UNIT", BindTo, "pin ranks: none (default), hwthread, core, l3cache, numa, socket"),
        flag(&["map-by"], "UNIT[:PE=N]", MapBy, "deal ranks out over these units; also ppr:N:UNIT"),
        flag(&["cpu-set", "cpu-list"], "CPUS", CpuList, "use only these CPUs, such as 0-3,8"),
        flag(&["display-map", "report-bindings"], "", DisplayMap, "print where each rank runs"),
        flag(&["tag-output"], "", Tag(Tags::OpenMpi), "start each line with [1,RANK]<stdout>:"),
        flag(&["l", "prepend-rank"], "", Tag(Tags::Hydra), "start each line with [RANK]"),
        flag(&["stdin"], "RANK", Stdin, "give stdin to this rank (default: 0), or to none"),
        flag(&["timeout"], "SECONDS", Timeout, "then show what the ranks wait for, and end the job"),
        flag(&["check"], "", Check, "fail collectives whose ranks disagree; with =all or =KIND,..., report the program's mistakes"),
        flag(&["stats"], "", Switch("FASTBOX_STATS"), "at the end, say why the job is slow: causes, lines and traffic"),
        flag(&["report"], "FILE", OutputFile(REPORT), "write the same as a web page"),
        flag(&["trace"], "FILE", OutputFile(TRACE), "write a timeline in JSON, which Perfetto opens"),
        flag(&["shared-malloc"], "", Switch("FASTBOX_SHARED_MALLOC"), "let peers map large malloc blocks, to save a copy"),
        flag(&["universe-size", "usize"], "N", UniverseSize, "the value of MPI_UNIVERSE_SIZE (default: the ranks or the cores)"),
        flag(&["explain"], "", Do(Action::Explain), "show the ABI, library and settings; run nothing"),
        flag(&["V", "version"], "", Do(Action::Version), "print the version"),
        flag(&["h", "help"], "", Do(Action::Help), "print this help"),
        flag(&["launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "iface", "rmk"], "VALUE", ForHydra, ""),
        flag(&["mca", "gmca", "omca", "prtemca", "pmixmca"], "KEY VALUE", ForOpenMpi, ""),
        flag(&["prefix", "rank-by"], "VALUE", ForOpenMpi, ""),
        flag(&["genvlist", "envlist", "membind", "arch"], "VALUE", Nothing, ""),
        flag(
            &[
                "oversubscribe", "nooversubscribe", "allow-run-as-root", "use-hwthread-cpus", "genvall", "envall",
                "genvnone", "envnone", "noprefix", "q", "quiet", "v", "verbose", "print-all-exitcodes",
                "enable-x", "disable-x", "get-stack-traces", "report-state-on-timeout",
            ],
            "", Nothing, "",
        ),
    ]
};

/// How alike a name must be, from 0 to 1, to be suggested.
const SUGGESTION_THRESHOLD: f64 = 0.5;

pub(super) fn find(name: &str) -> Option<&'static Flag> {
    FLAGS.iter().find(|flag| flag.names.contains(&name))
}

/// The flag that an unknown name was probably meant to be.
pub(super) fn suggestion(unknown: &str) -> Option<String> {
    let unknown = unknown.to_lowercase();
    let likeness = |name: &str| match name.len() >= 3 && unknown.len() >= 3 && name.starts_with(&unknown) {
        true => 0.9,
        false => strsim::normalized_damerau_levenshtein(&unknown, name),
    };
    let names = FLAGS.iter().flat_map(|flag| flag.names).rev().map(|name| (likeness(name), name));
    let (likeness, name) = names.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= SUGGESTION_THRESHOLD).then(|| dashed(name))
}

fn dashed(name: &str) -> String {
    let is_short = name.len() <= 2 || matches!(name, "ppn" | "env" | "genv" | "rmk");
    format!("{}{name}", if is_short { "-" } else { "--" })
}

pub fn help() -> String {
    let mut text = String::from(
        "Usage: mpiexec [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...\n\n\
         Runs an MPI job on Fastbox MPI. Programs built for Open MPI or MPICH run unchanged.\n\
         Every flag takes one dash or two.\n\n",
    );
    for flag in FLAGS.iter().filter(|flag| !flag.help.is_empty()) {
        let names: Vec<_> = flag.names.iter().map(|name| dashed(name)).collect();
        text +=
            &format!("  {} {}\n      {}\n", names.join(", "), flag.values, flag.help).replace(" \n", "\n");
    }
    text += "\nAccepted for other launchers' scripts, with no effect on one host:\n";
    let idle = FLAGS.iter().filter(|flag| flag.help.is_empty()).flat_map(|flag| flag.names);
    for row in idle.map(|name| dashed(name)).collect::<Vec<_>>().chunks(5) {
        text += &format!("  {}\n", row.join(" "));
    }
    text + "\nSend SIGQUIT (Ctrl-\\) to see what the ranks of a running job wait for.\n"
}
