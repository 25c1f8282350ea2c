//! The compiler wrappers: they add our folders and library to a compiler's command, or tell a build
//! system what they would add. Both vendors' ways of asking are understood.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::command::setting;
use crate::failure::answer;
use crate::install::{Abi, Install, VERSION};
use crate::{Failure, Result};

/// With any of these, the compiler does not link.
const NO_LINK: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

const HELP: &str = "\
Compiles and links an MPI program. Other arguments go to the compiler.

  --abi=standard|openmpi|mpich   the ABI to build for (default: $FASTBOX_ABI, or the install's)
  -static-mpi                    link the static library, which has the standard ABI
  -cc=, -cxx=, -fc=COMPILER      the compiler (default: $FASTBOX_CC, $FASTBOX_CXX or $FASTBOX_FC,
                                 or gcc, g++ or gfortran)
  -show, -showme                 print the command instead of running it
  -compile-info, -link-info      print the command for compiling or for linking
  -showme:WHAT                   print one of: compile, link, command, incdirs, libdirs, libs, version";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    /// A name may have a suffix, as in `mpicc.fastbox`.
    pub fn of_command(name: &str) -> Option<Self> {
        match name.split(['.', '-', '_']).next()? {
            "mpicc" => Some(Self::C),
            "mpicxx" | "mpic++" | "mpiCC" => Some(Self::Cxx),
            "mpifort" | "mpif77" | "mpif90" => Some(Self::Fortran),
            _ => None,
        }
    }

    /// The variables that choose a compiler, ours first, and the compilers to try otherwise.
    fn compilers(self) -> ([&'static str; 3], &'static [&'static str]) {
        match self {
            Self::C => (["FASTBOX_CC", "OMPI_CC", "MPICH_CC"], &["gcc", "cc"]),
            Self::Cxx => (["FASTBOX_CXX", "OMPI_CXX", "MPICH_CXX"], &["g++", "c++"]),
            Self::Fortran => (["FASTBOX_FC", "OMPI_FC", "MPICH_FC"], &["gfortran"]),
        }
    }

    fn default_compiler(self) -> String {
        let (variables, usual) = self.compilers();
        let chosen = variables.iter().find_map(|name| setting(name));
        let installed = || usual.iter().find(|name| crate::search::find_in_path(Path::new(name)).is_some());
        chosen.unwrap_or_else(|| installed().unwrap_or(&usual[0]).to_string())
    }
}

struct Invocation {
    language: Language,
    install: Install,
    abi: Abi,
    links_statically: bool,
    compiler: Vec<OsString>,
    arguments: Vec<OsString>,
    /// What to print instead of compiling, in Open MPI's words.
    query: Option<String>,
}

pub fn run(language: Language, arguments: &[OsString]) -> Result<u8> {
    let invocation = Invocation::parse(language, arguments)?;
    if let Some(query) = &invocation.query {
        return answer(&invocation.reply(query)?);
    }
    let words = invocation.command(invocation.has_input() && invocation.may_link());
    let mut failure =
        Failure::cannot_run(words[0].display(), &Command::new(&words[0]).args(&words[1..]).exec());
    failure.message += &format!("; install it, or name another compiler in {}", language.compilers().0[0]);
    Err(failure)
}

impl Invocation {
    fn parse(language: Language, words: &[OsString]) -> Result<Self> {
        let mut abi = setting("FASTBOX_ABI");
        let (mut compiler, mut query, mut arguments) = (None, None, Vec::new());
        let mut links_statically = false;
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let flag = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
            let flag = flag.strip_prefix('-').unwrap_or(flag);
            match flag.split_once(['=', ':']).map_or((flag, None), |(name, value)| (name, Some(value))) {
                ("abi", Some(name)) => abi = Some(name.to_owned()),
                ("abi", None) => abi = Some(words.next().cloned().unwrap_or_default().display().to_string()),
                ("cc" | "cxx" | "fc" | "f77" | "f90", Some(name)) => compiler = Some(name.to_owned()),
                ("showme", Some(what)) => query = Some(what.to_owned()),
                ("show" | "showme" | "link-info" | "link_info", None) => query = Some("all".to_owned()),
                ("compile-info" | "compile_info", None) => query = Some("compile-info".to_owned()),
                ("static-mpi" | "static_mpi", None) => links_statically = true,
                ("help", None) => query = Some("help".to_owned()),
                _ => arguments.push(word.clone()),
            }
        }
        let compiler = compiler.unwrap_or_else(|| language.default_compiler());
        let split = shlex::split(&compiler).filter(|words| !words.is_empty());
        let split = split.ok_or_else(|| failure!(USAGE, "\"{compiler}\" is no command for a compiler"))?;
        if split.first().and_then(|name| Language::of_command(name.rsplit('/').next()?)).is_some() {
            return Err(failure!(USAGE, "the compiler is {compiler}, which is itself an MPI wrapper"));
        }
        let install = Install::find()?;
        let abi = abi.as_deref().map_or(Ok(install.default_abi()), Abi::parse)?;
        let archive = install.lib().join(format!("lib{}.a", abi.link_name()));
        if links_statically && !archive.exists() {
            return Err(failure!(
                USAGE,
                "-static-mpi needs {}, which is not installed; only the standard ABI has a static library, and \
                 not in a wheel",
                archive.display()
            ));
        }
        let compiler = split.into_iter().map(OsString::from).collect();
        Ok(Self { language, install, abi, links_statically, compiler, arguments, query })
    }

    /// Without an input, as in `mpicc -v`, a library on the command line would start the linker.
    fn has_input(&self) -> bool {
        self.arguments.iter().any(|word| match word.as_encoded_bytes() {
            [b'-'] | [b'-', b'l', ..] | [b'-', b'W', b'l', b',', ..] => true,
            word => !word.starts_with(b"-"),
        })
    }

    fn may_link(&self) -> bool {
        !self.arguments.iter().any(|word| NO_LINK.iter().any(|flag| word == flag))
    }

    fn compile_flags(&self) -> Vec<OsString> {
        let mut flags = vec![joined("-I", self.install.include(self.abi))];
        let is_gfortran = self.compiler.iter().any(|word| word.to_string_lossy().contains("gfortran"));
        if self.language == Language::Fortran && is_gfortran {
            // With mpif.h there are no interfaces, and old programs pass different types to one routine.
            flags.push("-fallow-argument-mismatch".into());
        }
        flags
    }

    fn link_flags(&self) -> Vec<OsString> {
        let lib = self.install.lib();
        if self.links_statically {
            let archive = format!("-l:lib{}.a", self.abi.link_name());
            return vec![joined("-L", &lib), archive.into(), "-pthread".into(), "-ldl".into(), "-lm".into()];
        }
        vec![joined("-L", &lib), joined("-Wl,-rpath,", &lib), joined("-l", self.abi.link_name())]
    }

    /// Our folders come after the user's, and our library after those that may call it.
    fn command(&self, links: bool) -> Vec<OsString> {
        let mut link_flags = if links { self.link_flags() } else { Vec::new() };
        if links && self.abi != Abi::Standard {
            // Code that calls MPI only through a library such as HDF5 must still name ours, or that library
            // would bind to the vendor's.
            link_flags.insert(0, "-Wl,--push-state,--no-as-needed".into());
            link_flags.push("-Wl,--pop-state".into());
        }
        [self.compiler.clone(), self.arguments.clone(), self.compile_flags(), link_flags].concat()
    }

    fn reply(&self, query: &str) -> Result<String> {
        let words = match query {
            "help" => return Ok(HELP.to_owned()),
            "version" => return Ok(VERSION.to_owned()),
            "all" => self.command(self.may_link()),
            "compile-info" => self.command(false),
            "compile" => self.compile_flags(),
            "link" => self.link_flags(),
            "command" => self.compiler.clone(),
            "incdirs" => vec![self.install.include(self.abi).into()],
            "libdirs" => vec![self.install.lib().into()],
            "libs" => vec![self.abi.link_name().into()],
            _ => return Err(failure!(USAGE, "-showme:{query} is unknown; --help lists what can be shown")),
        };
        Ok(words.iter().map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" "))
    }
}

fn joined(flag: &str, value: impl Into<OsString>) -> OsString {
    OsString::from_iter([flag.into(), value.into()])
}

/// Quotes only a word that needs it, and then after its flag, which is the form that CMake can read.
fn quoted(word: &str) -> String {
    if !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "\"'\\$`&;|<>()*?#".contains(c)) {
        return word.to_owned();
    }
    let flag = ["-I", "-L", "-D", "-Wl,"].into_iter().find(|flag| word.starts_with(flag)).unwrap_or_default();
    let escaped =
        word[flag.len()..].chars().flat_map(|c| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c]));
    format!("{flag}\"{}\"", escaped.collect::<String>())
}
