//! Compiles the C code for what Rust lacks: some number formats, and weak references.

const SOURCES: [&str; 3] = ["src/datatype/binary128.c", "src/op/extended.c", "src/sys/sanitizer.c"];

fn main() {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    // Fused multiply-adds would make results depend on the processor.
    cc::Build::new().files(SOURCES).std("gnu11").flag("-ffp-contract=off").compile("fastbox_extended");
}
