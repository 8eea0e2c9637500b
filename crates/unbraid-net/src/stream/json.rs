//! A JSON object as attributes, which borrow from its text.

use std::borrow::Cow;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::Attribute;
use super::plain::read_plain;

const MAX_NESTING: usize = 32;

/// Those of one event.
pub type Attributes<'a> = SmallVec<[Attribute<'a>; 12]>;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<'a, 'b>(&'b mut Attributes<'a>);

impl<'a> Visitor<'a> for Members<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some((Text(name), value)) = members.next_entry::<_, &RawValue>()? {
            let text = match value.get().as_bytes() {
                [b'n', ..] => Cow::Borrowed(""),
                [b'"', inner @ .., _] if !inner.contains(&b'\\') => {
                    Cow::Borrowed(&value.get()[1..=inner.len()])
                }
                [b'"', ..] => {
                    serde_json::from_str::<Text>(value.get()).map_err(serde::de::Error::custom)?.0
                }
                _ => Cow::Borrowed(value.get()),
            };
            self.0.push((name, text));
        }
        Ok(())
    }
}

/// Adds the members of `text`, and tells whether it is one JSON object. A list or an object stays JSON.
/// With `is_flattened` the members of inner objects follow, with dots in their names.
pub fn read_object<'a>(text: &'a str, is_flattened: bool, all: &mut Attributes<'a>) -> bool {
    let mut next = all.len();
    let is_object = read_plain(text, all).is_some() || {
        all.truncate(next);
        let mut reader = serde_json::Deserializer::from_str(text);
        reader.deserialize_map(Members(all)).and_then(|()| reader.end()).is_ok()
    };
    while is_flattened
        && is_object
        && let Some((name, value)) = all.get(next).cloned()
    {
        let start = all.len();
        if let Cow::Borrowed(inner) = value
            && name.matches('.').count() < MAX_NESTING
            && read_object(inner, false, all)
        {
            all[start..].iter_mut().for_each(|it| it.0 = format!("{name}.{}", it.0).into());
        } else {
            all.truncate(start);
        }
        next += 1;
    }
    is_object
}
