//! Info objects: keys and values, in the order of their first setting.

use std::cell::RefCell;
use std::os::unix::ffi::OsStringExt;

use super::ordered_map::OrderedMap;
use crate::c::prelude::*;

#[derive(Default)]
pub struct Info {
    pub handle: OwnHandle,
    entries: RefCell<OrderedMap<Vec<u8>, Vec<u8>>>,
}

impl Info {
    pub(in crate::c) fn predefine(mpi: &Mpi) {
        Self::of_command(std::env::args_os().map(OsStringExt::into_vec)).install(mpi, abi::MPI_INFO_ENV);
    }

    /// The hint by which sessions, communicators, windows and files say what memory they accept.
    pub fn set_memory_kinds(&self) {
        self.set("mpi_memory_alloc_kinds", "mpi,system");
    }

    /// What `MPI_INFO_ENV` can tell before initialisation, which settles `maxprocs` and adds `thread_level`.
    pub fn of_command(mut words: impl Iterator<Item = Vec<u8>>) -> Self {
        let info = Self::default();
        let set = |key: &str, mut value: Vec<u8>| {
            value.truncate(abi::MPI_MAX_INFO_VAL as usize - 1);
            if !value.is_empty() {
                info.set(key, value);
            }
        };
        set("command", words.next().unwrap_or_default());
        set("argv", words.collect::<Vec<_>>().join(&b' '));
        let announced = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"].into_iter().find_map(std::env::var_os);
        set("maxprocs", announced.map_or("1".into(), OsStringExt::into_vec));
        set("arch", std::env::consts::ARCH.into());
        set("wdir", std::env::current_dir().unwrap_or_default().into_os_string().into_vec());
        info
    }

    pub fn bytes(&self, key: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        self.entries.borrow().get(&key.as_ref().into()).cloned()
    }

    /// A hint's value, without the spaces around it.
    pub fn get(&self, key: &str) -> Option<String> {
        self.bytes(key).map(|value| String::from_utf8_lossy(&value).trim().to_owned())
    }

    /// A hint's value as a number or a `bool`; `None` if it is missing or malformed.
    pub fn parse<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse().ok()
    }

    pub fn set(&self, key: impl AsRef<[u8]>, value: impl Into<Vec<u8>>) {
        self.entries.borrow_mut().set(key.as_ref().into(), value.into());
    }

    /// Whether the key was there.
    pub fn remove(&self, key: &[u8]) -> bool {
        self.entries.borrow_mut().remove(&key.into())
    }

    pub fn key_count(&self) -> usize {
        self.entries.borrow().len()
    }

    pub fn key(&self, index: usize) -> Option<Vec<u8>> {
        self.entries.borrow_mut().nth_key(index).cloned()
    }

    /// Sets every key that `other` has.
    pub fn merge(&self, other: &Self) {
        let entries = other.entries.borrow().clone();
        entries.iter().for_each(|(key, value)| self.set(key, value.clone()));
    }

    /// A copy that has no handle yet.
    #[must_use]
    pub fn duplicate(&self) -> Self {
        Self { handle: OwnHandle::default(), entries: self.entries.clone() }
    }
}
