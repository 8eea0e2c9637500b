//! JSON objects and arrays, whose values stay raw text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string, borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of an object, in order and with any repeats.
#[derive(Default)]
pub(super) struct Object<'a>(pub(super) Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}

impl<'a> Object<'a> {
    pub(super) fn of(value: &'a RawValue) -> Option<Self> {
        serde_json::from_str(value.get()).ok()
    }

    /// The value under the first of these keys that has one.
    pub(super) fn get(&self, keys: &[&str]) -> Option<&'a RawValue> {
        let found =
            self.0.iter().find(|(key, value)| keys.contains(&&**key) && value.get() != "null");
        found.map(|(_, value)| *value)
    }

    /// The arrays that start with an object, within so many levels of objects, with their paths.
    pub(super) fn lists_of_objects(&self, levels: usize) -> Vec<(String, Vec<&'a RawValue>)> {
        let mut lists = Vec::new();
        for (key, value) in &self.0 {
            if value.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
            {
                lists.extend(items(value).map(|list| (key.to_string(), list)));
            } else if let Some(inner) = (levels > 1).then(|| Self::of(value)).flatten() {
                let inner = inner.lists_of_objects(levels - 1).into_iter();
                lists.extend(inner.map(|(path, list)| (format!("{key}.{path}"), list)));
            }
        }
        lists
    }
}

/// The items of an array.
pub(super) fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}
