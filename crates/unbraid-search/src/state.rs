//! What a process knows of an index, and which of its pieces are merged.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::catalog::Catalog;
use crate::id_map::IdMap;
use crate::store::{Facts, Journal, Manifest, Piece, Span};
use crate::{Event, Model, Result, catalog_file};

/// The events of a full piece. Commits of a multiple of this are the fastest.
#[doc(hidden)]
pub const PIECE_EVENTS: usize = 1 << 16;

/// A piece is also full when its events take so much memory, as wide ones do long before.
#[doc(hidden)]
pub const PIECE_MEMORY: usize = 40 << 20;

/// It is also full at so many bytes of the journal.
pub(crate) const PIECE_BYTES: u64 = 16 << 20;
/// So many pieces of fewer than [`SMALL_EVENTS`] in a row are merged.
const SMALL_PIECES: usize = 16;

const SMALL_EVENTS: u32 = 512;

/// So many pieces in memory are merged, whatever their size.
const MAX_LOOSE_PIECES: usize = 160;

/// All that a search sees. The pieces cover just the events of the catalog.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) manifest: Manifest,
    pub(crate) journal: Arc<Journal>,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) catalog: Catalog,
    /// For the events that the catalog's file has, the number of each by its id.
    pub(crate) stored_ids: IdMap<u32>,
}

impl State {
    pub(crate) fn load(folder: &Path, mut manifest: Manifest) -> Result<Self> {
        loop {
            let (revision, loaded) = (manifest.revision, Self::read(folder, manifest));
            // A correction may have replaced the files meanwhile.
            manifest = Manifest::read(folder)?;
            if manifest.revision == revision {
                return loaded;
            }
        }
    }

    fn read(folder: &Path, manifest: Manifest) -> Result<Self> {
        let journal = Arc::new(Journal::open(folder)?);
        let (mut catalog, stored_ids) = catalog_file::read(folder, &manifest, &journal)
            .unwrap_or_else(|| (Catalog::new(&manifest.model), IdMap::default()));
        let (pieces, known) = (Vec::new(), catalog.len());
        let empty = Self { manifest, journal, pieces, catalog: Catalog::default(), stored_ids };
        let pieces = empty.pieces_for(folder, &empty.manifest, known, |it| catalog.extend(&it))?;
        let mut state = Self { pieces, catalog, ..empty };
        state.mend(folder).map(|()| state)
    }

    /// Makes the catalog again if its file has turned out to be damaged.
    pub(crate) fn mend(&mut self, folder: &Path) -> Result<()> {
        if self.catalog.is_damaged() {
            let (model, mut catalog) = (&self.manifest.model, Catalog::new(&self.manifest.model));
            for piece in &self.pieces {
                catalog.extend(&Facts::of_piece(folder, model, &self.journal, piece.span)?);
            }
            (self.catalog, self.stored_ids) = (catalog, IdMap::default());
        }
        Ok(())
    }

    /// The pieces that `manifest` lists, and pieces in memory for the rest of the journal. Those that it
    /// has are used again. `learn` is given the facts of the events after the first `known`, in order.
    pub(crate) fn pieces_for(
        &self,
        folder: &Path,
        manifest: &Manifest,
        known: usize,
        mut learn: impl FnMut(Facts),
    ) -> Result<Vec<Piece>> {
        let (journal, model) = (&self.journal, &manifest.model);
        let held = |first: u32| {
            self.pieces
                .binary_search_by_key(&first, |piece| piece.span.first)
                .ok()
                .map(|at| self.pieces[at].clone())
        };
        journal.require(manifest.pieces.last().copied().unwrap_or_default())?;
        let open = |&span: &Span| {
            let held = held(span.first).filter(|piece| piece.span == span);
            let remake = || Ok(Piece::memory_segment(&journal.span(span)?.1, span));
            held.or_else(|| Piece::open(folder, span)).map_or_else(remake, Ok)
        };
        let mut pieces = manifest.pieces.par_iter().map(open).collect::<Result<Vec<_>>>()?;
        for &span in manifest.pieces.iter().filter(|span| span.next().first as usize > known) {
            learn(Facts::of_piece(folder, model, journal, span)?);
        }
        loop {
            let before = pieces.last().map(|piece| piece.span).unwrap_or_default();
            if let Some(piece) = held(before.next().first) {
                pieces.push(piece);
                continue;
            }
            let (frames, events) =
                journal.after(before, |span, memory| is_full(span) || memory >= PIECE_MEMORY)?;
            if events.is_empty() {
                tidy(&mut pieces, manifest.pieces.len(), journal)?;
                return Ok(pieces);
            }
            pieces.push(Piece::memory_segment(&events, Span::over(frames.iter().copied())));
            learn(Facts::new(model, frames, &events));
        }
    }

    /// Fails if damage hides the journal's last events.
    pub(crate) fn check_end(&self) -> Result<()> {
        self.journal.check_end(self.pieces.last().map(|piece| piece.span).unwrap_or_default())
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
    let small = loose.iter().rev().take_while(|piece| piece.span.events < SMALL_EVENTS).count();
    let count = match loose.len() {
        MAX_LOOSE_PIECES.. => loose.len(),
        _ if small >= SMALL_PIECES => small,
        _ => return Ok(()),
    };
    let span = Span::over(pieces[pieces.len() - count..].iter().map(|piece| piece.span));
    let merged = Piece::memory_segment(&journal.span(span)?.1, span);
    pieces.splice(pieces.len() - count.., [merged]);
    Ok(())
}

pub(crate) fn is_full(span: Span) -> bool {
    span.events as usize >= PIECE_EVENTS || span.bytes >= PIECE_BYTES
}

pub(crate) fn is_small(span: Span) -> bool {
    !is_full(Span { events: span.events.saturating_mul(4), bytes: span.bytes * 4, ..span })
}
