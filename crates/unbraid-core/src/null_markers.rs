//! Texts that commonly stand for a missing value.

/// What programs and people commonly write for a missing value, in lower case.
pub const NULL_MARKERS: [&str; 23] = [
    "null",
    "\\n",
    "-",
    "--",
    "na",
    "n/a",
    "#n/a",
    "#ref!",
    "#value!",
    "#nv",
    "<na>",
    "nan",
    "nat",
    "none",
    "nil",
    "?",
    "(null)",
    "(blank)",
    "<null>",
    "undefined",
    "unknown",
    "missing",
    "empty",
];

/// Whether a text is commonly written for a missing value.
pub fn is_null_marker(text: &str) -> bool {
    // Most ids end in a digit, and no marker does.
    !text.ends_with(|c: char| c.is_ascii_digit())
        && NULL_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text))
}
