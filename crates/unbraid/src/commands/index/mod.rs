//! `unbraid index`.

mod print;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use unbraid_engine::search::{Index, Model};
use unbraid_engine::{
    CaseRule, Error, IndexEvent, IndexOptions, IndexTarget, Indexer, Live, Log, Recipe, RuleFinder,
    WorkDir, open_as_before,
};

use self::print::{doubts, print};
use super::nulls::warn_of_nulls;
use crate::flags::{Input, Printing, Staging, Timing, column, values};
use crate::live::{Reporter, check_followed};
use crate::process::{Failure, Interruption, start_log};
use crate::terminal::{note, progress, say, shell, tell};

/// Add events to a search index
///
/// The index keeps each event whole, and groups events into cases: by --rule, by --sets, or else by the
/// first rule of `discover`. It remembers the rule and the flags that say how a log is read, so a later run
/// needs only the new files. If you index a log again, only its new rows are added, and a changed --derive,
/// --null, --activity or --time corrects the stored events. Standard input is indexed as it comes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid index events.csv --into cloud
  unbraid index logs/ --into cloud \\
    --rule 'order_id OR invoice_id = paid_invoice'
  unbraid index events.jsonl --into deliveries --sets sets.toml
  tail -n +1 -F app.jsonl | unbraid index - --into cloud --rule request_id")]
pub(crate) struct Arguments {
    /// The folder of the index, which is made if it is new or empty
    #[arg(long, value_name = "DIR", value_parser = values::stored())]
    into: PathBuf,

    /// What makes events one case, as for `label`; may be repeated [default: the first rule of `discover`]
    #[arg(long)]
    rule: Vec<String>,

    /// A TOML file that says, for each type of event, which attributes link it to others
    #[arg(long, value_name = "FILE")]
    sets: Option<PathBuf>,

    /// The column that tells events apart; an event whose id is in the index is not stored again
    #[arg(long, value_name = "COL")]
    id: Option<String>,

    /// Keep running, and add new rows and new files as they are written
    #[arg(long)]
    follow: bool,

    /// Make events durable and searchable in commits of N [default: 65536 for each core]
    ///
    /// A commit of wide events is closed sooner, to bound the memory that they take.
    #[arg(long, value_name = "N")]
    commit_every: Option<NonZeroUsize>,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    input: Input,

    /// The memory of this process, such as 512MiB or 4GB [default: no limit]
    ///
    /// Commits are made smaller to fit. Resident memory stays within 1.25 times the limit plus 200 MB.
    #[arg(long, value_name = "SIZE", value_parser = values::size, allow_hyphen_values = true,
        help_heading = "Where it runs")]
    memory_limit: Option<u64>,

    #[command(flatten)]
    staging: Staging,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let work = self.staging.work_dir()?.unwrap_or_default();
        start_log("warn")?;
        let (runtime, mut reporter, mut target) =
            (tokio::runtime::Runtime::new()?, Reporter::default(), None);
        let outcome = runtime.block_on(async {
            let adding = self.add(&work, &mut target, &mut reporter);
            let outcome = Interruption::catch()?.guard(self.memory_limit, adding).await;
            work.clean_up().await?;
            outcome
        });
        runtime.shutdown_background();
        // Closing takes more memory, and what has been committed does not depend on it.
        if matches!(outcome, Err(Failure::Memory { .. })) {
            return outcome;
        }
        // This also waits for a commit that is under way.
        let closed = target.as_ref().map_or(Ok(()), IndexTarget::close);
        match outcome {
            Err(Failure::Signal(_)) if self.follow => {}
            outcome => outcome?,
        }
        closed?;
        let Some(target) = target else { return Ok(()) };
        let contents = target.index().contents();
        tell(&[], &doubts(target.index(), &contents, &reporter.total));
        let folder = shell::word(&self.into.to_string_lossy()).to_string();
        note(format!(
            "`unbraid search {folder} QUERY` searches it, and `unbraid serve {folder}` in a browser"
        ));
        Ok(print(&mut io::stdout().lock(), &reporter.total, &contents, self.printing.format())?)
    }

    async fn add(
        &self,
        work: &WorkDir,
        claimed: &mut Option<IndexTarget>,
        reporter: &mut Reporter,
    ) -> Result<(), Failure> {
        let model = self.sets.as_deref().map(read_model).transpose()?;
        let (input, mut recipe) = (&self.input, self.timing.over(self.input.recipe()?));
        recipe.read.keeps_everything = true;
        if !self.rule.is_empty() || model.is_some() {
            recipe.drop_rule();
        }
        refuse_gap(&recipe)?;
        let is_piped =
            matches!(input.paths(), [only] if only == Path::new("-")) && !io::stdin().is_terminal();
        let log =
            if is_piped || self.follow { None } else { Some(self.open(&recipe, work).await?) };
        let options = self.options(model, &recipe, log.as_ref())?;
        if self.follow && !is_piped {
            check_followed(input.paths())?;
        }
        let target = claimed.insert(IndexTarget::claim(&self.into)?);
        let finder =
            self.memory_limit.into_iter().fold(RuleFinder::new(), RuleFinder::with_memory_limit);
        let mut indexer = Indexer::new(finder, target.clone(), options);

        let prepare = async |log| recipe.shape_part(log).await;
        let report = |event| reporter.take(event);
        let mut live = Live::new(recipe.read.clone(), work.clone(), prepare, report);
        match log {
            Some(log) => {
                warn_of_nulls(&log).await;
                let index = target.index().clone();
                let progress = progress::counter("indexing", "event", move || index.events());
                let summary = indexer.add(&log).await?;
                drop(progress);
                (live.report)(IndexEvent::Added(summary));
            }
            None if is_piped => {
                indexer.add_stream("standard input", io::stdin(), &mut live).await?
            }
            None => {
                say("following the logs; stop with Ctrl-C");
                indexer.follow(input.paths(), &mut live).await?;
            }
        }
        Ok(())
    }

    async fn open(&self, recipe: &Recipe, work: &WorkDir) -> Result<Log, Failure> {
        let (log, notes) =
            open_as_before(&self.into, self.input.paths(), &recipe.read, work).await?;
        tell(&notes, &[]);
        self.input.shape(log, recipe).await
    }

    /// Names are checked against the log, if that is known.
    fn options(
        &self,
        model: Option<Model>,
        recipe: &Recipe,
        log: Option<&Log>,
    ) -> Result<IndexOptions, Failure> {
        let mut options = IndexOptions::default();
        let rule = |text: &String| {
            let parsed = text.parse::<CaseRule>().map_err(Error::from);
            let Some(log) = log else { return parsed };
            match (log.rule(text), parsed) {
                // A set may be for events that the index has already.
                (Err(Error::UnknownColumn { .. }), Ok(rule)) if self.fits_index(&rule, log) => {
                    Ok(rule)
                }
                (outcome, _) => outcome,
            }
        };
        options.rules =
            self.rule.iter().chain(&recipe.rule).map(rule).collect::<Result<_, _>>().map_err(
                Failure::usage(if self.rule.is_empty() { "--recipe: rule" } else { "--rule" }),
            )?;
        options.id = match (log, &self.id) {
            (Some(log), Some(name)) => Some(column(log, "--id", name)?),
            _ => self.id.clone(),
        };
        options.roles = self.timing.options_for(log, recipe)?;
        (options.model, options.commit_events) = (model, self.commit_every);
        (options.nulls, options.read) = (recipe.nulls.clone(), recipe.read.clone());
        options.spellings.clone_from(&recipe.respell);
        Ok(options)
    }

    fn fits_index(&self, rule: &CaseRule, log: &Log) -> bool {
        let known =
            Index::open(&self.into).map(|index| index.contents().attributes).unwrap_or_default();
        rule.attributes().all(|name| known.contains(name) || log.column(name).is_ok())
    }
}

pub(super) fn read_model(path: &Path) -> Result<Model, Failure> {
    let text = std::fs::read_to_string(path).map_err(|error| Failure::unreadable(path, error))?;
    Model::from_toml(&text)
        .map_err(|why| Failure::Misuse(format!("--sets: {}: {why}", path.display())))
}

/// An index would join what the recipe keeps apart.
pub(super) fn refuse_gap(recipe: &Recipe) -> Result<(), Failure> {
    let refusal = "--recipe: max_gap: an index cannot split cases at pauses; index the output of label by its case_id";
    recipe.max_gap.map_or(Ok(()), |_| Err(Failure::Misuse(refusal.to_owned())))
}
