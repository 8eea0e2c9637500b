//! Runs as one file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{self, Write};

use bytes::Bytes;
use indexmap::IndexSet;

use super::{EventKey, UNCORRELATED};
use crate::Location;
use crate::object::Object;
use crate::write::Result;

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1849-2016" xes.features="nested-attributes" xmlns="http://www.xes-standard.org/">
 <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
 <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
 <extension name="Lifecycle" prefix="lifecycle" uri="http://www.xes-standard.org/lifecycle.xesext"/>
 <extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
 <classifier name="Activity" keys="concept:name"/>
"#;
/// The bytes that are read ahead in all runs together, and at least in one.
const MERGE_BYTES: u64 = 128 << 20;
const MIN_READ: u64 = 16 << 10;
const MAX_READ: u64 = 1 << 20;
/// So much XML is written at a time.
const WRITE_BYTES: usize = 1 << 20;

pub(in crate::write) async fn merge(
    parts: &[Location],
    file: &mut (dyn Write + Send),
) -> Result<()> {
    // A request to S3 costs more than a read.
    let bytes = if parts.iter().all(Location::is_local) { MERGE_BYTES / 8 } else { MERGE_BYTES };
    let step = (bytes / parts.len().max(1) as u64).clamp(MIN_READ, MAX_READ);
    let mut merge = Merge::default();
    for (at, part) in parts.iter().enumerate() {
        let object = Object::open_at(part, "").await.map_err(|error| error.problem)?;
        let mut run = Run { object, offset: 0, read: Bytes::new(), taken: 0, step };
        run.read_on(0).await?;
        let tags = postcard::from_bytes(run.take(0)).map_err(io::Error::other)?;
        merge.runs.push((run, merge.tags.insert_full(tags).0));
        merge.read_on(at).await?;
    }

    // One core makes XML while another writes what came before it.
    let mut ready = Vec::from(HEAD);
    while !merge.heads.is_empty() {
        let (written, emptied) = rayon::join(|| file.write_all(&ready), || merge.advance());
        written?;
        if let Some(at) = emptied? {
            merge.read_on(at).await?;
        }
        ready.clear();
        std::mem::swap(&mut ready, &mut merge.traces.xml);
    }
    merge.traces.close();
    Ok([&ready, &merge.traces.xml[..], b"</log>\n"]
        .into_iter()
        .try_for_each(|xml| file.write_all(xml))?)
}

#[derive(Default)]
struct Merge {
    /// Each with the position of its tags, which most runs share.
    runs: Vec<(Run, usize)>,
    tags: IndexSet<Vec<String>>,
    /// The next key of each run that has one at hand.
    heads: BinaryHeap<Reverse<(EventKey, usize)>>,
    traces: Traces,
}

impl Merge {
    async fn read_on(&mut self, at: usize) -> Result<()> {
        let (run, _) = &mut self.runs[at];
        self.heads.extend(run.read_on(EventKey::BYTES).await?.then(|| Reverse((run.key(), at))));
        Ok(())
    }

    /// Adds events until there is enough to write, or until a run must be read on, whose position it then gives.
    fn advance(&mut self) -> io::Result<Option<usize>> {
        while self.traces.xml.len() < WRITE_BYTES
            && let Some(mut head) = self.heads.peek_mut()
        {
            let Reverse((key, at)) = *head;
            let (run, tags) = &mut self.runs[at];
            self.traces.add(key, run.take(EventKey::BYTES), &self.tags[*tags])?;
            if !run.has_record(EventKey::BYTES) {
                PeekMut::pop(head);
                return Ok(Some(at));
            }
            *head = Reverse((run.key(), at));
        }
        Ok(None)
    }
}

/// Turns what the runs hold, in order, into XML.
#[derive(Default)]
struct Traces {
    xml: Vec<u8>,
    /// The case of the trace that is open.
    open: Option<u32>,
    /// The name and the attributes of a trace wait for its first event, so that no trace is empty.
    waiting: Waiting,
}

#[derive(Default)]
struct Waiting {
    case: u32,
    name: Vec<u8>,
    attributes: Vec<u8>,
}

impl Traces {
    fn add(&mut self, key: EventKey, pieces: &[u8], tags: &[String]) -> io::Result<()> {
        if self.waiting.case != key.case {
            self.waiting = Waiting { case: key.case, ..Waiting::default() };
        }
        let Waiting { name, attributes, .. } = &mut self.waiting;
        if key.nanos == EventKey::NAME {
            name.clear();
            return expand(pieces, tags, name);
        } else if !key.is_event() {
            return expand(pieces, tags, attributes);
        }
        if self.open != Some(key.case) {
            self.start(key)?;
        }
        self.xml.extend_from_slice(b"  <event>\n");
        expand(pieces, tags, &mut self.xml)?;
        self.xml.write_all(b"  </event>\n")
    }

    /// Opens the trace of its first event.
    fn start(&mut self, key: EventKey) -> io::Result<()> {
        self.close();
        self.open = Some(key.case);
        let Self { xml, waiting: Waiting { name, attributes, .. }, .. } = self;
        xml.write_all(b" <trace>\n")?;
        match name.get(1..) {
            Some(name) => xml.write_all(name)?,
            None => writeln!(xml, "  <string key=\"concept:name\" value=\"case-{}\"/>", key.case)?,
        }
        if key.is_uncorrelated {
            writeln!(xml, "  <boolean key=\"{UNCORRELATED}\" value=\"true\"/>")?;
        }
        xml.write_all(attributes)
    }

    fn close(&mut self) {
        if self.open.take().is_some() {
            self.xml.extend_from_slice(b" </trace>\n");
        }
    }
}

fn expand(mut pieces: &[u8], tags: &[String], xml: &mut Vec<u8>) -> io::Result<()> {
    while !pieces.is_empty() {
        let (tag, text): (usize, &[u8]);
        ((tag, text), pieces) = postcard::take_from_bytes(pieces).map_err(io::Error::other)?;
        xml.extend_from_slice(tags.get(tag).ok_or(io::ErrorKind::InvalidData)?.as_bytes());
        xml.extend_from_slice(text);
    }
    Ok(())
}

/// A series of records. Each has a key of so many bytes, which is none for the tags, then a length, and then a body of that length.
struct Run {
    object: Object,
    offset: u64,
    /// What was last read, which starts there.
    read: Bytes,
    /// How much of that has been taken.
    taken: usize,
    step: u64,
}

impl Run {
    /// The size of the next record, or of its start if that is not yet known.
    #[inline]
    fn record_bytes(&self, key: usize) -> usize {
        let length = self.read.get(self.taken + key..).and_then(<[u8]>::first_chunk);
        (key + size_of::<u64>())
            .saturating_add(length.map_or(0, |&it| u64::from_le_bytes(it) as usize))
    }

    #[inline]
    fn has_record(&self, key: usize) -> bool {
        self.read.len() - self.taken >= self.record_bytes(key)
    }

    /// Reads until it has the next record, and tells whether there is one.
    async fn read_on(&mut self, key: usize) -> Result<bool> {
        while !self.has_record(key) {
            let (start, bytes) = (self.offset + self.taken as u64, self.record_bytes(key) as u64);
            match self.object.size() - start {
                0 if key > 0 => return Ok(false),
                left if left < bytes => {
                    return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
                }
                _ => {}
            }
            let read = self.object.read(start..start + self.step.max(bytes)).await;
            (self.offset, self.taken, self.read) = (start, 0, read.map_err(|error| error.problem)?);
        }
        Ok(true)
    }

    /// That of the event that it has.
    #[inline]
    fn key(&self) -> EventKey {
        EventKey::read(&self.read[self.taken..])
    }

    /// The body of the record that it has.
    #[inline]
    fn take(&mut self, key: usize) -> &[u8] {
        let start = self.taken + key + size_of::<u64>();
        self.taken += self.record_bytes(key);
        &self.read[start..self.taken]
    }
}
