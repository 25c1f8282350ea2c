//! Generates the Fortran entry points. Each converts its arguments with the types of
//! `src/fortran` and calls the C function; temporaries write results back as they are dropped.

use super::extensions;
use super::routine::{Interface, Routine, Width, symbol};
use crate::constants::Abi;
use crate::element::Meaning;
use crate::model::{Parameter, Shape};
use crate::output::NOTICE;

pub fn bindings(classic: &[Routine], f08: &[Routine]) -> String {
    let distinct = classic.iter().chain(f08).filter(|routine| routine.implementation() == routine.symbol());
    let mut bindings: String = distinct.map(binding).collect();
    for abi in Abi::ALL {
        bindings.extend(extensions::unsupported(abi).map(|(name, arguments)| {
            let (symbol, skipped) = (symbol(&name), "_: Choice, ".repeat(arguments));
            format!(
                "#[cfg(abi = \"{abi}\")] #[unsafe(no_mangle)] extern \"C-unwind\" fn {symbol}({skipped}ierror: Int) {{\n    \
                 ierror.attempt(&\"{name}\", Target::Process, || crate::c::failure::unsupported().map(|()| 0)); }}\n"
            )
        }));
    }
    format!("// {NOTICE}\n\nuse super::vocabulary::*;\n\n{bindings}")
}

fn binding(routine: &Routine) -> String {
    let (name, symbol) = (routine.name(), routine.symbol());
    let mut dummies: Vec<_> = routine.arguments().map(|p| dummy(routine, p)).collect();
    if routine.has_ierror() {
        dummies.push("ierror: Int".into());
    }
    let strings =
        routine.arguments().filter(|p| matches!(p.element.meaning, Meaning::Character | Meaning::Arguments));
    dummies.extend(strings.map(|p| format!("{}_len: Length", p.name)));
    let returned = routine.function.returns.map(|element| format!(" -> {}", element.plain));
    format!(
        "binding!({symbol} p{symbol} ({}){}, c = {name} P{name} ({}) {{\n    {} }});\n",
        dummies.join(", "),
        returned.unwrap_or_default(),
        vec!["_"; routine.function.parameters.len()].join(","),
        body(routine)
    )
}

fn dummy(routine: &Routine, parameter: &Parameter) -> String {
    let name = &parameter.name;
    let kind = match parameter.element.meaning {
        Meaning::Pointer if is_ignored_pointer(routine, parameter) => return format!("_{name}: Choice"),
        Meaning::Handle => return format!("{name}: Handle<{}>", parameter.element.name),
        Meaning::Status | Meaning::COnly => "Status",
        Meaning::Choice if routine.interface == Interface::F08 => "Section",
        Meaning::Choice => "Choice",
        Meaning::Character | Meaning::Arguments => "Characters",
        Meaning::Callback => "Procedure",
        _ => match routine.width(parameter) {
            Width::Default => "Int",
            Width::Address => "Aint",
            Width::Offset | Width::Count => "Large",
        },
    };
    format!("{name}: {kind}")
}

/// Only `mpi_f08` gets the address of a detached buffer.
pub fn is_ignored_pointer(routine: &Routine, parameter: &Parameter) -> bool {
    parameter.name == "buffer_addr" && routine.interface == Interface::Classic
}

fn body(routine: &Routine) -> String {
    let parameters = &routine.function.parameters;
    let mut arguments: Vec<_> = parameters.iter().map(|p| argument(routine, p)).collect();
    let (before, after) = match routine.interface {
        Interface::Classic => Default::default(),
        Interface::F08 => sections(routine, &mut arguments),
    };
    let mut call = format!("c({})", arguments.join(", "));
    if routine.has(Meaning::Callback) || routine.has(Meaning::AttributeValue) {
        let language = if routine.has_mpi1_attributes() { "FortranMpi1" } else { "Fortran" };
        call = format!("Language::{language}.scope(|| {call})");
    }
    if before.is_empty() {
        return match (routine.has_ierror(), routine.function.returns) {
            (true, _) => format!("ierror.report({call});"),
            (false, Some(_)) => call,
            (false, None) => format!("{call};"),
        };
    }
    let owner =
        routine.arguments().find(|p| ["comm", "win", "fh"].contains(&&*p.name) && p.shape == Shape::Value);
    let target = owner.map_or("Target::Process".into(), |p| format!("{}.target()", p.name));
    format!(
        "ierror.attempt(&\"{}\", {target}, || {{ {before}let code = {call}; {after}Ok(code) }});",
        routine.name()
    )
}

/// Rewrites the arguments that array sections affect, and returns the statements before and after the call.
fn sections(routine: &Routine, arguments: &mut [String]) -> (String, String) {
    let parameters = &routine.function.parameters;
    let buffers = parameters.iter().enumerate().filter(|(_, p)| p.element.meaning == Meaning::Choice);
    let staged = ["collective", "op", "pack"].contains(&routine.function.chapter())
        && !routine.name().to_lowercase().contains("bcast");
    let (mut before, mut after) = (String::new(), String::new());
    for (index, Parameter { name, shape, .. }) in buffers {
        if staged {
            before = "let mut staging = Staging::default(); ".into();
            let follows = routine.has_argument("request");
            after = if follows { "staging.follow(request); " } else { "staging.copy_out(); " }.into();
            arguments[index] = format!("staging.add({name}, {})?", *shape != Shape::Array);
        } else if let [_, count, datatype, ..] = &parameters[index..]
            && count.element.meaning == Meaning::Number
            && datatype.element.name == "TypeObject"
        {
            before += &format!("let {name} = {name}.typed({}, {})?; ", count.name, datatype.name);
            for (offset, field) in ["address", "count", "datatype"].iter().enumerate() {
                arguments[index + offset] = format!("{name}.{field}");
            }
        } else if routine.has_argument("size") || routine.has_argument("partitions") {
            before += &format!("let {name} = {name}.contiguous()?; ");
            arguments[index] = name.clone();
        }
    }
    (before, after)
}

/// The C argument, as an expression over the Fortran ones.
fn argument(routine: &Routine, parameter: &Parameter) -> String {
    let Parameter { name, shape, element, .. } = parameter;
    let narrow = routine.width(parameter) == Width::Default && element.plain == "MPI_Aint";
    let conversion = match (element.meaning, shape) {
        _ if name == "argc" && *shape == Shape::Value => return "0".into(),
        (Meaning::Arguments, _) if routine.has_argument("root") => {
            let count = if routine.has_argument("count") { "count.length()" } else { "1" };
            let (method, pointer) = match name.as_str() {
                "array_of_commands" => ("commands", "first"),
                "argv" => ("arguments", "first"),
                _ => ("arguments", "all"),
            };
            format!("{method}({name}_len, comm.if_root(root, {count})).{pointer}()")
        }
        (meaning, _) if meaning == Meaning::Arguments || name == "argc" => return "null_mut()".into(),
        (Meaning::Pointer, _) if is_ignored_pointer(routine, parameter) => {
            return "[0_usize].as_mut_ptr().cast()".into();
        }
        (Meaning::Pointer, _) if name == "buffer_addr" => "detached().pointer().cast()".into(),
        (Meaning::Handle, Shape::Value) => "get() as _".into(),
        (Meaning::Handle, Shape::Out) => "output().pointer()".into(),
        (Meaning::Handle, Shape::In | Shape::InOut) => "update().pointer()".into(),
        (Meaning::Handle, Shape::OutArray) => format!("outputs({}).pointer()", length(routine, parameter)),
        (Meaning::Handle, _) => format!("array({}).pointer()", length(routine, parameter)),
        (Meaning::Status | Meaning::COnly, _) => "pointer()".into(),
        (Meaning::Choice, _) => "address()".into(),
        (Meaning::Callback, _) => return name.clone(),
        (Meaning::Character, Shape::Array) if keeps_leading_blanks(routine) => {
            format!("without_trailing_blanks({name}_len).as_ptr()")
        }
        (Meaning::Character, Shape::Array) => format!("trimmed({name}_len).as_ptr()"),
        (Meaning::Character, _) => format!("output({name}_len).pointer().cast()"),
        (Meaning::Index, Shape::Out) => "index().pointer()".into(),
        (Meaning::Index, _) => "indices(incount, outcount).pointer()".into(),
        (Meaning::Weight, _) => "weights()".into(),
        (Meaning::SpawnCode, _) => "error_codes()".into(),
        // Programs count on a generalized request's callbacks getting their own variable.
        (Meaning::ExtraState, _) if routine.name() == "MPI_Grequest_start" => "pointer().cast()".into(),
        (Meaning::AttributeValue | Meaning::ExtraState, Shape::Value) => "get() as _".into(),
        (Meaning::AttributeValue, _) if routine.has_mpi1_attributes() => "wide().pointer().cast()".into(),
        (Meaning::AttributeValue | Meaning::Pointer | Meaning::RankRange, _) => "pointer().cast()".into(),
        (Meaning::Logical, _) if name.starts_with("logical_") => "pointer().cast()".into(),
        (_, Shape::Value) if name == "valuelen" => "get().min(value_len.get())".into(),
        (_, Shape::InOut) if name == "buflen" => "with_terminator(value_len).pointer()".into(),
        (_, Shape::InOut) if name == "pset_len" => "with_terminator(pset_name_len).pointer()".into(),
        (_, Shape::Value) if narrow => "get() as _".into(),
        (_, Shape::Out) if narrow => "wide().pointer()".into(),
        (_, Shape::Array) if narrow => "wide_array(count).pointer()".into(),
        (_, Shape::Value) => "get()".into(),
        _ => String::from("pointer()"),
    };
    format!("{name}.{conversion}")
}

fn keeps_leading_blanks(routine: &Routine) -> bool {
    routine.name().ends_with("_set_name") || routine.name() == "MPI_Add_error_string"
}

/// The length of an array of handles.
fn length(routine: &Routine, parameter: &Parameter) -> &'static str {
    let among_neighbours = routine.name().to_lowercase().contains("neighbor");
    match parameter.name.as_str() {
        "sendtypes" if among_neighbours => "comm.neighbours().1",
        "recvtypes" if among_neighbours => "comm.neighbours().0",
        "sendtypes" => "if sendbuf.is_in_place() { 0 } else { comm.peers() }",
        "recvtypes" => "comm.peers()",
        "array_of_info" => "comm.if_root(root, count.length())",
        "array_of_datatypes" => "max_datatypes.length()",
        _ if routine.has_argument("incount") => "incount.length()",
        _ => "count.length()",
    }
}
