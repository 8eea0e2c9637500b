//! `unbraid net`.

mod check;
mod draw;
mod run;

use std::path::PathBuf;

use unbraid_engine::net::{NetFile, Settings};

use crate::failure::{Failure, say};

/// Check, run and draw event nets, which derive events from events
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  unbraid net run outages.net --input alarms.jsonl")]
pub(crate) enum Command {
    Check(check::Arguments),
    Run(Box<run::Arguments>),
    Draw(draw::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(async {
            match self {
                Self::Check(arguments) => arguments.run().await,
                Self::Run(arguments) => arguments.run().await,
                Self::Draw(arguments) => arguments.run().await,
            }
        });
        runtime.shutdown_background();
        outcome
    }
}

// The flags that say what the net is.
#[derive(clap::Args)]
struct Definition {
    /// A file in the net language
    #[arg(value_name = "NET")]
    net: PathBuf,

    /// The folder of the files of its tables [default: that of the net]
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,

    /// Give a parameter of the net a value; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl Definition {
    async fn open(&self) -> Result<NetFile, Failure> {
        // Clap would print a value that it refuses, which may be a URL with its password.
        let parameter = |text: &String| {
            let pair = text
                .split_once('=')
                .map(|(name, value)| (name.trim().to_owned(), value.to_owned()));
            pair.ok_or_else(|| Failure::Misuse("--set: expected NAME=VALUE".to_owned()))
        };
        let mut settings = Settings::default();
        settings.tables.clone_from(&self.tables);
        settings.parameters = self.set.iter().map(parameter).collect::<Result<_, _>>()?;
        Ok(NetFile::open(&self.net, &settings).await?)
    }
}

/// It may show lines of the net.
fn warn(warning: impl std::fmt::Display) {
    format!("warning: {warning}").lines().for_each(say);
}
