//! What the name of a column says about its role.

pub(super) use unbraid_common::names::ID_WORDS;
use unbraid_common::names::{is_id_word, words_of};

/// The usual names of the time. They are all that can be asked of a single event, as in a message: it
/// has the first that it fills, in any letter case.
pub const TIME_NAMES: [&str; 7] =
    ["time", "timestamp", "@timestamp", "time:timestamp", "ts", "datetime", "ocel:timestamp"];
/// The same for the activity.
pub const ACTIVITY_NAMES: [&str; 7] =
    ["type", "event_type", "eventType", "activity", "concept:name", "event", "ocel:activity"];

/// Words in names, the most telling first.
pub(super) const TIME_WORDS: &str = "timestamp time datetime ts date start created at";
pub(super) const ACTIVITY_WORDS: &str =
    "activity action operation event task step name type status";
/// Words of times that are not when the event happened.
const OTHER_TIME_WORDS: &str = "birth born dob due deadline planned expected expiry expires valid \
    monotonic mono uptime boot elapsed duration";

/// The words that say what a column has ids of: `order` for `order_id` and for `payload.order.id`.
pub(super) fn subject(name: &str) -> Vec<String> {
    let is_telling = |word: &String| !is_id_word(word);
    let subjects =
        name.rsplit('.').map(|part| Vec::from_iter(words_of(part).into_iter().filter(is_telling)));
    subjects.into_iter().find(|words| !words.is_empty()).unwrap_or_default()
}

/// From 1 if a name has the first of `words`, down to a half for the last; 0 if it has none.
pub(super) fn hint(name: &str, words: &str) -> f64 {
    let own = words_of(name);
    let has = |word| own.iter().any(|part| part == word);
    let count = words.split(' ').count() as f64;
    words.split(' ').position(has).map_or(0.0, |at| 1.0 - at as f64 / (2.0 * count))
}

/// Whether a column's name has a word such as `id`, `key` or `case`.
pub fn is_named_id(name: &str) -> bool {
    hint(name, ID_WORDS) + hint(name, "case trace pid tid") > 0.0
}

/// Whether a column's name has a word such as `time`, `date` or `created`.
pub fn is_named_time(name: &str) -> bool {
    hint(name, TIME_WORDS) > 0.0
}

pub(super) fn is_named_other_time(name: &str) -> bool {
    hint(name, OTHER_TIME_WORDS) > 0.0
}

pub(super) fn may_be_named_activity(name: &str) -> bool {
    hint(name, ACTIVITY_WORDS) > 0.0
}

pub(super) fn is_named_message(name: &str) -> bool {
    is_usual(name, &["msg", "message"])
}

/// A name, a type or a status may as well be the case's.
pub fn is_named_activity(name: &str) -> bool {
    is_standard(name, &ACTIVITY_NAMES) || hint(name, ACTIVITY_WORDS) > hint("name", ACTIVITY_WORDS)
}

/// Whether it is one of the `usual` names, in any letter case.
pub fn is_usual(name: &str, usual: &[&str]) -> bool {
    usual.iter().any(|other| other.eq_ignore_ascii_case(name))
}

/// Whether it is one of the `usual` names that XES or OCEL prescribes, which have a prefix.
pub(super) fn is_standard(name: &str, usual: &[&str]) -> bool {
    name.contains(':') && usual.contains(&name)
}
