//! The `unbraid` command.
//!
//! [`commands`] has a module for each command, and [`flags`] what they take alike. [`terminal`] prints,
//! [`process`] starts and ends, and [`live`] connects live events to an index or a net.

mod commands;
mod flags;
mod live;
mod process;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    process::exit_code(|| cli.run())
}
