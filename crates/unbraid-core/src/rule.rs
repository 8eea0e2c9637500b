use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The most references that a run verifies. Each costs a walk over its two columns.
pub const MAX_RULES: usize = 100_000;

/// The position of an attribute among the columns of its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AttributeId(pub u32);

impl AttributeId {
    /// The position, for indexing.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a rule correlates two events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleKind {
    /// They hold the same value in one column.
    Key,
    /// The value of one event in one column is the other event's value in another column.
    Reference,
}

impl RuleKind {
    /// `key` or `reference`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Reference => "reference",
        }
    }
}

/// An atomic rule: an edge of the correlation graph. A key is a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rule {
    left: AttributeId,
    right: AttributeId,
}

impl Rule {
    /// The rule between two attributes, in either order.
    pub fn new(a: AttributeId, b: AttributeId) -> Self {
        Self { left: a.min(b), right: a.max(b) }
    }

    /// The key rule of an attribute.
    pub fn key(attribute: AttributeId) -> Self {
        Self::new(attribute, attribute)
    }

    /// Every rule on so many attributes.
    pub fn all(attributes: usize) -> impl Iterator<Item = Self> {
        let ids = move |from| (from..attributes as u32).map(AttributeId);
        ids(0).flat_map(move |a| ids(a.0).map(move |b| Self::new(a, b)))
    }

    /// The attribute that comes first in the log.
    pub fn left(self) -> AttributeId {
        self.left
    }

    /// The other attribute; for a key, the same one.
    pub fn right(self) -> AttributeId {
        self.right
    }

    /// Whether this is a key or a reference.
    pub fn kind(self) -> RuleKind {
        if self.left == self.right { RuleKind::Key } else { RuleKind::Reference }
    }

    /// The one attribute of a key, or the two of a reference.
    pub fn attributes(self) -> impl Iterator<Item = AttributeId> {
        std::iter::once(self.left).chain((self.left != self.right).then_some(self.right))
    }

    /// The rule as users write it, given the names of its log's attributes.
    pub fn display(self, names: &[String]) -> String {
        let sides: Vec<_> = self.attributes().map(|id| quote_name(&names[id.index()])).collect();
        sides.join(" = ")
    }
}

/// A column name as it stands in a rule: bare if it is a word, else in double quotes.
///
/// A word starts with a letter or `_`, goes on with those, digits, `:` and `.`, and is not
/// `AND` or `OR` in any letter case.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    let word = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ':' | '.'));
    let keyword =
        ["and", "or", "each", "attach"].iter().any(|word| name.eq_ignore_ascii_case(word));
    match word && !keyword || literal_length(name) == Some(name.len()) {
        true => name.into(),
        false => format!("\"{}\"", name.replace('"', "\"\"")).into(),
    }
}

/// The name by which a rule stands for a text: that in single quotes.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The text that a name stands for, if it is a [`literal`].
pub fn literal_text(name: &str) -> Option<String> {
    (literal_length(name)? == name.len()).then(|| name[1..name.len() - 1].replace("''", "'"))
}

/// The length of the literal that `text` starts with.
pub(crate) fn literal_length(text: &str) -> Option<usize> {
    let mut rest = text;
    while let Some(inside) = rest.strip_prefix('\'') {
        rest = inside.split_once('\'')?.1;
    }
    Some(text.len() - rest.len()).filter(|&length| length > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_only_where_needed() {
        for name in ["SpanID", "case:concept:name", "order.id", "_x1", "größe"] {
            assert_eq!(quote_name(name), name);
        }
        for name in ["Case ID", "a=b", "or", "AND", "1st", "(a)", "a,b", "=cmd", ""] {
            assert_eq!(quote_name(name), format!("\"{name}\""));
        }
        assert_eq!(quote_name("5\" disk"), "\"5\"\" disk\"");
    }

    #[test]
    fn the_first_column_is_written_first() {
        let names = ["span".to_owned(), "parent id".to_owned()];
        let rule = Rule::new(AttributeId(1), AttributeId(0));
        assert_eq!(rule.display(&names), "span = \"parent id\"");
        assert_eq!(Rule::key(AttributeId(0)).display(&names), "span");
    }
}
