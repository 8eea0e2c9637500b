//! What a column of values is called.

use std::collections::BTreeMap;

use super::merge::Group;
use super::slots::{Site, Slot, Slots, Sort};
use crate::entry::START;
use crate::grammar::Cue;

/// Words that do not say what the value after them is.
const LINKING_WORDS: [&str; 22] = [
    "a", "an", "and", "as", "at", "by", "for", "from", "in", "into", "is", "of", "on", "or", "the",
    "to", "via", "was", "with", "after", "than", "took",
];
/// Words that say that it is an id, but not of what.
const ID_WORDS: [&str; 6] = ["id", "no", "nr", "num", "number", "uuid"];

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

/// Whether the values after a word are likely to be of one kind wherever it stands.
pub(super) fn is_telling(word: &str) -> bool {
    !word.is_empty() && !is_among(word, &LINKING_WORDS) && !is_among(word, &ID_WORDS)
}

pub(super) fn says_id(slot: &Slot<'_>) -> bool {
    let word = own_word(slot);
    is_among(word, &ID_WORDS)
        || word.ends_with("ID")
        || word.ends_with("Id")
        || word.ends_with("_id")
}

fn own_word<'a>(slot: &Slot<'a>) -> &'a str {
    if let Site::Cue(Cue::Key, key) = slot.site { key } else { slot.word }
}

/// What a slot has values of: `order` for `order 7`, `/orders/7`, `orderId=7` and `order number 7`.
pub(super) fn subject(slot: &Slot<'_>) -> String {
    let word = if is_among(own_word(slot), &ID_WORDS) && !slot.earlier_word.is_empty() {
        slot.earlier_word
    } else {
        own_word(slot)
    };
    let word = word.to_lowercase();
    let bare = word
        .strip_suffix("id")
        .filter(|rest| rest.len() > 2)
        .unwrap_or(&word)
        .trim_end_matches(['_', '-', '.', ' ']);
    bare.strip_suffix('s')
        .filter(|rest| !rest.ends_with(['s', 'u']) && rest.len() > 2)
        .unwrap_or(bare)
        .to_owned()
}

/// What stands before a slot, if its values are likely to be of one kind wherever that stands.
pub(super) fn context(slot: &Slot<'_>) -> Option<String> {
    let is_named = is_telling(own_word(slot))
        || is_among(slot.word, &ID_WORDS) && is_telling(slot.earlier_word);
    match &slot.lead {
        Some(lead) => Some(lead.clone()),
        None if is_named => Some(subject(slot)),
        None => {
            is_telling(slot.earlier_word).then(|| format!("{} {}", slot.earlier_word, slot.word))
        }
    }
}

/// By its key, or else by the prefix or the word that most of its values have.
pub(super) fn name(group: &Group, slots: &Slots<'_>) -> String {
    if let Some(key) = group.key(slots) {
        return plain(key);
    }
    let mut votes = BTreeMap::<(u8, String), usize>::new();
    for slot in group.slots.iter().map(|&at| &slots.all[at]) {
        let nameless = if slot.sort == Sort::Number { "value" } else { "id" };
        let name = match slot.word {
            _ if !slot.prefix.is_empty() => {
                (3, slot.prefix.trim_end_matches(['_', '-']).to_lowercase())
            }
            _ if slot.sort == Sort::Address => (3, "address".to_owned()),
            "" | START => (0, nameless.to_owned()),
            word if is_among(word, &LINKING_WORDS) && is_telling(slot.earlier_word) => {
                (1, format!("{}_{word}", slot.earlier_word).to_lowercase())
            }
            word if is_among(word, &LINKING_WORDS) => (0, nameless.to_owned()),
            word if is_among(word, &ID_WORDS) && !slot.earlier_word.is_empty() => {
                (2, format!("{}_id", subject(slot)))
            }
            word if says_id(slot) => (2, word.to_lowercase()),
            _ => (2, subject(slot)),
        };
        *votes.entry(name).or_default() += slot.cells.len();
    }
    // One odd line does not name a column.
    let common = votes.into_iter().filter(|(_, votes)| 20 * votes >= group.cells());
    let best = common.max_by_key(|((rank, _), votes)| (*rank, *votes));
    best.map_or_else(|| "id".to_owned(), |((_, name), _)| plain(&name))
}

/// With only the characters that need no quotes in a rule or a template.
fn plain(name: &str) -> String {
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    let name = name.replace(|c: char| !c.is_alphanumeric() && c != '.', "_");
    if name.is_empty() { "id".to_owned() } else { name }
}

/// `name`, with a number after it if it is `taken`. That takes it.
pub(super) fn unused(name: &str, taken: &mut Vec<String>) -> String {
    let mut names =
        std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}_{number}")));
    // SQL and Spark do not tell names apart by their letter case.
    let free = names
        .find(|name| !taken.iter().any(|other| other.eq_ignore_ascii_case(name)))
        .unwrap_or_default();
    taken.push(free.clone());
    free
}
