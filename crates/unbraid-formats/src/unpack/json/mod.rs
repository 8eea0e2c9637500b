//! JSON: an array of events, one event after another, or a document that holds a list of them.
//!
//! Values stay raw text until they are needed, so that a number keeps every digit. An array at the
//! top and JSON Lines are read one event at a time, and any other document is held whole.

mod ahead;
mod attributes;
mod flatten;
mod jaeger;
mod lines;
mod message;
mod ocel;
mod otlp;
mod plain;
mod value;

use std::fmt;
use std::io::{BufRead, BufReader, Read};

use serde::Deserializer as _;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;
use smallvec::SmallVec;

pub use self::attributes::{Attributes, read_attributes};
use self::flatten::{Nesting, RowWriter};
pub(super) use self::message::read as read_message;
use self::plain::for_each_member;
use self::value::{Object, items};
use super::readers::ByteCounter;
use super::records::Records;
use crate::json_lines::{is_json_lines, without_nan};
use crate::signature::HEAD_BYTES;
use crate::text::Kind;
use crate::{Error, ORIGINAL_COLUMN, Problem, ReadOptions, Result, TextFormat};

const MAX_DOCUMENT_BYTES: u64 = 2 << 30;

/// Whether JSON that starts with `head` has an object on each line.
pub(super) fn is_lines(head: &[u8], options: &ReadOptions) -> bool {
    let may_be_json = options
        .format
        .is_none_or(|format| matches!(format, TextFormat::Json | TextFormat::JsonLines));
    may_be_json && (options.is_part || is_json_lines(head))
}

pub(super) fn read(
    mut input: impl BufRead,
    format: TextFormat,
    options: &ReadOptions,
    records: &mut Records<'_>,
) -> Result<()> {
    let mut start = Vec::new();
    input
        .by_ref()
        .take(HEAD_BYTES)
        .read_to_end(&mut start)
        .map_err(|error| records.error(error))?;
    let (start, input) = (&start[..], start.chain(input));
    let is_array = start.trim_ascii_start().starts_with(b"[");
    let name = records.name();
    let named_as_lines =
        options.is_part || [".jsonl", ".ndjson"].iter().any(|extension| name.contains(extension));
    // The first line may be longer than what is seen of the file.
    let has_long_line = named_as_lines && start.starts_with(b"{") && !start.contains(&b'\n');
    let is_lines = has_long_line || is_lines(start, options);
    let plain = format == TextFormat::JsonLines;
    let mut documents = Documents::new(records, plain, options.records.as_deref());
    documents.keeps_text = options.keeps_everything;
    if !is_lines {
        return read_stream(input, is_array, !named_as_lines, documents);
    } else if options.keeps_everything {
        return lines::read(input, !named_as_lines, &mut documents);
    }
    let Some(rest) = lines::read_whole(input, !named_as_lines, &mut documents)? else {
        return Ok(());
    };
    read_stream(rest, false, !named_as_lines && !documents.has_lines, documents)
}

/// Reads an array, or else objects one after another, wherever their lines end.
fn read_stream(
    input: impl Read,
    is_array: bool,
    may_be_alone: bool,
    mut documents: Documents<'_, '_>,
) -> Result<()> {
    let (counter, name) = (documents.counter.clone(), documents.out.sink.name());
    let input = counter.watch(without_nan(input), "a JSON document", MAX_DOCUMENT_BYTES);
    let mut json = Deserializer::from_reader(BufReader::with_capacity(1 << 16, input));
    let syntax = |error: serde_json::Error| match error.is_io() {
        true => Problem::from(std::io::Error::from(error)).in_file(name),
        false if error.is_eof() => {
            Problem::Json(format!("it looks truncated: {error}")).in_file(name)
        }
        false => Problem::Json(error.to_string()).in_file(name),
    };

    if is_array {
        let outcome = json.deserialize_seq(&mut documents).and_then(|()| json.end());
        return documents.failure.map_or(outcome.map_err(syntax), Err);
    }
    let (mut values, mut first) = (json.into_iter::<Box<RawValue>>().peekable(), true);
    while let Some(value) = values.next() {
        documents.counter.reset();
        let alone = std::mem::take(&mut first) && values.peek().is_none() && may_be_alone;
        documents.add(&value.map_err(syntax)?, alone)?;
    }
    Ok(())
}

struct Documents<'r, 'a> {
    out: RowWriter<'r, 'a>,
    /// Whether every document is one event.
    plain: bool,
    /// The path of the list of events in each document, if the user gave one.
    key: Option<&'r str>,
    keeps_text: bool,
    /// Whether a document has been read as an event.
    begun: bool,
    /// Whether any line has been read as objects.
    has_lines: bool,
    /// Why the array at the top was given up.
    failure: Option<Error>,
    counter: ByteCounter,
}

impl<'r, 'a> Documents<'r, 'a> {
    fn new(records: &'r mut Records<'a>, plain: bool, key: Option<&'r str>) -> Self {
        let mut out = RowWriter::new(records);
        out.opens_strings = !plain;
        let (keeps_text, begun, has_lines, failure, counter) = Default::default();
        Self { out, plain, key, keeps_text, begun, has_lines, failure, counter }
    }

    /// Adds a line that is not the first, if it is an event with nothing to flatten, and tells whether it is.
    fn add_plain(&mut self, line: &str) -> Result<bool> {
        let mut members = SmallVec::<[_; 64]>::new();
        let visit = |name, kind, text| members.push((name, kind, text));
        if self.key.is_some() || for_each_member(line, visit).is_none() {
            return Ok(false);
        }
        for &(name, kind, text) in &members {
            let column = self.out.sink.column(name, false)?;
            if kind != Kind::Null {
                self.out.sink.set(column, kind, text)?;
            }
        }
        self.begun = true;
        self.out.end_event().map(|()| true)
    }

    fn add(&mut self, value: &RawValue, alone: bool) -> Result<()> {
        let object = self.out.object(value)?;
        if let Some(key) = self.key {
            // One of several objects holds its events as an item of a list does.
            let mut context = Vec::from_iter(beside(&object, key, "").filter(|_| !alone));
            match self.records(&object, key, "", &mut context)? {
                true => Ok(()),
                false => Err(self.out.flaw(format!("it has no list at {key:?}"))),
            }
        } else if self.plain {
            self.event(value, &object)
        } else if otlp::read(&object, &mut self.out)?
            || jaeger::read(&object, &mut self.out)?
            || ocel::read(&object, &mut self.out)?
        {
            Ok(())
        } else if alone {
            self.unwrap(value, &object)
        } else {
            if !std::mem::replace(&mut self.begun, true)
                && object.0.len() <= 4
                && let [(key, _)] = &object.lists_of_objects(1)[..]
            {
                let note = format!(
                    "took each object as one event, and not each item of its list {key:?} (see --records)"
                );
                self.out.sink.note(note);
            }
            self.event(value, &object)
        }
    }

    /// Reads the events at `path` below `object`, whose own path is `above`, and tells whether it has that list.
    /// The path may lead through lists. Each event then gets the other values of the items that hold it, which
    /// are its `context`.
    fn records<'v>(
        &mut self,
        object: &Object<'v>,
        path: &str,
        above: &str,
        context: &mut Vec<(String, &'v RawValue)>,
    ) -> Result<bool> {
        if let Some(events) = object.get(&[path]).and_then(items) {
            for event in events {
                let own = self.out.object(event)?;
                for (name, value) in &*context {
                    let name =
                        if own.get(&[name]).is_some() { &format!("parent.{name}") } else { name };
                    self.out.member(name, value, Nesting::default())?;
                }
                self.event(event, &own)?;
            }
            return Ok(true);
        }
        let Some((key, rest)) = path.split_once('.') else { return Ok(false) };
        let (Some(value), above) = (object.get(&[key]), format!("{above}{key}.")) else {
            return Ok(false);
        };
        let Some(holders) = items(value) else {
            return Object::of(value)
                .map_or(Ok(false), |inner| self.records(&inner, rest, &above, context));
        };
        let (outer, mut has_list) = (context.len(), holders.is_empty());
        for holder in holders {
            let holder = self.out.object(holder)?;
            context.extend(beside(&holder, rest, &above));
            has_list |= self.records(&holder, rest, &above, context)?;
            context.truncate(outer);
        }
        Ok(has_list)
    }

    fn events(&mut self, list: Vec<&RawValue>) -> Result<()> {
        list.into_iter().try_for_each(|event| self.event(event, &self.out.object(event)?))
    }

    fn event(&mut self, value: &RawValue, object: &Object<'_>) -> Result<()> {
        if self.keeps_text {
            let column = self.out.sink.column(ORIGINAL_COLUMN, false)?;
            self.out.sink.set(column, Kind::Text, value.get())?;
        }
        self.out.event(object)
    }

    /// A file of one object holds a list of events, unless it plainly is one.
    fn unwrap(&mut self, value: &RawValue, object: &Object<'_>) -> Result<()> {
        let mut lists = object.lists_of_objects(3);
        let is_plain = |(_, value): &(_, &RawValue)| !value.get().starts_with(['{', '[']);
        match (lists.pop(), &lists[..]) {
            (Some((key, list)), []) => {
                let inner =
                    list.first().and_then(|item| Object::of(item)?.lists_of_objects(1).pop());
                let deeper = inner
                    .map(|(inner, _)| format!(", and not \"{key}.{inner}\""))
                    .unwrap_or_default();
                self.out
                    .sink
                    .note(format!("took the list {key:?} as the events{deeper} (see --records)"));
                self.events(list)
            }
            (Some((last, _)), [(first, _), ..]) => {
                Err(self.out.sink.error(Problem::SeveralLists(first.clone(), last)))
            }
            (None, _) if object.0.iter().any(is_plain) => {
                self.out.sink.note("read its one object as one event (see --records)".to_owned());
                self.event(value, object)
            }
            (None, _) => Err(self.out.flaw(
                "it is one object, with no list of events; from pandas, use orient=\"records\"",
            )),
        }
    }
}

/// The members of `holder` that are not on the `path` to its events, each with `above` in front of its name.
fn beside<'v>(
    holder: &Object<'v>,
    path: &str,
    above: &str,
) -> impl Iterator<Item = (String, &'v RawValue)> {
    let others = holder
        .0
        .iter()
        .filter(move |(name, _)| path != name && path.split('.').next() != Some(name));
    others.map(move |(name, value)| (format!("{above}{name}"), *value))
}

impl<'de> Visitor<'de> for &mut Documents<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        while let Some(value) = array.next_element::<Box<RawValue>>()? {
            self.counter.reset();
            // Zipkin gives a list of spans for each trace.
            let inner = value.get().starts_with('[').then(|| items(&value)).flatten();
            self.failure = match inner {
                Some(events) => events.into_iter().try_for_each(|event| self.add(event, false)),
                None => self.add(&value, false),
            }
            .err();
            if self.failure.is_some() {
                return Err(A::Error::custom("given up"));
            }
        }
        Ok(())
    }
}
