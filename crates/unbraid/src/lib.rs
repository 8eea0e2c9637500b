//! The `unbraid` command. It is a library too, so that the Python package has the command and its flags.
//!
//! `commands` has a module for each command, and `flags` what they take alike. `terminal` prints,
//! `process` starts and ends, and `live` connects live events to an index or a net.

#![cfg_attr(
    not(all(feature = "search", feature = "nets", feature = "cluster", feature = "shell")),
    allow(
        dead_code,
        unused_imports,
        reason = "commands share helpers, and a build with all of them is checked"
    )
)]

mod commands;
pub mod embedded;
mod flags;
#[cfg(any(feature = "search", feature = "nets"))]
mod live;
mod process;
mod terminal;

use std::ffi::OsString;

use clap::Parser;

/// Runs the command that these `arguments` give, the first of which is its name, and returns its exit status. It takes
/// the process for its own: it catches signals, and may end it.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = commands::Cli::parse_from(arguments);
    process::exit_code(|| cli.run())
}
