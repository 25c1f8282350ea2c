//! Generates the modules `mpi` and `mpi_f08`. They hold only interfaces, so they need no object code.

use std::collections::BTreeMap;

use super::names::{ATTRIBUTE_CLASSES, ATTRIBUTE_PROCEDURES, SIZEOF_TYPES, sizeof};
use super::routine::{Interface, Routine, Width};
use super::wrappers::is_ignored_pointer;
use crate::element::Meaning;
use crate::model::{Parameter, Shape};
use crate::output::NOTICE;

const ADDRESS: &str = "integer(MPI_ADDRESS_KIND)";
const USE_C_PTR: &str = "use, intrinsic :: iso_c_binding, only: c_ptr";

/// A dummy argument's type with its attributes, its name and its dimensions.
struct Dummy(String, String, &'static str);

/// An interface body. With a `result` type, it is a function's.
fn procedure(name: &str, dummies: &[Dummy], result: Option<&str>) -> String {
    let names: Vec<_> = dummies.iter().map(|Dummy(_, name, _)| name.as_str()).collect();
    let list = names.chunks(5).map(|names| names.join(", ")).collect::<Vec<_>>().join(", &\n        ");
    let mut lines = vec!["import".to_owned()];
    if dummies.iter().any(|Dummy(kind, ..)| kind.contains("c_ptr")) {
        lines.insert(0, USE_C_PTR.into());
    }
    for Dummy(kind, name, dimensions) in dummies {
        if kind.starts_with("type(*)") && *dimensions == "(*)" {
            lines.push(format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}"));
            lines.push(format!("!DIR$ IGNORE_TKR {name}"));
        }
        lines.push(format!("{kind} :: {name}{dimensions}"));
    }
    lines.extend(result.map(|kind| format!("{kind} :: {name}")));
    let unit = if result.is_some() { "function" } else { "subroutine" };
    format!("    {unit} {name}({list})\n      {}\n    end {unit}\n", lines.join("\n      "))
}

/// A subroutine with scalar dummies: each type with its names, which blanks separate.
fn written(name: &str, dummies: &[(&str, &str)]) -> String {
    let dummies = dummies
        .iter()
        .flat_map(|&(kind, names)| names.split(' ').map(move |name| Dummy(kind.into(), name.into(), "")));
    procedure(name, &dummies.collect::<Vec<_>>(), None)
}

/// TARGET tells the compiler that MPI may keep the address, so that a later call may change the data.
fn choice(name: &str, interface: Interface, attributes: &str) -> Dummy {
    match interface {
        Interface::Classic => Dummy("type(*), target".into(), name.into(), "(*)"),
        Interface::F08 => Dummy(format!("type(*), target{attributes}"), name.into(), "(..)"),
    }
}

fn dummy(routine: &Routine, parameter: &Parameter, c_pointers: bool) -> Dummy {
    let Parameter { name, shape, element, .. } = parameter;
    let f08 = routine.interface == Interface::F08;
    let array = if parameter.is_array() { "(*)" } else { "" };
    let c_type = element.c_type(routine.function.large);
    let (kind, dimensions) = match element.meaning {
        Meaning::Choice => {
            let intent = if *shape == Shape::Array { ", intent(in)" } else { "" };
            let asynchronous = if routine.is_asynchronous() { ", asynchronous" } else { "" };
            return choice(name, routine.interface, &format!("{intent}{asynchronous}"));
        }
        Meaning::Pointer if is_ignored_pointer(routine, parameter) => {
            return choice(name, routine.interface, "");
        }
        _ if is_unchecked(routine, name) => return choice(name, routine.interface, ""),
        Meaning::Pointer if c_pointers => ("type(c_ptr)".into(), ""),
        Meaning::Callback if f08 => {
            return Dummy(format!("procedure({})", c_type.trim_start_matches("*mut ")), name.clone(), "");
        }
        Meaning::Callback => ("external".into(), ""),
        Meaning::Logical => ("logical".into(), array),
        Meaning::Handle if f08 => (format!("type({c_type})"), array),
        Meaning::Status if !f08 => (
            "integer".into(),
            if parameter.is_array() { "(MPI_STATUS_SIZE, *)" } else { "(MPI_STATUS_SIZE)" },
        ),
        Meaning::Status | Meaning::COnly => ("type(MPI_Status)".into(), array),
        Meaning::Character => ("character(*)".into(), ""),
        Meaning::Arguments => {
            ("character(*)".into(), if name == "array_of_argv" { "(count, *)" } else { "(*)" })
        }
        Meaning::RankRange => ("integer".into(), "(3, *)"),
        _ => (integer(routine.width(parameter)).to_owned(), array),
    };
    let may_be_sentinel = matches!(element.meaning, Meaning::Status | Meaning::Weight | Meaning::SpawnCode);
    let only_read = ["MPI_Cancel"].contains(&routine.name());
    let intent = match shape {
        _ if !f08 => "",
        Shape::Value | Shape::In | Shape::Array => ", intent(in)",
        _ if only_read => ", intent(in)",
        _ if may_be_sentinel => "",
        Shape::Out | Shape::OutArray => ", intent(out)",
        Shape::InOut | Shape::InOutArray => ", intent(inout)",
    };
    Dummy(kind + intent, name.clone(), dimensions)
}

/// With `MPI_IN_PLACE`, programs pass anything for these. MPICH's `mpi` module has always let them.
fn is_unchecked(routine: &Routine, argument: &str) -> bool {
    routine.interface == Interface::Classic
        && routine.has_argument("sdispls")
        && ["sendcounts", "sdispls", "sendtype", "sendtypes", "recvtype"].contains(&argument)
}

fn integer(width: Width) -> &'static str {
    match width {
        Width::Default => "integer",
        Width::Address => ADDRESS,
        Width::Offset => "integer(MPI_OFFSET_KIND)",
        Width::Count => "integer(MPI_COUNT_KIND)",
    }
}

fn ierror(interface: Interface) -> Dummy {
    let kind = if interface == Interface::F08 { "integer, optional, intent(out)" } else { "integer" };
    Dummy(kind.into(), "ierror".into(), "")
}

fn interface_body(routine: &Routine, name: &str, c_pointers: bool) -> String {
    let mut dummies: Vec<_> = routine.arguments().map(|p| dummy(routine, p, c_pointers)).collect();
    dummies.extend(routine.has_ierror().then(|| ierror(routine.interface)));
    let result =
        routine.function.returns.map(|kind| if kind.plain == "f64" { "double precision" } else { ADDRESS });
    procedure(name, &dummies, result)
}

fn block(generic: &str, bodies: &str) -> String {
    format!("\n  {}\n{bodies}  end interface\n", format!("interface {generic}").trim_end())
}

/// `MPI_Sizeof`, and `MPI_F_sync_reg`, which exist only in Fortran.
fn fortran_only(interface: Interface) -> String {
    let mut specifics = String::new();
    let mut private = String::new();
    for (kind, guard) in SIZEOF_TYPES {
        let name = sizeof(kind);
        let x = Dummy(format!("{kind}, intent(in)"), "x".into(), "(..)");
        let size = Dummy("integer, intent(out)".into(), "size".into(), "");
        let guarded =
            |text: String| if guard.is_empty() { text } else { format!("#ifdef {guard}\n{text}#endif\n") };
        specifics += &guarded(procedure(&name, &[x, size, ierror(interface)], None));
        private += &guarded(format!("  private :: {name}\n"));
    }
    let buffer = [choice("buf", interface, ", asynchronous")];
    let sync = ["MPI_F_sync_reg", "PMPI_F_sync_reg"].map(|name| match interface {
        Interface::Classic => block("", &procedure(name, &buffer, None)),
        Interface::F08 => block(name, &procedure(&format!("{name}_f08ts"), &buffer, None)),
    });
    block("MPI_Sizeof", &specifics) + &private + &sync.concat()
}

fn module(name: &str, constants: &str, body: &str) -> String {
    format!("! {NOTICE}\n\nmodule {name}\n  use {constants}\n  implicit none\n{body}end module\n")
}

/// The calls that MPI-3 removed get no interface, since old programs pass them all sorts of integers.
pub fn mpi(routines: &[Routine]) -> String {
    let mut body = fortran_only(Interface::Classic);
    for routine in routines.iter().filter(|routine| !routine.is_removed()) {
        let name = routine.name();
        if routine.has_argument("baseptr") {
            for name in [name.to_owned(), format!("P{name}")] {
                let overload = interface_body(routine, &format!("{name}_cptr"), true);
                body += &block(&name, &(interface_body(routine, &name, false) + &overload));
            }
        } else {
            body += &block("", &interface_body(routine, name, false));
            body += &format!("  procedure({name}) :: P{name}\n");
        }
    }
    module("mpi", "fastbox_mpi_constants", &body)
}

/// The condition under which a large-count routine can be told from the plain one, if there is any.
/// flang, whose targets all have 64 bits, does not define the macro.
fn distinct_when(plain: &Routine, large: &Routine) -> Option<&'static str> {
    let widths = |routine: &Routine| routine.arguments().map(|p| routine.width(p)).collect::<Vec<_>>();
    let differs_if = |same: [Width; 2]| {
        let pairs = widths(plain).into_iter().zip(widths(large));
        pairs.into_iter().any(|(from, to)| from != to && [from, to] != same)
    };
    if !differs_if([Width::Address, Width::Count]) {
        Some("__SIZEOF_POINTER__ == 4")
    } else if !differs_if([Width::Default, Width::Address]) {
        Some("__SIZEOF_POINTER__ != 4")
    } else {
        None
    }
}

pub fn mpi_f08(routines: &[Routine]) -> String {
    let mut generics = BTreeMap::<&str, Vec<&Routine>>::new();
    for routine in routines {
        // Procedure arguments cannot tell two specifics apart.
        let overloads = routine.is_large_count() && !routine.has(Meaning::Callback);
        let name = routine.name();
        generics.entry(if overloads { &name[..name.len() - 2] } else { name }).or_default().push(routine);
    }
    let mut body = callbacks() + &fortran_only(Interface::F08);
    for (generic, specifics) in generics {
        for routine in &specifics {
            let name = routine.specific_name();
            let text = block(generic, &interface_body(routine, &name, true))
                + &format!("  procedure({name}) :: P{name}\n  interface P{generic}\n")
                + &format!("    procedure P{name}\n  end interface\n");
            body += &match (generic != routine.name()).then(|| distinct_when(specifics[0], routine)).flatten()
            {
                Some(condition) => format!("#if {condition}{text}#endif\n"),
                None => text,
            };
        }
    }
    module("mpi_f08", "fastbox_f08_constants", &body)
}

/// The abstract interfaces of callbacks, and the predefined ones.
fn callbacks() -> String {
    const POINTER: &str = "type(c_ptr), value";
    const IERROR: (&str, &str) = ("integer", "ierror");
    const STATE: (&str, &str) = (ADDRESS, "extra_state");
    const DATATYPE: (&str, &str) = ("type(MPI_Datatype)", "datatype");
    let (mut bodies, mut predefined) = (String::new(), String::new());
    for (suffix, count) in [("", "integer"), ("_c", integer(Width::Count))] {
        let name = format!("MPI_User_function{suffix}");
        bodies += &written(&name, &[(POINTER, "invec inoutvec"), (count, "len"), DATATYPE]);
        let name = format!("MPI_Datarep_conversion_function{suffix}");
        let file = [(POINTER, "filebuf"), (integer(Width::Offset), "position"), STATE, IERROR];
        bodies += &written(&name, &[&[(POINTER, "userbuf"), DATATYPE, (count, "count")], &file[..]].concat());
        predefined += &format!("  procedure({name}) :: MPI_CONVERSION_FN_NULL{}\n", suffix.to_uppercase());
    }
    bodies += &written("MPI_Datarep_extent_function", &[DATATYPE, (ADDRESS, "extent"), STATE, IERROR]);
    bodies += &written("MPI_Grequest_query_function", &[STATE, ("type(MPI_Status)", "status"), IERROR]);
    bodies += &written("MPI_Grequest_free_function", &[STATE, IERROR]);
    bodies += &written("MPI_Grequest_cancel_function", &[STATE, ("logical", "complete"), IERROR]);
    for class in ["Comm", "File", "Session", "Win"] {
        let object = (&*format!("type(MPI_{class})"), &*class.to_lowercase());
        bodies += &written(&format!("MPI_{class}_errhandler_function"), &[object, ("integer", "error_code")]);
    }
    for class in ATTRIBUTE_CLASSES {
        let lower = class.to_lowercase();
        let object = (&*format!("type(MPI_{})", class.replace("Type", "Datatype")), &*format!("old{lower}"));
        let key = ("integer", &*format!("{lower}_keyval"));
        let values = (ADDRESS, "attribute_val_in attribute_val_out");
        let copy = [object, key, STATE, values, ("logical", "flag"), IERROR];
        bodies += &written(&format!("MPI_{class}_copy_attr_function"), &copy);
        let delete = [object, key, (ADDRESS, "attribute_val"), STATE, IERROR];
        bodies += &written(&format!("MPI_{class}_delete_attr_function"), &delete);
        for (name, role) in ATTRIBUTE_PROCEDURES {
            let name = format!("MPI_{}_{name}", class.to_uppercase());
            predefined += &format!("  procedure(MPI_{class}_{role}_attr_function) :: {name}\n");
        }
    }
    format!("\n  abstract interface\n{bodies}  end interface\n{predefined}")
}
