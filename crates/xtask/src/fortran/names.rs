//! Lists every further name under which a library exports its Fortran entry points.

use std::collections::BTreeMap;

use super::routine::{Routine, symbol};
use super::{extensions, header_sizeof};
use crate::constants::{Abi, Constants};
use crate::output::NOTICE;

pub const ATTRIBUTE_CLASSES: [&str; 3] = ["Comm", "Type", "Win"];
/// The predefined attribute callbacks of each class, and their roles.
pub const ATTRIBUTE_PROCEDURES: [(&str, &str); 3] =
    [("DUP_FN", "copy"), ("NULL_COPY_FN", "copy"), ("NULL_DELETE_FN", "delete")];

const DO_NOTHING: &str = "mpi_f_sync_reg_";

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

    /// The ways in which compilers that have `mpi_f08` spell a name.
    fn underscored(&mut self, name: &str, target: &str) {
        for suffix in ["", "_", "__"] {
            self.add(name.to_lowercase() + suffix, target);
        }
    }

    /// The four ways in which Fortran compilers spell a name.
    fn mangled(&mut self, name: &str, target: &str) {
        self.underscored(name, target);
        self.add(name.to_uppercase(), target);
    }

    /// All names of a routine and of its profiling twin, given the symbols of both.
    fn with_profiling(&mut self, name: &str, targets: [&str; 2], abi: Abi) {
        for (name, target) in [name.to_owned(), format!("P{name}")].into_iter().zip(targets) {
            self.mangled(&name, target);
            if abi == Abi::OpenMpi {
                self.add(format!("{name}_f"), target);
                self.add(format!("{name}_f08"), target);
            }
        }
        if abi == Abi::OpenMpi {
            self.add(format!("o{}_f", name.to_lowercase()), targets[0]);
        }
    }
}

pub fn aliases(classic: &[Routine], f08: &[Routine], table: &Constants, abi: Abi) -> String {
    let mut names = Names::default();
    for routine in classic {
        let (name, symbol) = (routine.name(), routine.symbol());
        let targets = [&*symbol, &format!("p{symbol}")];
        names.with_profiling(name, targets, abi);
        if routine.has_argument("baseptr") {
            names.with_profiling(&format!("{name}_cptr"), targets, abi);
        }
        // Open MPI 4 has the persistent collectives as extensions.
        let collective = routine.function.chapter() == "collective";
        if abi == Abi::OpenMpi && collective && name.ends_with("_init") {
            names.with_profiling(&name.replace("MPI_", "MPIX_"), targets, abi);
        }
    }
    for routine in f08 {
        let (symbol, target) = (routine.symbol(), routine.implementation());
        names.underscored(&routine.specific_name(), &target);
        names.underscored(&format!("P{}", routine.specific_name()), &format!("p{target}"));
        if abi == Abi::Mpich {
            // MPICH's own profiling names, and MPICH 4.0's names for the large-count forms.
            let large = routine.is_large_count().then(|| symbol.replace("_c_f08", "_f08") + "large_");
            for symbol in [symbol].into_iter().chain(large) {
                names.add(symbol.replacen("mpi_", "pmpir_", 1), &format!("p{target}"));
                names.add(symbol, &target);
            }
        }
    }
    for (name, _) in extensions::unsupported(abi) {
        names.with_profiling(&name, [&symbol(&name); 2], abi);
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
    names.with_profiling("MPI_F_sync_reg", [DO_NOTHING; 2], abi);
    names.underscored("MPI_F_sync_reg_f08ts", DO_NOTHING);
    names.underscored("PMPI_F_sync_reg_f08ts", DO_NOTHING);
    for (kind, _) in SIZEOF_TYPES {
        names.mangled(&sizeof(kind), "fastbox_sizeof");
    }
    for (name, target) in header_sizeof::specifics() {
        names.mangled(&name, &target);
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
}

fn mpich_modules(names: &mut Names, table: &Constants) {
    // These tell MPICH where the sentinels are.
    names.add("mpirinitc_", DO_NOTHING);
    names.add("mpirinitf_", DO_NOTHING);
    names.with_profiling("MPIX_GPU_query_support", ["fastbox_no_such_gpu"; 2], Abi::Mpich);
    for kind in ["cuda", "hip", "ze"] {
        names.with_profiling(&format!("MPIX_Query_{kind}_support"), ["fastbox_no_gpus"; 2], Abi::Mpich);
    }
    for name in ["mpi_status_f082f", "mpi_status_f2f08", "pmpi_status_f082f", "pmpi_status_f2f08"] {
        names.add(format!("__mpi_f08_types_MOD_{name}"), &symbol(name));
    }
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
    for (class, word) in comparisons(table).chain(["eq", "ne"].map(|word| ("stream".into(), word))) {
        let (target, word) = (format!("fastbox_handles_{word}"), word.replace("ne", "neq"));
        names.add(format!("__mpi_constants_MOD_{class}{word}"), &target);
        for operands in [word.clone(), format!("f08_{word}_f"), format!("f_{word}_f08")] {
            names.add(format!("__mpi_f08_types_MOD_mpi_{class}_{operands}"), &target);
        }
    }
}
