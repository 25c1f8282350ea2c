//! Reads every `pub fn MPI_*` in `src/c`, and expands it to the C functions that it implements.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use quote::ToTokens;
use syn::{FnArg, Item, ItemFn, ReturnType};

use crate::element;
use crate::model::{Access, Form, Function, Parameter, Passing, Shape};

/// All exported functions, sorted by name.
pub fn functions() -> Result<Vec<Function>> {
    let mut written = Vec::new();
    read_folder(Path::new("src/c"), "", &mut written)?;
    // A function that is written out takes the place of the one from an `MPI_Xxx_` body.
    let (generic, mut written): (Vec<_>, Vec<_>) = written.into_iter().partition(|f| f.body.contains("Xxx"));
    let taken: Vec<_> = written.iter().map(|function| function.name.clone()).collect();
    written.extend(generic.into_iter().filter(|function| !taken.contains(&function.name)));
    let mut functions = written.clone();
    for function in &written {
        for name in function.aliases.clone() {
            functions.push(Function { large: name.ends_with("_x"), name, ..function.clone() });
        }
        let name = format!("{}_c", function.name);
        let widens = function.parameters.iter().any(|p| p.element.plain != p.element.large);
        if widens && !function.large && !written.iter().any(|other| other.name == name) {
            functions.push(Function { name, large: true, ..function.clone() });
        }
    }
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = functions.windows(2).find(|pair| pair[0].name == pair[1].name) {
        bail!("{} comes from both {} and {}", pair[0].name, pair[0].body, pair[1].body);
    }
    Ok(functions)
}

fn read_folder(folder: &Path, module: &str, functions: &mut Vec<Function>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let module = if stem == "mod" { module.to_owned() } else { format!("{module}{stem}::") };
        if path.is_dir() {
            read_folder(&path, &module, functions)?;
        } else if stem != "generated" && path.extension().is_some_and(|extension| extension == "rs") {
            let file = syn::parse_file(&fs::read_to_string(&path)?);
            for item in file.with_context(|| path.display().to_string())?.items {
                if let Item::Fn(item) = item
                    && item.sig.ident.to_string().starts_with("MPI")
                {
                    let context = || format!("{} in {}", item.sig.ident, path.display());
                    let generic = item.sig.ident.to_string().starts_with("MPI_Xxx_");
                    let expand = if generic { for_each_class } else { expand };
                    functions.extend(expand(&item, &module).with_context(context)?);
                }
            }
        }
    }
    Ok(())
}

/// The functions of a body such as `MPI_Xxx_set_attr`: one for each class of object that meets its bound.
fn for_each_class(item: &ItemFn, module: &str) -> Result<Vec<Function>> {
    let classes = match spelling(&item.sig.generics).as_str() {
        "<XxxObject:Object>" => "Comm Errhandler File Group Info Message Op Request Session Type Win",
        "<XxxObject:HasAttributes>" => "Comm Type Win",
        "<XxxObject:HasErrhandler>" => "Comm File Session Win",
        other => bail!("{other} names no classes of object"),
    };
    let function = |class: &str| {
        let object =
            if matches!(class, "Errhandler" | "Info") { class.into() } else { format!("{class}Object") };
        let lower = class.to_lowercase();
        let text = item.to_token_stream().to_string().replace("XxxObject", &object).replace("Xxx", class);
        let text =
            text.replace("xxx_", &format!("{lower}_")).replace("xxx", &lower.replace("type", "datatype"));
        let mut function = expand(&syn::parse_str(&text)?, module)?.remove(0);
        function.body = format!("{module}{}::<{object}>", item.sig.ident);
        // Aliases are MPI-1's names, which only communicators had.
        function.aliases.retain(|_| class == "Comm");
        Ok(function)
    };
    classes.split(' ').map(function).collect()
}

/// The source text without spaces or the anonymous lifetime.
fn spelling(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string().replace(' ', "").replace("<'_>", "")
}

fn expand(item: &ItemFn, module: &str) -> Result<Vec<Function>> {
    let name = item.sig.ident.to_string();
    let returns = match &item.sig.output {
        ReturnType::Type(_, returned) if matches!(spelling(returned).as_str(), "Result" | "P::Outcome") => {
            None
        }
        ReturnType::Type(_, returned) => Some(parameter("result", &spelling(returned))?.element),
        ReturnType::Default => bail!("it returns nothing"),
    };
    let alias =
        |attribute| Some(spelling(attribute).strip_prefix("#[doc(alias=\"")?.strip_suffix("\")]")?.into());
    let mut function = Function {
        aliases: item.attrs.iter().filter_map(alias).collect(),
        body: format!("{module}{name}"),
        access: Access::Stateless,
        parameters: Vec::new(),
        form: None,
        returns,
        large: name.ends_with("_c") || name.ends_with("_x"),
        built: spelling(&item.block) != "{unsupported()}",
        has_passes: spelling(&item.sig.generics) == "<P:Pass>",
        name,
    };
    let mut form = None;
    for input in &item.sig.inputs {
        let FnArg::Typed(input) = input else { bail!("it takes self") };
        let name = input.pat.to_token_stream().to_string();
        let name = name.trim_start_matches("mut ").trim_start_matches('_');
        match spelling(&input.ty).as_str() {
            "&Mpi" | "&'staticMpi" => function.access = Access::Running,
            "AlwaysAvailable" => function.access = Access::AlwaysAvailable,
            kind @ ("Form" | "IoForm" | "RmaForm") => form = Some(kind.to_owned()),
            kind => function.parameters.push(parameter(name, kind)?),
        }
    }
    match form {
        Some(form) => forms(&function, &form),
        None => Ok(vec![function]),
    }
}

/// The functions that a body with a trailing form parameter serves.
fn forms(base: &Function, form: &str) -> Result<Vec<Function>> {
    const REQUEST: (&str, &str) = ("request", "Out<RequestObject>");
    let name = base.name.as_str();
    let prefixed = |stem: &str, letter: char| format!("{stem}{letter}{}", name[stem.len()..].to_lowercase());
    let variants = match form {
        "Form" => vec![
            (name.to_owned(), "Blocking", vec![]),
            (prefixed("MPI_", 'I'), "Nonblocking", vec![REQUEST]),
            (format!("{name}_init"), "Persistent", vec![("info", "Handle<Info>"), REQUEST]),
        ],
        "RmaForm" => {
            vec![(name.to_owned(), "Plain", vec![]), (prefixed("MPI_", 'R'), "WithRequest", vec![REQUEST])]
        }
        _ => {
            let ordered = name.ends_with("_ordered");
            let mut variants = vec![(name.to_owned(), "Blocking", vec![("status", "OutStatus")])];
            if !ordered {
                variants.push((prefixed("MPI_File_", 'i'), "Nonblocking", vec![REQUEST]));
            }
            if ordered || name.ends_with("_all") {
                variants.push((format!("{name}_begin"), "Begin", vec![]));
            }
            variants
        }
    };
    let function = |(name, variant, fields): (String, &str, Vec<(&str, &str)>)| {
        let form = Some(Form { variant: format!("{form}::{variant}"), fields: fields.len() });
        let mut function = Function { name, form, ..base.clone() };
        for (name, kind) in fields {
            function.parameters.push(parameter(name, kind)?);
        }
        Ok(function)
    };
    variants.into_iter().map(function).collect()
}

fn parameter(name: &str, kind: &str) -> Result<Parameter> {
    let optional = kind.strip_prefix("Option<").and_then(|inner| inner.strip_suffix('>'));
    let inner = optional.unwrap_or(kind);
    let passing = match (inner.starts_with('&'), optional) {
        (false, _) => Passing::Kind,
        (true, None) if inner.starts_with("&Rc<") => Passing::CountedObject,
        (true, None) => Passing::Object,
        (true, Some(_)) => Passing::OptionalObject,
    };
    let inner = inner.trim_start_matches('&').trim_end_matches('>');
    let (outer, inner) = inner.split_once('<').unwrap_or(("", inner));
    let (shape, element) = element::lookup(inner)
        .with_context(|| format!("{name}: add {inner} to crates/xtask/src/element.rs"))?;
    let shape = match outer {
        "" | "Handle" | "Rc" => shape,
        "In" => Shape::In,
        "Out" => Shape::Out,
        "InOut" => Shape::InOut,
        "Array" => Shape::Array,
        "OutArray" => Shape::OutArray,
        "InOutArray" => Shape::InOutArray,
        _ => bail!("{name}: {kind} is not a parameter kind"),
    };
    Ok(Parameter { name: name.to_owned(), shape, element, passing })
}
