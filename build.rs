//! Chooses the ABI from the package's name, and exports aliases such as `PMPI_Send`.
//!
//! rustc exports only symbols that it defines. So each alias is defined as a placeholder, and a
//! linker script then gives it the address of its target.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let (abi, soname, root) = match env::var("CARGO_PKG_NAME")?.as_str() {
        "fastbox-openmpi" => ("openmpi", "libfastbox_openmpi.so", "../.."),
        "fastbox-mpich" => ("mpich", "libfastbox_mpich.so", "../.."),
        _ => ("standard", "libmpi_abi.so.1", "."),
    };
    // Each line is an alias and its target.
    let own = match abi {
        "standard" => "src/abi/standard_aliases.txt".to_owned(),
        _ => format!("src/abi/extensions/{abi}/aliases.txt"),
    };
    let lists = ["src/c/entry/aliases.txt".to_owned(), format!("src/fortran/generated/{abi}.txt"), own];

    let (mut placeholders, mut script) = (String::new(), String::new());
    for list in lists {
        println!("cargo::rerun-if-changed={root}/{list}");
        let text = fs::read_to_string(format!("{root}/{list}"))?;
        for (alias, target) in text.lines().filter(|l| !l.starts_with('#')).filter_map(|l| l.split_once(' '))
        {
            // Mutable, or the optimiser would merge other zero bytes with it, and they would move too.
            writeln!(placeholders, "#[unsafe(no_mangle)] pub static mut {alias}: u8 = 0;")?;
            writeln!(script, "{alias} = {target};")?;
        }
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("aliases.rs"), placeholders)?;
    fs::write(out.join("aliases.ld"), script)?;
    println!("cargo::rustc-cfg=abi=\"{abi}\"");
    println!("cargo::rustc-link-arg-cdylib={}", out.join("aliases.ld").display());
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{soname}");
    // Its threads and exit handlers would outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    Ok(())
}
