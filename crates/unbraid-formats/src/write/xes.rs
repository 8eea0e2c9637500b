//! XES. A part is a sorted run of events that are already XML, and the runs are merged into traces.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write as _;
use std::io::{self, Write};

use arrow::array::RecordBatch;
use bytes::{Buf, BufMut, Bytes};
use chrono::SecondsFormat;

use super::{Part, Result, lines};
use crate::Location;
use crate::object::Object;
use crate::text::Kind;
use crate::time::{Time, TimeFormat, Zone};

/// The attribute of a trace whose one event has no case.
pub const UNCORRELATED: &str = "uncorrelated";

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1849-2016" xes.features="nested-attributes" xmlns="http://www.xes-standard.org/">
 <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
 <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
 <extension name="Lifecycle" prefix="lifecycle" uri="http://www.xes-standard.org/lifecycle.xesext"/>
 <extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
 <classifier name="Activity" keys="concept:name"/>
"#;
/// The attributes that those extensions define as strings.
const STRING_KEYS: [&str; 6] = [
    "concept:name",
    "concept:instance",
    "lifecycle:transition",
    "org:resource",
    "org:role",
    "org:group",
];
/// The bytes that are read ahead in all runs together, and at least in one.
const MERGE_BYTES: u64 = 128 << 20;
const MIN_READ: u64 = 16 << 10;
const MAX_READ: u64 = 1 << 20;

/// Where an event goes: keys ascend through the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventKey {
    case: u32,
    nanos: i128,
    rank: u32,
    is_uncorrelated: bool,
}

impl EventKey {
    const BYTES: usize = 25;
    const NAME: i128 = i128::MIN + 1;

    /// An event in the trace `case-N`. `rank` breaks ties, and an event with no time comes last.
    pub fn new(case: u32, time: Option<Time>, rank: u32, is_uncorrelated: bool) -> Self {
        let nanos = |time: Time| {
            i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos())
        };
        Self { case, nanos: time.map_or(i128::MAX, nanos), rank, is_uncorrelated }
    }

    /// For a row that is no event, and has attributes of the trace `case-N`.
    pub fn of_trace(case: u32, rank: u32) -> Self {
        Self { case, nanos: i128::MIN, rank, is_uncorrelated: false }
    }

    /// For a row whose one attribute is the name that this trace has in place of `case-N`.
    pub fn of_name(case: u32) -> Self {
        Self { case, nanos: Self::NAME, rank: 0, is_uncorrelated: false }
    }

    fn is_event(&self) -> bool {
        self.nanos > Self::NAME
    }
}

/// Each event is its key, the length of its XML, and that XML.
pub(super) fn run(batch: &RecordBatch, keys: &[EventKey], zone: &Zone) -> Result<Part> {
    let mut xml = Xml { text: String::new(), zone, replaced: 0 };
    let (mut columns, mut bytes) = (Vec::new(), Vec::new());
    for (name, kind, cells) in lines::columns(batch) {
        xml.escape(name);
        let kind = if STRING_KEYS.contains(&name) { Kind::Text } else { kind };
        columns.push((std::mem::take(&mut xml.text), kind, cells));
    }
    let mut rows: Vec<_> = keys.iter().zip(0..batch.num_rows()).collect();
    rows.sort_unstable();
    for (key, row) in rows {
        let [start, end] = if key.is_event() { ["  <event>\n", "  </event>\n"] } else { [""; 2] };
        xml.text.replace_range(.., start);
        for (name, kind, cells) in &columns {
            if let Some(items) = cells.list(row) {
                xml.text.extend(["   <list key=\"", name, "\"><values>\n"]);
                items.flatten().for_each(|item| xml.attribute("    ", name, *kind, item));
                xml.text.push_str("   </values></list>\n");
            } else if let Some(text) = cells.get(row) {
                xml.attribute("   ", name, *kind, text);
            }
        }
        xml.text.push_str(end);
        bytes.put_u32(key.case);
        bytes.put_i128(key.nanos);
        bytes.put_u32(key.rank);
        bytes.put_u8(key.is_uncorrelated.into());
        bytes.put_u64(xml.text.len() as u64);
        bytes.extend_from_slice(xml.text.as_bytes());
    }
    Ok(Part { bytes, replaced: xml.replaced, guarded: 0 })
}

struct Xml<'a> {
    text: String,
    zone: &'a Zone,
    replaced: u64,
}

impl Xml<'_> {
    /// The `key` has been escaped. A value that is not of its column's kind is written as a string.
    fn attribute(&mut self, indent: &str, key: &str, kind: Kind, value: &str) {
        let time =
            (kind == Kind::Time).then(|| TimeFormat::YearFirst.parse(value, None, self.zone));
        let date = time.flatten().map(|time| {
            // Some readers insist on milliseconds.
            let whole = time.timestamp_subsec_nanos() == 0;
            time.to_rfc3339_opts(
                if whole { SecondsFormat::Millis } else { SecondsFormat::AutoSi },
                false,
            )
        });
        let element = match kind {
            Kind::Time if date.is_some() => "date",
            Kind::Integer if value.parse::<i64>().is_ok() => "int",
            Kind::Float if value.parse().is_ok_and(f64::is_finite) => "float",
            Kind::Boolean if ["true", "false"].contains(&value) => "boolean",
            _ => "string",
        };
        self.text.extend([indent, "<", element, " key=\"", key, "\" value=\""]);
        self.escape(date.as_deref().unwrap_or(value));
        self.text.push_str("\"/>\n");
    }

    /// A parser would read a bare tab or line break in an attribute as a space.
    fn escape(&mut self, text: &str) {
        // The last byte starts the two characters that XML lacks, among others.
        let is_special = |byte: u8| matches!(byte, ..b' ' | b'&' | b'<' | b'>' | b'"' | 0xef);
        if !text.bytes().fold(false, |any, byte| any | is_special(byte)) {
            return self.text.push_str(text);
        }
        for c in text.chars() {
            match c {
                '&' => self.text.push_str("&amp;"),
                '<' => self.text.push_str("&lt;"),
                '>' => self.text.push_str("&gt;"),
                '"' => self.text.push_str("&quot;"),
                '\t' | '\n' | '\r' => drop(write!(self.text, "&#{};", u32::from(c))),
                '\0'..' ' | '\u{fffe}' | '\u{ffff}' => {
                    self.text.push(char::REPLACEMENT_CHARACTER);
                    self.replaced += 1;
                }
                _ => self.text.push(c),
            }
        }
    }
}

pub(super) async fn merge(parts: &[Location], file: &mut (dyn Write + Send)) -> Result<()> {
    // A request to S3 costs more than a read.
    let bytes = if parts.iter().all(Location::is_local) { MERGE_BYTES / 8 } else { MERGE_BYTES };
    let step = (bytes / parts.len().max(1) as u64).clamp(MIN_READ, MAX_READ);
    let (mut runs, mut next) = (Vec::new(), BinaryHeap::new());
    for (at, part) in parts.iter().enumerate() {
        let object = Object::open_at(part, "").await.map_err(|error| error.problem)?;
        runs.push(Run { object, offset: 0, ahead: Bytes::new(), step });
        next.extend(runs[at].next().await?.map(|(key, xml)| Reverse((key, at, xml))));
    }

    let (mut out, mut trace) = (io::BufWriter::with_capacity(1 << 18, file), None);
    out.write_all(HEAD.as_bytes())?;
    // The attributes of traces wait for a first event, so that no trace is empty.
    let (mut waiting, mut name) = (Vec::new(), None);
    while let Some(Reverse((key, at, xml))) = next.pop() {
        next.extend(runs[at].next().await?.map(|(key, xml)| Reverse((key, at, xml))));
        if key.nanos == EventKey::NAME {
            name = Some((key.case, xml));
            continue;
        } else if !key.is_event() {
            waiting.push((key.case, xml));
            continue;
        }
        if trace != Some(key.case) {
            let end = trace.replace(key.case).map_or("", |_| " </trace>\n");
            writeln!(out, "{end} <trace>")?;
            match name.take().filter(|(case, _)| *case == key.case) {
                Some((_, name)) => out.write_all(&name[1..])?,
                None => {
                    writeln!(out, "  <string key=\"concept:name\" value=\"case-{}\"/>", key.case)?
                }
            }
            if key.is_uncorrelated {
                writeln!(out, "  <boolean key=\"{UNCORRELATED}\" value=\"true\"/>")?;
            }
            for (_, attributes) in waiting.drain(..).filter(|(case, _)| *case == key.case) {
                out.write_all(&attributes)?;
            }
        }
        out.write_all(&xml)?;
    }
    writeln!(out, "{}</log>", trace.map_or("", |_| " </trace>\n"))?;
    Ok(out.flush()?)
}

struct Run {
    object: Object,
    offset: u64,
    /// The bytes from `offset` on that have been read.
    ahead: Bytes,
    step: u64,
}

impl Run {
    async fn next(&mut self) -> Result<Option<(EventKey, Bytes)>> {
        if self.offset == self.object.size() {
            return Ok(None);
        }
        let mut head = self.take(EventKey::BYTES + size_of::<u64>()).await?;
        let (case, nanos, rank) = (head.get_u32(), head.get_i128(), head.get_u32());
        let key = EventKey { case, nanos, rank, is_uncorrelated: head.get_u8() == 1 };
        Ok(Some((key, self.take(head.get_u64() as usize).await?)))
    }

    async fn take(&mut self, length: usize) -> Result<Bytes> {
        if self.ahead.len() < length {
            let range = self.offset..self.offset.saturating_add(self.step.max(length as u64));
            self.ahead = self.object.read(range).await.map_err(|error| error.problem)?;
        }
        if self.ahead.len() < length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        self.offset += length as u64;
        Ok(self.ahead.split_to(length))
    }
}
