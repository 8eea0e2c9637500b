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
/// The column of the events' own times. Each must be an [`xes_date`] already.
pub const TIMESTAMP: &str = "time:timestamp";

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1849-2016" xes.features="nested-attributes" xmlns="http://www.xes-standard.org/">
 <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
 <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
 <extension name="Lifecycle" prefix="lifecycle" uri="http://www.xes-standard.org/lifecycle.xesext"/>
 <extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
 <classifier name="Activity" keys="concept:name"/>
"#;
const END: &str = "\"/>\n";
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
    let mut xml = Xml { bytes: Vec::new(), zone, replaced: 0 };
    let (mut columns, mut size) = (Vec::new(), 64 * keys.len());
    for (name, kind, cells) in lines::columns(batch) {
        let kind = if STRING_KEYS.contains(&name) { Kind::Text } else { kind };
        let (attribute, (values, text)) =
            (xml.attribute(name, kind, cells.entries()), cells.size());
        size += text + values * (attribute.tags[0].len() + END.len() + 8);
        columns.push((attribute, cells));
    }
    xml.bytes.reserve(size);
    let mut rows: Vec<_> = keys.iter().zip(0..batch.num_rows()).collect();
    rows.sort_unstable();
    for (key, row) in rows {
        xml.bytes.put_u32(key.case);
        xml.bytes.put_i128(key.nanos);
        xml.bytes.put_u32(key.rank);
        xml.bytes.put_u8(key.is_uncorrelated.into());
        xml.bytes.put_u64(0);
        let start = xml.bytes.len();
        xml.push(if key.is_event() { "  <event>\n" } else { "" });
        for (attribute, cells) in &columns {
            if let Some(items) = cells.list(row) {
                xml.push(&format!("   <list key=\"{}\"><values>\n", attribute.key));
                for item in items.flatten() {
                    xml.push(" ");
                    xml.value(attribute, item);
                }
                xml.push("   </values></list>\n");
            } else if let Some(text) = cells.get(row) {
                xml.value(attribute, text);
            }
        }
        xml.push(if key.is_event() { "  </event>\n" } else { "" });
        let length = (xml.bytes.len() - start) as u64;
        xml.bytes[start - size_of::<u64>()..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(Part { bytes: xml.bytes, replaced: xml.replaced, guarded: 0 })
}

/// What all values of a column have in common.
struct Attribute {
    /// Escaped.
    key: String,
    kind: Kind,
    /// What comes before a value that is of its kind, and before one that is written as a string.
    tags: [String; 2],
    needs_escapes: bool,
}

struct Xml<'a> {
    bytes: Vec<u8>,
    zone: &'a Zone,
    replaced: u64,
}

impl Xml<'_> {
    /// `entries` has the bytes of all its values.
    fn attribute(&mut self, name: &str, kind: Kind, entries: &[u8]) -> Attribute {
        let element = match kind {
            Kind::Time => "date",
            Kind::Integer => "int",
            Kind::Float => "float",
            Kind::Boolean => "boolean",
            _ => "string",
        };
        let (key, kind) = (self.escaped(name), if name == TIMESTAMP { Kind::Text } else { kind });
        let tags =
            [element, "string"].map(|element| format!("   <{element} key=\"{key}\" value=\""));
        Attribute { key, kind, tags, needs_escapes: needs_escapes(entries) }
    }

    #[inline]
    fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn value(&mut self, attribute: &Attribute, value: &str) {
        let is_of_kind = match attribute.kind {
            Kind::Time => match TimeFormat::YearFirst.parse(value, None, self.zone) {
                Some(time) => return self.date(attribute, time),
                None => false,
            },
            Kind::Integer => value.parse::<i64>().is_ok(),
            Kind::Float => value.parse().is_ok_and(f64::is_finite),
            Kind::Boolean => ["true", "false"].contains(&value),
            _ => true,
        };
        self.push(&attribute.tags[usize::from(!is_of_kind)]);
        if attribute.needs_escapes && needs_escapes(value.as_bytes()) {
            let escaped = self.escaped(value);
            self.push(&escaped);
        } else {
            self.push(value);
        }
        self.push(END);
    }

    fn date(&mut self, attribute: &Attribute, time: Time) {
        self.push(&attribute.tags[0]);
        self.push(&xes_date(time));
        self.push(END);
    }

    /// A parser would read a bare tab or line break in an attribute as a space.
    fn escaped(&mut self, text: &str) -> String {
        let mut escaped = String::with_capacity(2 * text.len());
        for c in text.chars() {
            match c {
                '&' => escaped.push_str("&amp;"),
                '<' => escaped.push_str("&lt;"),
                '>' => escaped.push_str("&gt;"),
                '"' => escaped.push_str("&quot;"),
                '\t' | '\n' | '\r' => drop(write!(escaped, "&#{};", u32::from(c))),
                '\0'..' ' | '\u{fffe}' | '\u{ffff}' => {
                    escaped.push(char::REPLACEMENT_CHARACTER);
                    self.replaced += 1;
                }
                _ => escaped.push(c),
            }
        }
        escaped
    }
}

/// A time as XES has it. Some readers insist on milliseconds.
pub fn xes_date(time: Time) -> String {
    // An offset cannot be written with seconds, which those of some zones once had.
    let has_seconds = time.offset().local_minus_utc() % 60 != 0;
    let time = if has_seconds { time.to_utc().fixed_offset() } else { time };
    let is_whole = time.timestamp_subsec_nanos() == 0;
    time.to_rfc3339_opts(
        if is_whole { SecondsFormat::Millis } else { SecondsFormat::AutoSi },
        false,
    )
}

fn needs_escapes(text: &[u8]) -> bool {
    // The last byte starts the two characters that XML lacks, among others.
    let is_special = |byte: u8| matches!(byte, ..b' ' | b'&' | b'<' | b'>' | b'"' | 0xef);
    text.iter().fold(false, |any, &byte| any | is_special(byte))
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
