# shellcheck shell=bash
# For scripts to source.

# Has Cargo build Rust's standard library from source, which is fetched if the toolchain lacks it.
build_standard_library() {
  local version sysroot sources
  sysroot=$(rustc --print sysroot)
  sources=$sysroot
  if [[ ! -d $sysroot/lib/rustlib/src ]]; then
    version=$(rustc --version | cut -d ' ' -f 2)
    sources=${XDG_CACHE_HOME:-$HOME/.cache}/fastbox-mpi/rust-src-$version
    if ! command -v micromamba >/dev/null; then
      rustup component add rust-src
      sources=$sysroot
    elif [[ ! -d $sources/lib/rustlib/src ]]; then
      micromamba create -q -y -p "$sources" -c conda-forge "rust-src=$version"
    fi
  fi
  # Cargo has no public setting for sources outside the toolchain.
  export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sources/lib/rustlib/src/rust/library
  export CARGO_FLAGS=-Zbuild-std
}
