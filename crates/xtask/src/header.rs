//! Generates each ABI's `mpi.h`: prototypes by cbindgen, between types and constants.

use anyhow::{Result, anyhow};

use crate::constants::{Abi, Constant, Constants, SYNONYMS, Value};
use crate::entry;
use crate::output::NOTICE;

/// The prototypes, which all ABIs share, under their `MPI_` and `PMPI_` names.
pub fn prototypes() -> Result<String> {
    let config = cbindgen::Config::from_file("cbindgen.toml").map_err(|cause| anyhow!(cause))?;
    let mut text = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(entry::PATH).generate()?.write(&mut text);
    // Rust cannot define a variadic function, and need not: the extra arguments are ignored.
    let text =
        String::from_utf8(text)?.replace("MPI_Pcontrol(int level)", "MPI_Pcontrol(const int level, ...)");
    let lines = || text.lines().filter(|line| !line.is_empty());
    let plain: String = lines().map(|line| format!("{line}\n")).collect();
    let profiling: String = lines().map(|line| line.replacen(" MPI", " PMPI", 1) + "\n").collect();
    Ok(format!("{plain}\n{profiling}"))
}

pub fn mpi_h(constants: &Constants, prototypes: &str, abi: Abi) -> String {
    let types = match abi {
        Abi::Standard => include_str!("../templates/standard.h"),
        Abi::OpenMpi => include_str!("../templates/openmpi.h"),
        Abi::Mpich => include_str!("../templates/mpich.h"),
    };
    include_str!("../templates/mpi.h")
        .replace("@NOTICE@", NOTICE)
        .replace("@TYPES@\n", &(types.to_owned() + &enumerations(constants, abi)))
        .replace("@CONSTANTS@\n", &definitions(constants, abi))
        .replace("@PROTOTYPES@\n", prototypes)
}

fn enumerations(constants: &Constants, abi: Abi) -> String {
    let enumeration = |c_type: &str| {
        let member = |c: &Constant| format!("    {} = {}", c.name, c.fortran(abi));
        let members = constants.of_type(c_type).map(member).collect::<Vec<_>>().join(",\n");
        format!("\ntypedef enum {c_type} {{\n{members}\n}} {c_type};\n")
    };
    enumeration("MPI_T_cb_safety") + &enumeration("MPI_T_source_order")
}

fn definitions(constants: &Constants, abi: Abi) -> String {
    let mut declarations = Vec::new();
    let mut macros = String::new();
    for constant in constants.0.iter().filter(|constant| !constant.is_enumerator()) {
        let Constant { name, c_type, .. } = constant;
        let value = match constant.c(abi) {
            // A vendor's header must not claim the standard ABI.
            _ if abi != Abi::Standard && name.starts_with("MPI_ABI_") => continue,
            Value::Number(number) if c_type == "int" && *number < 0 => format!("({number})"),
            Value::Number(number) if c_type == "int" => number.to_string(),
            Value::Number(number) if constant.is_handle() => match constant.sized_by_machine(abi) {
                Some((bits, sized, _)) => format!("(({c_type})({bits:#x} | sizeof({sized}) << 8))"),
                None => format!("(({c_type}){number:#x})"),
            },
            Value::Number(number) => format!("(({c_type}){number})"),
            Value::Symbol(symbol) if symbol == name => {
                declarations.push(format!("extern {c_type} const {name};\n"));
                continue;
            }
            Value::Symbol(symbol) if constant.is_handle() => {
                declarations.push(format!("extern struct fastbox_predefined {symbol};\n"));
                format!("(({c_type})(void *)&{symbol})")
            }
            Value::Symbol(symbol) => {
                if !declarations.iter().any(|known| known.ends_with(&format!(" {symbol};\n"))) {
                    declarations.push(format!("{} {symbol};\n", c_type.trim_end_matches('*')));
                }
                symbol.clone()
            }
        };
        macros += &format!("#define {name} {value}\n");
    }
    macros.extend(SYNONYMS.map(|(synonym, name)| format!("#define {synonym} {name}\n")));
    declarations.concat() + &macros
}
