//! `unbraid serve`.

use std::path::PathBuf;
use std::time::Duration;

use unbraid_engine::search::Index;
use unbraid_engine::{
    CaseRule, Error, IndexOptions, IndexTarget, Indexer, Live, Recipe, RuleFinder, WorkDir,
};
use unbraid_intake::Inlet;
use unbraid_web::{DEFAULT_SEARCH_TIMEOUT, search_routes_with_timeout};

use crate::flags::{Intake, SavedRecipe, values};
use crate::live::{Destination, Reporter, Tasks, check_followed};
use crate::process::{Failure, Interruption, report_panics, start_log};
use crate::terminal::{counted, note, say, tell};

/// Search an index in a browser or as JSON, and take new events meanwhile
///
/// It shows what another process adds to the index. With --follow or --queue, or from the first event
/// that is posted to /api/events, it is itself the index's one writer.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid serve cloud
  unbraid serve cloud --follow logs/
  UNBRAID_AMQP_URL=amqp://guest:guest@localhost unbraid serve cloud \\
    --queue events")]
pub(crate) struct Arguments {
    /// The folder of the index
    #[arg(value_name = "DIR", value_parser = values::stored())]
    index: PathBuf,

    /// Take no events by POST
    #[arg(long, conflicts_with_all = ["follow", "queue", "sets", "recipe"])]
    read_only: bool,

    /// Set the index's types, sets and bridges from a TOML file, and make the index if it is new
    #[arg(long, value_name = "FILE")]
    sets: Option<PathBuf>,

    /// Add this file or folder, and then its new rows and new files; may be repeated
    #[arg(long, value_name = "LOG")]
    follow: Vec<PathBuf>,

    /// Stop a search that runs for longer [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    search_timeout: Option<Duration>,

    #[command(flatten)]
    intake: Intake,

    #[command(flatten)]
    saved: SavedRecipe,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let (access, queues) = (self.intake.access()?, self.intake.queues()?);
        let mut recipe = self.saved.read()?;
        recipe.read.keeps_everything = true;
        if self.sets.is_some() {
            recipe.drop_rule();
        }
        super::index::refuse_gap(&recipe)?;
        let options = self.options(&recipe)?;
        let takes_posts = !self.read_only && !recipe.has_sql();
        if recipe.has_sql() {
            let why = "the recipe has `derive` or `where`, which cannot be applied to messages";
            if !queues.is_empty() || self.follow.is_empty() {
                return Err(Failure::Misuse(why.to_owned()));
            }
            note(format!("{why}, so no events are taken by POST"));
        }
        check_followed(&self.follow)?;
        report_panics();
        start_log("warn,lapin=off,unbraid_intake=info")?;

        let has_settings = self.sets.is_some() || self.saved.path().is_some();
        let is_writer = !queues.is_empty() || has_settings || !self.follow.is_empty();
        let target = match is_writer {
            true => IndexTarget::claim(&self.index)?,
            false => IndexTarget::on_demand(Index::open(&self.index)?),
        };
        let mut indexer = Indexer::new(RuleFinder::new(), target.clone(), options);
        if is_writer {
            tell(&indexer.apply_options()?.notes, &[]);
        }
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(async {
            let mut interruption = Interruption::catch()?;
            let inlet = Inlet::new(Destination::Index(target.clone()));
            let intake = unbraid_intake::http::routes(takes_posts.then(|| inlet.clone()));
            let timeout = self.search_timeout.unwrap_or(DEFAULT_SEARCH_TIMEOUT);
            let routes = search_routes_with_timeout(target.index().clone(), timeout)?.merge(intake);
            let (listener, mut tasks) = (self.intake.bind().await?, Tasks::default());
            let login = if self.intake.token().is_some() { "?token=TOKEN" } else { "" };
            let events = counted(target.index().events(), "event");
            say(&format!("serving {events} at http://{}/{login}", listener.local_addr()?));
            tasks.serve(listener, access, routes);
            tasks.consume(queues, &inlet);
            tokio::select! {
                ended = tasks.first_end() => ended,
                failed = follow(&mut indexer, &self.follow, &recipe), if !self.follow.is_empty() => failed,
                _ = interruption.next() => Ok(()),
            }
        });
        runtime.shutdown_background();
        let closed = target.close();
        outcome.and(closed.map_err(Failure::from))
    }

    fn options(&self, recipe: &Recipe) -> Result<IndexOptions, Failure> {
        if recipe.timezone.is_some() && recipe.time.is_none() {
            let why = "for messages, its timezone needs a [[time]] that names the column";
            return Err(self.saved.blame(&Error::Recipe(why.to_owned())));
        }
        let mut options = IndexOptions::default();
        options.model = self.sets.as_deref().map(super::index::read_model).transpose()?;
        let rule = recipe.rule.as_deref().map(str::parse::<CaseRule>).transpose();
        options.rules.extend(rule.map_err(|error| self.saved.blame(&error.into()))?);
        options.spellings.clone_from(&recipe.respell);
        (options.roles, options.nulls) = (recipe.options(), recipe.nulls.clone());
        options.read = recipe.read.clone();
        Ok(options)
    }
}

async fn follow(indexer: &mut Indexer, paths: &[PathBuf], recipe: &Recipe) -> Result<(), Failure> {
    let mut reporter = Reporter::default();
    let (prepare, report) =
        (async |log| recipe.shape_part(log).await, |event| reporter.take(event));
    let mut live = Live::new(recipe.read.clone(), WorkDir::default(), prepare, report);
    Ok(indexer.follow(paths, &mut live).await?)
}
