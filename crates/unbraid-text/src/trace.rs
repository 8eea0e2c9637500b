//! Stack traces.

/// Whether a line is part of a stack trace, as Java, .NET, JavaScript and Python write them.
pub(crate) fn is_trace(line: &str) -> bool {
    let text = line.trim_ascii_start();
    let starts_with = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if text.len() < line.len() && starts_with(&["at ", "... ", "File \"", "Suppressed: "]) {
        return true;
    }
    let name = &text[..text.find([':', ' ']).unwrap_or(text.len())];
    let is_exception = name.len() > "Error".len()
        && (name.ends_with("Exception") || name.ends_with("Error"))
        && !text[name.len()..].starts_with(' ');
    is_exception || starts_with(&["Caused by: ", "Traceback (most recent call last)"])
}
