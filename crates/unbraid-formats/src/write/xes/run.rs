//! A batch of events as a run: its tags, and then each event's key and pieces. The tags, and the pieces of an event, have their length in front.

use std::fmt::Write;

use arrow::array::RecordBatch;

use super::{EventKey, TIMESTAMP, xes_date};
use crate::text::Kind;
use crate::time::{TimeFormat, Zone};
use crate::write::{Part, Result, lines};

const END: &str = "\"/>\n";
/// The attributes that the standard extensions define as strings.
const STRING_KEYS: [&str; 6] = [
    "concept:name",
    "concept:instance",
    "lifecycle:transition",
    "org:resource",
    "org:role",
    "org:group",
];

pub(in crate::write) fn run(batch: &RecordBatch, keys: &[EventKey], zone: &Zone) -> Result<Part> {
    let mut xml = Xml { bytes: Vec::new(), tags: Vec::new(), zone, replaced: 0 };
    let [indent, list_end] = [" ", "   </values></list>\n"].map(|tag| xml.tag(tag.to_owned()));
    let (mut columns, mut size) = (Vec::new(), 0);
    for (name, kind, cells) in lines::columns(batch) {
        let kind = if STRING_KEYS.contains(&name) { Kind::Text } else { kind };
        let (values, text) = cells.size();
        size += text + values * (END.len() + 2);
        columns.push((xml.attribute(name, kind, cells.entries()), cells));
    }
    xml.bytes.reserve(size);
    // Rows are encoded as they lie and sorted afterwards. That misses the cache once for each event, and not for each cell.
    let mut ends = vec![0];
    for row in 0..keys.len() {
        for (attribute, cells) in &columns {
            if let Some(items) = cells.list(row) {
                xml.piece(attribute.list_tag, 0);
                for item in items.flatten() {
                    xml.piece(indent, 0);
                    xml.value(attribute, item);
                }
                xml.piece(list_end, 0);
            } else if let Some(text) = cells.get(row) {
                xml.value(attribute, text);
            }
        }
        ends.push(xml.bytes.len());
    }

    let tags = postcard::to_allocvec(&xml.tags).map_err(std::io::Error::other)?;
    let heads = (EventKey::BYTES + size_of::<u64>()) * (keys.len() + 1);
    let mut bytes = Vec::with_capacity(tags.len() + heads + xml.bytes.len());
    push_behind_length(&mut bytes, &tags);
    for row in sorted(keys) {
        keys[row].write(&mut bytes);
        push_behind_length(&mut bytes, &xml.bytes[ends[row]..ends[row + 1]]);
    }
    Ok(Part { bytes, replaced: xml.replaced, guarded: 0 })
}

#[inline]
fn push_behind_length(bytes: &mut Vec<u8>, more: &[u8]) {
    bytes.extend((more.len() as u64).to_le_bytes());
    bytes.extend_from_slice(more);
}

/// The positions of the keys, in their order. Cases are sorted first, as plain integers.
fn sorted(keys: &[EventKey]) -> impl Iterator<Item = usize> {
    let row = |packed: u64| packed as u32 as usize;
    let mut rows =
        Vec::from_iter(keys.iter().zip(0..).map(|(key, at)| u64::from(key.case) << 32 | at));
    rows.sort_unstable();
    for case in rows.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
        case.sort_by_key(|&packed| &keys[row(packed)]);
    }
    rows.into_iter().map(row)
}

/// What all values of a column have in common.
struct Attribute {
    kind: Kind,
    /// The tag of a value that is of its kind, of one that is written as a string, and of a list.
    own_tag: usize,
    string_tag: usize,
    list_tag: usize,
    needs_escapes: bool,
}

struct Xml<'a> {
    bytes: Vec<u8>,
    tags: Vec<String>,
    zone: &'a Zone,
    replaced: u64,
}

impl Xml<'_> {
    fn tag(&mut self, text: String) -> usize {
        self.tags.push(text);
        self.tags.len() - 1
    }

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
        let [own_tag, string_tag] = [element, "string"]
            .map(|element| self.tag(format!("   <{element} key=\"{key}\" value=\"")));
        let list_tag = self.tag(format!("   <list key=\"{key}\"><values>\n"));
        Attribute { kind, own_tag, string_tag, list_tag, needs_escapes: needs_escapes(entries) }
    }

    /// Starts a piece whose text has this `length`.
    #[inline(always)]
    fn piece(&mut self, tag: usize, length: usize) {
        // postcard writes small numbers as they are.
        if tag.max(length) < 0x80 {
            return self.bytes.extend([tag as u8, length as u8]);
        }
        let bytes = postcard::to_extend(&(tag, length), std::mem::take(&mut self.bytes));
        self.bytes = bytes.expect("a vector takes any numbers");
    }

    #[inline(always)]
    fn value(&mut self, attribute: &Attribute, value: &str) {
        let is_of_kind = match attribute.kind {
            Kind::Time => match TimeFormat::YearFirst.parse(value, None, self.zone) {
                Some(time) => return self.element(attribute.own_tag, &xes_date(time)),
                None => false,
            },
            Kind::Integer => value.parse::<i64>().is_ok(),
            Kind::Float => value.parse().is_ok_and(f64::is_finite),
            Kind::Boolean => ["true", "false"].contains(&value),
            _ => true,
        };
        let tag = if is_of_kind { attribute.own_tag } else { attribute.string_tag };
        if attribute.needs_escapes && needs_escapes(value.as_bytes()) {
            let escaped = self.escaped(value);
            self.element(tag, &escaped);
        } else {
            self.element(tag, value);
        }
    }

    #[inline(always)]
    fn element(&mut self, tag: usize, value: &str) {
        self.piece(tag, value.len() + END.len());
        self.bytes.extend_from_slice(value.as_bytes());
        self.bytes.extend_from_slice(END.as_bytes());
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

fn needs_escapes(text: &[u8]) -> bool {
    // The last byte starts the two characters that XML lacks, among others.
    let is_special = |byte: u8| matches!(byte, ..b' ' | b'&' | b'<' | b'>' | b'"' | 0xef);
    text.iter().fold(false, |any, &byte| any | is_special(byte))
}
