//! `unbraid discover`.

mod print;

use std::path::{Path, PathBuf};

use unbraid_engine::RankedRule;

use crate::flags::{Input, Printing, Timing, Where, column, values};
use crate::process::Failure;
use crate::terminal::{shell, tell, wrote};

/// Find what a case is in a log, and show why
///
/// It searches keys, references and rules that join them by AND and OR, and ranks them by how much
/// their cases tell about the activities. Each comes with the `label` command that writes its cases.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid discover events.csv
  unbraid discover logs/ --activity op --time ts --report report.html
  unbraid discover events.csv --why customer
  unbraid discover events.csv --save recipe.toml")]
pub(crate) struct Arguments {
    /// Also write a report with process maps, waiting times, variants and deviating cases, as one HTML file; implies --detail
    #[arg(long, value_name = "FILE.html", help_heading = "Output", value_parser = values::page)]
    report: Option<PathBuf>,

    /// Also work out the waiting times, variants and deviating cases of the first five rules; JSON has them all
    #[arg(long, help_heading = "Output")]
    detail: bool,

    /// Also write a recipe: how the log is read, and the first rule. Other commands take it by --recipe
    #[arg(long, value_name = "FILE.toml", help_heading = "Output", value_parser = values::recipe)]
    save: Option<PathBuf>,

    /// Print, in place of the ranking, what this column scored as a rule and what beat it
    #[arg(long, value_name = "COL", help_heading = "Output")]
    why: Option<String>,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    place: Where,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let Self { report, detail, save, why, printing, timing, input, place } = &self;
        let mut recipe = timing.over(input.recipe()?);
        recipe.drop_rule();
        super::on_log::run(
            input,
            &recipe,
            place,
            super::on_log::Discovers::Yes,
            async |log, finder, _| {
                let options = timing.options(&log, &recipe)?;
                let why = why
                    .as_ref()
                    .map(|name| column(&log.clone().with_named([name]), "--why", name))
                    .transpose()?;
                let target = report.as_deref().map(|path| log.claim_page(path)).transpose()?;
                let saved = save.as_deref().map(|path| log.claim_page(path)).transpose()?;
                let mut discovery = match *detail || target.is_some() {
                    true => finder.discover_in_detail(&log, &options).await?,
                    false => finder.discover(&log, &options).await?,
                };
                let activity =
                    discovery.activity.as_ref().filter(|_| discovery.is_activity_revised);
                for rule in &mut discovery.rules {
                    rule.command = command(input, timing, activity, rule);
                }
                if let Some(saved) = saved {
                    saved.commit(&discovery.recipe(&log, recipe.clone())?.to_toml())?;
                }
                if let Some(target) = target {
                    target.commit(&unbraid_web::report(&input.names(), &discovery)?)?;
                }
                Ok((discovery, why))
            },
            |out, (discovery, why)| {
                tell(&discovery.notes, &discovery.warnings);
                match why {
                    Some(column) => print::why(out, discovery, column, printing.format()),
                    None => print::print(out, discovery, printing.format()),
                }
            },
        )?;
        report.iter().chain(save).for_each(wrote);
        Ok(())
    }
}

/// The command that writes a rule's cases.
fn command(input: &Input, timing: &Timing, activity: Option<&String>, rule: &RankedRule) -> String {
    let mut words = vec!["unbraid label".to_owned()];
    for path in input.names() {
        let here = if path.starts_with('-') && path != "-" { "./" } else { "" };
        words.push(shell::word(&format!("{here}{path}")).into_owned());
    }
    let flags = input.flags().into_iter().chain(timing.flags());
    words.extend(flags.map(|(flag, value)| shell::flag(&flag, &value)));
    words.extend(input.switches());
    words.extend(timing.switches());
    words.extend(activity.map(|column| shell::flag("--activity", column)));
    words.push(shell::flag("--rule", &rule.rule));
    words.extend(
        rule.max_gap
            .map(|gap| shell::flag("--max-gap", &humantime::format_duration(gap).to_string())),
    );
    words.extend(rule.nulls.iter().map(|null| shell::flag("--null", null)));
    // The command must not be one that overwrites a file.
    let names =
        (1..).map(|n| if n == 1 { "cases.csv".to_owned() } else { format!("cases-{n}.csv") });
    words.extend(
        names.filter(|name| !Path::new(name).exists()).take(1).map(|name| format!("--out {name}")),
    );
    words.join(" ")
}
