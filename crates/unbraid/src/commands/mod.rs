//! The commands. docs/commands.md has the conventions that they all follow.

mod discover;
mod evaluate;
mod export;
mod generate;
mod index;
mod label;
mod net;
mod nulls;
mod on_log;
mod rules;
mod search;
mod serve;
mod servers;
mod sql;

use clap::{Parser, Subcommand};

use crate::process::Failure;

/// Finds the cases hidden in event logs
#[derive(Parser)]
#[command(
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
    Index(index::Arguments),
    Search(search::Arguments),
    Serve(serve::Arguments),
    Export(export::Arguments),
    #[command(subcommand)]
    Net(net::Command),
    Sql(sql::Arguments),
    Scheduler(servers::Scheduler),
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
            Command::Index(arguments) => arguments.run(),
            Command::Search(arguments) => arguments.run(),
            Command::Serve(arguments) => arguments.run(),
            Command::Export(arguments) => arguments.run(),
            Command::Net(command) => command.run(),
            Command::Sql(arguments) => arguments.run(),
            Command::Scheduler(arguments) => arguments.run(),
            Command::Executor(arguments) => arguments.run(),
            Command::Completions(arguments) => arguments.run(),
            Command::Man(arguments) => arguments.run(),
        }
    }
}
