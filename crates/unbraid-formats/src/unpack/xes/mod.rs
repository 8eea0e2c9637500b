//! XES (IEEE 1849), as a stream.
//!
//! An event's attribute is the column of its key, and its trace's has `case:` in front. What lies
//! inside an attribute has its key after a dot, and the items of a list are a list. No entity is read
//! but XML's own five, and nothing is fetched.

mod tags;

use std::io::Read;
use std::ops::Range;

use self::tags::Tag;
use super::records::{ColumnId, Records};
use crate::text::Kind;
use crate::{Error, MAX_NESTING, Problem, Result};

/// The encoding in the XML declaration, if that could be read as ASCII.
pub fn declared_encoding(head: &[u8]) -> Option<&str> {
    let declaration = head.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let (_, rest) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
    // Text that was written as UTF-16 and saved as something else still says so.
    rest.split(['"', '\'']).nth(1).filter(|label| !label.to_lowercase().starts_with("utf-16"))
}

pub(super) fn read(input: impl Read, records: &mut Records<'_>) -> Result<()> {
    let (name, mut log) = (records.name(), Log::new(records));
    tags::for_each(input, name, |tag| match tag {
        Tag::Open { element, key, value } => log.open(element, key, value),
        Tag::Close => log.close(),
        Tag::End if log.opened && log.scopes.is_empty() => Ok(()),
        Tag::End => Err(log.flaw("it ends before </log>, so it looks truncated")),
    })?;
    if log.empty_traces > 0 {
        log.records.note(format!("left out traces that have no event: {}", log.empty_traces));
    }
    if log.unnamed_traces > 0 {
        log.records.note(format!(
            "named traces that have no name by their place in the file: {}",
            log.unnamed_traces
        ));
    }
    Ok(())
}

const TRACE_NAME: &str = "case:concept:name";
/// A trace that has so many events and no name yet gets one, since its first events may soon be staged.
const MAX_EVENTS_BEFORE_NAME: usize = 1 << 16;

/// An element that is open.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Log,
    Trace,
    Event,
    /// `outer` is the length of the path outside it.
    Attribute {
        outer: usize,
        holds: Holds,
        in_list: bool,
    },
    /// Says nothing about any event.
    Skipped,
}

/// What lies directly inside an attribute.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Attributes,
    /// It is the `<values>` of a list.
    Items,
    /// It is the list with this number. IEEE 1849 has the items in `<values>` and the list's own attributes
    /// beside that, while XES 2.0 has the items here. Only its end tells which.
    Either(usize),
}

/// A value directly inside a list, or below such a value.
struct Undecided {
    path: String,
    /// The keys in that path that are only labels if their list has no `<values>`.
    labels: Vec<(usize, Range<usize>)>,
    in_list: bool,
    kind: Kind,
    text: String,
}

struct Log<'r, 'a> {
    records: &'r mut Records<'a>,
    scopes: Vec<Scope>,
    /// The name of the innermost attribute.
    path: String,
    trace: Trace,
    in_event: bool,
    opened: bool,
    traces: u64,
    empty_traces: u64,
    unnamed_traces: u64,
    /// For each list since the outermost open one began, whether it has `<values>`.
    lists: Vec<bool>,
    labels: Vec<(usize, Range<usize>)>,
    undecided: Vec<Undecided>,
}

#[derive(Default)]
struct Trace {
    attributes: Vec<(ColumnId, Kind, String)>,
    events: usize,
    has_name: bool,
    /// Whether some of its events have been staged.
    cut: bool,
}

impl<'r, 'a> Log<'r, 'a> {
    fn new(records: &'r mut Records<'a>) -> Self {
        let (scopes, path, trace, lists, labels, undecided) = Default::default();
        let (in_event, opened, traces, empty_traces, unnamed_traces) = Default::default();
        Self {
            records,
            scopes,
            path,
            trace,
            in_event,
            opened,
            traces,
            empty_traces,
            unnamed_traces,
            lists,
            labels,
            undecided,
        }
    }

    fn flaw(&self, cause: impl ToString) -> Error {
        self.records.error(Problem::Xes(cause.to_string()))
    }

    fn open(&mut self, element: &str, key: Option<&str>, value: Option<&str>) -> Result<()> {
        if self.scopes.len() > MAX_NESTING {
            return Err(self.records.error(Problem::TooDeep));
        }
        let scope = match (self.scopes.last(), element) {
            (None, "log") => {
                self.opened = true;
                Scope::Log
            }
            (None, _) => {
                return Err(self.records.error(Problem::Unsupported("XML that is not XES")));
            }
            (Some(Scope::Log), "trace") => {
                self.traces += 1;
                Scope::Trace
            }
            (Some(Scope::Log | Scope::Trace), "event") => {
                self.in_event = true;
                for (column, kind, text) in &self.trace.attributes {
                    self.records.set(*column, *kind, text)?;
                }
                Scope::Event
            }
            (Some(Scope::Log), "events" | "objects") => {
                return Err(self
                    .records
                    .error(Problem::Unsupported("OCEL in XML; export it as JSON")));
            }
            (Some(Scope::Log | Scope::Skipped), name) if !["trace", "event"].contains(&name) => {
                Scope::Skipped
            }
            (Some(&Scope::Attribute { holds: Holds::Either(list), .. }), "values") => {
                self.lists[list] = true;
                Scope::Attribute { outer: self.path.len(), holds: Holds::Items, in_list: true }
            }
            _ => self.attribute(element, key, value)?,
        };
        self.scopes.push(scope);
        Ok(())
    }

    fn attribute(
        &mut self,
        element: &str,
        key: Option<&str>,
        value: Option<&str>,
    ) -> Result<Scope> {
        let kind = match element {
            "string" | "id" => Kind::Text,
            "date" => Kind::Time,
            "int" => Kind::Integer,
            "float" => Kind::Float,
            "boolean" => Kind::Boolean,
            "list" | "container" => Kind::Null,
            _ => return Err(self.flaw(format!("<{element:.40}> does not belong here"))),
        };
        let outer = self.path.len();
        let (joint, around, in_list) = match self.scopes.last() {
            // The key of a list's item is only a label.
            Some(Scope::Attribute { holds: Holds::Items, .. }) => (None, Holds::Items, true),
            Some(&Scope::Attribute { holds, in_list, .. }) => (Some("."), holds, in_list),
            Some(Scope::Trace) => (Some("case:"), Holds::Attributes, false),
            _ => (Some(""), Holds::Attributes, false),
        };
        if let Some(joint) = joint {
            let key = key.or((around != Holds::Attributes).then_some(""));
            let key = key.ok_or_else(|| self.flaw(format!("a <{element}> has no key")))?;
            self.path.extend([joint, key]);
        }
        if let Holds::Either(list) = around {
            self.labels.push((list, outer..self.path.len()));
        }
        match value.filter(|_| kind != Kind::Null) {
            Some(text) if self.labels.is_empty() => {
                let column = self.records.column(&self.path, in_list)?;
                self.trace.has_name |=
                    !self.in_event && self.path == TRACE_NAME && !text.trim().is_empty();
                if self.in_event || !text.is_empty() || self.path != TRACE_NAME {
                    self.set(column, kind, text)?;
                }
            }
            Some(text) => {
                let (path, labels) = (self.path.clone(), self.labels.clone());
                self.undecided.push(Undecided {
                    path,
                    labels,
                    in_list,
                    kind,
                    text: text.to_owned(),
                });
            }
            None => {}
        }
        let holds =
            if element == "list" { Holds::Either(self.lists.len()) } else { Holds::Attributes };
        self.lists.extend((element == "list").then_some(false));
        Ok(Scope::Attribute { outer, holds, in_list })
    }

    fn set(&mut self, column: ColumnId, kind: Kind, text: &str) -> Result<()> {
        match self.in_event {
            true => self.records.set(column, kind, text),
            false => self.add_to_trace(column, kind, text.to_owned()),
        }
    }

    /// At the end of the outermost list.
    fn decide(&mut self) -> Result<()> {
        for Undecided { mut path, labels, mut in_list, kind, text } in
            std::mem::take(&mut self.undecided)
        {
            for (_, label) in labels.into_iter().rev().filter(|&(list, _)| !self.lists[list]) {
                path.replace_range(label, "");
                in_list = true;
            }
            let column = self.records.column(&path, in_list)?;
            self.set(column, kind, &text)?;
        }
        self.lists.clear();
        Ok(())
    }

    /// A trace is a case, whether or not it has a name. That of the file keeps those of two files apart.
    fn name_trace(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.trace.has_name, true) {
            return Ok(());
        }
        self.unnamed_traces += 1;
        let column = self.records.column(TRACE_NAME, false)?;
        self.add_to_trace(column, Kind::Text, format!("{}#{}", self.records.name(), self.traces))
    }

    /// The standard puts a trace's attributes before its events, and not every writer does.
    fn add_to_trace(&mut self, column: ColumnId, kind: Kind, text: String) -> Result<()> {
        if self.trace.cut {
            return Err(self.flaw("a trace has an attribute after too many of its events"));
        }
        for row in self.records.row() - self.trace.events..self.records.row() {
            self.records.set_in(row, column, kind, &text)?;
        }
        self.trace.attributes.push((column, kind, text));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        match self.scopes.pop() {
            Some(Scope::Attribute { outer, holds, .. }) => {
                self.path.truncate(outer);
                if let Some(Scope::Attribute { holds: Holds::Either(_), .. }) = self.scopes.last()
                    && holds != Holds::Items
                {
                    self.labels.pop();
                }
                if holds == Holds::Either(0) {
                    self.decide()?;
                }
            }
            Some(Scope::Event) if self.scopes.last() == Some(&Scope::Trace) => {
                self.in_event = false;
                self.trace.events += 1;
                self.trace.cut |= self.records.end_row(true)?;
                if self.trace.events == MAX_EVENTS_BEFORE_NAME {
                    self.name_trace()?;
                }
            }
            Some(Scope::Event) => {
                self.in_event = false;
                self.records.end_row(false)?;
            }
            Some(Scope::Trace) => {
                if self.trace.events > 0 {
                    self.name_trace()?;
                }
                self.empty_traces += u64::from(std::mem::take(&mut self.trace).events == 0);
                self.records.close_if_full(1)?;
            }
            _ => {}
        }
        Ok(())
    }
}
