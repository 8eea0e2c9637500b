//! All that is known of the messages of a log, as plain data. A recipe and an index store it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::header::Role;

/// The column with the number of an entry's first line, from 1.
pub const SOURCE_LINE: &str = "source_line";
/// The column with its whole text.
pub const MESSAGE: &str = "message";
/// The column with the constant part of that.
pub const TEMPLATE: &str = "template";

/// Says which template an entry has, and in which columns its values go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grammar {
    /// The parts of the header that are columns.
    pub header: BTreeSet<Role>,
    /// Each has `<*>` for any word or value, or `<*name>` for one that goes in the column `name`.
    pub templates: Vec<String>,
    /// Regular expressions, whose named groups fill the columns of those names before all else.
    pub patterns: Vec<String>,
    /// The columns of values.
    #[serde(rename = "field")]
    pub fields: Vec<Field>,
}

/// A column of values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Where its values stand, apart from the holes that name it: `key=*`, `prefix*`, `folder/*`, `word *`, or
    /// a position in the header.
    #[serde(default)]
    pub cues: Vec<String>,
    /// What is taken off the front of its values.
    #[serde(default)]
    pub strip: Vec<String>,
}

/// A sign of the column that a value belongs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Cue {
    Key,
    Segment,
    Word,
    Prefix,
    Position,
}

impl Cue {
    /// Each with how it ends in a [`Field`].
    pub(crate) const ALL: [(Self, &'static str); 5] = [
        (Self::Key, "=*"),
        (Self::Segment, "/*"),
        (Self::Word, " *"),
        (Self::Prefix, "*"),
        (Self::Position, ""),
    ];

    pub(crate) fn parse(source: &str) -> (Self, &str) {
        let known = Self::ALL.iter().find_map(|(cue, end)| Some((*cue, source.strip_suffix(end)?)));
        known.unwrap_or((Self::Position, source))
    }

    pub(crate) fn source(self, text: &str) -> String {
        format!("{text}{}", Self::ALL[self as usize].1)
    }
}
