//! The `unbraid` command.

fn main() -> std::process::ExitCode {
    unbraid_cli::main(std::env::args_os()).into()
}
