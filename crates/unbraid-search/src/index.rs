//! An open index, and how it keeps up with a writer in another process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::snapshot::{Change, Current};
use crate::state::State;
use crate::store::Manifest;
use crate::{Budget, Error, Event, Model, Result};

/// A searchable index. Clones share it, and any number of threads and processes may read one folder.
#[derive(Clone, Debug)]
pub struct Index(Arc<Shared>, Budget);

#[derive(Debug)]
struct Shared {
    folder: PathBuf,
    state: Current,
    /// Held while the state is brought up to date. It is true while a writer does that by itself.
    has_writer: Mutex<bool>,
}

impl Index {
    /// Opens the index in `folder`, with all the events that it has now.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        let state = Current::new(State::load(&folder, Manifest::read(&folder)?)?);
        Ok(Self(
            Arc::new(Shared { folder, state, has_writer: Mutex::new(false) }),
            Budget::default(),
        ))
    }

    /// The model of the index in `folder`, without loading its events.
    pub fn model_in(folder: &Path) -> Result<Model> {
        Ok(Manifest::read(folder)?.model)
    }

    /// A clone whose searches all draw on `budget`.
    pub fn with_budget(&self, budget: Budget) -> Self {
        Self(Arc::clone(&self.0), budget)
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.1
    }

    /// Takes in what another process has written since. It costs little if that is nothing.
    pub fn refresh(&self) -> Result<()> {
        let has_writer = self.has_writer();
        if *has_writer { Ok(()) } else { self.catch_up() }
    }

    /// The caller holds the lock of [`Self::has_writer`].
    pub(crate) fn catch_up(&self) -> Result<()> {
        let (folder, manifest) = (self.folder(), Manifest::read(self.folder())?);
        let state = self.read();
        let known = &state.manifest;
        if (&known.created, known.revision) != (&manifest.created, manifest.revision)
            || known.model.fingerprint() != manifest.model.fingerprint()
        {
            drop(state);
            *self.write() = State::load(folder, manifest)?;
            return Ok(());
        }
        let mut facts = Vec::new();
        let pieces =
            state.pieces_for(folder, &manifest, state.catalog.len(), |it| facts.push(it))?;
        let is_same = facts.is_empty() && *known == manifest;
        drop(state);
        if !is_same {
            let mut state = self.write();
            facts.iter().for_each(|fact| state.catalog.extend(fact));
            (state.manifest, state.pieces) = (manifest, pieces);
            state.mend(folder)?;
        }
        Ok(())
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// Its types, sets and bridges.
    pub fn model(&self) -> Model {
        self.read().manifest.model.clone()
    }

    /// How many events it holds.
    pub fn events(&self) -> u64 {
        self.read().catalog.len() as u64
    }

    /// Gives `visit` every event, whole and in order, until it fails.
    pub fn for_each_event<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        let state = self.read();
        let (journal, pieces) = (Arc::clone(&state.journal), state.pieces.clone());
        let end = state.check_end();
        drop(state);
        pieces.iter().try_for_each(|piece| {
            journal.span(piece.span)?.1.into_iter().try_for_each(&mut visit)
        })?;
        Ok(end?)
    }

    /// What `ask` makes of the state. It is asked again if it has met a damaged page of the catalog.
    pub(crate) fn answer<T>(&self, ask: impl Fn(&State) -> Result<T>) -> Result<T> {
        let state = self.read();
        let answer = ask(&state);
        if !state.catalog.is_damaged() {
            return answer;
        }
        drop(state);
        self.write().mend(self.folder())?;
        ask(&self.read())
    }

    pub(crate) fn read(&self) -> Arc<State> {
        self.0.state.snapshot()
    }

    pub(crate) fn write(&self) -> Change<'_> {
        self.0.state.change()
    }

    pub(crate) fn has_writer(&self) -> MutexGuard<'_, bool> {
        self.0.has_writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
