//! Reads the chunks of JSON Lines on all cores.
//!
//! A chunk is read by itself, as if it were a file of plain events. Whatever needs more than that, such as a note, an error
//! or a line that is no event, makes the thread give up. The chunk is then read again in its turn.

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};

use bytes::Bytes;
use foldhash::HashSet;

use super::flatten::RowWriter;
use super::{Documents, MAX_DOCUMENT_BYTES};
use crate::json_lines::objects;
use crate::unpack::records::Records;
use crate::{MAX_EMBEDDED_COLUMNS, Problem, ReadOptions, Result, Stager};

/// The first chunk is read alone, since its first line may decide what the file is.
const FIRST_BYTES: u64 = 64 << 10;
const CHUNK_BYTES: u64 = 8 << 20;

/// The chunks that wait in all files of this process.
static WAITING: AtomicUsize = AtomicUsize::new(0);

/// Whole lines, with what another thread makes of them.
pub(super) struct Chunk {
    pub(super) text: Bytes,
    events: Option<Receiver<Option<Events>>>,
}

struct Events {
    pieces: Vec<Vec<u8>>,
    names: Vec<(String, bool)>,
    embedded_paths: HashSet<String>,
    count: u64,
}

pub(super) struct Chunks<R> {
    input: R,
    ahead: VecDeque<Chunk>,
}

impl<R: BufRead> Chunks<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, ahead: VecDeque::new() }
    }

    /// `documents` has taken all chunks before it.
    pub(super) fn next(&mut self, documents: &Documents<'_, '_>) -> io::Result<Option<Chunk>> {
        let is_begun = documents.out.sink.has_columns();
        let has_room =
            || is_begun && WAITING.load(Ordering::Relaxed) <= rayon::current_num_threads();
        while (self.ahead.is_empty() || has_room()) && !self.input.fill_buf()?.is_empty() {
            let size = if is_begun { CHUNK_BYTES } else { FIRST_BYTES };
            let mut text = Vec::with_capacity(size as usize + (1 << 16));
            self.input.by_ref().take(size).read_to_end(&mut text)?;
            self.input.by_ref().take(MAX_DOCUMENT_BYTES).read_until(b'\n', &mut text)?;
            let text = Bytes::from(text);
            let events = is_begun.then(|| spawn(text.clone(), documents));
            WAITING.fetch_add(1, Ordering::Relaxed);
            self.ahead.push_back(Chunk { text, events });
        }
        Ok(self.ahead.pop_front())
    }

    /// Whether only blanks follow the chunks that it has given.
    pub(super) fn is_at_end(&mut self) -> bool {
        self.ahead.is_empty()
            && self.input.fill_buf().is_ok_and(|rest| rest.trim_ascii().is_empty())
    }

    /// The text after those chunks.
    pub(super) fn into_rest(self) -> impl Read {
        let ahead = Vec::from_iter(self.ahead.iter().map(|chunk| &*chunk.text)).concat();
        Cursor::new(ahead).chain(self.input)
    }
}

impl Chunk {
    /// Adds its events if another thread has read them, and tells whether one has.
    pub(super) fn add_to(&self, documents: &mut Documents<'_, '_>) -> Result<bool> {
        let Some(events) = self.events.as_ref().and_then(|events| events.recv().ok()?) else {
            return Ok(false);
        };
        let out = &mut documents.out;
        if out.embedded_paths.union(&events.embedded_paths).count() > MAX_EMBEDDED_COLUMNS {
            return Ok(false);
        }
        out.embedded_paths.extend(events.embedded_paths);
        out.events += events.count;
        out.sink.append(&events.names, events.pieces).map(|()| true)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        WAITING.fetch_sub(1, Ordering::Relaxed);
    }
}

fn spawn(text: Bytes, like: &Documents<'_, '_>) -> Receiver<Option<Events>> {
    let (sender, receiver) = sync_channel(1);
    let (plain, begun, key) = (like.plain, like.begun, like.key.map(String::from));
    let embedded_paths = like.out.embedded_paths.clone();
    let read = move || {
        let mut pieces = Pieces(Some(Vec::new()));
        let mut records = Records::new("", &mut pieces);
        let mut documents =
            Documents { begun, ..Documents::new(&mut records, plain, key.as_deref()) };
        documents.out.embedded_paths = embedded_paths;
        for line in simdutf8::basic::from_utf8(&text).ok()?.lines().map(str::trim_ascii) {
            if !documents.add_plain(line).ok()? {
                let objects = objects(line.as_bytes()).ok()?;
                objects.iter().try_for_each(|object| documents.add(object, false)).ok()?;
            }
        }
        let RowWriter { embedded_paths, events: count, .. } = documents.out;
        let names = records.names();
        records.finish().ok()?;
        Some(Events { pieces: pieces.0?, names, embedded_paths, count })
    };
    rayon::spawn(move || _ = sender.send(read()));
    receiver
}

/// `None` once there is a note to give.
struct Pieces(Option<Vec<Vec<u8>>>);

impl Stager for Pieces {
    fn add(&mut self, name: &str, content: &mut dyn Read, _: &ReadOptions) -> Result<()> {
        let mut piece = Vec::new();
        content.read_to_end(&mut piece).map_err(|error| Problem::from(error).in_file(name))?;
        self.0.iter_mut().for_each(|pieces| pieces.push(std::mem::take(&mut piece)));
        Ok(())
    }

    fn note(&mut self, _: &str, _: String) {
        self.0 = None;
    }
}
