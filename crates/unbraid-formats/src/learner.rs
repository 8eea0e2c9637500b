//! The grammars of a log, and how they grow while it is being written.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use unbraid_text::{Extractor, Purpose, mine};

/// So many of the latest entries show what a new one has in common with them.
const RECENT_ENTRIES: usize = 4000;

/// How the messages of a log are taken apart. What is left open is mined from a sample.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Grammars {
    /// For the entries of text logs.
    pub entries: Option<Arc<Extractor>>,
    /// For the columns of tables that have ids inside their messages or URLs, by name.
    pub columns: Option<BTreeMap<String, Arc<Extractor>>>,
}

/// Adds to its grammars what each log shows that is opened with it. Its clones are one with it.
#[derive(Clone, Debug, Default)]
pub struct Learner {
    state: Arc<Mutex<State>>,
    is_stream: bool,
}

#[derive(Debug, Default)]
struct State {
    grammars: Grammars,
    /// For the entries, and for each column.
    recent: BTreeMap<Option<String>, VecDeque<String>>,
}

impl Learner {
    /// `is_stream` is whether the logs are the parts of one that is being written.
    pub fn new(grammars: Grammars, is_stream: bool) -> Self {
        Self { state: Arc::new(Mutex::new(State { grammars, ..State::default() })), is_stream }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As they are now.
    pub fn grammars(&self) -> Grammars {
        self.state().grammars.clone()
    }

    /// The grammar of the entries or of a `column`, with what some `runs` of them add. It is kept if it `is_good`.
    pub fn learn(
        &self,
        column: Option<&str>,
        runs: &[Vec<String>],
        is_good: impl FnOnce(&Extractor) -> bool,
    ) -> Result<Option<Arc<Extractor>>, String> {
        let State { grammars, recent } = &mut *self.state();
        let (known, purpose) = match column {
            Some(name) => {
                (grammars.columns.as_ref().and_then(|all| all.get(name)), Purpose::Column)
            }
            None => (
                grammars.entries.as_ref(),
                if self.is_stream { Purpose::Stream } else { Purpose::Log },
            ),
        };
        let recent = recent.entry(column.map(String::from)).or_default();
        let mut texts = vec![Vec::from_iter(recent.iter().map(String::as_str))];
        texts.extend(runs.iter().map(|run| Vec::from_iter(run.iter().map(String::as_str))));
        let before = known.map(|known| known.grammar().clone()).unwrap_or_default();
        let extractor = Arc::new(Extractor::new(&mine(&before, &texts, purpose)?)?);
        if self.is_stream {
            let latest = runs.iter().flatten().rev().take(RECENT_ENTRIES);
            recent.extend(Vec::from_iter(latest).into_iter().rev().cloned());
            recent.drain(..recent.len().saturating_sub(RECENT_ENTRIES));
        }
        if known.is_none() && !is_good(&extractor) {
            return Ok(None);
        }
        match column {
            Some(name) => {
                _ = grammars
                    .columns
                    .get_or_insert_default()
                    .insert(name.to_owned(), Arc::clone(&extractor))
            }
            None => grammars.entries = Some(Arc::clone(&extractor)),
        }
        Ok(Some(extractor))
    }
}
