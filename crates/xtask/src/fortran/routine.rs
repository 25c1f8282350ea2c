//! A C function as Fortran sees it. Every difference between the two signatures is decided here.

use crate::element::{self, Meaning};
use crate::model::{Function, Parameter, Shape};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    /// `mpif.h` and `use mpi`.
    Classic,
    F08,
}

/// The kind of an INTEGER argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Default,
    Address,
    Offset,
    Count,
}

/// The calls that MPI-3 removed. Their addresses are default INTEGERs.
const REMOVED: [&str; 10] = [
    "MPI_Address",
    "MPI_Errhandler_create",
    "MPI_Errhandler_get",
    "MPI_Errhandler_set",
    "MPI_Type_extent",
    "MPI_Type_hindexed",
    "MPI_Type_hvector",
    "MPI_Type_lb",
    "MPI_Type_struct",
    "MPI_Type_ub",
];

const ONLY_IN_C: [&str; 6] = ["_c2f", "_f2c", "_toint", "_fromint", "_c2f08", "_f082c"];

pub struct Routine {
    pub function: Function,
    pub interface: Interface,
}

impl Routine {
    pub fn all(functions: &[Function], interface: Interface) -> Vec<Self> {
        let routines = functions.iter().map(|function| Self::new(function, interface));
        routines.filter(Self::exists).collect()
    }

    fn new(function: &Function, interface: Interface) -> Self {
        let mut function = function.clone();
        for parameter in &mut function.parameters {
            // C passes these LOGICALs as untyped memory.
            if let ("logical_true" | "logical_false", Some((_, logical))) =
                (parameter.name.as_str(), element::lookup("bool"))
            {
                parameter.element = logical;
                parameter.shape = if function.name.contains("_set_") { Shape::In } else { Shape::Out };
            }
        }
        Self { function, interface }
    }

    fn exists(&self) -> bool {
        let name = self.name();
        let in_interface = match self.interface {
            Interface::Classic => !self.is_large_count(),
            Interface::F08 => !self.is_removed() && !self.has_mpi1_attributes(),
        };
        in_interface
            && name.starts_with("MPI_")
            && !self.function.is_tool()
            && !ONLY_IN_C.iter().any(|suffix| name.ends_with(suffix))
    }

    pub fn name(&self) -> &str {
        &self.function.name
    }

    pub fn is_large_count(&self) -> bool {
        self.name().ends_with("_c")
    }

    pub fn is_removed(&self) -> bool {
        REMOVED.contains(&self.name())
    }

    /// Whether attribute values and extra state are default INTEGERs.
    pub fn has_mpi1_attributes(&self) -> bool {
        self.name().starts_with("MPI_Attr_") || self.name().starts_with("MPI_Keyval_")
    }

    pub fn has_ierror(&self) -> bool {
        self.function.returns.is_none() && self.name() != "MPI_Pcontrol"
    }

    /// The dummy arguments before `ierror`.
    pub fn arguments(&self) -> impl Iterator<Item = &Parameter> {
        self.function.parameters.iter().filter(|parameter| self.takes(parameter))
    }

    /// False for the command line, which only C passes.
    pub fn takes(&self, parameter: &Parameter) -> bool {
        !matches!(parameter.name.as_str(), "argc" | "argv") || self.name().starts_with("MPI_Comm_spawn")
    }

    pub fn has(&self, meaning: Meaning) -> bool {
        self.arguments().any(|parameter| parameter.element.meaning == meaning)
    }

    pub fn has_argument(&self, name: &str) -> bool {
        self.arguments().any(|parameter| parameter.name == name)
    }

    /// Whether MPI may use the buffers after the call returns.
    pub fn is_asynchronous(&self) -> bool {
        let named = ["_begin", "_end", "attach", "MPI_Get_address", "MPI_Free_mem"];
        self.has_argument("request")
            || self.has_argument("win")
            || named.iter().any(|part| self.name().contains(part))
    }

    /// The standard's specific procedure name.
    pub fn specific_name(&self) -> String {
        let suffix = match self.interface {
            Interface::Classic => "",
            Interface::F08 if self.has(Meaning::Choice) => "_f08ts",
            Interface::F08 => "_f08",
        };
        format!("{}{suffix}", self.name())
    }

    /// The name that gfortran gives the linker.
    pub fn symbol(&self) -> String {
        symbol(&self.specific_name())
    }

    /// The symbol whose code serves this routine. Many in `mpi_f08` pass just what the classic ones do.
    pub fn implementation(&self) -> String {
        let own = self.has(Meaning::Choice) || self.is_large_count() || self.has_argument("buffer_addr");
        if own { self.symbol() } else { symbol(self.name()) }
    }

    pub fn width(&self, parameter: &Parameter) -> Width {
        match parameter.element.c_type(self.function.large) {
            _ if self.is_removed() || self.has_mpi1_attributes() => Width::Default,
            "MPI_Aint" | "*mut c_void" => Width::Address,
            "MPI_Offset" => Width::Offset,
            "MPI_Count" => Width::Count,
            _ => Width::Default,
        }
    }
}

pub fn symbol(name: &str) -> String {
    format!("{}_", name.to_lowercase())
}
