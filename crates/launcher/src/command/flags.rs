//! The table of flags, from which parsing, `--help` and suggestions all come.

use fastbox_engine::diag::profile::{REPORT, TRACE};

use super::Action;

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
    CpusPerRank,
    ThreadsAreCpus,
    RankFile,
    RankBy,
    NoOversubscription,
    DisplayMap,
    TagOutput,
    TagPattern,
    Timestamps,
    MergeStderr,
    OutputFolder,
    /// For stdout, which is 0, or stderr.
    OutputPattern(usize),
    OutputOptions,
    InitialErrhandler,
    Backtrace,
    Quiet,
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
    /// One of Open MPI's MCA parameters.
    Parameter,
    /// The same as another flag with this value, in which `{}` is this flag's.
    Like(&'static str, &'static str),
    /// Would keep variables from the ranks.
    Inherited,
    /// Would change the result, so the user is told why it does not.
    Ignored(&'static str),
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

pub(super) const FAILURE_ENDS_JOB: &str = "the first rank to fail ends the job";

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
        flag(&["f", "hostfile", "machinefile", "default-hostfile"], "FILE", HostFile, "run on the hosts in this file"),
        flag(&["bind-to"], "UNIT", BindTo, "pin ranks: none (default), hwthread, core, l3cache, numa, socket, or user:0+1,2+3"),
        flag(&["map-by"], "UNIT[:PE=N]", MapBy, "deal ranks out over these units, and pin them there; also ppr:N:UNIT and pe-list=CPUS[:ordered]"),
        flag(&["cpu-set", "cpu-list"], "CPUS", CpuList, "use only these CPUs, such as 0-3,8"),
        flag(&["cpus-per-rank", "cpus-per-proc"], "N", CpusPerRank, "pin each rank to N cores"),
        flag(&["use-hwthread-cpus"], "", ThreadsAreCpus, "count hardware threads, not cores, in PE=N and rank files"),
        flag(&["rankfile", "rf"], "FILE", RankFile, "pin ranks as this file says: rank 0=HOST slot=[SOCKET:]CORES"),
        flag(&["display-map", "report-bindings"], "", DisplayMap, "print where each rank runs"),
        flag(&["tag-output"], "", TagOutput, "start each line with [1,RANK]<stdout>:"),
        flag(&["l", "prepend-rank"], "", Like("prepend-pattern", "[%r] "), "start each line with [RANK]"),
        flag(&["prepend-pattern"], "PATTERN", TagPattern, "start each line with this, in which %r is the rank"),
        flag(&["timestamp-output"], "", Timestamps, "start each line with the date and time"),
        flag(&["merge-stderr-to-stdout"], "", MergeStderr, "send the ranks' stderr where their stdout goes"),
        flag(&["output-filename"], "FOLDER[:nocopy]", OutputFolder, "also write output to FOLDER/1/rank.N/stdout and stderr"),
        flag(&["outfile-pattern"], "PATTERN", OutputPattern(0), "write stdout to these files instead; %r is the rank"),
        flag(&["errfile-pattern"], "PATTERN", OutputPattern(1), "the same for stderr"),
        flag(&["output"], "OPTION,...", OutputOptions, "tag, rank, timestamp, merge, dir=FOLDER, file=NAME, nocopy"),
        flag(&["stdin"], "RANK", Stdin, "give stdin to this rank (default: 0), to all, or to none"),
        flag(&["initial-errhandler", "mpi_initial_errhandler"], "HANDLER", InitialErrhandler,
            "mpi_errors_are_fatal (default), mpi_errors_abort or mpi_errors_return"),
        flag(&["backtrace"], "", Backtrace, "show where a rank was when it crashed"),
        flag(&["q", "quiet"], "", Quiet, "print no warning"),
        flag(&["timeout"], "SECONDS", Timeout, "then show what the ranks wait for, and end the job"),
        flag(&["check"], "", Check, "fail collectives whose ranks disagree; with =all or =KIND,..., report the program's mistakes"),
        flag(&["stats"], "", Switch("FASTBOX_STATS"), "at the end, say why the job is slow: causes, lines and traffic"),
        flag(&["report"], "FILE", OutputFile(REPORT), "write the same as a web page"),
        flag(&["trace"], "FILE", OutputFile(TRACE), "write a timeline in JSON, which Perfetto opens"),
        flag(&["shared-malloc"], "", Switch("FASTBOX_SHARED_MALLOC"), "let peers map large malloc blocks, to save a copy"),
        flag(&["universe-size", "usize"], "N", UniverseSize, "the value of MPI_UNIVERSE_SIZE (default: the ranks or the cores)"),
        flag(&["explain", "do-not-launch"], "", Do(Action::Explain), "show the ABI, library and settings; run nothing"),
        flag(&["V", "version", "info"], "", Do(Action::Version), "print the version"),
        flag(&["h", "help"], "", Do(Action::Help), "print this help"),
        flag(&["bind-to-core"], "", Like("bind-to", "core"), ""),
        flag(&["bind-to-socket"], "", Like("bind-to", "socket"), ""),
        flag(&["bycore"], "", Like("map-by", "core"), ""),
        flag(&["bysocket"], "", Like("map-by", "socket"), ""),
        flag(&["byslot"], "", Like("map-by", "slot"), ""),
        flag(&["bynode"], "", Like("map-by", "node"), ""),
        flag(&["pernode"], "", Like("npernode", "1"), ""),
        flag(&["npersocket"], "N", Like("map-by", "ppr:{}:socket"), ""),
        flag(&["ppr"], "N:UNIT", Like("map-by", "ppr:{}"), ""),
        flag(&["display"], "WHAT", DisplayMap, ""),
        flag(&["display-allocation", "display-devel-map"], "", DisplayMap, ""),
        flag(&["nooversubscribe"], "", NoOversubscription, ""),
        flag(&["rank-by"], "UNIT", RankBy, ""),
        flag(&["launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "iface", "rmk", "demux", "topolib", "localhost"], "VALUE", ForHydra, ""),
        flag(&["enable-x", "disable-x", "disable-hostname-propagation"], "", ForHydra, ""),
        flag(&["mca", "gmca", "omca", "prtemca", "pmixmca"], "KEY VALUE", Parameter, ""),
        flag(&["prefix", "launch-agent"], "VALUE", ForOpenMpi, ""),
        flag(&["genvlist", "envlist"], "NAME,...", Inherited, ""),
        flag(&["genvnone", "envnone"], "", Inherited, ""),
        flag(&["membind"], "POLICY", Ignored("memory comes from where a rank runs; try numactl before the program"), ""),
        flag(&["gpus-per-proc"], "N", Ignored("every rank sees every GPU; choose one by FASTBOX_RANK"), ""),
        flag(&["arch", "soft"], "VALUE", Ignored("ranks start as the other flags say"), ""),
        flag(&["nolocal", "skip-launch-node"], "", Ignored("ranks start on the listed hosts, or else on this one"), ""),
        flag(&["disable-auto-cleanup", "enable-recovery", "continuous"], "", Ignored(FAILURE_ENDS_JOB), ""),
        flag(&["max-restarts", "with-ft"], "VALUE", Ignored(FAILURE_ENDS_JOB), ""),
        flag(&["print-all-exitcodes"], "", Ignored("only the first failure is reported"), ""),
        flag(&["xml"], "", Ignored("output is plain text"), ""),
        flag(&["xml-file", "xterm"], "VALUE", Ignored("output is plain text, and comes from mpiexec"), ""),
        flag(&["s", "preload-binary"], "", Ignored("no file is copied to other hosts"), ""),
        flag(&["preload-files"], "FILES", Ignored("no file is copied to other hosts"), ""),
        flag(&["tune", "am"], "FILE", Ignored("the file is not read; give variables with -x"), ""),
        flag(&["report-pid", "report-uri"], "FILE", Ignored("the file is not written"), ""),
        flag(&["nameserver", "ompi-server"], "ADDRESS", Ignored("no name server is used"), ""),
        flag(
            &[
                "oversubscribe", "allow-run-as-root", "genvall", "envall", "noprefix", "v", "verbose",
                "get-stack-traces", "report-state-on-timeout", "disable-recovery", "leave-session-attached",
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
    text += "\nAccepted for other launchers' scripts; the manual page says what each does:\n";
    let idle = FLAGS.iter().filter(|flag| flag.help.is_empty()).flat_map(|flag| flag.names);
    for row in idle.map(|name| dashed(name)).collect::<Vec<_>>().chunks(5) {
        text += &format!("  {}\n", row.join(" "));
    }
    text + "\nSend SIGQUIT (Ctrl-\\) to see what the ranks of a running job wait for.\n"
}
