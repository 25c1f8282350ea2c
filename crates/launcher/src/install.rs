//! The install that this program belongs to. It is found from the program's own path, so it can move.

use std::path::{Path, PathBuf};

use crate::{Failure, Result};

pub const VERSION: &str = concat!("Fastbox MPI ", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Standard,
    OpenMpi,
    Mpich,
}

impl Abi {
    pub const ALL: [Self; 3] = [Self::Standard, Self::OpenMpi, Self::Mpich];

    pub fn parse(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|abi| abi.name() == name);
        found.ok_or_else(|| failure!(USAGE, "--abi is \"{name}\", but must be standard, openmpi or mpich"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
        }
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Standard => "libmpi_abi.so.1",
            Self::OpenMpi => "libfastbox_openmpi.so",
            Self::Mpich => "libfastbox_mpich.so",
        }
    }

    /// The library's name as `-l` takes it.
    pub fn link_name(self) -> &'static str {
        let stem = &self.file_name()["lib".len()..];
        stem.split_once('.').map_or(stem, |(name, _)| name)
    }
}

pub struct Install(PathBuf);

impl Install {
    pub fn find() -> Result<Self> {
        let program = std::env::current_exe().map_err(Failure::cannot("find this program's own path"))?;
        Ok(Self(program.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned()))
    }

    pub fn lib(&self) -> PathBuf {
        self.0.join("lib")
    }

    pub fn library(&self, abi: Abi) -> PathBuf {
        self.lib().join(abi.file_name())
    }

    /// The folder of links to a swap-in library under its vendor's names.
    pub fn links(&self, abi: Abi) -> PathBuf {
        self.lib().join("fastbox").join(abi.name())
    }

    /// The audit module built from `swap/redirect.c`.
    pub fn redirector(&self) -> PathBuf {
        self.lib().join("fastbox/redirect.so")
    }

    /// The library built from `swap/blocks.c`.
    pub fn block_recorder(&self) -> PathBuf {
        self.lib().join("fastbox/blocks.so")
    }

    /// The library built from `swap/malloc.c`.
    pub fn malloc_library(&self) -> PathBuf {
        self.lib().join("fastbox/malloc.so")
    }

    /// The library built from `swap/valgrind.c`.
    pub fn valgrind_library(&self) -> PathBuf {
        self.lib().join("fastbox/libmpi_valgrind.so")
    }

    /// The ABI that the wrappers build for unasked: `DEFAULT_ABI` of `make install`.
    pub fn default_abi(&self) -> Abi {
        let name = std::fs::read_to_string(self.lib().join("fastbox/default-abi")).unwrap_or_default();
        Abi::parse(name.trim()).unwrap_or(Abi::Standard)
    }

    /// The folder of an ABI's headers and Fortran modules. The default ABI has `include` itself, which builds
    /// in a Python or conda environment search unasked.
    pub fn include(&self, abi: Abi) -> PathBuf {
        let top = self.0.join("include");
        if abi == self.default_abi() { top } else { top.join(abi.name()) }
    }
}
