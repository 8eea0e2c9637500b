//! The one walk that gives each value in a JSON event its dotted name.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::value::RawValue;
use unbraid_common::spelling::base64_as_hex;

use super::value::{Object, items};
use crate::text::Kind;
use crate::unpack::records::{MAX_NAME_BYTES, Records};
use crate::{Error, MAX_EMBEDDED_COLUMNS, MAX_NESTING, Problem, Result};

/// Takes the values that a [`Flattener`] finds in a text that lives for `'v`.
pub(super) trait Sink<'v> {
    /// A string, a number or a truth value.
    fn value(&mut self, path: &str, in_list: bool, kind: Kind, text: Cow<'v, str>) -> Result<()>;

    fn null(&mut self, path: &str, in_list: bool) -> Result<()>;

    /// An object or an array. Returns whether the values inside it are wanted.
    fn nested(&mut self, _path: &str, _in_list: bool, _json: &'v str) -> bool {
        true
    }

    fn error(&self, problem: Problem) -> Error;
}

impl<'v> Sink<'v> for Records<'_> {
    fn value(&mut self, path: &str, in_list: bool, kind: Kind, text: Cow<'v, str>) -> Result<()> {
        let column = self.column(path, in_list)?;
        self.set(column, kind, &text)
    }

    fn null(&mut self, path: &str, in_list: bool) -> Result<()> {
        let column = self.column(path, in_list)?;
        if in_list {
            self.set_null_item(column);
        }
        Ok(())
    }

    fn error(&self, problem: Problem) -> Error {
        Records::error(self, problem)
    }
}

/// Takes values from the text of a string, which does not live as long as those of its sink. What it leaves out is
/// still in that string.
struct Embedded<'s, 'v> {
    sink: &'s mut dyn Sink<'v>,
    paths: &'s mut HashSet<String>,
}

impl Embedded<'_, '_> {
    fn takes(&mut self, path: &str) -> bool {
        self.paths.contains(path)
            || self.paths.len() < MAX_EMBEDDED_COLUMNS
                && path.len() <= MAX_NAME_BYTES
                && self.paths.insert(path.to_owned())
    }
}

impl<'w> Sink<'w> for Embedded<'_, '_> {
    fn value(&mut self, path: &str, in_list: bool, kind: Kind, text: Cow<'w, str>) -> Result<()> {
        if self.takes(path) {
            self.sink.value(path, in_list, kind, text.into_owned().into())
        } else {
            Ok(())
        }
    }

    fn null(&mut self, path: &str, in_list: bool) -> Result<()> {
        if self.takes(path) { self.sink.null(path, in_list) } else { Ok(()) }
    }

    fn error(&self, problem: Problem) -> Error {
        self.sink.error(problem)
    }
}

/// The fields of OTLP that hold bytes.
const OTLP_IDS: [&str; 6] =
    ["traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"];

/// In lower-case hexadecimal. The protocol allows upper case too, Protobuf's own JSON has base64, and zeros mean none.
fn otlp_id(text: &str) -> Option<String> {
    let id = base64_as_hex(text).unwrap_or_else(|| {
        let digits = text.strip_prefix("0x").unwrap_or(text);
        if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            digits.to_lowercase()
        } else {
            text.to_owned()
        }
    });
    id.contains(|c| c != '0').then_some(id)
}

/// Writes each event as a row, with a column for each path.
pub(super) type RowWriter<'r, 'a> = Flattener<'r, Records<'a>>;

/// Walks through values, and gives each to a [`Sink`] with its path.
pub(super) struct Flattener<'r, S> {
    pub(super) sink: &'r mut S,
    /// The keys under which a list holds pairs of key and value.
    pub(super) pair_lists: &'static [&'static str],
    /// Whether values and ids are written as OpenTelemetry's protocol has them.
    pub(super) is_otlp: bool,
    /// Whether a string that holds a JSON object also gives the values in that.
    pub(super) opens_strings: bool,
    /// The columns that such strings have given.
    pub(super) embedded_paths: HashSet<String>,
    path: String,
    pub(super) events: u64,
}

/// How deep a value lies.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    depth: usize,
    in_list: bool,
}

impl RowWriter<'_, '_> {
    /// Writes the members of an object as one whole event.
    pub(super) fn event(&mut self, object: &Object<'_>) -> Result<()> {
        self.members(object, Nesting::default())?;
        self.end_event()
    }

    pub(super) fn end_event(&mut self) -> Result<()> {
        self.events += 1;
        self.sink.end_row(false).map(drop)
    }

    /// Takes back what was written of an event that has failed.
    pub(super) fn abandon_event(&mut self) -> Result<()> {
        self.path.clear();
        (self.is_otlp, self.pair_lists) = (false, &[]);
        self.sink.abandon_row()
    }
}

impl<'r, 'v, S: Sink<'v>> Flattener<'r, S> {
    pub(super) fn new(sink: &'r mut S) -> Self {
        Self {
            sink,
            pair_lists: &[],
            is_otlp: false,
            opens_strings: true,
            embedded_paths: HashSet::default(),
            path: String::new(),
            events: 0,
        }
    }

    pub(super) fn flaw(&self, cause: impl ToString) -> Error {
        self.sink.error(Problem::Json(cause.to_string()))
    }

    fn parse<T: Deserialize<'v>>(&self, value: &'v RawValue, what: &str) -> Result<T> {
        serde_json::from_str(value.get()).map_err(|_| {
            self.flaw(format!("after {} events, {:.40} is not {what}", self.events, value.get()))
        })
    }

    pub(super) fn object(&self, value: &'v RawValue) -> Result<Object<'v>> {
        self.parse(value, "an object")
    }

    /// The objects in an array, if there is one.
    pub(super) fn objects(&self, value: Option<&'v RawValue>) -> Result<Vec<Object<'v>>> {
        value.map_or(Ok(Vec::new()), |value| self.parse(value, "a list of objects"))
    }

    /// A string without its quotes, or any other value as it was written.
    pub(super) fn text(&self, value: &'v RawValue) -> Result<Cow<'v, str>> {
        match value.get().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(text) if !text.contains('\\') => Ok(text.into()),
            // As bytes, half of a surrogate pair is no error.
            Some(_) => self
                .parse(value, "text")
                .map(|bytes: ByteBuf| String::from_utf8_lossy(&bytes).into_owned().into()),
            None => Ok(value.get().into()),
        }
    }

    pub(super) fn members(&mut self, object: &Object<'v>, nesting: Nesting) -> Result<()> {
        object.0.iter().try_for_each(|(key, value)| self.member(key, value, nesting))
    }

    pub(super) fn member(
        &mut self,
        key: &str,
        value: &'v RawValue,
        nesting: Nesting,
    ) -> Result<()> {
        let outer = self.path.len();
        self.path.extend([if nesting.depth == 0 { "" } else { "." }, key]);
        let nesting = Nesting { depth: nesting.depth + 1, ..nesting };
        if self.pair_lists.contains(&key) && value.get().starts_with('[') {
            self.pairs(value, nesting)?;
        } else if self.is_otlp && OTLP_IDS.contains(&key) && value.get().starts_with('"') {
            match otlp_id(&self.text(value)?) {
                Some(id) => self.sink.value(&self.path, nesting.in_list, Kind::Text, id.into())?,
                None => self.sink.null(&self.path, nesting.in_list)?,
            }
        } else {
            self.value(value, nesting)?;
        }
        self.path.truncate(outer);
        Ok(())
    }

    fn value(&mut self, value: &'v RawValue, nesting: Nesting) -> Result<()> {
        if nesting.depth > MAX_NESTING {
            return Err(self.sink.error(Problem::TooDeep));
        }
        let kind = match value.get().as_bytes() {
            [b'{' | b'[', ..] if !self.sink.nested(&self.path, nesting.in_list, value.get()) => {
                return Ok(());
            }
            [b'{', ..] if self.is_otlp => return self.any_value(&self.object(value)?, nesting),
            [b'{', ..] => return self.members(&self.object(value)?, nesting),
            [b'[', ..] => {
                let nesting = Nesting { depth: nesting.depth + 1, in_list: true };
                let mut items = items(value).into_iter().flatten();
                return items.try_for_each(|item| self.value(item, nesting));
            }
            [b'n', ..] => return self.sink.null(&self.path, nesting.in_list),
            [b'"', ..] => Kind::Text,
            [b't' | b'f', ..] => Kind::Boolean,
            number if number.iter().any(|byte| b".eE".contains(byte)) => Kind::Float,
            _ => Kind::Integer,
        };
        let text = self.text(value)?;
        if self.opens_strings && text.starts_with('{') {
            self.sink.value(&self.path, nesting.in_list, kind, text.clone())?;
            return self.embedded(&text, nesting);
        }
        self.sink.value(&self.path, nesting.in_list, kind, text)
    }

    /// The members of an object inside a string, as Docker keeps a program's lines.
    fn embedded(&mut self, text: &str, nesting: Nesting) -> Result<()> {
        let Ok(object) = serde_json::from_str::<Object<'_>>(text) else { return Ok(()) };
        let mut sink = Embedded { sink: self.sink, paths: &mut self.embedded_paths };
        match (Flattener { path: self.path.clone(), ..Flattener::new(&mut sink) })
            .members(&object, nesting)
        {
            Err(Error { problem: Problem::TooDeep, .. }) => Ok(()),
            outcome => outcome,
        }
    }

    /// `[{"key": K, "value": V}]`, as if it were `{K: V}`.
    pub(super) fn pairs(&mut self, list: &'v RawValue, nesting: Nesting) -> Result<()> {
        for pair in self.objects(Some(list))? {
            if let Some((key, value)) = pair.get(&["key"]).zip(pair.get(&["value"])) {
                self.member(&self.text(key)?, value, nesting)?;
            }
        }
        Ok(())
    }

    /// OpenTelemetry's `{"stringValue": V}` and its like, as if it were `V`.
    fn any_value(&mut self, object: &Object<'v>, nesting: Nesting) -> Result<()> {
        let inner = Nesting { depth: nesting.depth + 1, ..nesting };
        match &object.0[..] {
            [(key, value)] if key.ends_with("Value") || key.ends_with("_value") => {
                match Object::of(value).map(|object| object.get(&["values"])) {
                    None => self.value(value, inner),
                    Some(None) => Ok(()),
                    Some(Some(list)) if key.starts_with("kvlist") => self.pairs(list, inner),
                    Some(Some(list)) => self.value(list, inner),
                }
            }
            _ => self.members(object, nesting),
        }
    }
}
