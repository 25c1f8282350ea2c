//! Reads `src/abi/constants.txt`: the value of every constant in each ABI, for C and for Fortran.

use std::fmt;

use anyhow::{Context, Result, bail};

use crate::element::{self, Meaning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Standard,
    OpenMpi,
    Mpich,
}

impl Abi {
    pub const ALL: [Self; 3] = [Self::Standard, Self::OpenMpi, Self::Mpich];

    /// The path of one of this ABI's headers.
    pub fn include(self, file: &str) -> String {
        if self == Self::Standard { format!("include/{file}") } else { format!("include/{self}/{file}") }
    }
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["standard", "openmpi", "mpich"][*self as usize])
    }
}

/// Other names for constants of the table.
pub const SYNONYMS: [(&str, &str); 2] =
    [("MPI_LONG_LONG_INT", "MPI_LONG_LONG"), ("MPI_C_COMPLEX", "MPI_C_FLOAT_COMPLEX")];

const MACHINE_SIZED: [(&str, &str, &str); 6] = [
    ("MPI_AINT", "MPI_Aint", "Aint"),
    ("MPI_LONG", "long", "Long"),
    ("MPI_UNSIGNED_LONG", "long", "UnsignedLong"),
    ("MPI_LONG_DOUBLE", "long double", "LongDouble"),
    ("MPI_C_LONG_DOUBLE_COMPLEX", "long double[2]", "CLongDoubleComplex"),
    ("MPI_CXX_LONG_DOUBLE_COMPLEX", "long double[2]", "CxxLongDoubleComplex"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(i32),
    /// An exported object, variable or function.
    Symbol(String),
}

pub struct Constant {
    pub name: String,
    pub c_type: String,
    values: Vec<(Value, Option<i32>)>,
}

impl Constant {
    pub fn c(&self, abi: Abi) -> &Value {
        &self.values[abi as usize].0
    }

    /// The Fortran INTEGER; zero for pointers, which Fortran has as sentinels and procedures.
    pub fn fortran(&self, abi: Abi) -> i32 {
        match self.values[abi as usize] {
            (_, Some(number)) | (Value::Number(number), None) => number,
            (Value::Symbol(_), None) => 0,
        }
    }

    pub fn is_handle(&self) -> bool {
        element::of_c_type(&self.c_type).is_some_and(|element| element.meaning == Meaning::Handle)
    }

    /// MPICH's handle of a datatype holds its size. If that varies by machine, this gives the other
    /// bits, the C type and the engine's name.
    pub fn sized_by_machine(&self, abi: Abi) -> Option<(i32, &'static str, &'static str)> {
        let &(_, size, primitive) =
            MACHINE_SIZED.iter().find(|row| abi == Abi::Mpich && row.0 == self.name)?;
        Some((self.fortran(abi) & !0xff00, size, primitive))
    }

    pub fn is_enumerator(&self) -> bool {
        matches!(self.c_type.as_str(), "MPI_T_cb_safety" | "MPI_T_source_order")
    }
}

/// Those of the headers, and the vendors' private handles.
pub struct Constants(pub Vec<Constant>, Vec<Constant>);

impl Constants {
    pub fn read() -> Result<Self> {
        let table = std::fs::read_to_string("src/abi/constants.txt")?;
        let rows = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rows: Vec<_> =
            rows.map(|row| constant(row).with_context(|| row.to_owned())).collect::<Result<_>>()?;
        let (public, private) = rows.into_iter().partition(|constant| constant.name.starts_with("MPI_"));
        Ok(Self(public, private))
    }

    /// The predefined handles of a type, in the order of their ids.
    pub fn handles<'a>(&'a self, c_type: &'a str, abi: Abi) -> impl Iterator<Item = &'a Constant> {
        let private = self.1.iter().filter(move |handle| handle.c_type == c_type && abi != Abi::Standard);
        self.of_type(c_type).chain(private)
    }

    pub fn of_type<'a>(&'a self, c_type: &'a str) -> impl Iterator<Item = &'a Constant> {
        self.0.iter().filter(move |constant| constant.c_type == c_type)
    }

    /// The Fortran value of a constant that the table must have.
    pub fn fortran(&self, name: &str, abi: Abi) -> i32 {
        self.0.iter().find(|constant| constant.name == name).expect(name).fortran(abi)
    }

    /// `MPI_Comm` and the other handle types.
    pub fn handle_types(&self) -> Vec<&str> {
        let mut types: Vec<_> = self.0.iter().filter(|c| c.is_handle()).map(|c| c.c_type.as_str()).collect();
        types.dedup();
        types
    }
}

fn constant(row: &str) -> Result<Constant> {
    let [name, c_type, standard, openmpi, mpich] = row.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("a row has five columns")
    };
    let value = |cell: &str| {
        let (c, fortran) = cell.split_once('/').unwrap_or((cell, ""));
        (number(c).map_or_else(|| Value::Symbol(c.into()), Value::Number), number(fortran))
    };
    Ok(Constant {
        name: name.into(),
        c_type: c_type.into(),
        values: [standard, openmpi, mpich].map(value).into(),
    })
}

fn number(text: &str) -> Option<i32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok().map(u32::cast_signed),
        None => text.parse().ok(),
    }
}
