//! `mpiexec`, which under other names is `mpirun` and the compiler wrappers.

fn main() -> std::process::ExitCode {
    fastbox_launcher::run(std::env::args_os().collect()).into()
}
