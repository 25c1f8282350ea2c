//! Where each ABI keeps `MPI_IN_PLACE` and its kin: as Fortran declarations, and as exported data.

use heck::ToUpperCamelCase;

use super::routine::Interface;
use crate::constants::{Abi, Constants};
use crate::output::NOTICE;

/// Not the default kind, which a compiler's flag may widen, moving the members of a block.
const INTEGER: &str = "INTEGER(KIND=4)";

/// Each sentinel's name after `MPI_`, and its type and dimensions outside `mpi_f08`.
const SENTINELS: [(&str, &str, &str); 10] = [
    ("BOTTOM", INTEGER, ""),
    ("IN_PLACE", INTEGER, ""),
    ("BUFFER_AUTOMATIC", INTEGER, ""),
    ("STATUS_IGNORE", INTEGER, "(MPI_STATUS_SIZE)"),
    ("STATUSES_IGNORE", INTEGER, "(MPI_STATUS_SIZE,1)"),
    ("ERRCODES_IGNORE", INTEGER, "(1)"),
    ("UNWEIGHTED", INTEGER, "(1)"),
    ("WEIGHTS_EMPTY", INTEGER, "(1)"),
    ("ARGV_NULL", "CHARACTER", "(1)"),
    ("ARGVS_NULL", "CHARACTER", "(1,1)"),
];

/// The common blocks and their members.
fn blocks(abi: Abi) -> Vec<(String, Vec<&'static str>)> {
    let names = SENTINELS.map(|(name, ..)| name);
    let block = |name: &str, members: &[&'static str]| (name.to_owned(), members.to_vec());
    match abi {
        // With no underscore in a name, it has three manglings and not four.
        Abi::Standard => vec![block("mpisentinels", &names[..8]), block("mpiargvs", &names[8..])],
        Abi::OpenMpi => {
            names.map(|name| block(&format!("mpi_fortran_{}", name.to_lowercase()), &[name])).into()
        }
        Abi::Mpich => vec![
            block("mpipriv1", &["BOTTOM", "IN_PLACE", "STATUS_IGNORE"]),
            block("mpipriv2", &["STATUSES_IGNORE", "ERRCODES_IGNORE"]),
            block("mpiprivc", &["ARGVS_NULL", "ARGV_NULL"]),
            block("mpifcmb5", &["UNWEIGHTED"]),
            block("mpifcmb9", &["WEIGHTS_EMPTY"]),
            block("mpifcmba", &["BUFFER_AUTOMATIC"]),
        ],
    }
}

/// The variable that `mpi_f08` has in place of the common block's member. Only MPICH has them.
fn f08_variable(abi: Abi, sentinel: &str) -> Option<String> {
    (abi == Abi::Mpich).then(|| match sentinel {
        "BOTTOM" | "IN_PLACE" => format!("MPIR_F08_MPI_{sentinel}"),
        "STATUS_IGNORE" | "STATUSES_IGNORE" => format!("MPIR_F08_MPI_{sentinel}_OBJ"),
        _ => format!("__mpi_f08_link_constants_MOD_mpi_{}", sentinel.to_lowercase()),
    })
}

/// The variable that our modules have in place of the common block's member. Only the library defines it, so
/// no way of linking can hide it. The others stay in their blocks, since programs can see their addresses.
fn module_variable(sentinel: &str) -> Option<String> {
    let has_one = ["BOTTOM", "IN_PLACE", "UNWEIGHTED", "WEIGHTS_EMPTY"].contains(&sentinel);
    has_one.then(|| format!("fastbox_{}", sentinel.to_lowercase()))
}

/// Statements that declare those variables, for a module that both interfaces use.
pub fn module_variables() -> Vec<String> {
    let declare = |(name, kind, dimensions)| {
        Some(format!("{kind}, BIND(C, NAME=\"{}\") :: MPI_{name}{dimensions}", module_variable(name)?))
    };
    SENTINELS.into_iter().filter_map(declare).collect()
}

/// Whether an interface's module uses `module_variables`.
pub fn uses_module_variables(abi: Abi, interface: Interface) -> bool {
    abi != Abi::Mpich || interface == Interface::Classic
}

/// Statements that declare the sentinels, each short enough for fixed form outside the modules.
pub fn declarations(abi: Abi, interface: Interface, in_module: bool) -> Vec<String> {
    let f08 = interface == Interface::F08;
    // A member that a variable replaces still keeps its room in the block.
    let is_replaced =
        |name| in_module && uses_module_variables(abi, interface) && module_variable(name).is_some();
    let member = |name| format!("{}_{name}", if is_replaced(name) { "UNUSED" } else { "MPI" });
    let mut lines = Vec::new();
    for (name, kind, dimensions) in SENTINELS {
        let variable = f08_variable(abi, name).filter(|_| f08);
        let (kind, dimensions) = match (name, kind) {
            ("STATUS_IGNORE", _) if f08 => ("TYPE(MPI_Status)", ""),
            ("STATUSES_IGNORE", _) if f08 => ("TYPE(MPI_Status)", "(1)"),
            _ => (kind, dimensions),
        };
        lines.push(format!("{kind} {}{dimensions}", member(name)));
        lines.extend(is_replaced(name).then(|| format!("PRIVATE {}", member(name))));
        lines.extend(variable.map(|variable| format!("BIND(C, NAME=\"{variable}\") MPI_{name}")));
    }
    if !f08 || abi != Abi::Mpich {
        for (block, members) in blocks(abi) {
            lines.extend(members.into_iter().map(|name| format!("COMMON /{block}/ {}", member(name))));
            lines.push(format!("SAVE /{block}/"));
        }
    }
    lines
}

/// The ways in which compilers spell a block's name, gfortran's usual one first.
fn manglings(block: &str) -> Vec<String> {
    let second_underscore = block.contains('_').then(|| format!("{block}__"));
    [format!("{block}_"), block.into(), block.to_uppercase()].into_iter().chain(second_underscore).collect()
}

/// The exported data, where each sentinel usually is, and the members of every block under every name.
pub fn module(table: &Constants, abi: Abi) -> String {
    let bytes = |member: &str| match member {
        _ if member.starts_with("STATUS") => 4 * table.fortran("MPI_F_STATUS_SIZE", abi),
        _ if member.starts_with("ARGV") => 1,
        _ => 4,
    };
    let (mut data, mut arms, mut rows) = (String::new(), String::new(), String::new());
    let mut export = |symbol: &str, bytes: i32, members: &str| {
        if !members.is_empty() {
            rows += &format!("    (c\"{symbol}\", &[{}]),\n", members.trim_end_matches(", "));
        }
        format!("block!({symbol}, {bytes});\n")
    };
    for (block, members) in blocks(abi) {
        let (mut offset, mut listed) = (0, String::new());
        for member in members {
            let (variant, variable) =
                (format!("Sentinel::{}", member.to_upper_camel_case()), f08_variable(abi, member));
            let at = |offset| format!("({offset}, {variant}), ");
            listed += &at(offset);
            if abi == Abi::Mpich && offset > 0 && !member.starts_with("ARGV") {
                // Where MPICH's own mpif.h puts it in a program whose default INTEGER has 8 bytes.
                listed += &at(2 * offset);
            }
            let mut places = vec![format!("{block}_.at({offset})")];
            for variable in module_variable(member).into_iter().chain(variable) {
                data += &export(&variable, bytes(member), &at(0));
                places.push(format!("{variable}.at(0)"));
            }
            let f08 = &places[places.len() - 1];
            if member == "BUFFER_AUTOMATIC" {
                data += &format!("pub fn f08_buffer_automatic() -> Place {{ {f08} }}\n");
            }
            if member.starts_with("STATUS") {
                for (language, place) in [("F", &places[0]), ("F08", f08)] {
                    data +=
                        &format!("#[unsafe(no_mangle)] static MPI_{language}_{member}: Place = {place};\n");
                }
            }
            arms += &format!("        {variant} => place == {},\n", places.join(" || place == "));
            offset += bytes(member);
        }
        data.extend(manglings(&block).iter().map(|symbol| export(symbol, offset, &listed)));
    }
    format!(
        "// {NOTICE}\n#![allow(non_upper_case_globals)]\n\nuse super::{{Block, Members, Place, Sentinel}};\n\n{data}\n\
         #[inline(always)]\npub fn is_at(sentinel: Sentinel, place: Place) -> bool {{\n    match sentinel {{\n{arms}    }}\n}}\n\n\
         pub static MEMBERS: &[(&std::ffi::CStr, Members)] = &[\n{rows}];\n"
    )
}
