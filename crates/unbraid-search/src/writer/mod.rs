//! Adds events to an index.
//!
//! A commit appends to the journal and syncs it once. Meanwhile the events are indexed in memory, so
//! they can be searched when it returns. When those pieces add up to a full one, another thread writes
//! that to the disk. A large commit makes full pieces at once, side by side.

mod revisit;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::error::At;
use crate::folder::{is_new, lock, repair};
use crate::id_map::IdMap;
use crate::state::{PIECE_EVENTS, PIECE_MEMORY, State, is_full, is_small, tidy};
use crate::store::{
    Appender, FORMAT_VERSION, Facts, Frames, Journal, Manifest, Piece, Rejects, Sources, Span,
};
use crate::{
    Disposition, Error, Event, EventId, Index, MAX_EVENT_BYTES, Model, Reject, Result, catalog_file,
};

/// The one writer of an index. What it has committed survives a crash, with or without
/// [`close`](Self::close).
#[derive(Debug)]
pub struct Writer {
    index: Index,
    appender: Appender,
    rejects: Option<Rejects>,
    sources: Sources,
    /// The number of each event.
    ids: IdMap<u32>,
    /// The frame that was read last: the number of its first event, and its events.
    frame: (u32, Vec<Event>),
    /// How many pieces at the start are full, or on their way to the disk.
    fixed: usize,
    /// The memory that the events of the other pieces take when they are read, and how much is a full piece.
    loose_memory: usize,
    piece_memory: usize,
    /// The piece that is on its way to the disk, and the memory of its events.
    sealing: Option<(JoinHandle<Result<Piece>>, usize)>,
    is_poisoned: bool,
    _lock: File,
}

impl Writer {
    /// Opens the index in `folder`, or makes one if that is new or empty.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        if is_new(folder)? {
            std::fs::create_dir_all(folder).at(folder)?;
            unbraid_common::durable::sync_parent(folder).at(folder)?;
        }
        let lock = lock(folder)?;
        if is_new(folder)? {
            Appender::open(folder)?;
            Manifest::new().write(folder)?;
        }
        Self::new(Index::open(folder)?, lock)
    }

    /// A writer for an index that is open already. Its clones see each commit at once.
    pub fn attach(index: &Index) -> Result<Self> {
        Self::new(index.clone(), lock(index.folder())?)
    }

    fn new(index: Index, lock: File) -> Result<Self> {
        let mut has_writer = index.has_writer();
        index.catch_up()?;
        index.write().mend(index.folder())?;
        let known = index.read().manifest.clone();
        // Readers must open the journal again if a crash has interrupted a correction.
        let revision = known.revision.next_multiple_of(2);
        if (known.format, known.revision) != (FORMAT_VERSION, revision) {
            let manifest = Manifest { format: FORMAT_VERSION, revision, ..known };
            manifest.write(index.folder())?;
            *index.write() = State::load(index.folder(), manifest)?;
        }
        let mut appender = Appender::open(index.folder())?;
        let state = index.read();
        appender.recover(end(&state).next().offset)?;
        let (ids, sources) = (repair(index.folder(), &state)?, Sources::read(index.folder())?);
        let (fixed, loose_memory) = loose_pieces(&state)?;
        drop(state);
        *has_writer = true;
        drop(has_writer);
        Ok(Self {
            index,
            appender,
            rejects: None,
            sources,
            ids,
            frame: Default::default(),
            fixed,
            loose_memory,
            piece_memory: PIECE_MEMORY,
            sealing: None,
            is_poisoned: false,
            _lock: lock,
        })
    }

    /// Closes a piece once its events take this much memory. Making a piece takes a few times as much.
    #[doc(hidden)]
    pub fn set_piece_memory(&mut self, bytes: usize) {
        self.piece_memory = bytes.max(1);
    }

    /// The index, with all that has been committed.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Replaces the model. If it correlates differently, all events are correlated again.
    pub fn set_model(&mut self, model: Model) -> Result<()> {
        if self.index.read().manifest.model == model {
            return Ok(());
        }
        self.guarded(|this| {
            let is_alike = this.index.read().manifest.model.fingerprint() == model.fingerprint();
            if !is_alike {
                this.seal_now()?;
            }
            let (folder, known) = (this.index.folder(), this.index.read().manifest.clone());
            let manifest = Manifest { model, ..known };
            if is_alike {
                manifest.write(folder)?;
                this.index.write().manifest = manifest;
                return Ok(());
            }
            let journal = this.journal();
            for &span in &manifest.pieces {
                let facts = Facts::of_span(&manifest.model, &journal, span)?;
                facts.write(&Piece::folder(folder, span), &manifest.model)?;
            }
            manifest.write(folder)?;
            *this.index.write() = State::load(folder, manifest)?;
            Ok(())
        })
    }

    /// Stores the events that are new, and returns once they are durable and can be searched.
    pub fn commit(&mut self, mut events: Vec<Event>) -> Result<Vec<Disposition>> {
        self.guarded(|this| {
            let (model, mut dispositions, mut rejects) =
                (this.index.model(), Vec::new(), Vec::new());
            let mut number = this.index.events() as u32;
            events.retain(|event| {
                let mut ids = [Some(event.id), event.alias, event.former_id].into_iter().flatten();
                let disposition = match objection(&model, event) {
                    _ if ids.any(|id| this.has(id)) => Disposition::Duplicate,
                    Some(reason) => {
                        let (source, bytes) = (event.source.clone(), event.raw().into_bytes());
                        rejects.push(Reject { source, line: None, reason: reason.clone(), bytes });
                        Disposition::Rejected(reason)
                    }
                    None => {
                        this.ids.insert(event.id, number);
                        number = number.saturating_add(1);
                        Disposition::Stored
                    }
                };
                dispositions.push(disposition);
                dispositions.last() == Some(&Disposition::Stored)
            });
            this.check_ids()?;
            if number == u32::MAX {
                return Err(Error::Full);
            }
            this.list(&rejects)?;
            let memory = events.iter().map(Event::size).sum();
            match events.len() {
                0 => {}
                count if count < PIECE_EVENTS / 2 && memory < this.piece_memory / 2 => {
                    this.loose_memory += memory;
                    this.add_few(&model, &events)?;
                }
                _ => this.add_many(&model, &events, memory)?,
            }
            Ok(dispositions)
        })
    }

    /// Whether the index has an event with this id.
    pub fn has(&self, id: EventId) -> bool {
        self.ids.get(id).is_some()
    }

    /// Lists what could not be made an event, and returns once that is durable.
    pub fn reject(&mut self, rejects: &[Reject]) -> Result<()> {
        if rejects.is_empty() { Ok(()) } else { self.guarded(|this| this.list(rejects)) }
    }

    /// Writes what is indexed in memory to the disk, so that the next reader opens quickly.
    pub fn close(mut self) -> Result<()> {
        self.guarded(|this| {
            this.seal_now()?;
            // Fewer events are correlated again about as fast as the file is written.
            let state = this.index.read();
            if state.catalog.len() < state.stored_ids.stored() + PIECE_EVENTS {
                return Ok(());
            }
            drop(state);
            let (folder, state) = (this.index.folder(), &mut *this.index.write());
            let State { manifest, journal, catalog, .. } = state;
            catalog_file::write(folder, manifest, journal, catalog, &mut this.ids)?;
            state.stored_ids = std::mem::take(&mut this.ids);
            Ok(())
        })
    }

    /// Fails if an event may have been taken for a new one, since the page with its id did not read.
    fn check_ids(&self) -> Result<()> {
        if !self.ids.is_damaged() {
            return Ok(());
        }
        let path = self.index.folder().join(catalog_file::FILE);
        catalog_file::remove(&path).at(&path)?;
        Err(Error::damaged(&path, "it was only a cache and has been removed, so try again"))
    }

    /// After a failure the files may hold more or less than the writer knows, so it takes no more.
    fn guarded<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if std::mem::replace(&mut self.is_poisoned, true) {
            return Err(Error::Poisoned);
        }
        // An open file outlives its folder, and would take events that nobody can find.
        if Manifest::read(self.index.folder())?.created != self.index.read().manifest.created {
            return Err(Error::Replaced(self.index.folder().to_owned()));
        }
        self.check_ids()?;
        step(self).inspect(|_| self.is_poisoned = false)
    }

    fn list(&mut self, rejects: &[Reject]) -> Result<()> {
        match &mut self.rejects {
            _ if rejects.is_empty() => Ok(()),
            Some(file) => file.add(rejects),
            none => none.insert(Rejects::open(self.index.folder())?).add(rejects),
        }
    }

    fn journal(&self) -> Arc<Journal> {
        Arc::clone(&self.index.read().journal)
    }

    fn add_few(&mut self, model: &Model, events: &[Event]) -> Result<()> {
        let (before, appender) = (end(&self.index.read()), &mut self.appender);
        let folder = self.index.folder();
        let (facts, mut piece) = thread::scope(|scope| {
            let storing = scope.spawn(|| {
                let frames = Frames::encode(events, before).at(folder)?;
                appender.append([&frames]).map(|()| Facts::new(model, frames.frames, events))
            });
            let piece = Piece::memory_segment(events, before.next());
            joined(storing.join()).map(|facts| (facts, piece))
        })?;
        piece.span = Span::over(facts.frames.iter().copied());
        let mut pieces = self.index.read().pieces.clone();
        pieces.push(piece);
        let on_disk = self.index.read().manifest.pieces.len();
        tidy(&mut pieces, self.fixed.max(on_disk), &self.journal())?;
        {
            let mut state = self.index.write();
            state.catalog.extend(&facts);
            state.pieces = pieces;
            state.mend(folder)?;
        }
        let is_due = self.loose_memory >= self.piece_memory
            || is_full(Span::over(
                self.index.read().pieces[self.fixed..].iter().map(|piece| piece.span),
            ));
        if is_due || self.sealing.as_ref().is_some_and(|(thread, _)| thread.is_finished()) {
            self.finish_sealing()?;
        }
        if is_due {
            self.start_sealing();
        }
        Ok(())
    }

    fn add_many(&mut self, model: &Model, events: &[Event], memory: usize) -> Result<()> {
        self.seal_now()?;
        let (folder, mut before) = (self.index.folder(), end(&self.index.read()));
        // A commit that was closed at the memory of some pieces is one event beyond that.
        let by_memory = (memory + self.piece_memory / 2) / self.piece_memory;
        let size = events.len().div_ceil(events.len().div_ceil(PIECE_EVENTS).max(by_memory));
        let make = |at: usize, events: &[Event]| {
            let first = before.next().first + (at * size) as u32;
            let piece = Piece::write(
                events,
                Span { first, events: events.len() as u32, ..before },
                folder,
            )?;
            let frames = Frames::encode(events, before).at(folder)?;
            Ok::<_, Error>((piece, frames, Facts::new(model, Vec::new(), events)))
        };
        let mut made = thread::scope(|scope| {
            let spawn = |(at, events)| scope.spawn(move || make(at, events));
            let threads: Vec<_> = events.chunks(size).enumerate().map(spawn).collect();
            threads.into_iter().map(|thread| joined(thread.join())).collect::<Result<Vec<_>>>()
        })?;
        for (piece, frames, facts) in &mut made {
            frames.place_after(before);
            facts.frames.clone_from(&frames.frames);
            before = Span::over(frames.frames.iter().copied());
            piece.span = before;
            facts.write(&Piece::folder(folder, before), model)?;
        }
        self.appender.append(made.iter().map(|made| &made.1))?;
        let mut manifest = self.index.read().manifest.clone();
        manifest.pieces.extend(made.iter().map(|made| made.0.span));
        manifest.write(folder)?;

        let mut state = self.index.write();
        for (piece, _, facts) in made {
            state.catalog.extend(&facts);
            state.pieces.push(piece);
        }
        (self.fixed, self.loose_memory, state.manifest) = (state.pieces.len(), 0, manifest);
        state.mend(folder)
    }

    /// Writes the events of the loose pieces as one piece, in another thread. None is at that already.
    fn start_sealing(&mut self) {
        let state = self.index.read();
        if state.pieces.len() == state.manifest.pieces.len() {
            return;
        }
        let (span, model) = (
            Span::over(state.pieces[self.fixed..].iter().map(|piece| piece.span)),
            state.manifest.model.clone(),
        );
        let (folder, journal) = (self.index.folder().to_owned(), Arc::clone(&state.journal));
        self.fixed = state.pieces.len();
        let thread = thread::spawn(move || {
            let (frames, events) = journal.span(span)?;
            let piece = Piece::write(&events, span, &folder)?;
            Facts::new(&model, frames, &events)
                .write(&Piece::folder(&folder, span), &model)
                .map(|()| piece)
        });
        self.sealing = Some((thread, std::mem::take(&mut self.loose_memory)));
    }

    /// Waits for that thread, and puts its piece in place of the loose ones.
    fn finish_sealing(&mut self) -> Result<()> {
        let Some((sealing, memory)) = self.sealing.take() else { return Ok(()) };
        let (piece, folder) = (joined(sealing.join())?, self.index.folder());
        let mut manifest = self.index.read().manifest.clone();
        let kept = manifest.pieces.partition_point(|span| span.first < piece.span.first);
        let replaced: Vec<_> = manifest.pieces.splice(kept.., [piece.span]).collect();
        manifest.write(folder)?;
        let is_small = is_small(piece.span) && memory < self.piece_memory / 4;
        self.loose_memory += if is_small { memory } else { 0 };
        let mut state = self.index.write();
        state.pieces.splice(kept..self.fixed, [piece]);
        (self.fixed, state.manifest) = (kept + usize::from(!is_small), manifest);
        drop(state);
        for span in replaced {
            // The next writer removes what is left.
            let _ = std::fs::remove_dir_all(Piece::folder(folder, span));
        }
        Ok(())
    }

    fn seal_now(&mut self) -> Result<()> {
        self.finish_sealing()?;
        self.start_sealing();
        self.finish_sealing()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // Nothing may write to the folder once the lock is gone.
        drop(self.sealing.take().map(|(thread, _)| thread.join()));
        *self.index.has_writer() = false;
    }
}

/// How many pieces at the start stay as they are, and the memory that the events of the others take.
/// The last piece on disk may be small, and then takes in the next events.
fn loose_pieces(state: &State) -> Result<(usize, usize)> {
    let memory_of = |span: Span, most: usize| {
        let start = Span { events: 0, bytes: 0, ..span };
        let is_enough = |read: Span, memory| read.bytes >= span.bytes || memory >= most;
        let (_, events) = state.journal.after(start, is_enough)?;
        Ok::<usize, Error>(events.iter().map(Event::size).sum())
    };
    let (sealed, most) = (&state.manifest.pieces, PIECE_MEMORY / 4);
    let last = sealed.last().filter(|&&span| is_small(span)).map(|&span| memory_of(span, most));
    let small = last.transpose()?.filter(|&memory| memory < most);
    let memory_segments = Span::over(state.pieces[sealed.len()..].iter().map(|piece| piece.span));
    let memory = small.unwrap_or(0) + memory_of(memory_segments, PIECE_MEMORY)?;
    Ok((sealed.len() - usize::from(small.is_some()), memory))
}

/// The span of the last piece.
fn end(state: &State) -> Span {
    state.pieces.last().map(|piece| piece.span).unwrap_or_default()
}

fn joined<T>(outcome: thread::Result<T>) -> T {
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn objection(model: &Model, event: &Event) -> Option<String> {
    if event.size() > MAX_EVENT_BYTES {
        return Some(format!("it is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20));
    }
    model.objection(event)
}
