//! `mpiexec --explain`: the library that a program would get, the settings, and what this machine offers.

use std::path::Path;
use std::process::Command;

use fastbox_engine::boot::this_host;
use fastbox_engine::diag;
use fastbox_engine::sys::library::{self, OnDemand};
use fastbox_engine::sys::remote::{self, Direction};
use fastbox_engine::sys::settings;
use fastbox_engine::sys::{cores, procfs};

use crate::command::{Program, Request};
use crate::install::{Install, VERSION};
use crate::{Result, search, swap};

pub fn report(request: &Request) -> Result<String> {
    let install = Install::find()?;
    let mut text = format!("{VERSION}, with its libraries in {}\n", install.lib().display());
    for program in &request.programs {
        let file = search::locate(request, program)?;
        text += &format!("\nProgram {}\n{}", file.display(), libraries(&install, request, program, &file)?);
    }
    text += "\nSettings\n";
    let any_program = request.programs.first().cloned().unwrap_or_default();
    for setting in settings::ALL {
        let given = request.variable(&any_program, setting.name).filter(|value| !value.is_empty());
        let value =
            given.as_ref().map_or(Ok(setting.default), |value| setting.parse(&value.to_string_lossy()))?;
        let origin = if given.is_some() { "" } else { " (default)" };
        text += &format!("  {}={}{origin}\n", setting.name, setting.show(value));
    }
    text += &format!("\nMachine {}\n  usable cores: {}\n", this_host(), cores::usable(&cores::allowed()));
    text += &format!("  cross-process copies: {}\n", cross_process_copies());
    text += &format!("  libfabric: {}\n", availability(&library::FABRIC, "jobs that span hosts"));
    if library::FABRIC.load(|_| Ok(())).is_ok() {
        let choice = diag::describe_network().unwrap_or_else(|cause| format!("none, since {cause}"));
        text += &format!("  network between hosts: {choice}\n");
    }
    text += &format!("  libpmix: {}\n", availability(&library::PMIX, "launchers that speak PMIx"));
    Ok(text)
}

/// Asks the loader itself, under the variables that a rank would have.
fn libraries(install: &Install, request: &Request, program: &Program, file: &Path) -> Result<String> {
    let swap = swap::variables(install, request, program, file)?;
    let variables = request.variables.iter().chain(&program.variables).chain(&swap);
    let listing = Command::new("ldd").arg(file).envs(variables.map(|(name, value)| (name, value))).output();
    let listing = listing.map_err(|cause| crate::Failure::cannot_run("ldd", &cause))?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let paths =
        listing.lines().filter_map(|line| Some(line.rsplit_once(" (")?.0.rsplit("=>").next()?.trim()));
    let ours = paths.filter(|path| Path::new(path).starts_with(install.lib()));
    let describe = |path| Some(format!("  ABI: {}\n  library: {path}\n", swap::abi_of(path)?.name()));
    let mut text = ours.filter_map(describe).collect::<String>();
    if text.is_empty() {
        text += "  ABI: none yet; a program or library that it loads later gets ours for the ABI that it asks for\n";
    }
    for (name, value) in &swap {
        text += &format!("  with {}={}\n", name.display(), value.display());
    }
    Ok(text)
}

fn cross_process_copies() -> String {
    let attempt = remote::try_out(Direction::Read);
    match (attempt, procfs::ptrace_scope()) {
        (Err(cause), _) => format!("refused ({cause}); large messages go through shared memory"),
        (_, Some(scope @ (2 | 3))) => format!("restricted (Yama's ptrace_scope is {scope})"),
        _ => "available".into(),
    }
}

fn availability(library: &OnDemand, users: &str) -> String {
    match library.load(|_| Ok(())) {
        Err(_) => format!("not found; only {users} need it"),
        Ok(()) => "available".into(),
    }
}
