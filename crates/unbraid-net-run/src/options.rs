//! What a run is told.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use unbraid_log::{LabelOptions, Log, ReadOptions, Recipe, WorkDir};
use unbraid_net::{Counter, MAX_FIRINGS, Time};

/// How a net is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NetOptions {
    /// How files and streams are read.
    pub read: ReadOptions,
    /// Where to stage those that cannot be read in place.
    pub work: WorkDir,
    /// Those of the activity, which is an event's type, and of the time apply. With no time, an event has
    /// that of its arrival.
    pub roles: LabelOptions,
    /// Texts that stand for no value, each as `TEXT` or `COL=TEXT`.
    pub nulls: Vec<String>,
    /// Shapes each file and stream. [`Self::with_recipe`] sets it.
    #[doc(hidden)]
    pub recipe: Recipe,
    /// An event may be so much older than one that came before it. With the greatest duration, all wait
    /// in memory and are sorted.
    pub lateness: Duration,
    /// When the clock starts, if not at the first event.
    pub start: Option<Time>,
    /// After live input that keeps up with the wall clock has been quiet for so long, time passes as on the wall.
    /// With `None` only events move the clock, and none waits for being dated in the future.
    pub idle: Option<Duration>,
    /// Whether time passes in a silence even if the events are far from the present.
    pub is_always_live: bool,
    /// Whether it will [store messages](crate::NetRun::store). Their senders will not send them again, so an
    /// output file is added to, and never emptied. Only a checkpoint keeps their tokens.
    pub takes_messages: bool,
    /// Whether the end of the input leaves all waits as they are, for a later run.
    pub keeps_waiting: bool,
    /// Whether a write that finds the disk full waits for space, and does not end the run.
    pub waits_for_space: bool,
    /// Whether each derived event lists the input events that caused it.
    pub has_causes: bool,
    /// The attribute that names an event in that list. The default is its source and its line or row.
    pub id: Option<String>,
    /// Whether an event of a type that the net does not take is rejected, and not passed over.
    pub rejects_unknown: bool,
    /// Where rejected events are listed. The default is the name of the output file, or else that of the net
    /// in the working folder, with the extension `rejects`.
    pub rejects: Option<PathBuf>,
    /// The file that holds the state of the run. If it is there, the run goes on from it.
    pub checkpoint: Option<PathBuf>,
    /// How often it is written. One that is slow to write is put off, so that it takes a tenth of the time at most.
    pub checkpoint_every: Duration,
    /// See [`MAX_FIRINGS`].
    pub max_firings: u64,
    /// It counts the events that the net has taken.
    pub counter: Counter,
}

impl Default for NetOptions {
    fn default() -> Self {
        Self {
            read: ReadOptions::default(),
            work: WorkDir::default(),
            roles: LabelOptions::default(),
            nulls: Vec::new(),
            recipe: Recipe::default(),
            lateness: Duration::ZERO,
            start: None,
            idle: Some(Duration::from_secs(1)),
            is_always_live: false,
            takes_messages: false,
            keeps_waiting: false,
            waits_for_space: false,
            has_causes: false,
            id: None,
            rejects_unknown: false,
            rejects: None,
            checkpoint: None,
            checkpoint_every: Duration::from_secs(1),
            max_firings: MAX_FIRINGS,
            counter: Counter::default(),
        }
    }
}

impl NetOptions {
    /// Reads events as `recipe` says. A net has no use for its rule, its column of the order and its choice of columns.
    pub fn with_recipe(self, mut recipe: Recipe) -> Self {
        (recipe.rule, recipe.columns, recipe.ignore) = Default::default();
        recipe.order.take_if(|order| !Log::ROW_ORDERS.contains(&order.as_str()));
        // Only a run that asks for it gives events the time of their arrival.
        recipe.time.take_if(|times| times.is_empty());
        let (read, nulls) = (recipe.read.clone(), std::mem::take(&mut recipe.nulls));
        Self { read, nulls, roles: recipe.complete(self.roles), recipe, ..self }
    }

    /// Whether all events wait until the end of the input.
    pub(crate) fn sorts(&self) -> bool {
        self.lateness == Duration::MAX
    }

    /// Applies the recipe to a file, or to a part of a stream.
    pub(crate) async fn shape(&self, log: Log, is_whole: bool) -> unbraid_log::Result<Log> {
        let recipe = &self.recipe;
        let log = if is_whole { recipe.shape(log).await? } else { recipe.shape_part(log).await? };
        // Events get their nulls one by one, and only SQL needs them sooner.
        let nulls = self.nulls.iter().filter(|_| recipe.has_sql());
        Ok(log.with_fitting_nulls(&nulls.cloned().collect()))
    }
}

/// Sends messages, each with its key, and returns once they are durable.
pub type Publish = Box<dyn FnMut(Vec<(String, Vec<u8>)>) -> io::Result<()> + Send>;

/// Where derived events go.
#[non_exhaustive]
pub enum NetOutput {
    /// A run that goes on from a checkpoint leaves it as an unbroken one would.
    File(PathBuf),
    /// It gets again what was written after the last checkpoint.
    Stream(Box<dyn Write + Send>),
    /// One for each event. A message that is sent again has the same key.
    Messages(Publish),
}

impl std::fmt::Debug for NetOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Stream(_) => f.write_str("Stream"),
            Self::Messages(_) => f.write_str("Messages"),
        }
    }
}

/// In microseconds.
pub(crate) fn micros(length: Duration) -> i64 {
    length.as_micros().try_into().unwrap_or(i64::MAX)
}
