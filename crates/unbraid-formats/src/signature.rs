//! Tells a file's format from its first bytes.

use crate::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    Parquet,
    Text,
}

const UNSUPPORTED: [(&[u8], &str); 9] = [
    (b"\x1f\x8b", "a gzip file"),
    (b"\x28\xb5\x2f\xfd", "a zstd file"),
    (b"\xfd7zXZ", "an xz file"),
    (b"PK\x03\x04", "a zip archive or an Excel workbook"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"ARROW1", "an Arrow IPC file"),
    (b"Obj\x01", "an Avro file"),
    (b"PARE\x15", "an encrypted Parquet file"),
    (b"%PDF-", "a PDF document"),
];

pub(crate) fn signature(head: &[u8]) -> Result<Signature, Problem> {
    // A header may start with a column called `PAR1`. Parquet goes on with binary data.
    let binary = |byte: &u8| *byte < b' ' && !byte.is_ascii_whitespace();
    if head.starts_with(b"PAR1") && head.get(4).is_none_or(|_| head.iter().take(256).any(binary)) {
        return Ok(Signature::Parquet);
    }
    match UNSUPPORTED.iter().find(|(magic, _)| head.starts_with(magic)) {
        Some((_, what)) => Err(Problem::Unsupported(what)),
        None => Ok(Signature::Text),
    }
}

/// Refuses decoded text that is not a table, and would be misread as one.
pub(crate) fn check_tabular(text: &[u8]) -> Result<(), Problem> {
    let mut visible = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (visible.next(), visible.next()) {
        (None, _) => Err(Problem::Empty),
        _ if is_binary(text) => Err(Problem::Unsupported("binary data")),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b'[' | b'"' | b']')) => {
            Err(Problem::Unsupported("JSON"))
        }
        _ if ["<?xml", "<!", "<log", "<html"]
            .iter()
            .any(|it| text.trim_ascii_start().starts_with(it.as_bytes())) =>
        {
            Err(Problem::Unsupported("XML or HTML"))
        }
        _ => Ok(()),
    }
}

/// A stray NUL in a cell is still text. One in the header, or many, are not.
fn is_binary(text: &[u8]) -> bool {
    let start = &text[..text.len().min(1024)];
    let header = start.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    header.contains(&0) || memchr::memchr_iter(0, start).count() > 16
}
