//! What the user has asked for.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::sys::settings;
use crate::{Result, ensure, error};

/// The variables that name the files. They are no numbers, so the table of settings does not hold them.
pub const REPORT: &str = "FASTBOX_REPORT";
pub const TRACE: &str = "FASTBOX_TRACE";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub stats: bool,
    pub report: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    /// The most bytes in the trace's file.
    pub trace_limit: u64,
}

impl Options {
    pub(super) fn from_settings() -> Result<Self> {
        let (stats, trace_limit) = (settings::STATS.is_on()?, settings::TRACE_LIMIT.get()?);
        Ok(Self { stats, trace_limit, ..Self::with_files(|name| std::env::var_os(name)) })
    }

    /// The paths are made absolute, as the program may change its folder.
    pub fn with_files(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let path = |name| {
            let path = variable(name).filter(|path| !path.is_empty())?;
            Some(std::path::absolute(&path).unwrap_or(path.into()))
        };
        Self { report: path(REPORT), trace: path(TRACE), ..Self::default() }
    }

    pub(super) fn is_any(&self) -> bool {
        self.stats || self.report.is_some() || self.trace.is_some()
    }

    /// Fails if a file cannot be written. It changes none.
    pub fn check_paths(&self) -> Result {
        for (what, path) in [("report", &self.report), ("trace", &self.trace)] {
            let Some(path) = path else { continue };
            try_writing(path)
                .map_err(|cause| error!(Arg, "cannot write the {what} to {}: {cause}", path.display()))?;
        }
        let both = self.report.as_ref().filter(|_| self.report == self.trace);
        ensure!(both.is_none(), Arg, "the report and the trace need a file each, but are given the same one");
        Ok(())
    }
}

fn try_writing(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        // Opening a named pipe would wait for its reader, and closing it would end that.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => File::options().write(true).open(path).map(drop),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            // The path may be a link to the file to be.
            File::options().append(true).create(true).open(path)?;
            fs::remove_file(fs::canonicalize(path)?)
        }
        Err(cause) => Err(cause),
    }
}
