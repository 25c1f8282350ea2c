//! Where each stream of a rank goes, and what its lines start with.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastbox_engine::boot::this_host;

use super::sink::Sink;
use crate::Result;
use crate::command::streams::{RankFiles, Streams, Tags, expand};

pub(super) const NAMES: [&str; 2] = ["stdout", "stderr"];

#[derive(Clone)]
pub(super) struct Route {
    pub sink: Arc<Sink<File>>,
    /// A file that gets the same.
    pub copy: Option<Arc<Sink<File>>>,
    pub tag: String,
    pub has_timestamps: bool,
    /// The terminal that the sink writes to, if it does.
    pub terminal: Option<Arc<File>>,
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        let copy = |route: &Self| route.copy.as_ref().map(Arc::as_ptr);
        Arc::ptr_eq(&self.sink, &other.sink) && copy(self) == copy(other) && self.tag == other.tag
    }
}

pub(super) struct Router {
    wanted: Streams,
    host: String,
    /// To the launcher's stdout and stderr.
    pub own: [Route; 2],
    /// Streams that end in one file share its sink, which is found by the file's device and inode.
    sinks: HashMap<(u64, u64), Arc<Sink<File>>>,
    /// Of the largest rank's number.
    digits: usize,
}

impl Router {
    pub fn new(wanted: &Streams, ranks: usize) -> io::Result<Self> {
        let mut sinks = HashMap::new();
        let mut own = |file: File| {
            let terminal = file.is_terminal().then(|| file.try_clone()).transpose()?.map(Arc::new);
            let sink = sinks.entry(identity(&file)?).or_insert_with(|| Arc::new(Sink::new(file))).clone();
            io::Result::Ok(Route {
                sink,
                copy: None,
                tag: String::new(),
                has_timestamps: wanted.timestamps,
                terminal,
            })
        };
        let own = [
            own(io::stdout().as_fd().try_clone_to_owned()?.into())?,
            own(io::stderr().as_fd().try_clone_to_owned()?.into())?,
        ];
        let digits = ranks.saturating_sub(1).to_string().len();
        Ok(Self { wanted: wanted.clone(), host: this_host(), own, sinks, digits })
    }

    /// How many descriptors the launcher may hold for each rank.
    pub fn descriptors(&self) -> usize {
        2 * (1 + usize::from(self.wanted.files.is_some())) + self.wanted.patterns.iter().flatten().count()
    }

    /// `stream` is a position in [`NAMES`]. It creates the stream's files.
    pub fn route(&mut self, rank: usize, stream: usize) -> Result<Route> {
        let stream = if self.wanted.merges_stderr { 0 } else { stream };
        let (mut route, name) = (self.own[stream].clone(), NAMES[stream]);
        route.tag = match &self.wanted.tags {
            None if self.wanted.timestamps => format!("<{name}>:"),
            None => String::new(),
            Some(Tags::OpenMpi) => format!("[1,{rank}]<{name}>:"),
            Some(Tags::Pattern(pattern)) => expand(pattern, rank, &self.host).to_string_lossy().into_owned(),
        };
        if let Some(pattern) = &self.wanted.patterns[stream] {
            (route.sink, route.terminal) = (self.open(Path::new(&expand(pattern, rank, &self.host)))?, None);
        }
        match self.rank_file(rank, name).map(|path| self.open(&path)).transpose()? {
            Some(file) if self.wanted.no_copy => (route.sink, route.terminal) = (file, None),
            file => route.copy = file,
        }
        Ok(route)
    }

    fn rank_file(&self, rank: usize, stream: &str) -> Option<PathBuf> {
        let number = format!("{rank:0digits$}", digits = self.digits);
        Some(match self.wanted.files.as_ref()? {
            RankFiles::Folder(folder) => folder
                .join(if self.wanted.no_job_id { "" } else { "1" })
                .join(format!("rank.{number}/{stream}")),
            RankFiles::Prefix(start) => {
                OsString::from_iter([start.clone(), format!(".{number}").into()]).into()
            }
        })
    }

    fn open(&mut self, path: &Path) -> Result<Arc<Sink<File>>> {
        let mut open = || {
            if let Some(known) = fs::metadata(path).ok().and_then(|it| self.sinks.get(&(it.dev(), it.ino())))
            {
                return Ok(known.clone());
            }
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::create(path)?;
            io::Result::Ok(
                self.sinks.entry(identity(&file)?).or_insert_with(|| Arc::new(Sink::new(file))).clone(),
            )
        };
        open().map_err(|cause| failure!(GENERAL, "cannot write output to {}: {cause}", path.display()))
    }
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|status| (status.dev(), status.ino()))
}
