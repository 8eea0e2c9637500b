//! One JSON event as named texts, for a reader that takes events one by one.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::flatten::{Flattener, Nesting, Sink};
use super::plain::read_plain;
use super::value::Object;
use crate::json_lines::NAN;
use crate::text::Kind;
use crate::unpack::records::MAX_NAME_BYTES;
use crate::{Error, Problem, Result};

/// The names and texts of one event. A null is blank.
pub type Attributes<'a> = SmallVec<[(Cow<'a, str>, Cow<'a, str>); 12]>;

/// Adds the members of a JSON object, and tells whether `json` is one within the limits.
///
/// An array or an object stays one text of JSON, since flat columns cannot say which values were in one
/// element. `with_dotted_names` adds the values inside it as well, named as the columns of a file are.
pub fn read_attributes<'a>(
    json: &'a str,
    with_dotted_names: bool,
    all: &mut Attributes<'a>,
) -> bool {
    let before = all.len();
    read_plain(json, all).is_some() || {
        all.truncate(before);
        flatten(json, Collector { all, with_dotted_names, list: String::new() })
    }
}

fn flatten<'a>(json: &'a str, mut collector: Collector<'a, '_>) -> bool {
    serde_json::from_str::<Object<'_>>(json).is_ok_and(|object| {
        let with_dotted_names = collector.with_dotted_names;
        let mut flattener = Flattener::new(&mut collector);
        flattener.opens_strings = with_dotted_names;
        flattener.members(&object, Nesting::default()).is_ok()
    })
}

struct Collector<'a, 'b> {
    all: &'b mut Attributes<'a>,
    with_dotted_names: bool,
    /// The path of the last array that was kept whole.
    list: String,
}

impl<'a> Sink<'a> for Collector<'a, '_> {
    fn value(&mut self, path: &str, in_list: bool, _: Kind, text: Cow<'a, str>) -> Result<()> {
        if path.len() > MAX_NAME_BYTES {
            return Err(self.error(Problem::TooLong("a name", MAX_NAME_BYTES as u64)));
        }
        if !(in_list && path == self.list) {
            self.all.push((path.to_owned().into(), text));
        }
        Ok(())
    }

    fn null(&mut self, path: &str, in_list: bool) -> Result<()> {
        self.value(path, in_list, Kind::Null, "".into())
    }

    fn nested(&mut self, path: &str, in_list: bool, json: &'a str) -> bool {
        if !in_list && json != NAN && path.len() <= MAX_NAME_BYTES {
            self.all.push((path.to_owned().into(), json.into()));
            if self.with_dotted_names {
                path.clone_into(&mut self.list);
            }
        }
        self.with_dotted_names
    }

    fn error(&self, problem: Problem) -> Error {
        problem.in_file("")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str, with_dotted_names: bool) -> String {
        let mut all = Attributes::new();
        assert!(read_attributes(json, with_dotted_names, &mut all));
        Vec::from_iter(all.iter().map(|(name, text)| format!("{name}={text}"))).join(" ")
    }

    #[test]
    fn nested_values_stay_json_and_get_dotted_names_on_request() {
        let json = r#"{"a":{"b":"\u00e9","c":[1,2]},"d":[{"e":3},{"e":null}]}"#;
        assert_eq!(read(json, false), r#"a={"b":"\u00e9","c":[1,2]} d=[{"e":3},{"e":null}]"#);
        assert_eq!(
            read(json, true),
            r#"a={"b":"\u00e9","c":[1,2]} a.b=é a.c=[1,2] d=[{"e":3},{"e":null}] d.e=3 d.e="#
        );
    }
}
