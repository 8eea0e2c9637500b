//! An open index, and how it keeps up with a writer in another process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde::Serialize;

use crate::catalog::Catalog;
use crate::error::suggestion;
use crate::store::{Facts, Journal, Manifest, Piece, Profiles, Span};
use crate::writer::is_full;
use crate::{Error, Event, Instant, Model, Profile, Result, Share};

/// So many pieces of fewer than [`SMALL_EVENTS`] in a row are merged.
const SMALL_PIECES: usize = 16;
const SMALL_EVENTS: u32 = 512;
/// So many pieces in memory are merged, whatever their size.
const MAX_LOOSE_PIECES: usize = 160;

/// A searchable index. Clones share it, and any number of threads and processes may read one folder.
#[derive(Clone, Debug)]
pub struct Index(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    folder: PathBuf,
    state: RwLock<State>,
    /// Held while the state is brought up to date. It is true while a writer does that by itself.
    has_writer: Mutex<bool>,
}

/// All that a search sees. The pieces cover just the events of the catalog.
#[derive(Debug)]
pub(crate) struct State {
    pub(crate) manifest: Manifest,
    pub(crate) journal: Arc<Journal>,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) catalog: Catalog,
}

/// What an index holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Contents {
    /// Its events.
    pub events: u64,
    /// The earliest time.
    pub start: Option<Instant>,
    /// The latest.
    pub end: Option<Instant>,
    /// The events of each type, commonest first.
    pub types: Vec<Share>,
    /// Its sets, and then its bridges.
    pub sets: Vec<SetSummary>,
    /// The names of all attributes.
    pub attributes: Vec<String>,
}

/// A correlation set or a bridge.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SetSummary {
    /// Its name.
    pub name: String,
    /// For a bridge, the sets that it joins.
    pub joins: Vec<String>,
    /// Its correlations.
    pub correlations: u64,
    /// The events in them.
    pub events: u64,
}

impl Index {
    /// Opens the index in `folder`, with all the events that it has now.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        let state = RwLock::new(State::load(&folder, Manifest::read(&folder)?)?);
        Ok(Self(Arc::new(Shared { folder, state, has_writer: Mutex::new(false) })))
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
        if known.created != manifest.created
            || known.model.fingerprint() != manifest.model.fingerprint()
        {
            drop(state);
            *self.write() = State::load(folder, manifest)?;
            return Ok(());
        }
        let mut facts = Vec::new();
        let pieces = state.pieces_for(folder, &manifest, |it| facts.push(it))?;
        let is_same = facts.is_empty() && *known == manifest;
        drop(state);
        if !is_same {
            let mut state = self.write();
            facts.iter().for_each(|it| state.catalog.extend(it));
            (state.manifest, state.pieces) = (manifest, pieces);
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

    /// Counts what it holds.
    pub fn contents(&self) -> Contents {
        let state = self.read();
        let (model, catalog) = (&state.manifest.model, &state.catalog);
        let times = || (0..catalog.len() as u32).filter_map(|it| catalog.time(it)).map(Instant);
        let layers = model.names().zip(&catalog.correlator.layers).enumerate();
        let sets = layers.map(|(at, (name, layer))| SetSummary {
            name: name.to_owned(),
            joins: state.sets_under(at).iter().map(|&it| model.sets[it].name.clone()).collect(),
            correlations: layer.live.len() as u64,
            events: layer.members.len() as u64,
        });
        Contents {
            events: catalog.len() as u64,
            start: times().min(),
            end: times().max(),
            types: Share::of_types(catalog, 0..catalog.len() as u32),
            sets: sets.collect(),
            attributes: catalog.attributes.values().cloned().collect(),
        }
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
        pieces
            .iter()
            .try_for_each(|it| journal.span(it.span)?.1.into_iter().try_for_each(&mut visit))?;
        Ok(end?)
    }

    /// The saved profiles, by name.
    pub fn profiles(&self) -> Result<BTreeMap<String, Profile>> {
        Profiles(self.folder()).read()
    }

    /// One of them.
    pub fn profile(&self, name: &str) -> Result<Profile> {
        let mut all = self.profiles()?;
        all.remove(name).ok_or_else(|| {
            let similar = suggestion(name, all.keys().map(String::as_str));
            Error::NotFound(format!("there is no profile {name:?}{similar}"))
        })
    }

    /// Saves a profile, in place of any of that name.
    pub fn save_profile(&self, name: &str, profile: Profile) -> Result<()> {
        profile.filter.resolve(&self.read())?;
        Profiles(self.folder()).set(name, Some(profile))
    }

    /// Removes a profile.
    pub fn remove_profile(&self, name: &str) -> Result<()> {
        Profiles(self.folder()).set(name, None)
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, State> {
        self.0.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.0.state.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn has_writer(&self) -> MutexGuard<'_, bool> {
        self.0.has_writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    pub(crate) fn load(folder: &Path, manifest: Manifest) -> Result<Self> {
        let (journal, mut catalog) =
            (Arc::new(Journal::open(folder)?), Catalog::new(&manifest.model));
        let empty = Self { manifest, journal, pieces: Vec::new(), catalog: Catalog::default() };
        let pieces = empty.pieces_for(folder, &empty.manifest, |it| catalog.extend(&it))?;
        Ok(Self { pieces, catalog, ..empty })
    }

    /// The pieces that `manifest` lists, and pieces in memory for the rest of the journal. Those that it
    /// has are used again. `learn` is given the facts of the events that it lacks, in order.
    fn pieces_for(
        &self,
        folder: &Path,
        manifest: &Manifest,
        mut learn: impl FnMut(Facts),
    ) -> Result<Vec<Piece>> {
        let (journal, model) = (&self.journal, &manifest.model);
        let held = |first: u32| {
            self.pieces
                .binary_search_by_key(&first, |it| it.span.first)
                .ok()
                .map(|at| self.pieces[at].clone())
        };
        journal.require(manifest.pieces.last().copied().unwrap_or_default())?;
        let mut pieces = Vec::new();
        for &span in &manifest.pieces {
            pieces.push(
                match held(span.first)
                    .filter(|it| it.span == span)
                    .or_else(|| Piece::open(folder, span))
                {
                    Some(piece) => piece,
                    None => Piece::draft(&journal.span(span)?.1, span),
                },
            );
            if span.next().first as usize > self.catalog.len() {
                learn(match Facts::read(&Piece::folder(folder, span), model) {
                    Some(facts) => facts,
                    None => Facts::of_span(model, journal, span)?,
                });
            }
        }
        loop {
            let before = pieces.last().map(|it| it.span).unwrap_or_default();
            if let Some(piece) = held(before.next().first) {
                pieces.push(piece);
                continue;
            }
            let (frames, events) = journal.after(before, is_full)?;
            if events.is_empty() {
                tidy(&mut pieces, manifest.pieces.len(), journal)?;
                return Ok(pieces);
            }
            pieces.push(Piece::draft(&events, Span::over(frames.iter().copied())));
            learn(Facts::new(model, frames, &events));
        }
    }

    /// Fails if damage hides the journal's last events.
    pub(crate) fn check_end(&self) -> Result<()> {
        self.journal.check_end(self.pieces.last().map(|it| it.span).unwrap_or_default())
    }

    pub(crate) fn event(&self, number: u32) -> Result<Event> {
        self.journal.event(self.catalog.frame(number), number)
    }

    /// The sets of a layer that is a bridge.
    pub(crate) fn sets_under(&self, layer: usize) -> &[usize] {
        let Model { sets, bridges, .. } = &self.manifest.model;
        layer.checked_sub(sets.len()).map_or(&[], |at| &bridges[at].sets)
    }

    /// The name of a layer.
    pub(crate) fn name(&self, layer: usize) -> &str {
        self.manifest.model.names().nth(layer).unwrap_or_default()
    }
}

/// Merges small pieces at the end, so that a search need not ask many. The first `fixed` stay.
pub(crate) fn tidy(pieces: &mut Vec<Piece>, fixed: usize, journal: &Journal) -> Result<()> {
    let loose = &pieces[fixed..];
    let small = loose.iter().rev().take_while(|it| it.span.events < SMALL_EVENTS).count();
    let count = match loose.len() {
        MAX_LOOSE_PIECES.. => loose.len(),
        _ if small >= SMALL_PIECES => small,
        _ => return Ok(()),
    };
    let span = Span::over(pieces[pieces.len() - count..].iter().map(|it| it.span));
    let merged = Piece::draft(&journal.span(span)?.1, span);
    pieces.splice(pieces.len() - count.., [merged]);
    Ok(())
}
