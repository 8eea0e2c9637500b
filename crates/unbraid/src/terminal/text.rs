//! Texts and numbers as people read them.

use std::borrow::Cow;

/// Text from a log, with the characters that would steer a terminal spelled out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}

/// A count with its thousands set apart.
pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A count and its noun: `1 rule`, `2 rules`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A ratio to four decimals, or in scientific notation where that would round to nothing.
pub(crate) fn ratio(value: f64) -> String {
    if value > 0.0 && value < 0.0001 { format!("{value:.1e}") } else { format!("{value:.4}") }
}
