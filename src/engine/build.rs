//! Compiles the C code for the number formats that Rust lacks.

const SOURCES: [&str; 2] = ["datatype/binary128.c", "op/extended.c"];

fn main() {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    // Fused multiply-adds would make results depend on the processor.
    cc::Build::new().files(SOURCES).std("gnu11").flag("-ffp-contract=off").compile("fastbox_extended");
}
