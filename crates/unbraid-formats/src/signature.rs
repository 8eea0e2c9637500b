//! Tells a file's format from its first bytes.

use encoding_rs::UTF_8;

use crate::encoding::{encoding_of, unmarked};
use crate::entries::is_text_log;
use crate::json_lines::{is_json_lines, is_mostly_json_lines};
use crate::{Problem, ReadOptions, TextFormat};

/// The bytes that are read first, to tell the format.
pub(crate) const HEAD_BYTES: u64 = 32 << 10;
/// Text has no more stray zeros than this at its start.
const MAX_NULS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    Parquet,
    Text(TextFormat),
    Compressed(Codec),
    /// An archive, or an Excel workbook.
    Zip,
    Sqlite,
    ArrowFile,
    ArrowStream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

pub(crate) fn signature(head: &[u8], options: &ReadOptions) -> Result<Signature, Problem> {
    // A header may start with a column called `PAR1`. Parquet goes on with binary data.
    let binary = |byte: &u8| *byte < b' ' && !byte.is_ascii_whitespace();
    let unsupported = |what| Err(Problem::Unsupported(what));
    Ok(match head {
        [b'P', b'A', b'R', b'1', rest @ ..]
            if rest.is_empty() || rest.iter().take(256).any(binary) =>
        {
            Signature::Parquet
        }
        [0x1f, 0x8b, ..] => Signature::Compressed(Codec::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Signature::Compressed(Codec::Zstd)
        }
        [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => {
            Signature::Compressed(Codec::Bzip2)
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Signature::Compressed(Codec::Xz),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Signature::Zip,
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => Signature::ArrowFile,
        [0xff, 0xff, 0xff, 0xff, ..] => Signature::ArrowStream,
        [0xd0, 0xcf, 0x11, 0xe0, ..] => return unsupported("an old or encrypted Excel workbook"),
        [b'O', b'b', b'j', 1, ..] => return unsupported("an Avro file"),
        [b'P', b'A', b'R', b'E', 0x15, ..] => return unsupported("an encrypted Parquet file"),
        [b'%', b'P', b'D', b'F', b'-', ..] => return unsupported("a PDF document"),
        _ if head.starts_with(b"SQLite format 3\0") => Signature::Sqlite,
        _ if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) => {
            return unsupported("a tar archive");
        }
        _ => Signature::Text(text_format(head, options)?),
    })
}

fn text_format(head: &[u8], options: &ReadOptions) -> Result<TextFormat, Problem> {
    let encoding = encoding_of(head, options.encoding.as_deref())?;
    let (text, ..) = encoding.decode(&head[..head.len().min(4096)]);
    let text = text.as_bytes().trim_ascii_start();
    // JSON under a comment is refused as JSON, and not misread as a table.
    let is_remark =
        |line: &&[u8]| [&b"//"[..], b"#", b"```"].iter().any(|mark| line.starts_with(mark));
    let lines = text.split(|&byte| byte == b'\n').skip_while(is_remark);
    let mut visible = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    let is_log = || match encoding == UTF_8 {
        true => is_text_log(unmarked(head), options),
        false => is_text_log(encoding.decode(head).0.as_bytes(), options),
    };
    let is_markup = ["<?xml", "<!", "<log", "<xes:log", "<html"];
    Ok(match (options.format, visible.next(), visible.next()) {
        (Some(TextFormat::Text), ..) => TextFormat::Text,
        _ if options.encoding.is_none() && is_binary(text) => {
            // A crash or a truncation leaves a run of zeros in a text log. UTF-16 has them between its letters.
            let runs = head.split(|&byte| byte == 0).filter(|run| !run.is_empty()).count();
            return (runs <= MAX_NULS && options.format.is_none() && is_log())
                .then_some(TextFormat::Text)
                .ok_or(Problem::Binary);
        }
        (Some(format), ..) => format,
        _ if is_json_lines(head) && !is_mostly_json_lines(head) && is_log() => TextFormat::Text,
        _ if options.keeps_everything && is_json_lines(head) => TextFormat::Json,
        (_, Some(b'{'), Some(b'"' | b'}')) | (_, Some(b'['), Some(b'{' | b'[' | b'"' | b']')) => {
            TextFormat::Json
        }
        _ if is_markup.iter().any(|start| text.starts_with(start.as_bytes())) => TextFormat::Xes,
        _ if is_mostly_json_lines(head) => TextFormat::Json,
        _ if is_log() => TextFormat::Text,
        _ => TextFormat::Delimited,
    })
}

/// A stray NUL in a cell is still text. One in the header, or many, are not.
fn is_binary(text: &[u8]) -> bool {
    let start = &text[..text.len().min(1024)];
    let header = start.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    header.contains(&0) || memchr::memchr_iter(0, start).count() > MAX_NULS
}
