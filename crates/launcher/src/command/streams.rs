//! What the flags about the ranks' input and output ask for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use crate::Result;

/// Who reads the launcher's stdin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stdin {
    Rank(u32),
    All,
    Nobody,
}

impl Default for Stdin {
    fn default() -> Self {
        Self::Rank(0)
    }
}

/// How a line of output is marked with its rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tags {
    OpenMpi,
    Pattern(OsString),
}

/// Files for each rank, as Open MPI names them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RankFiles {
    /// `FOLDER/1/rank.0/stdout`, and the same for `stderr`.
    Folder(PathBuf),
    /// `NAME.0`, for both streams.
    Prefix(OsString),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Streams {
    pub stdin: Stdin,
    pub tags: Option<Tags>,
    pub timestamps: bool,
    pub merges_stderr: bool,
    pub files: Option<RankFiles>,
    /// What goes to those files is not shown as well.
    pub no_copy: bool,
    /// Their folder has no level for the job.
    pub no_job_id: bool,
    /// For stdout and stderr: a [pattern](expand) for the file that takes its place.
    pub patterns: [Option<OsString>; 2],
}

impl Streams {
    /// Reads `FOLDER[:nojobid][,nocopy]`. Any other colon belongs to the folder's name.
    pub(super) fn output_filename(&mut self, value: &OsStr) -> Result {
        let mut folder = value.as_bytes();
        while let Some(at) = folder.iter().rposition(|byte| b":,".contains(byte))
            && self.qualify(&folder[at + 1..])
        {
            folder = &folder[..at];
        }
        if folder.is_empty() {
            return Err(failure!(USAGE, "--output-filename needs a folder"));
        }
        self.files = Some(RankFiles::Folder(OsStr::from_bytes(folder).into()));
        Ok(())
    }

    fn qualify(&mut self, word: &[u8]) -> bool {
        match &word.to_ascii_lowercase()[..] {
            b"nocopy" => self.no_copy = true,
            b"nojobid" => self.no_job_id = true,
            b"copy" => self.no_copy = false,
            _ => return false,
        }
        true
    }

    /// Reads Open MPI 5's list, such as `tag,timestamp,dir=logs:nocopy`. Returns the words that mean nothing here.
    pub(super) fn output(&mut self, value: &OsStr) -> Vec<String> {
        let mut unknown = Vec::new();
        for word in value.as_bytes().split(|byte| b":,".contains(byte)) {
            let (key, path) = super::parse::split_at_equals(OsStr::from_bytes(word));
            match (&*key.to_string_lossy().to_lowercase(), path.filter(|path| !path.is_empty())) {
                ("tag" | "tag-detailed" | "tag-fullname", None) => self.tags = Some(Tags::OpenMpi),
                ("rank", None) => self.tags = Some(Tags::Pattern("[%r] ".into())),
                ("timestamp", None) => self.timestamps = true,
                ("merge" | "merge-stderr-to-stdout", None) => self.merges_stderr = true,
                ("dir" | "directory", Some(path)) => self.files = Some(RankFiles::Folder(path.into())),
                ("file" | "filename", Some(path)) => self.files = Some(RankFiles::Prefix(path.into())),
                _ if self.qualify(word) => {}
                _ => unknown.push(String::from_utf8_lossy(word).into_owned()),
            }
        }
        unknown
    }
}

/// Fills in Hydra's fields: `%r` the rank, `%h` the host, `%%` a percent sign, and 0 for `%g` and `%p`, which number
/// the job and the host. Anything else stays.
pub fn expand(pattern: &OsStr, rank: usize, host: &str) -> OsString {
    let (mut text, mut bytes) = (Vec::new(), pattern.as_bytes().iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        match bytes.next_if(|field| byte == b'%' && b"rhgp%".contains(field)) {
            Some(b'r') => text.extend(rank.to_string().bytes()),
            Some(b'h') => text.extend(host.bytes()),
            Some(b'g' | b'p') => text.push(b'0'),
            _ => text.push(byte),
        }
    }
    OsString::from_vec(text)
}
