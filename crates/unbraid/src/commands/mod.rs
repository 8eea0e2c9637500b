//! The commands. docs/commands.md has the conventions that they all follow.

mod discover;
mod evaluate;
#[cfg(feature = "search")]
mod export;
mod generate;
#[cfg(feature = "search")]
mod index;
mod label;
#[cfg(feature = "nets")]
mod net;
pub(crate) mod nulls;
mod on_log;
mod rules;
#[cfg(feature = "search")]
mod search;
#[cfg(feature = "search")]
mod serve;
#[cfg(feature = "cluster")]
mod servers;
#[cfg(feature = "shell")]
mod sql;

use clap::{Parser, Subcommand};

use crate::process::Failure;

/// Finds the cases hidden in event logs
#[derive(Parser)]
#[command(
    name = "unbraid",
    version,
    max_term_width = 100,
    after_help = "Examples:
  unbraid discover events.csv
  unbraid label events.csv --out cases.csv
  unbraid index events.csv --into cloud"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Discover(discover::Arguments),
    Rules(rules::Arguments),
    Label(label::Arguments),
    Evaluate(evaluate::Arguments),
    #[cfg(feature = "search")]
    Index(index::Arguments),
    #[cfg(feature = "search")]
    Search(search::Arguments),
    #[cfg(feature = "search")]
    Serve(serve::Arguments),
    #[cfg(feature = "search")]
    Export(export::Arguments),
    #[cfg(feature = "nets")]
    #[command(subcommand)]
    Net(net::Command),
    #[cfg(feature = "shell")]
    Sql(sql::Arguments),
    #[cfg(feature = "cluster")]
    Scheduler(servers::Scheduler),
    #[cfg(feature = "cluster")]
    Executor(servers::Executor),
    Completions(generate::Completions),
    Man(generate::Man),
}

impl Cli {
    pub(crate) fn run(self) -> Result<(), Failure> {
        match self.command {
            Command::Discover(arguments) => arguments.run(),
            Command::Rules(arguments) => arguments.run(),
            Command::Label(arguments) => arguments.run(),
            Command::Evaluate(arguments) => arguments.run(),
            #[cfg(feature = "search")]
            Command::Index(arguments) => arguments.run(),
            #[cfg(feature = "search")]
            Command::Search(arguments) => arguments.run(),
            #[cfg(feature = "search")]
            Command::Serve(arguments) => arguments.run(),
            #[cfg(feature = "search")]
            Command::Export(arguments) => arguments.run(),
            #[cfg(feature = "nets")]
            Command::Net(command) => command.run(),
            #[cfg(feature = "shell")]
            Command::Sql(arguments) => arguments.run(),
            #[cfg(feature = "cluster")]
            Command::Scheduler(arguments) => arguments.run(),
            #[cfg(feature = "cluster")]
            Command::Executor(arguments) => arguments.run(),
            Command::Completions(arguments) => arguments.run(),
            Command::Man(arguments) => arguments.run(),
        }
    }
}
