//! The interactive shell.
//!
//! DataFusion's own loop would print CSV and errors by itself, with live formulas and escape sequences.

use std::path::Path;

use datafusion_cli::cli_context::CliSessionContext;
use datafusion_cli::command::{Command, OutputFormat};
use datafusion_cli::exec::exec_from_commands;
use datafusion_cli::helper::CliHelper;
use datafusion_cli::print_format::PrintFormat;
use datafusion_cli::print_options::PrintOptions;
use rustyline::Editor;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use unbraid_engine::Error;
use unbraid_engine::datafusion::common::exec_err;
use unbraid_engine::datafusion::error::Result;

use super::shell::Shell;
use crate::terminal::{note, say};

const HISTORY: &str = ".history";

/// Runs statements and backslash commands until the user leaves.
pub(super) async fn run(shell: &mut Shell, printing: &mut PrintOptions) -> rustyline::Result<()> {
    say("unbraid's SQL shell. End a statement with ; and leave with \\q.");
    let mut editor = Editor::<CliHelper, DefaultHistory>::new()?;
    // The first session has none.
    let _ = editor.load_history(HISTORY);
    loop {
        let dialect = shell.task_ctx().session_config().options().sql_parser.dialect;
        editor.set_helper(Some(CliHelper::new(&dialect, printing.color)));
        let line = match editor.readline("> ") {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => {
                say(&format!("cannot read the line: {error}"));
                break;
            }
            Ok(line) => line,
        };
        editor.add_history_entry(line.trim_end())?;
        let words = Vec::from_iter(line.split_whitespace()).join(" ");
        let outcome = match words.strip_prefix('\\').map(str::parse) {
            Some(Ok(Command::Quit)) => break,
            Some(Ok(Command::OutputFormat(setting))) => set_format(shell, printing, setting),
            Some(Ok(Command::Include(Some(path)))) => match read_script(path.as_ref()) {
                Ok(script) => execute(shell, script, printing).await,
                Err(error) => exec_err!("cannot read {path}: {error}"),
            },
            Some(Ok(command)) => command.execute(shell, printing).await,
            Some(Err(())) => exec_err!("{words} is no command; \\? lists them"),
            None => execute(shell, line, printing).await,
        };
        if let Err(error) = outcome {
            Error::from(error).to_string().lines().for_each(say);
        }
    }
    // The current folder need not be writable.
    if let Err(error) = editor.save_history(HISTORY) {
        note(format!("the shell's history was not saved: {error}"));
    }
    Ok(())
}

/// Ctrl-C ends the statements, and not the shell.
async fn execute(shell: &Shell, sql: String, printing: &PrintOptions) -> Result<()> {
    tokio::select! {
        outcome = exec_from_commands(shell, vec![sql], printing) => outcome,
        _ = tokio::signal::ctrl_c() => Ok(()),
    }
}

/// Applies `\pset`, or with no setting shows the format.
fn set_format(
    shell: &mut Shell,
    printing: &mut PrintOptions,
    setting: Option<String>,
) -> Result<()> {
    let Some(setting) = setting else {
        say(&format!("Output format is {:?}.", printing.format));
        return Ok(());
    };
    let Ok(command) = setting.parse::<OutputFormat>() else {
        return exec_err!("the only setting is \\pset format NAME");
    };
    command.execute(printing)?;
    // DataFusion sees only the rows of a table, and would count none for any other format.
    (shell.format, printing.quiet) = (printing.format, printing.format != PrintFormat::Table);
    Ok(())
}

/// The SQL in a file, which may start with a byte order mark or with `#!`.
pub(super) fn read_script(path: &Path) -> std::io::Result<String> {
    let text = std::fs::read_to_string(path)?;
    let sql = text.trim_start_matches('\u{feff}');
    Ok(sql.strip_prefix("#!").map_or_else(|| sql.to_owned(), |rest| format!("--{rest}")))
}
