//! A program or library, and the file that holds its debug information.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolKind};

/// Where distributions install debug information.
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

pub struct Binary {
    pub path: PathBuf,
    pub object: object::File<'static>,
}

impl Binary {
    /// The file stays mapped until the process ends.
    pub fn open(path: &Path) -> Option<Self> {
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        // SAFETY: the file is only read. If it is cut short meanwhile, only this reader ends.
        #[expect(unsafe_code)]
        let bytes: &[u8] = Box::leak(Box::new(unsafe { Mmap::map(&file) }.ok()?));
        Some(Self { path: path.into(), object: object::File::parse(bytes).ok()? })
    }

    /// The file that has the debug information, if that is a separate one, and otherwise this one.
    pub fn with_debug_information(self) -> Self {
        if self.object.has_debug_symbols() {
            return self;
        }
        let is_same_build =
            |other: &Self| other.build_id() == self.build_id() && other.object.has_debug_symbols();
        self.separate_files().iter().filter_map(|path| Self::open(path)).find(is_same_build).unwrap_or(self)
    }

    fn build_id(&self) -> Option<&[u8]> {
        self.object.build_id().ok()?
    }

    /// The places in which gdb looks.
    fn separate_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if let Some([first, rest @ ..]) = self.build_id() {
            let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
            files.push(format!("{SYSTEM_FOLDER}/.build-id/{first:02x}/{rest}.debug").into());
        }
        if let (Ok(Some((name, _))), Some(folder)) = (self.object.gnu_debuglink(), self.path.parent()) {
            let in_system = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
            let folders = [folder.into(), folder.join(".debug"), in_system];
            files.extend(folders.map(|folder| folder.join(OsStr::from_bytes(name))));
        }
        files
    }

    /// The function that holds the address. The nearest symbol will not do: in a stripped file, it is another function.
    pub fn function_at(&self, address: u64) -> Option<&str> {
        let mut symbols = self.object.symbols().chain(self.object.dynamic_symbols());
        let holder = symbols.find(|symbol| {
            symbol.kind() == SymbolKind::Text && address.wrapping_sub(symbol.address()) < symbol.size()
        });
        holder?.name().ok()
    }
}
