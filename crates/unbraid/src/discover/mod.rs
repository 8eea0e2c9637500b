//! `unbraid discover`.

mod print;

use std::path::{Path, PathBuf};

use unbraid_engine::{PageTarget, RankedRule};

use crate::cluster::Where;
use crate::failure::{Failure, say, tell};
use crate::input::Input;
use crate::shell;
use crate::table::Format;
use crate::timing::Timing;

/// Find what a case is in a log, and show why
///
/// It searches keys, references and rules that join them by AND and OR, and ranks them by how much
/// their cases tell about the activities. Each comes with the `label` command that writes its cases.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid discover events.csv
  unbraid discover logs/ --activity operation --time created --report report.html")]
pub(crate) struct Arguments {
    /// Also write a report with process maps and charts, as one HTML file
    #[arg(long, value_name = "FILE.html", help_heading = "Output", value_parser = page)]
    report: Option<PathBuf>,

    /// How to print the ranking
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

pub(crate) fn run(arguments: Arguments) -> Result<(), Failure> {
    let Arguments { report, format, timing, input, place } = &arguments;
    crate::run::run(
        input,
        place,
        async |log, finder, _| {
            let options = timing.options(&log)?;
            let target = report.as_deref().map(|path| PageTarget::claim(path, &log)).transpose()?;
            let mut discovery = match target {
                Some(_) => finder.discover_in_detail(&log, &options).await?,
                None => finder.discover(&log, &options).await?,
            };
            discovery.rules.iter_mut().for_each(|it| it.command = command(input, timing, it));
            if let Some(target) = target {
                let names: Vec<_> = input.paths().iter().map(|it| it.to_string_lossy()).collect();
                target.commit(&unbraid_web::report(&names, &discovery)?)?;
            }
            Ok(discovery)
        },
        |out, discovery| {
            tell(&discovery.notes, &discovery.warnings);
            print::print(out, discovery, *format)
        },
    )?;
    report.iter().for_each(|path| say(&format!("wrote {}", path.display())));
    Ok(())
}

/// The command that writes a rule's cases.
fn command(input: &Input, timing: &Timing, rule: &RankedRule) -> String {
    let mut words = vec!["unbraid label".to_owned()];
    for path in input.paths().iter().map(|it| it.to_string_lossy()) {
        let here = if path.starts_with('-') && path != "-" { "./" } else { "" };
        words.push(shell::word(&format!("{here}{path}")).into_owned());
    }
    let flags = input.flags().into_iter().chain(timing.flags());
    words.extend(flags.map(|(flag, value)| shell::flag(flag, &value)));
    words.push(shell::flag("--rule", &rule.rule));
    words.extend(rule.nulls.iter().map(|it| shell::flag("--null", it)));
    // The command must not be one that overwrites a file.
    let names =
        (1..).map(|n| if n == 1 { "cases.csv".to_owned() } else { format!("cases-{n}.csv") });
    words
        .extend(names.filter(|it| !Path::new(it).exists()).take(1).map(|it| format!("--out {it}")));
    words.join(" ")
}

fn page(text: &str) -> Result<PathBuf, &'static str> {
    let is_page = [".html", ".htm"].iter().any(|it| text.to_lowercase().ends_with(it));
    match text.contains("://") {
        false if is_page => Ok(text.into()),
        false => Err("the name must end in .html"),
        true => Err("a report is written to a local file"),
    }
}
