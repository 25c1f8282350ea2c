//! Generates the exported C entry points: each decodes its arguments and calls its body.

use crate::element::Meaning;
use crate::model::{Access, Function, Parameter, Passing, Shape};
use crate::output::NOTICE;

pub const PATH: &str = "src/c/entry/generated.rs";

/// The objects that have an error handler.
const ERROR_TARGETS: [&str; 4] = ["CommObject", "WinObject", "FileObject", "SessionObject"];

pub fn entry_points(functions: &[Function]) -> String {
    let entries: String = functions.iter().map(entry_point).collect();
    format!(
        "// {NOTICE}\n\
         //! The exported C functions. Their callers pass what the MPI standard requires.\n\
         #![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, clippy::redundant_closure)]\n\n\
         use super::vocabulary::*;\n{entries}"
    )
}

pub fn profiling_aliases(functions: &[Function]) -> String {
    let aliases: String = functions.iter().map(|f| format!("P{0} {0}\n", f.name)).collect();
    format!("# {NOTICE}\n{aliases}")
}

fn entry_point(function: &Function) -> String {
    let Function { name, body, large, .. } = function;
    let declare = |p: &Parameter| format!("{}: {}", p.name, p.c_type(*large));
    let parameters = function.parameters.iter().map(declare).collect::<Vec<_>>().join(", ");
    let call = format!("c::{body}({})", arguments(function).join(", "));
    let returned = function.returns.map_or("c_int", |element| element.plain);
    let target = error_target(function);
    let statement = match (function.returns, function.access) {
        (Some(_), _) => format!("{call}.into_c() as _"),
        (None, Access::Running) => format!("running(&\"{name}\", {target}, |mpi| {call})"),
        (None, Access::Anytime) => format!("anytime(&\"{name}\", {target}, |mpi| {call})"),
        (None, Access::Stateless) => format!("stateless(&\"{name}\", {target}, || {call})"),
    };
    format!(
        "\n{}#[unsafe(no_mangle)] pub unsafe extern \"C-unwind\" fn {name}({parameters}) -> {returned} {{\n    \
         {statement} }}\n",
        array_annotation(function)
    )
}

/// Tells cbindgen which pointers to declare with `[]`. Those that may be sentinels stay pointers,
/// or GCC warns that the array is too small.
fn array_annotation(function: &Function) -> String {
    use Meaning::{Handle, Index, Logical, Number};
    let bracketed =
        |p: &&Parameter| p.is_array() && matches!(p.element.meaning, Number | Logical | Index | Handle);
    let arrays: Vec<_> =
        function.parameters.iter().filter(bracketed).map(|p| format!("[{};]", p.name)).collect();
    if arrays.is_empty() {
        String::new()
    } else {
        format!("/// cbindgen:ptrs-as-arrays=[{}]\n", arrays.join(", "))
    }
}

fn arguments(function: &Function) -> Vec<String> {
    let decode = |Parameter { name, passing, element, .. }: &Parameter| {
        let large = function.large && (element.plain != element.large);
        let raw = format!("{name}, &Param(\"{name}\", {large})");
        match passing {
            Passing::Kind if function.returns.is_some() => format!("value({raw})"),
            Passing::Kind => format!("arg({raw})?"),
            Passing::Object => format!("&*object::<{}>(mpi, {raw})?", element.name),
            Passing::SharedObject => format!("&object::<{}>(mpi, {raw})?", element.name),
            Passing::OptionalObject => format!("optional::<{}>(mpi, {raw})?.as_deref()", element.name),
        }
    };
    let mut arguments: Vec<_> = function.parameters.iter().map(decode).collect();
    if let Some(form) = &function.form {
        let fields = arguments.split_off(arguments.len() - form.fields).join(", ");
        let variant = &form.variant;
        arguments.push(if fields.is_empty() { variant.clone() } else { format!("{variant}({fields})") });
    }
    match function.access {
        Access::Running => arguments.insert(0, "mpi".into()),
        Access::Anytime => arguments.insert(0, "Anytime(mpi)".into()),
        Access::Stateless => {}
    }
    arguments
}

/// Whose error handler hears of a failure: that of the first argument that has one.
fn error_target(function: &Function) -> String {
    if function.is_tool() {
        return "Target::Tool".into();
    }
    if ["MPI_File_open", "MPI_File_delete", "MPI_Register_datarep"]
        .contains(&function.name.trim_end_matches("_c"))
    {
        return "Target::Files".into();
    }
    let has_handler = |p: &&Parameter| p.shape != Shape::Out && ERROR_TARGETS.contains(&p.element.name);
    match function.parameters.iter().find(has_handler) {
        Some(p) if p.shape == Shape::Value => format!("Target::of::<{}>({})", p.element.name, p.name),
        Some(p) => format!("Target::at::<{}>({})", p.element.name, p.name),
        None => "Target::Process".into(),
    }
}
