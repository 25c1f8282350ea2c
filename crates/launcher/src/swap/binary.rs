//! What an ELF file's headers say about the MPI that it uses.

use std::fs::File;
use std::path::Path;

use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use elf::endian::AnyEndian;
use elf::string_table::StringTable;
use elf::symbol::SymbolTable;
use elf::{ElfBytes, ParseError};
use memmap2::Mmap;

use crate::install::Abi;

/// The starts of the names of each ABI's libraries, the vendors' and ours.
const LIBRARIES: [(Abi, &[&str]); 3] = [
    (Abi::Standard, &["libmpi_abi.so"]),
    (
        Abi::OpenMpi,
        &["libfastbox_openmpi.so", "libmpi.so.40", "libmpi_mpifh.so.40", "libmpi_usempif08.so.40"],
    ),
    (
        Abi::Mpich,
        &["libfastbox_mpich.so", "libmpi.so.12", "libmpifort.so.12", "libmpich.so", "libmpichfort.so"],
    ),
];

/// `packaging/make-static` marks our static library with this section.
const STATIC_LIBRARY_SECTION: &str = ".fastbox_mpi";

pub fn abi_of(library: &str) -> Option<Abi> {
    let file = library.rsplit('/').next()?;
    LIBRARIES.iter().find(|(_, names)| names.iter().any(|name| file.starts_with(name))).map(|&(abi, _)| abi)
}

#[derive(Default)]
pub struct Binary {
    /// Its word size and processor.
    pub machine: (bool, u16),
    /// The libraries that it names itself.
    pub needed: Vec<String>,
    /// Folders searched before `LD_LIBRARY_PATH`, and after.
    pub rpath: String,
    pub runpath: String,
    /// It calls the `mpi_f08` module.
    pub uses_f08: bool,
    /// It defines `MPI_Init`, not by our static library, and imports no MPI function.
    pub contains_mpi: bool,
}

impl Binary {
    /// `None` for a script, or for anything else that cannot be read as ELF.
    pub fn read(path: &Path) -> Option<Self> {
        // SAFETY: the mapping is only read, and briefly. If the file is cut short meanwhile, the launcher dies
        // of SIGBUS before it has started anything.
        #[expect(unsafe_code)]
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        Self::parse(&bytes).ok()
    }

    fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        let file = ElfBytes::<AnyEndian>::minimal_parse(bytes)?;
        let mut binary = Self {
            machine: (file.ehdr.class == elf::file::Class::ELF64, file.ehdr.e_machine),
            ..Self::default()
        };
        let dynamic_symbols = file.dynamic_symbol_table()?;
        if let (Some(entries), Some((_, names))) = (file.dynamic()?, &dynamic_symbols) {
            for entry in entries {
                let text = || names.get(entry.d_val() as usize).map(str::to_owned);
                match entry.d_tag {
                    DT_NEEDED => binary.needed.push(text()?),
                    DT_RPATH => binary.rpath = text()?,
                    DT_RUNPATH => binary.runpath = text()?,
                    _ => {}
                }
            }
        }
        let imports = || symbols(&dynamic_symbols, false);
        match binary.abis().first() {
            Some(Abi::Mpich) => {
                binary.uses_f08 = imports().any(|name| name.windows(4).any(|part| part == b"_f08"))
            }
            Some(_) => {}
            None if matches!(file.section_header_by_name(STATIC_LIBRARY_SECTION), Ok(Some(_))) => {}
            None => {
                let all_symbols = file.symbol_table()?;
                let mut defined = symbols(&dynamic_symbols, true).chain(symbols(&all_symbols, true));
                binary.contains_mpi = defined.any(|name| name == b"MPI_Init" || name == b"PMPI_Init")
                    && !imports().any(|name| name.starts_with(b"MPI_") || name.starts_with(b"PMPI_"));
            }
        }
        Ok(binary)
    }

    /// The ABIs of the libraries that it names.
    pub fn abis(&self) -> Vec<Abi> {
        Abi::ALL.into_iter().filter(|&abi| self.needed.iter().any(|name| abi_of(name) == Some(abi))).collect()
    }

    pub fn needs(&self, start: &str) -> Option<&String> {
        self.needed.iter().find(|name| name.starts_with(start))
    }
}

fn symbols<'a>(
    table: &'a Option<(SymbolTable<'a, AnyEndian>, StringTable<'a>)>,
    defined: bool,
) -> impl Iterator<Item = &'a [u8]> {
    table.iter().flat_map(move |(symbols, names)| {
        let chosen = symbols.iter().filter(move |symbol| symbol.is_undefined() != defined);
        chosen.filter_map(|symbol| names.get_raw(symbol.st_name as usize).ok())
    })
}
