//! The exported C functions, as read from the signatures in `src/c`.

use crate::element::{Element, Meaning};

/// One exported C function. A body with forms, a large-count twin or `Xxx` in its name yields several.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Other functions with the same parameters and body, from `#[doc(alias = "MPI_Y")]`.
    pub aliases: Vec<String>,
    /// The path of the Rust function that implements it, below `crate::c`.
    pub body: String,
    pub access: Access,
    /// In C order, those of the form last.
    pub parameters: Vec<Parameter>,
    pub form: Option<Form>,
    /// `None` for the usual error code.
    pub returns: Option<&'static Element>,
    /// True for the `_c` and `_x` functions.
    pub large: bool,
    /// False while the body is only `unsupported()`.
    pub built: bool,
    /// True for a body that is generic over its `Pass`.
    pub has_passes: bool,
}

/// How a body reaches the library's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `mpi: &Mpi`: only between initialisation and finalisation.
    Running,
    /// `mpi: AlwaysAvailable`.
    AlwaysAvailable,
    /// No state and no lock.
    Stateless,
}

/// The variant of a form enum that a function passes to its body.
#[derive(Clone, Debug)]
pub struct Form {
    pub variant: String,
    /// How many trailing parameters go into it.
    pub fields: usize,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub shape: Shape,
    pub element: &'static Element,
    pub passing: Passing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Value,
    /// One element, by pointer.
    In,
    Out,
    InOut,
    Array,
    OutArray,
    InOutArray,
}

/// How the entry point hands an argument to the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As a kind from `src/c/kind`.
    Kind,
    /// `&Object`: the handle is looked up first.
    Object,
    /// `&Rc<Object>`: likewise, for a body that keeps the object.
    CountedObject,
    /// `Option<&Object>`: likewise, but the null handle is allowed.
    OptionalObject,
}

impl Function {
    /// The module of `src/c` that holds the body.
    pub fn chapter(&self) -> &str {
        self.body.split("::").next().unwrap_or_default()
    }

    pub fn is_tool(&self) -> bool {
        self.name.starts_with("MPI_T_")
    }
}

impl Parameter {
    /// The C type in Rust's spelling.
    pub fn c_type(&self, large: bool) -> String {
        let element = self.element.c_type(large);
        match (self.shape, self.element.meaning) {
            // The standard declares a returned pointer as `void *`, to spare its callers a cast.
            (Shape::Value, _) | (Shape::Out, Meaning::Pointer | Meaning::AttributeValue) => element.into(),
            (Shape::In | Shape::Array, meaning) if meaning != Meaning::RankRange => {
                format!("*const {element}")
            }
            _ => format!("*mut {element}"),
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, Shape::Array | Shape::OutArray | Shape::InOutArray)
    }
}
