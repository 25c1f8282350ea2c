//! Lists every further name under which a library exports its Fortran entry points.

use std::collections::BTreeMap;

use super::routine::{Routine, symbol};
use crate::constants::{Abi, Constants};
use crate::output::NOTICE;

pub const ATTRIBUTE_CLASSES: [&str; 3] = ["Comm", "Type", "Win"];
/// The predefined attribute callbacks of each class, and their roles.
pub const ATTRIBUTE_PROCEDURES: [(&str, &str); 3] =
    [("DUP_FN", "copy"), ("NULL_COPY_FN", "copy"), ("NULL_DELETE_FN", "delete")];

/// What `MPI_Sizeof` takes, and the compiler's macro for a kind that some targets lack.
pub const SIZEOF_TYPES: [(&str, &str); 15] = [
    ("character(*)", ""),
    ("logical", ""),
    ("integer(1)", ""),
    ("integer(2)", ""),
    ("integer(4)", ""),
    ("integer(8)", ""),
    ("integer(16)", "__GFC_INT_16__"),
    ("real(4)", ""),
    ("real(8)", ""),
    ("real(10)", "__GFC_REAL_10__"),
    ("real(16)", "__GFC_REAL_16__"),
    ("complex(4)", ""),
    ("complex(8)", ""),
    ("complex(10)", "__GFC_REAL_10__"),
    ("complex(16)", "__GFC_REAL_16__"),
];

pub fn sizeof(kind: &str) -> String {
    format!("fastbox_sizeof_{}", kind.replace(['(', '*', ')'], ""))
}

/// The function behind `==` or `/=` on a type of handle.
pub fn comparison(handle_type: &str, word: &str) -> String {
    format!("fastbox_{}_{word}", class_of(handle_type))
}

fn class_of(handle_type: &str) -> String {
    handle_type["MPI_".len()..].to_lowercase()
}

/// Aliases and their targets, which `src/fortran` defines.
#[derive(Default)]
struct Names(BTreeMap<String, String>);

impl Names {
    fn add(&mut self, alias: impl Into<String>, target: &str) {
        let alias = alias.into();
        if alias != target {
            self.0.insert(alias, target.into());
        }
    }

    /// The four ways in which Fortran compilers spell a name.
    fn mangled(&mut self, name: &str, target: &str) {
        let lower = name.to_lowercase();
        for alias in [format!("{lower}_"), format!("{lower}__"), name.to_uppercase(), lower] {
            self.add(alias, target);
        }
    }

    fn with_profiling(&mut self, name: &str, target: &str, abi: Abi) {
        for prefix in ["", "P"] {
            let (name, target) = (format!("{prefix}{name}"), prefix.to_lowercase() + target);
            self.mangled(&name, &target);
            if abi == Abi::OpenMpi {
                self.add(format!("{name}_f"), &target);
                self.add(format!("{name}_f08"), &target);
            }
        }
        if abi == Abi::OpenMpi {
            self.add(format!("o{}_f", name.to_lowercase()), target);
        }
    }
}

pub fn aliases(classic: &[Routine], f08: &[Routine], table: &Constants, abi: Abi) -> String {
    let mut names = Names::default();
    for routine in classic {
        let (name, target) = (routine.name(), routine.symbol());
        names.with_profiling(name, &target, abi);
        if routine.has_argument("baseptr") {
            names.with_profiling(&format!("{name}_cptr"), &target, abi);
        }
        // Open MPI 4 has the persistent collectives as extensions.
        let collective = routine.function.chapter() == "collective";
        if abi == Abi::OpenMpi && collective && name.ends_with("_init") {
            names.with_profiling(&name.replace("MPI_", "MPIX_"), &target, abi);
        }
    }
    for routine in f08 {
        let (symbol, target) = (routine.symbol(), routine.implementation());
        names.add(&symbol, &target);
        names.add(format!("p{symbol}"), &format!("p{target}"));
        if abi == Abi::Mpich {
            // MPICH's own profiling names, and MPICH 4.0's names for the large-count forms.
            let large = routine.is_large_count().then(|| symbol.replace("_c_f08", "_f08") + "large_");
            for symbol in [symbol].into_iter().chain(large) {
                names.add(symbol.replacen("mpi_", "pmpir_", 1), &format!("p{target}"));
                names.add(symbol, &target);
            }
        }
    }
    procedures(&mut names, table, abi);
    match abi {
        Abi::Standard => {}
        Abi::OpenMpi => open_mpi_modules(&mut names, table),
        Abi::Mpich => mpich_modules(&mut names, table),
    }
    let lines: String = names.0.iter().map(|(alias, target)| format!("{alias} {target}\n")).collect();
    format!("# {NOTICE}\n{lines}")
}

/// The procedures that have no C function behind them.
fn procedures(names: &mut Names, table: &Constants, abi: Abi) {
    let mut callbacks = vec![("MPI_CONVERSION_FN_NULL".to_owned(), symbol("MPI_CONVERSION_FN_NULL"))];
    callbacks.push(("MPI_CONVERSION_FN_NULL_C".into(), symbol("MPI_CONVERSION_FN_NULL")));
    for (name, _) in ATTRIBUTE_PROCEDURES {
        let target = symbol(&format!("MPI_COMM_{name}"));
        callbacks.extend(ATTRIBUTE_CLASSES.map(|class| (format!("MPI_{class}_{name}"), target.clone())));
        callbacks.push((format!("MPI_{name}"), if name == "DUP_FN" { symbol("MPI_DUP_FN") } else { target }));
    }
    for (name, target) in callbacks {
        names.mangled(&name, &target);
        if abi == Abi::Mpich {
            names.mangled(&format!("P{name}"), &target);
            names.add(format!("__mpi_f08_callbacks_MOD_{}", name.to_lowercase()), &target);
        }
    }
    for name in ["MPI_F_sync_reg", "PMPI_F_sync_reg"] {
        names.mangled(name, "mpi_f_sync_reg_");
        names.add(symbol(&format!("{name}_f08ts")), "mpi_f_sync_reg_");
    }
    for (kind, _) in SIZEOF_TYPES {
        names.mangled(&sizeof(kind), "fastbox_sizeof");
    }
    for (class, word) in comparisons(table) {
        names.mangled(&format!("fastbox_{class}_{word}"), &format!("fastbox_handles_{word}"));
    }
}

fn comparisons(table: &Constants) -> impl Iterator<Item = (String, &'static str)> {
    table.handle_types().into_iter().flat_map(|class| ["eq", "ne"].map(|word| (class_of(class), word)))
}

/// The types in the vendors' names for `MPI_Sizeof`, and their bytes. A complex counts the bits of one part.
fn vendor_sizes() -> impl Iterator<Item = (String, String)> {
    let integers = [8, 16, 32, 64].map(|bits| (format!("int{bits}"), bits / 8));
    let reals = [32, 64, 128].map(|bits| (format!("real{bits}"), bits / 8));
    let complexes = [32, 64, 128].map(|bits| (format!("complex{bits}"), bits / 4));
    let others = [("character".into(), 1), ("logical".into(), 4)];
    let sizes = integers.into_iter().chain(reals).chain(complexes).chain(others);
    sizes.map(|(kind, bytes)| (kind, format!("fastbox_sizeof_{bytes}")))
}

fn open_mpi_modules(names: &mut Names, table: &Constants) {
    const MOST_DIMENSIONS: usize = 15;
    for (kind, target) in vendor_sizes() {
        for rank in (1..=MOST_DIMENSIONS).map(|rank| format!("r{rank}")).chain(["scalar".into()]) {
            names.add(format!("mpi_sizeof_{kind}_{rank}_"), &target);
            names.add(format!("pmpi_sizeof_{kind}_{rank}_"), &target);
        }
    }
    for (class, word) in comparisons(table) {
        names.add(format!("__mpi_types_MOD_ompi_{class}_op_{word}"), &format!("fastbox_handles_{word}"));
    }
    for alias in [
        "ompi_f_sync_reg_f",
        "MPI_F_sync_reg_f",
        "MPI_F_sync_reg_f08",
        "PMPI_F_sync_reg_f",
        "PMPI_F_sync_reg_f08",
    ] {
        names.add(alias, "mpi_f_sync_reg_");
    }
}

fn mpich_modules(names: &mut Names, table: &Constants) {
    for (kind, target) in vendor_sizes() {
        let numeric = if kind.ends_with(|last: char| last.is_ascii_digit()) { "x" } else { "" };
        names.add(format!("__mpi_f08_types_MOD_mpi_sizeof_{numeric}{kind}"), &target);
    }
    let sizes = [(1, "ch ch1 i1"), (2, "i2"), (4, "i i4 l l4 r r4"), (8, "i8 d r8 cx cx8"), (16, "cx16")];
    for (bytes, kinds) in sizes {
        for kind in kinds.split(' ').flat_map(|kind| [kind.to_owned(), format!("{kind}v")]) {
            names.add(format!("__mpi_sizeofs_MOD_mpi_sizeof_{kind}"), &format!("fastbox_sizeof_{bytes}"));
        }
    }
    for (class, word) in comparisons(table) {
        let (target, word) = (format!("fastbox_handles_{word}"), word.replace("ne", "neq"));
        names.add(format!("__mpi_constants_MOD_{class}{word}"), &target);
        for operands in [word.clone(), format!("f08_{word}_f"), format!("f_{word}_f08")] {
            names.add(format!("__mpi_f08_types_MOD_mpi_{class}_{operands}"), &target);
        }
    }
}
