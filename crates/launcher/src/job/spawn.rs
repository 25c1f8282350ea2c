//! Starting one rank: its program, environment, descriptors, signals and CPUs.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use fastbox_engine::boot::job_address::{self, JobAddress};
use fastbox_engine::sys::errno;
use fastbox_engine::sys::process::{self, FileLimit};
use fastbox_engine::sys::topology::Cpus;

use crate::command::{self, Program, Request, Variable};
use crate::install::Install;
use crate::placement;
use crate::{Failure, Result, swap};

/// How long ranks have between the signal that ends a job and SIGKILL, so that a job is gone in 2 seconds.
const GRACE: Duration = Duration::from_secs(1);

/// Variables of a launcher above this one, which would mislead our ranks.
const OUTER_LAUNCHER: [&str; 4] =
    ["PMI_", "PMIX_", "FASTBOX_ALONE", fastbox_engine::dynamic::PARENT_VARIABLE];

/// All that can be settled, and can go wrong, before any process is started.
pub struct Plan<'a> {
    pub request: &'a Request,
    pub cpus: Option<Vec<Cpus>>,
    pub grace: Duration,
    /// For a spawned job.
    pub parent: Option<&'a super::spawned::Parent>,
    /// For each of the request's programs, its file and the variables that bring in our library.
    programs: Vec<(PathBuf, Vec<Variable>)>,
    /// Each rank's program.
    appnums: Vec<u32>,
    outer_variables: Vec<OsString>,
}

impl<'a> Plan<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let install = Install::find()?;
        let prepare = |program| {
            let file = crate::search::locate(request, program)?;
            swap::variables(&install, request, program, &file).map(|variables| (file, variables))
        };
        let grace = command::setting("FASTBOX_GRACE").map(|text| command::seconds("FASTBOX_GRACE", &text));
        let is_outer =
            |name: &OsString| OUTER_LAUNCHER.iter().any(|start| name.to_string_lossy().starts_with(start));
        let numbered = (0..).zip(&request.programs);
        Ok(Self {
            request,
            parent: None,
            programs: request.programs.iter().map(prepare).collect::<Result<_>>()?,
            cpus: placement::assign(&request.layout, request.size())?,
            grace: grace.unwrap_or(Ok(GRACE))?,
            appnums: numbered.flat_map(|(appnum, program)| (0..program.ranks).map(move |_| appnum)).collect(),
            outer_variables: std::env::vars_os().map(|(name, _)| name).filter(is_outer).collect(),
        })
    }

    /// The file of each of the request's programs.
    pub fn files(&self) -> Vec<&Path> {
        self.programs.iter().map(|(file, _)| file.as_path()).collect()
    }

    pub fn program_of(&self, rank: usize) -> &Program {
        &self.request.programs[self.appnums[rank] as usize]
    }

    /// Starts a rank and returns its process id. `job_address` is the job's, and `files` the limit to restore.
    pub(super) fn start(
        &self,
        rank: usize,
        job_address: JobAddress,
        [stdin, stdout, stderr]: [Stdio; 3],
        files: FileLimit,
    ) -> Result<u32> {
        let job_address = JobAddress { rank: rank as u32, appnum: self.appnums[rank], ..job_address };
        let (program, (file, swap_variables)) =
            (self.program_of(rank), &self.programs[job_address.appnum as usize]);
        let mut command = Command::new(file);
        command.arg0(&program.words[0]).args(&program.words[1..]).stdin(stdin).stdout(stdout).stderr(stderr);
        for name in &self.outer_variables {
            command.env_remove(name);
        }
        // Python buffers for itself, so the library cannot make its lines survive a crash.
        command.env("PYTHONUNBUFFERED", std::env::var_os("PYTHONUNBUFFERED").unwrap_or("1".into()));
        if let Some(folder) = &program.folder {
            command.current_dir(folder).env("PWD", folder.canonicalize().unwrap_or_default());
        }
        let chosen = self.request.variables.iter().chain(&program.variables).chain(swap_variables);
        command.envs(chosen.map(|(name, value)| (name, value))).envs(rank_variables(&job_address));
        let cpus = self.cpus.as_ref().map(|cpus| &cpus[rank][..]);
        process::spawn_rank(command, cpus, files).map_err(|cause| not_started(rank, file, &cause))
    }
}

/// Ours, and those that scripts and libraries written for Open MPI or Hydra read.
fn rank_variables(job_address: &JobAddress) -> impl Iterator<Item = (&'static str, String)> {
    let ranks = [
        "FASTBOX_RANK",
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "OMPI_COMM_WORLD_NODE_RANK",
        "PMI_RANK",
        "MPI_LOCALRANKID",
    ];
    let sizes =
        ["FASTBOX_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS"];
    let job =
        [(job_address::VARIABLE, job_address.to_string()), ("PMI_FD", job_address.pmi_socket.to_string())];
    let ranks = ranks.map(|name| (name, job_address.rank.to_string()));
    ranks.into_iter().chain(sizes.map(|name| (name, job_address.size.to_string()))).chain(job)
}

fn not_started(rank: usize, file: &Path, cause: &io::Error) -> Failure {
    let mut failure = Failure::cannot_run(format_args!("{} as rank {rank}", file.display()), cause);
    failure.message += match cause.raw_os_error() {
        Some(errno::ENOENT) => "; the file is there, so its interpreter (the #! line) or loader is missing",
        Some(errno::EAGAIN) => "; the limit on processes (ulimit -u) may be too low",
        Some(errno::EMFILE) => "; the limit on open files (ulimit -n) is too low",
        _ => "",
    };
    failure
}
