//! The journal: all events in the order of their numbers, in a file that is only appended to, or
//! replaced whole by a correction.
//!
//! It is a run of frames. Each is the length of its payload and its number of events, both as `u32`,
//! an XXH3 of the payload seeded with those eight bytes, and the payload: zstd of the events, each in
//! postcard after its length as a `u32`. Numbers are little-endian.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::At;
use crate::{Error, Event, Result};

pub(crate) const FILE: &str = "events";
const HEADER_BYTES: usize = 16;
/// A frame is closed at this size. Showing one hit decompresses a whole frame.
const FRAME_BYTES: usize = 16 << 10;
const MAX_FRAME_BYTES: u64 = 2 * crate::MAX_EVENT_BYTES as u64;

/// Consecutive events, and where the journal has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) first: u32,
    pub(crate) events: u32,
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
}

/// The span of one frame.
pub(crate) type Frame = Span;

impl Span {
    /// The empty span after it.
    pub(crate) fn next(&self) -> Self {
        let first = self.first.saturating_add(self.events);
        Self { first, events: 0, offset: self.offset.saturating_add(self.bytes), bytes: 0 }
    }

    pub(crate) fn follows(&self, before: &Self) -> bool {
        Self { events: 0, bytes: 0, ..*self } == before.next()
    }

    /// Of spans that follow each other.
    pub(crate) fn over(spans: impl IntoIterator<Item = Self>) -> Self {
        let join =
            |a: Self, b: Self| Self { events: a.events + b.events, bytes: a.bytes + b.bytes, ..a };
        spans.into_iter().reduce(join).unwrap_or_default()
    }
}

/// Events in the form that the journal has them in.
#[derive(Debug, Default)]
pub(crate) struct Frames {
    pub(crate) bytes: Vec<u8>,
    pub(crate) frames: Vec<Frame>,
}

impl Frames {
    /// For events that will follow `before`.
    pub(crate) fn encode(events: &[Event], before: Span) -> io::Result<Self> {
        let (mut out, mut plain, mut count) = (Self::default(), Vec::new(), 0u32);
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        for (at, event) in events.iter().enumerate() {
            let start = plain.len();
            plain.extend([0; 4]);
            plain = postcard::to_extend(event, plain).map_err(io::Error::other)?;
            let length = (plain.len() - start - 4) as u32;
            plain[start..start + 4].copy_from_slice(&length.to_le_bytes());
            count += 1;
            if plain.len() >= FRAME_BYTES || at + 1 == events.len() {
                let payload = compressor.compress(&plain)?;
                let sizes = payload.len() as u64 | u64::from(count) << 32;
                out.bytes.extend(
                    [sizes, xxh3_64_with_seed(&payload, sizes)]
                        .map(u64::to_le_bytes)
                        .as_flattened(),
                );
                out.bytes.extend(&payload);
                let (place, bytes) =
                    (out.frames.last().unwrap_or(&before).next(), HEADER_BYTES + payload.len());
                out.frames.push(Frame { events: count, bytes: bytes as u64, ..place });
                plain.clear();
                count = 0;
            }
        }
        Ok(out)
    }

    /// Moves them to follow `before`.
    pub(crate) fn place_after(&mut self, mut before: Span) {
        for frame in &mut self.frames {
            *frame = Frame { events: frame.events, bytes: frame.bytes, ..before.next() };
            before = *frame;
        }
    }
}

#[derive(Debug)]
pub(crate) struct Journal {
    path: PathBuf,
    file: Mutex<File>,
}

impl Journal {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        Ok(Self { file: Mutex::new(File::open(&path).at(&path)?), path })
    }

    /// Fails unless it reaches the end of `span`.
    pub(crate) fn require(&self, span: Span) -> Result<()> {
        if self.size()? < span.next().offset {
            Err(Error::damaged(&self.path, "it is truncated"))
        } else {
            Ok(())
        }
    }

    fn size(&self) -> Result<u64> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(file.metadata().at(&self.path)?.len())
    }

    /// Fewer bytes if the file ends before.
    pub(crate) fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
        file.seek(SeekFrom::Start(offset)).at(&self.path)?;
        Read::take(&*file, length).read_to_end(&mut bytes).at(&self.path)?;
        Ok(bytes)
    }

    /// That of a frame, as far as the file has it.
    pub(crate) fn header(&self, frame: Frame) -> Result<Vec<u8>> {
        self.read(frame.offset, HEADER_BYTES as u64)
    }

    /// The frame after `before` and its plain bytes, or `None` if no whole one is there.
    fn frame_after(&self, before: Span) -> Result<Option<(Frame, Vec<u8>)>> {
        let place = before.next();
        let header = self.header(place)?;
        let Some(bytes) = declared_bytes(&header) else { return Ok(None) };
        let opened = unsealed(&self.read(place.offset, bytes)?);
        Ok(opened.map(|(events, plain)| (Frame { events, bytes, ..place }, plain)))
    }

    /// Fails if what follows `before` is neither a frame nor the start of one, as a crash would leave.
    pub(crate) fn check_end(&self, before: Span) -> Result<()> {
        let start = self.header(before.next())?;
        let size = self.size()?.saturating_sub(before.next().offset);
        let is_whole = declared_bytes(&start)
            .is_some_and(|declared| declared <= size || declared > MAX_FRAME_BYTES);
        if is_whole && self.frame_after(before)?.is_none() {
            Err(self.unreadable(before.next()))
        } else {
            Ok(())
        }
    }

    /// The whole frames after `before`, and their events, until `is_enough` says so of their span and of
    /// the memory that the events take.
    pub(crate) fn after(
        &self,
        before: Span,
        is_enough: impl Fn(Span, usize) -> bool,
    ) -> Result<(Vec<Frame>, Vec<Event>)> {
        let (mut frames, mut events, mut all) = (Vec::new(), Vec::new(), before.next());
        let mut memory = 0;
        while !is_enough(all, memory)
            && let Some((frame, plain)) = self.frame_after(all)?
        {
            for record in records(&plain) {
                let event = self.decode(frame, Some(record))?;
                memory += event.size();
                events.push(event);
            }
            frames.push(frame);
            all = Span::over([all, frame]);
        }
        Ok((frames, events))
    }

    /// The frames and the events of a span that must be there.
    pub(crate) fn span(&self, span: Span) -> Result<(Vec<Frame>, Vec<Event>)> {
        let start = Span { events: 0, bytes: 0, ..span };
        let (frames, events) = self.after(start, |read, _| read.bytes >= span.bytes)?;
        match Span::over([start].into_iter().chain(frames.iter().copied())) {
            found if found == span => Ok((frames, events)),
            found => Err(self.unreadable(found.next())),
        }
    }

    /// The event with this number, from the frame that holds it.
    pub(crate) fn event(&self, frame: Frame, number: u32) -> Result<Event> {
        let opened = unsealed(&self.read(frame.offset, frame.bytes)?);
        let (_, plain) = opened.ok_or_else(|| self.unreadable(frame))?;
        self.decode(frame, records(&plain).nth((number - frame.first) as usize))
    }

    fn decode(&self, frame: Frame, record: Option<&[u8]>) -> Result<Event> {
        record
            .and_then(|record| postcard::from_bytes(record).ok())
            .ok_or_else(|| self.unreadable(frame))
    }

    fn unreadable(&self, frame: Frame) -> Error {
        let cause = format!("event {} cannot be read at byte {}", frame.first, frame.offset);
        Error::damaged(&self.path, cause)
    }
}

/// The length that the start of a frame gives it.
fn declared_bytes(start: &[u8]) -> Option<u64> {
    start.first_chunk().map(|length| HEADER_BYTES as u64 + u64::from(u32::from_le_bytes(*length)))
}

/// The number of events in a frame, and their plain bytes, if its checksum holds.
fn unsealed(frame: &[u8]) -> Option<(u32, Vec<u8>)> {
    thread_local! {
        static CONTEXT: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default();
    }
    let (sizes, rest) = frame.split_first_chunk()?;
    let (checksum, payload) = rest.split_first_chunk()?;
    let sizes = u64::from_le_bytes(*sizes);
    if xxh3_64_with_seed(payload, sizes) != u64::from_le_bytes(*checksum) {
        return None;
    }
    let size = zstd::zstd_safe::get_frame_content_size(payload).ok()??;
    let plain =
        CONTEXT.with_borrow_mut(|context| context.decompress(payload, size as usize)).ok()?;
    Some(((sizes >> 32) as u32, plain))
}

fn records(mut plain: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = plain.split_first_chunk()?;
        let record;
        (record, plain) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(record)
    })
}

/// The writer's end of the journal.
#[derive(Debug)]
pub(crate) struct Appender {
    path: PathBuf,
    file: File,
}

impl Appender {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        Ok(Self { file: super::open_or_create(&path)?, path })
    }

    /// Cuts off what follows the whole frames, which end at `end`, and makes those durable.
    ///
    /// A crash leaves part of one frame, which nobody was told is stored. Anything longer may be damage
    /// to events that were acknowledged, and is kept beside the journal.
    pub(crate) fn recover(&mut self, end: u64) -> Result<()> {
        let mut rest = Vec::new();
        self.file.seek(SeekFrom::Start(end)).at(&self.path)?;
        self.file.read_to_end(&mut rest).at(&self.path)?;
        if declared_bytes(&rest)
            .is_some_and(|declared| rest.len() as u64 >= declared.min(2 * FRAME_BYTES as u64))
        {
            let kept = self.path.with_file_name(format!("{FILE}-unreadable-{end}"));
            super::replace(&kept, &rest)?;
            tracing::warn!("the journal ended in bytes that do not read; see {}", kept.display());
        }
        self.file.set_len(end).and_then(|()| self.file.sync_all()).at(&self.path)
    }

    /// Returns once the frames are durable.
    pub(crate) fn append<'a>(&mut self, all: impl IntoIterator<Item = &'a Frames>) -> Result<()> {
        all.into_iter().try_for_each(|frames| self.file.write_all(&frames.bytes)).at(&self.path)?;
        self.file.sync_data().at(&self.path)
    }
}
