//! Running a job for `MPI_Comm_spawn`. The supervisor is the child of the spawning process, and needs no front.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::time::{Duration, Instant};

use fastbox_engine::boot;
use fastbox_engine::boot::control::Control;
use fastbox_engine::boot::rank_slot::ParentLink;
use fastbox_engine::dynamic::PARENT_VARIABLE;
use fastbox_engine::dynamic::request::{self, FLAG, REPORT_DESCRIPTOR, SpawnRequest};
use fastbox_engine::sys::signals::{SIGKILL, SIGTERM};
use fastbox_engine::sys::{cores, descriptor, process, procfs};

use super::{Plan, supervisor};
use crate::command::streams::Stdin;
use crate::command::{Program, Request, Variable, hosts};
use crate::{Failure, Result, external, swap};

/// A parent that waits in MPI notices a failure by itself, and says why it ends. It gets this long for that.
const PARENT_GRACE: Duration = Duration::from_millis(700);

/// The process that has asked for this job.
pub struct Parent {
    pub pid: u32,
    report: File,
}

impl Parent {
    fn is_alive(&self) -> bool {
        parent_id() == self.pid
    }

    /// Fails if it has ended while any rank needs it.
    pub fn inspect(&self, control: &Control) -> Result {
        if self.is_alive() || control.rank_slots().iter().all(|slot| slot.parent_link() == ParentLink::Ended)
        {
            return Ok(());
        }
        Err(failure!(
            GENERAL,
            "process {} has ended while the job that it spawned was connected to it",
            self.pid
        ))
    }

    /// Lets `MPI_Comm_spawn` return the cause, if it is still waiting. Says whether it has it.
    pub fn report(&self, control: Option<&Control>, cause: &str) -> bool {
        let is_waiting =
            control.is_none_or(|it| it.rank_slots().iter().all(|it| it.parent_link() == ParentLink::NotYet));
        is_waiting && (&self.report).write_all(cause.as_bytes()).is_ok()
    }

    /// Call after the job has failed.
    pub fn end_if_connected(&self, control: &Control) {
        if control.rank_slots().iter().any(|slot| slot.parent_link() == ParentLink::Connected) {
            for signal in [SIGTERM, SIGKILL] {
                let deadline = Instant::now() + PARENT_GRACE;
                while self.is_alive() && Instant::now() < deadline {
                    std::thread::sleep(PARENT_GRACE / 64);
                }
                self.is_alive().then(|| process::kill(self.pid, signal));
            }
        }
    }
}

/// Whether a rank has spawned a job that is still running, and whose launcher this process has adopted.
pub fn any_adopted() -> bool {
    procfs::children().into_iter().any(|pid| procfs::first_argument(pid).is_some_and(|word| word == FLAG))
}

pub fn run(words: &[OsString]) -> Result<u8> {
    let asked = SpawnRequest::from_words(words).filter(|_| descriptor::inode(REPORT_DESCRIPTOR).is_some());
    let asked = asked.ok_or_else(|| failure!(USAGE, "{FLAG} is only for MPI_Comm_spawn of this version"))?;
    // SAFETY: the spawning process left it open for this, and nothing here has touched it.
    #[expect(unsafe_code)]
    let report = unsafe { descriptor::adopt(REPORT_DESCRIPTOR) }.into();
    let parent = Parent { pid: parent_id(), report };
    start(asked, &parent).or_else(|failure| match parent.report(None, &failure.message) {
        true => Ok(failure.status),
        false => Err(failure),
    })
}

fn start(asked: SpawnRequest, parent: &Parent) -> Result<u8> {
    cores::take_cpus_of(asked.cpus_of);
    let mut request = Request::default();
    request.streams.stdin = Stdin::Nobody;
    request.variables.push((PARENT_VARIABLE.into(), asked.port.into()));
    let counts = Vec::from_iter(asked.programs.iter().map(|program| program.ranks));
    let names_hosts = asked.programs.iter().any(|program| !program.hosts.is_empty());
    for mut program in asked.programs {
        if names_hosts && program.hosts.is_empty() && program.host_file.is_empty() {
            program.hosts = boot::this_host().into();
        }
        add_program(&mut request, program)?;
    }
    request.resolve()?;
    // A program of no ranks gets none, but keeps its number.
    request.programs.iter_mut().zip(counts).for_each(|(program, ranks)| program.ranks = ranks);
    // The parent's limit and ABI are its own.
    (request.timeout, request.abi) = (None, None);
    if let Some(host) = external::other_host(&request).cloned() {
        // The parent learns of that launcher's end when the descriptor closes.
        descriptor::make_inheritable(parent.report.as_fd()).map_err(Failure::cannot("keep a pipe open"))?;
        request.programs.retain(|program| program.ranks > 0);
        return external::run(&request, &host);
    }
    let mut plan = Plan::new(&request)?;
    plan.parent = Some(parent);
    supervisor::run(&plan, &super::take_signals()?, parent.pid)
}

fn add_program(request: &mut Request, asked: request::Program) -> Result {
    let given = |value: OsString| Some(value).filter(|value| !value.is_empty());
    if let Some(list) = given(asked.hosts).filter(|_| asked.ranks > 0) {
        let listed = hosts::parse_list(&list.to_string_lossy());
        let listed = listed.map_err(|why| failure!(USAGE, "the info key host is {list:?}: {why}"))?;
        let share = Some(asked.ranks.div_ceil(listed.len() as u32));
        request
            .hosts
            .extend(listed.into_iter().map(|host| hosts::Host { slots: host.slots.or(share), ..host }));
    }
    request.host_files.extend(given(asked.host_file).map(Into::into));
    let lines =
        asked.variables.as_bytes().split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let mut program = Program {
        words: asked.words,
        ranks: asked.ranks,
        variables: lines.map(variable).collect::<Result<_>>()?,
        folder: given(asked.folder).map(Into::into),
        search_path: given(asked.search_path),
    };
    program.variables.extend(swap::without_other_abis(request, &program));
    request.programs.push(program);
    Ok(())
}

fn variable(line: &[u8]) -> Result<Variable> {
    let line = line.strip_suffix(b"\r").unwrap_or(line).trim_ascii_start();
    let Some(equals @ 1..) = line.iter().position(|&byte| byte == b'=') else {
        return Err(failure!(
            USAGE,
            "the info key env has the line \"{}\", which is not NAME=VALUE",
            line.escape_ascii()
        ));
    };
    Ok((OsStr::from_bytes(&line[..equals]).into(), OsStr::from_bytes(&line[equals + 1..]).into()))
}
