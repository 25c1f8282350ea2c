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
    let pass = if function.has_passes { "::<Whole>" } else { "" };
    let call = format!("c::{body}{pass}({})", arguments(function, decode).join(", "));
    let returned = function.returns.map_or("c_int", |element| element.plain);
    let target = error_target(function);
    let mut statement = match (function.returns, function.access) {
        (Some(_), _) if returned == "f64" => call,
        (Some(_), _) => format!("{call}.into_c() as _"),
        (None, Access::Running) if is_checkable(function) => {
            format!("checkable(&\"{name}\", {target}, {}, |mpi| {call})", described_call(function, pass))
        }
        (None, Access::Running) => format!("running(&\"{name}\", {target}, |mpi| {call})"),
        (None, Access::AlwaysAvailable) => format!("always_available(&\"{name}\", {target}, |mpi| {call})"),
        (None, Access::Stateless) => format!("stateless(&\"{name}\", {target}, || {call})"),
    };
    // The early pass cannot make a request.
    if function.has_passes && function.form.as_ref().is_none_or(|form| form.fields == 0) {
        let names = function.parameters.iter().map(|p| p.name.as_str()).collect::<Vec<_>>().join(", ");
        statement = format!(
            "#[inline(never)] unsafe extern \"C-unwind\" fn whole({parameters}) -> c_int {{ {statement} }}\n    \
             if early(#[inline(always)] |mpi| c::{body}::<Early>({})) {{ MPI_SUCCESS }} else {{ whole({names}) }}",
            arguments(function, decode_early).join(", ")
        );
    }
    format!(
        "\n{}#[unsafe(no_mangle)] pub unsafe extern \"C-unwind\" fn {name}({parameters}) -> {returned} {{\n    \
         {statement} }}\n",
        array_annotation(function)
    )
}

/// Whether the call communicates, is given a buffer, or makes or frees an object.
fn is_checkable(function: &Function) -> bool {
    let matters = |p: &Parameter| match p.element.meaning {
        Meaning::Handle | Meaning::Pointer => matches!(p.shape, Shape::Out | Shape::InOut),
        meaning => meaning == Meaning::Choice,
    };
    ["p2p", "request", "collective", "rma", "io"].contains(&function.chapter())
        || function.parameters.iter().any(matters)
}

/// A closure that gives the call as data, with a second way into the body.
fn described_call(function: &Function, pass: &str) -> String {
    let Function { name, body, parameters, .. } = function;
    let list =
        |item: &dyn Fn(&Parameter) -> String| parameters.iter().map(item).collect::<Vec<_>>().join(", ");
    let is_made = |p: &&Parameter| p.shape == Shape::Out && p.element.meaning == Meaning::Handle;
    let made =
        parameters.iter().find(is_made).map(|p| format!("Some((\"{}\", {}::KIND))", p.name, p.element.name));
    format!(
        "#[inline(always)] || Call::new(&Function {{ name: \"{name}\", body: \"{}\", chapter: \"{}\", params: &[{}], makes: {}, \
         run: |mpi, &[{}..]| c::{body}{pass}({}) }}, [{}])",
        body.rsplit("::").next().unwrap_or_default(),
        function.chapter(),
        list(&|p| param(function, p)),
        made.as_deref().unwrap_or("None"),
        parameters.iter().map(|p| format!("{}, ", p.name)).collect::<String>(),
        arguments(function, decode).join(", "),
        list(&|p| format!("{}.bits()", p.name)),
    )
}

fn param(function: &Function, Parameter { name, element, .. }: &Parameter) -> String {
    format!("Param(\"{name}\", {})", function.large && (element.plain != element.large))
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

/// The expression that turns a parameter's `raw` value and name into the body's argument.
fn decode(function: &Function, Parameter { passing, element, .. }: &Parameter, raw: &str) -> String {
    match passing {
        Passing::Kind if function.returns.is_some() => format!("value({raw})"),
        Passing::Kind => format!("arg({raw})?"),
        Passing::Object => format!("&*object::<{}>(mpi, {raw})?", element.name),
        Passing::CountedObject => format!("&object::<{}>(mpi, {raw})?", element.name),
        Passing::OptionalObject => format!("optional::<{}>(mpi, {raw})?.as_deref()", element.name),
    }
}

fn decode_early(_: &Function, Parameter { passing, element, .. }: &Parameter, raw: &str) -> String {
    match passing {
        Passing::Kind => format!("arg({raw}).ok()?"),
        _ => format!("get_unguarded::<{}>(mpi, {raw})?", element.name),
    }
}

fn arguments(function: &Function, decode: fn(&Function, &Parameter, &str) -> String) -> Vec<String> {
    let argument = |p: &Parameter| decode(function, p, &format!("{}, &{}", p.name, param(function, p)));
    let mut arguments: Vec<_> = function.parameters.iter().map(argument).collect();
    if let Some(form) = &function.form {
        let fields = arguments.split_off(arguments.len() - form.fields).join(", ");
        let variant = &form.variant;
        arguments.push(if fields.is_empty() { variant.clone() } else { format!("{variant}({fields})") });
    }
    if function.access != Access::Stateless {
        arguments.insert(0, "mpi".into());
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
