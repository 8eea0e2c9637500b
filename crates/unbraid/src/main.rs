//! The `unbraid` command.

mod allocator;
mod cluster;
mod discover;
mod evaluate;
mod failure;
mod index;
mod input;
mod intake;
mod label;
mod layout;
mod memory;
mod net;
mod progress;
mod rules;
mod run;
mod search;
mod servers;
mod shell;
mod sql;
mod table;
mod timing;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Finds the cases hidden in event logs.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = "Example:\n  unbraid discover events.csv")]
struct Cli {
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
    Serve(search::serve::Arguments),
    Export(search::Export),
    #[command(subcommand)]
    Net(net::Command),
    Sql(sql::Arguments),
    Scheduler(servers::Scheduler),
    Executor(servers::Executor),
}

fn main() -> ExitCode {
    let Cli { command } = Cli::parse();
    failure::exit_code(|| match command {
        Command::Discover(arguments) => discover::run(arguments),
        Command::Rules(arguments) => rules::run(arguments),
        Command::Label(arguments) => label::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(arguments),
        Command::Index(arguments) => index::run(arguments),
        Command::Search(arguments) => search::run(arguments),
        Command::Serve(arguments) => search::serve::run(arguments),
        Command::Export(arguments) => arguments.run(),
        Command::Net(command) => command.run(),
        Command::Sql(arguments) => sql::run(arguments),
        Command::Scheduler(server) => server.run(),
        Command::Executor(server) => server.run(),
    })
}
