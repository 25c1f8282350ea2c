//! Generates what differs among the ABIs: `mpif.h`, and the modules of constants, types and sentinels.

use super::names::{ATTRIBUTE_PROCEDURES, comparison};
use super::routine::Interface;
use super::{header_sizeof, sentinels};
use crate::constants::{Abi, Constant, Constants, SYNONYMS, Value};
use crate::output::NOTICE;

/// The INTEGER constants that are not handles, as names and expressions.
fn integers(table: &Constants, abi: Abi) -> Vec<(String, String)> {
    let mut integers = Vec::new();
    for constant in table.of_type("int").filter(|constant| !constant.name.starts_with("MPI_T_")) {
        let (name, value) = (constant.name.as_str(), constant.fortran(abi));
        integers.push(match name.strip_prefix("MPI_F_") {
            // Open MPI's status ends with a size_t.
            Some("STATUS_SIZE") if abi == Abi::OpenMpi => {
                ("MPI_STATUS_SIZE".into(), "4+MPI_ADDRESS_KIND/4".into())
            }
            Some("STATUS_SIZE") => ("MPI_STATUS_SIZE".into(), value.to_string()),
            Some(field) => (format!("MPI_{field}"), (value + 1).to_string()),
            // A Fortran string needs no room for a terminator.
            None if name.starts_with("MPI_MAX_") && *constant.c(abi) == Value::Number(value) => {
                (name.into(), (value - 1).to_string())
            }
            None => (name.into(), value.to_string()),
        });
    }
    integers
}

/// The handles, as types, names and values.
fn handles(table: &Constants, abi: Abi) -> impl Iterator<Item = (&str, &str, i32)> {
    table.0.iter().filter(|constant| constant.is_handle()).flat_map(move |constant| {
        let synonyms =
            SYNONYMS.iter().filter(|(_, name)| *name == constant.name).map(|(synonym, _)| *synonym);
        let value = constant.fortran(abi);
        [constant.name.as_str()].into_iter().chain(synonyms).map(move |name| (&*constant.c_type, name, value))
    })
}

fn parameter(kind: &str, name: &str, value: impl ToString) -> [String; 2] {
    [format!("{kind} {name}"), format!("PARAMETER ({name}={})", value.to_string())]
}

/// What all three interfaces share.
fn shared(table: &Constants, abi: Abi, address_kind: &str) -> Vec<String> {
    let kinds = [("INTEGER", "4"), ("ADDRESS", address_kind), ("OFFSET", "8"), ("COUNT", "8")];
    let kinds = kinds.map(|(kind, value)| (format!("MPI_{kind}_KIND"), value.to_owned()));
    let integers = kinds.into_iter().chain(integers(table, abi));
    let offset = |it: &Constant| parameter("INTEGER(KIND=MPI_OFFSET_KIND)", &it.name, it.fortran(abi));
    let integers = integers.flat_map(|(name, value)| parameter("INTEGER", &name, value));
    integers.chain(table.of_type("MPI_Offset").flat_map(offset)).collect()
}

/// The handles, sentinels, abilities and predefined callbacks of one interface.
fn particular(table: &Constants, abi: Abi, interface: Interface, in_module: bool) -> Vec<String> {
    let f08 = interface == Interface::F08;
    let handle = |(class, name, value)| match interface {
        Interface::Classic => parameter("INTEGER", name, value),
        Interface::F08 => parameter(&format!("TYPE({class})"), name, format!("{class}({value})")),
    };
    let mut lines: Vec<_> = handles(table, abi).flat_map(handle).collect();
    for ability in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        lines.extend(parameter("LOGICAL", ability, if f08 { ".TRUE." } else { ".FALSE." }));
    }
    lines.extend(sentinels::declarations(abi, interface, in_module));
    if !f08 {
        for class in ["COMM_", "TYPE_", "WIN_", ""] {
            lines.extend(ATTRIBUTE_PROCEDURES.map(|(name, _)| format!("EXTERNAL MPI_{class}{name}")));
        }
        lines.push("EXTERNAL MPI_CONVERSION_FN_NULL".into());
    }
    lines
}

fn indented(lines: &[String], indent: usize) -> String {
    lines.iter().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

pub fn mpif_h(table: &Constants, abi: Abi) -> String {
    let mut lines = shared(table, abi, "8");
    lines.extend(particular(table, abi, Interface::Classic, false));
    let address = "INTEGER(KIND=MPI_ADDRESS_KIND)";
    // Not DOUBLE PRECISION, which -fdefault-real-8 widens.
    let seconds = "REAL(KIND=8)";
    for (kind, name) in
        [(seconds, "WTIME"), (seconds, "WTICK"), (address, "AINT_ADD"), (address, "AINT_DIFF")]
    {
        lines.extend(["EXTERNAL", kind].map(|statement| format!("{statement} MPI_{name}, PMPI_{name}")));
    }
    lines.extend(header_sizeof::interface());
    format!(
        "! {NOTICE}\n! Fastbox MPI for Fortran, in fixed or free form.\n\
         ! Installation sets MPI_ADDRESS_KIND to the size of a pointer.\n{}",
        indented(&lines, 6)
    )
}

/// The derived types of `mpi_f08`, which `use mpi` has too, and their comparisons.
fn types(table: &Constants, abi: Abi) -> String {
    let mut fields = [
        "integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR",
        "integer(c_int), private :: hidden(MPI_STATUS_SIZE - 3)",
    ]
    .map(String::from);
    if table.fortran("MPI_F_SOURCE", abi) != 0 {
        fields.reverse();
    }
    let mut text = format!("  type, bind(c) :: MPI_Status\n{}  end type\n", indented(&fields, 4));
    for class in table.handle_types() {
        text += &format!("\n  type, bind(c) :: {class}\n    integer(c_int) :: MPI_VAL\n  end type\n");
        for (operator, word) in [("==", "eq"), ("/=", "ne")] {
            let name = comparison(class, word);
            text += &format!(
                "  private :: {name}\n  interface operator({operator})\n    \
                 elemental logical function {name}(left, right)\n      import\n      \
                 type({class}), intent(in) :: left, right\n    end function\n  end interface\n"
            );
        }
    }
    text
}

pub fn modules(table: &Constants, abi: Abi) -> String {
    let module = |name: &str, uses: &str, body: String| {
        format!("\nmodule {name}\n{uses}  implicit none\n{body}end module\n")
    };
    let constants = |name, interface| {
        let variables =
            if sentinels::uses_module_variables(abi, interface) { "  use fastbox_sentinels\n" } else { "" };
        module(
            name,
            &format!("  use mpi_f08_types\n{variables}"),
            indented(&particular(table, abi, interface, true), 2),
        )
    };
    [
        format!(
            "! {NOTICE}\n! The constants and types of one ABI. Compile this before mpi.F90 and mpi_f08.F90.\n"
        ),
        module(
            "mpi_f08_types",
            "  use, intrinsic :: iso_c_binding, only: c_int, c_intptr_t\n",
            format!("  private :: c_int, c_intptr_t\n{}\n", indented(&shared(table, abi, "c_intptr_t"), 2))
                + &types(table, abi),
        ),
        module("fastbox_sentinels", "", indented(&sentinels::module_variables(), 2)),
        constants("fastbox_mpi_constants", Interface::Classic),
        constants("fastbox_f08_constants", Interface::F08),
    ]
    .concat()
}
