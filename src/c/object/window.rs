//! The object behind an `MPI_Win`, and its hints.

use fastbox_engine::rma::{Flavor, Window};

use crate::c::prelude::*;

/// The hints that a window keeps, with their defaults. They are promises that no path here needs.
const PROMISES: [(&str, &str); 6] = [
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("mpi_accumulate_granularity", "0"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
];

fn is_valid_hint(key: &str, value: &str) -> bool {
    match key {
        "accumulate_ordering" => {
            value == "none"
                || value.split(',').all(|order| ["rar", "raw", "war", "waw"].contains(&order.trim()))
        }
        "accumulate_ops" => ["same_op", "same_op_no_op"].contains(&value),
        "mpi_accumulate_granularity" => value.parse::<u64>().is_ok(),
        _ => value.parse::<bool>().is_ok(),
    }
}

pub struct WinObject {
    pub window: Rc<Window>,
    pub handle: OwnHandle,
    pub name: ObjectName,
    pub attributes: Attributes,
    pub errhandler: ErrhandlerSlot,
    pub hints: Info,
    /// `None` in the world model.
    pub session: Option<Rc<SessionObject>>,
}

impl WinObject {
    pub fn new(mpi: &Mpi, window: Rc<Window>, session: Option<Rc<SessionObject>>) -> Self {
        let (attributes, part) = (Attributes::default(), window.mapped_part(window.rank()));
        let flavor = match window.flavor {
            Flavor::Create => abi::MPI_WIN_FLAVOR_CREATE,
            Flavor::Allocate => abi::MPI_WIN_FLAVOR_ALLOCATE,
            Flavor::Shared => abi::MPI_WIN_FLAVOR_SHARED,
            Flavor::Dynamic => abi::MPI_WIN_FLAVOR_DYNAMIC,
        };
        attributes.define(abi::MPI_WIN_BASE, Value::Address(part.base));
        attributes.define(abi::MPI_WIN_SIZE, Value::Aint(part.size as isize));
        attributes
            .define(abi::MPI_WIN_DISP_UNIT, Value::Int(part.unit.try_into().unwrap_or(abi::MPI_UNDEFINED)));
        attributes.define(abi::MPI_WIN_CREATE_FLAVOR, Value::Int(flavor));
        attributes.define(abi::MPI_WIN_MODEL, Value::Int(abi::MPI_WIN_UNIFIED));
        let hints = Info::default();
        PROMISES.into_iter().for_each(|(key, default)| hints.set(key, default));
        hints.set_memory_kinds();
        let errhandler = ErrhandlerSlot::new(Errhandler::predefined(mpi, abi::MPI_ERRORS_ARE_FATAL));
        Self {
            window,
            handle: OwnHandle::default(),
            name: ObjectName::default(),
            attributes,
            errhandler,
            hints,
            session,
        }
    }

    pub fn take_hints(&self, info: Option<&Info>) {
        for (key, _) in PROMISES {
            if let Some(value) = info.and_then(|info| info.get(key)).filter(|value| is_valid_hint(key, value))
            {
                self.hints.set(key, value);
            }
        }
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn peer(&self, rank: Rank) -> Result<Option<usize>> {
        match rank.get() {
            member if (member as usize) < self.window.size() => Ok(Some(member as usize)),
            abi::MPI_PROC_NULL => Ok(None),
            other => Err(self.no_rank(other, rank.name())),
        }
    }

    #[cold]
    #[inline(never)]
    fn no_rank(&self, rank: i32, name: &str) -> Failure {
        failure!(Rank, "{name} is {rank}, but the window has ranks 0 to {}", self.window.size() - 1)
    }
}
