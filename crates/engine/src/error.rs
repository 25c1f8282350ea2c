//! Errors: an MPI error class and a sentence on the cause. The C layer adds the call's name.

use std::fmt;

/// The standard's error classes: `Class::NoSuchFile` is `MPI_ERR_NO_SUCH_FILE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Class {
    Buffer,
    Count,
    Type,
    Tag,
    Comm,
    Rank,
    Request,
    Root,
    Group,
    Op,
    Topology,
    Dims,
    Arg,
    Unknown,
    Truncate,
    Other,
    Intern,
    Pending,
    InStatus,
    Access,
    Amode,
    Assert,
    BadFile,
    Base,
    Conversion,
    Disp,
    DupDatarep,
    FileExists,
    FileInUse,
    File,
    InfoKey,
    InfoNokey,
    InfoValue,
    Info,
    Io,
    Keyval,
    Locktype,
    Name,
    NoMem,
    NotSame,
    NoSpace,
    NoSuchFile,
    Port,
    Quota,
    ReadOnly,
    RmaAttach,
    RmaConflict,
    RmaRange,
    RmaShared,
    RmaSync,
    Service,
    Size,
    Spawn,
    UnsupportedDatarep,
    UnsupportedOperation,
    Win,
    RmaFlavor,
    ProcAborted,
    ValueTooLarge,
    Session,
    Errhandler,
    Abi,
}

impl Class {
    /// The class that `as u8` turned into `number`.
    pub fn numbered(number: u8) -> Self {
        if number > Self::Abi as u8 {
            return Self::Unknown;
        }
        // SAFETY: the classes are numbered from 0, with no gaps.
        unsafe { std::mem::transmute::<u8, Self>(number) }
    }
}

/// One pointer wide, so that a `Result` travels in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Class, String)>);

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(class: Class, cause: fmt::Arguments<'_>) -> Self {
        Self(Box::new((class, cause.to_string())))
    }

    pub fn class(&self) -> Class {
        self.0.0
    }

    pub fn cause(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause())
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`]: `error!(Rank, "dest is {dest}, but ...")`.
#[macro_export]
macro_rules! error {
    ($class:ident, $($cause:tt)+) => {
        $crate::Error::new($crate::Class::$class, format_args!($($cause)+))
    };
}

/// Returns an [`Error`] unless the condition holds: `ensure!(count >= 0, Count, "count is {count}")`.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $class:ident, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::error!($class, $($cause)+).into());
        }
    };
}
