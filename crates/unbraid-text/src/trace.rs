//! Stack traces.

use regex::Regex;

/// Whether any end of a line can be [part of one](is_trace).
#[inline]
pub(crate) fn may_hold_trace(line: &str) -> bool {
    const SIGNS: &str =
        r#"[ \t]at |\.\.\. |File "|Suppressed: |Exception|Error|Caused by: |Traceback"#;
    // Threads that share a pattern wait for each other's scratch space.
    thread_local!(static PATTERN: Option<Regex> = Regex::new(SIGNS).ok());
    PATTERN.with(|pattern| pattern.as_ref().is_none_or(|pattern| pattern.is_match(line)))
}

/// Whether a line is part of a stack trace, as Java, .NET, JavaScript and Python write them.
pub(crate) fn is_trace(line: &str) -> bool {
    let text = line.trim_ascii_start();
    let starts_with = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if text.len() < line.len() && starts_with(&["at ", "... ", "File \"", "Suppressed: "]) {
        return true;
    }
    is_exception(text) || starts_with(&["Caused by: ", "Traceback (most recent call last)"])
}

/// Whether a text is the name of an exception, with any message after a colon.
pub(crate) fn is_exception(text: &str) -> bool {
    let name = &text[..text.find([':', ' ']).unwrap_or(text.len())];
    name.len() > "Error".len()
        && (name.ends_with("Exception") || name.ends_with("Error"))
        && !text[name.len()..].starts_with(' ')
}
