//! Where each ABI keeps `MPI_IN_PLACE` and its kin: as Fortran declarations, and as exported data.

use super::routine::Interface;
use crate::constants::{Abi, Constants};
use crate::output::NOTICE;

/// Each sentinel's name after `MPI_`, and its type and dimensions outside `mpi_f08`.
const SENTINELS: [(&str, &str, &str); 10] = [
    ("BOTTOM", "INTEGER", ""),
    ("IN_PLACE", "INTEGER", ""),
    ("BUFFER_AUTOMATIC", "INTEGER", ""),
    ("STATUS_IGNORE", "INTEGER", "(MPI_STATUS_SIZE)"),
    ("STATUSES_IGNORE", "INTEGER", "(MPI_STATUS_SIZE,1)"),
    ("ERRCODES_IGNORE", "INTEGER", "(1)"),
    ("UNWEIGHTED", "INTEGER", "(1)"),
    ("WEIGHTS_EMPTY", "INTEGER", "(1)"),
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

/// Statements that declare the sentinels, each short enough for fixed form outside `mpi_f08`.
pub fn declarations(abi: Abi, interface: Interface) -> Vec<String> {
    let f08 = interface == Interface::F08;
    let mut lines = Vec::new();
    for (name, kind, dimensions) in SENTINELS {
        let variable = f08_variable(abi, name).filter(|_| f08);
        let (kind, dimensions) = match (name, kind) {
            ("STATUS_IGNORE", _) if f08 => ("TYPE(MPI_Status)", ""),
            ("STATUSES_IGNORE", _) if f08 => ("TYPE(MPI_Status)", "(1)"),
            _ => (kind, dimensions),
        };
        lines.push(format!("{kind} MPI_{name}{dimensions}"));
        lines.extend(variable.map(|variable| format!("BIND(C, NAME=\"{variable}\") MPI_{name}")));
    }
    if !f08 || abi != Abi::Mpich {
        for (block, members) in blocks(abi) {
            lines.extend(members.iter().map(|member| format!("COMMON /{block}/ MPI_{member}")));
            lines.push(format!("SAVE /{block}/"));
        }
    }
    lines
}

/// The exported data, and a function for each sentinel that lists the addresses it may have.
pub fn module(table: &Constants, abi: Abi) -> String {
    let status_size = table.0.iter().find(|constant| constant.name == "MPI_F_STATUS_SIZE");
    let status_bytes = 4 * status_size.and_then(|constant| constant.fortran(abi)).unwrap_or_default();
    let bytes = |member: &str| match member {
        _ if member.starts_with("STATUS") => status_bytes,
        _ if member.starts_with("ARGV") => 1,
        _ => 4,
    };
    let storage = |symbol: &str, bytes: i32| format!("block!({symbol}, {bytes});\n");
    let (mut data, mut lists) = (String::new(), String::new());
    for (block, members) in blocks(abi) {
        let mut symbols = vec![format!("{block}_")];
        if abi == Abi::Standard {
            symbols.extend([block.clone(), block.to_uppercase()]);
        }
        data.extend(symbols.iter().map(|symbol| storage(symbol, members.iter().map(|m| bytes(m)).sum())));
        let mut offset = 0;
        for member in members {
            let mut places: Vec<_> = symbols.iter().map(|symbol| format!("{symbol}.at({offset})")).collect();
            if abi == Abi::Mpich && offset > 0 {
                // Where it lies in a program whose default INTEGER has 8 bytes.
                places.push(format!("{block}_.at({})", 2 * offset));
            }
            if let Some(variable) = f08_variable(abi, member) {
                data += &storage(&variable, bytes(member));
                places.push(format!("{variable}.at(0)"));
            }
            let f08 = &places[if abi == Abi::Mpich { places.len() - 1 } else { 0 }];
            if member == "BUFFER_AUTOMATIC" {
                lists += &format!("pub fn f08_buffer_automatic() -> Place {{ {f08} }}\n");
            }
            if member.starts_with("STATUS") {
                for (language, place) in [("F", &places[0]), ("F08", f08)] {
                    data +=
                        &format!("#[unsafe(no_mangle)] static MPI_{language}_{member}: Place = {place};\n");
                }
            }
            if !member.starts_with("ARGV") {
                let (name, count, places) = (member.to_lowercase(), places.len(), places.join(", "));
                lists += &format!("#[inline] pub fn {name}() -> [Place; {count}] {{ [{places}] }}\n");
            }
            offset += bytes(member);
        }
    }
    format!(
        "// {NOTICE}\n#![allow(non_upper_case_globals)]\n\nuse super::{{Block, Place}};\n\n{data}\n{lists}"
    )
}
