//! Generates `src/abi/generated`: an ABI's constants, predefined handles, callback types and error classes.

use heck::ToUpperCamelCase;

use crate::constants::{Abi, Constant, Constants, Value};
use crate::element::callback_types;
use crate::output::NOTICE;

/// Bodies turn a `Primitive` into an id by adding 1.
const ORDER_CHECK: &str = "\nconst _: () = assert!(MPI_UB.index() == 1 + Primitive::Ub as usize);\n";

pub fn module(constants: &Constants, abi: Abi) -> String {
    let mut text =
        format!("// {NOTICE}\n\nuse fastbox_engine::{{Class, datatype::Primitive}};\n\nuse super::*;\n\n");
    text.extend(constants.0.iter().filter(|c| !c.is_handle()).filter_map(|c| plain_constant(c, abi)));
    for c_type in constants.handle_types() {
        text += &handles(constants, c_type, abi);
    }
    text +=
        "\n// Callbacks arrive as plain addresses: some are sentinels, and some are Fortran procedures.\n";
    text.extend(callback_types().iter().map(|name| format!("pub type {name} = std::ffi::c_void;\n")));
    text + ORDER_CHECK + &error_classes(constants) + &fortran_keyvals(constants, abi)
}

/// Predefined callbacks and pointer variables that are symbols are left to the ABI's own module.
fn plain_constant(constant: &Constant, abi: Abi) -> Option<String> {
    let Value::Number(number) = constant.c(abi) else { return None };
    let name = &constant.name;
    Some(match constant.c_type.as_str() {
        c_type if c_type == "int" || constant.is_enumerator() => {
            format!("pub const {name}: i32 = {number};\n")
        }
        "MPI_Offset" => format!("pub const {name}: i64 = {number};\n"),
        _ if *number < 0 => format!("pub const {name}: usize = ({number}_isize).cast_unsigned();\n"),
        _ => format!("pub const {name}: usize = {number};\n"),
    })
}

fn handles(constants: &Constants, c_type: &str, abi: Abi) -> String {
    let kind = &c_type["MPI_".len()..];
    let mut objects = String::new();
    let mut rows = String::new();
    let mut ids = String::new();
    for (index, constant) in constants.handles(c_type, abi).enumerate() {
        let (name, fortran) = (&constant.name, constant.fortran(abi));
        let row = match constant.c(abi) {
            Value::Number(_) => {
                let sized = |(bits, _, primitive)| format!("with_size({bits}, Primitive::{primitive})");
                let value = constant.sized_by_machine(abi).map_or(fortran.to_string(), sized);
                format!("Predefined::number(\"{name}\", {value})")
            }
            Value::Symbol(symbol) => {
                objects +=
                    &format!("#[unsafe(no_mangle)] pub static {symbol}: {kind}Storage = Storage::new();\n");
                format!("Predefined::object(\"{name}\", {fortran}, &{symbol})")
            }
        };
        rows += &format!("    {row},\n");
        ids += &format!("pub const {name}: Id = Id::predefined({index});\n");
    }
    let (table, count) = (kind.to_uppercase(), constants.handles(c_type, abi).count());
    format!("\n{objects}pub static {table}_HANDLES: [Predefined; {count}] = [\n{rows}];\n{ids}")
}

fn error_classes(constants: &Constants) -> String {
    let classes =
        constants.0.iter().filter_map(|c| c.name.strip_prefix("MPI_ERR_")).filter(|&c| c != "LASTCODE");
    let row = |class: &str| {
        format!("    (Class::{}, \"MPI_ERR_{class}\", MPI_ERR_{class}),\n", class.to_upper_camel_case())
    };
    let tool_codes = constants.0.iter().filter(|constant| constant.name.starts_with("MPI_T_ERR_"));
    format!(
        "\npub static ERROR_CLASSES: &[(Class, &str, i32)] = &[\n{}];\n\
         \npub static TOOL_ERRORS: &[(&str, i32)] = &[\n{}];\n",
        classes.map(row).collect::<String>(),
        tool_codes.map(|code| format!("    (\"{0}\", {0}),\n", code.name)).collect::<String>(),
    )
}

fn fortran_keyvals(constants: &Constants, abi: Abi) -> String {
    let keyvals = constants.0.iter().skip_while(|constant| constant.name != "MPI_TAG_UB");
    let row = |c: &Constant| format!("    (\"{0}\", {0}, {1}),\n", c.name, c.fortran(abi));
    let rows: String = keyvals.take_while(|constant| constant.c_type == "int").map(row).collect();
    format!(
        "\n/// The predefined attribute keys, with their C and Fortran values.\n\
         pub static KEYVALS: &[(&str, i32, i32)] = &[\n{rows}];\n"
    )
}
