//! An event as it is stored. Its serialised form is part of the index format.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// The largest event.
pub const MAX_EVENT_BYTES: usize = 64 << 20;

/// The field of an event's type. It is searched only by this name.
pub(crate) const TYPE_FIELD: &str = "_type";

/// What makes two events the same one, which is stored once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EventId(pub(crate) [u8; 16]);

impl EventId {
    /// The id that stands for these parts, in this order.
    pub fn of(parts: &[&[u8]]) -> Self {
        parts.iter().fold(Self::default(), |id, part| id.then(part))
    }

    /// The id that stands for this one followed by `part`.
    pub fn then(self, part: &[u8]) -> Self {
        let both = [self.0, xxh3_128(part).to_le_bytes()];
        Self(xxh3_128(both.as_flattened()).to_le_bytes())
    }

    /// An id for the same thing that also tells what came before it: half of it is taken from
    /// `previous`. So the ids of an index show where a log went on, and where it ended.
    #[doc(hidden)]
    pub fn after(mut self, previous: Self) -> Self {
        self.0[..8].copy_from_slice(&previous.0[8..]);
        self
    }

    /// By this, the ids that were made after one are neighbours.
    pub(crate) fn order(self) -> u128 {
        u128::from_be_bytes(self.0)
    }
}

/// Something that happened: a type, perhaps a time, and attributes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Its identity.
    pub id: EventId,
    /// Another id under which it may have been stored. This one is not kept.
    #[serde(skip)]
    pub alias: Option<EventId>,
    /// The id that an index of format 1 gave its row. It is not kept either.
    #[doc(hidden)]
    #[serde(skip)]
    pub former_id: Option<EventId>,
    /// The name of its type.
    pub kind: String,
    /// Microseconds since 1970.
    pub time: Option<i64>,
    /// The file or the adapter that it came from.
    pub source: String,
    /// The JSON or XML that it was read from, if that says more than its attributes.
    pub original: Option<String>,
    /// The name, the text and any other value of each attribute, end to end.
    texts: String,
    cells: Vec<Cell>,
}

/// The lengths of an attribute's parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Cell {
    name: u32,
    text: u32,
    value: Stored,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Stored {
    Text,
    Null,
    Other(u32),
}

/// What the text of an attribute stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// Nothing. The text is kept, but neither searched nor correlated.
    Null,
    /// What it is compared by, such as `7` for the number `7e0`.
    Of(&'a str),
}

/// One value of an event. The items of a list share a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// Its name.
    pub name: &'a str,
    /// As it was written.
    pub text: &'a str,
    /// What that stands for.
    pub value: Value<'a>,
}

impl Event {
    /// An event with no attribute yet.
    pub fn new(id: EventId, kind: impl Into<String>) -> Self {
        Self { id, kind: kind.into(), ..Self::default() }
    }

    /// An event with room for as many attributes as `other` has.
    #[doc(hidden)]
    pub fn sized_like(other: &Self) -> Self {
        let texts = String::with_capacity(other.texts.len() + other.texts.len() / 8);
        Self { texts, cells: Vec::with_capacity(other.cells.len()), ..Self::default() }
    }

    /// Adds an attribute that stands for its text without the spaces around it.
    pub fn push(&mut self, name: &str, text: &str) {
        let value =
            Some(text.trim()).filter(|text| !text.is_empty()).map_or(Value::Null, Value::Of);
        self.push_attribute(Attribute { name, text, value });
    }

    /// Adds an attribute.
    pub fn push_attribute(&mut self, Attribute { name, text, value }: Attribute<'_>) {
        self.texts.push_str(name);
        self.texts.push_str(text);
        let value = match value {
            Value::Null => Stored::Null,
            Value::Of(value) if value == text => Stored::Text,
            Value::Of(value) => {
                self.texts.push_str(value);
                Stored::Other(value.len() as u32)
            }
        };
        self.cells.push(Cell { name: name.len() as u32, text: text.len() as u32, value });
    }

    /// Its attributes, in order.
    pub fn attributes(&self) -> impl Iterator<Item = Attribute<'_>> {
        let mut rest = self.texts.as_str();
        let mut take = move |length: u32| {
            let taken;
            (taken, rest) = rest.split_at_checked(length as usize)?;
            Some(taken)
        };
        self.cells.iter().map_while(move |cell| {
            let (name, text) = (take(cell.name)?, take(cell.text)?);
            let value = match cell.value {
                Stored::Null => Value::Null,
                Stored::Text => Value::Of(text),
                Stored::Other(length) => Value::Of(take(length)?),
            };
            Some(Attribute { name, text, value })
        })
    }

    /// The values of the attribute `name` that are not null.
    pub fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.attributes().filter_map(move |attribute| match attribute.value {
            Value::Of(value) if attribute.name == name => Some(value),
            _ => None,
        })
    }

    /// The attributes that are not null.
    pub fn filled(&self) -> impl Iterator<Item = Attribute<'_>> {
        self.attributes().filter(|attribute| attribute.value != Value::Null)
    }

    /// About the bytes that it holds.
    pub fn size(&self) -> usize {
        let original = self.original.as_ref().map_or(0, String::len);
        size_of::<Self>() + self.texts.len() + size_of_val(&self.cells[..]) + original
    }

    /// The event as it came: its original text, or else a JSON object of its cells as they were written.
    pub fn raw(&self) -> String {
        if let Some(original) = &self.original {
            return original.clone();
        }
        json_object(self.attributes().map(|attribute| (attribute.name, attribute.text)))
    }
}

/// Names and texts in their order, with a list for a name that comes several times.
pub(crate) fn json_object<'a>(cells: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut members = indexmap::IndexMap::<_, Vec<_>, foldhash::fast::RandomState>::default();
    cells.for_each(|(name, text)| members.entry(name).or_default().push(text));
    let members = members.into_iter().map(|(name, texts)| {
        let value = if let [one] = texts[..] { serde_json::Value::from(one) } else { texts.into() };
        format!("{}: {value}", serde_json::Value::from(name))
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}
