//! JSON read line by line, so that a flaw costs only its line.

use std::io::{self, BufRead, Cursor, Read};

use super::ahead::Chunks;
use super::{Documents, MAX_DOCUMENT_BYTES};
use crate::json_lines::objects;
use crate::{BOM, Error, Flawed, MAX_FLAWED, Problem, Result};

/// `may_be_alone` is whether a single line may be a document that wraps the events.
pub(super) fn read(
    mut input: impl BufRead,
    may_be_alone: bool,
    documents: &mut Documents<'_, '_>,
) -> Result<()> {
    let (mut line, mut flawed, mut has_events) = (Vec::new(), 0, false);
    for number in 1.. {
        line.clear();
        let read = input.by_ref().take(MAX_DOCUMENT_BYTES).read_until(b'\n', &mut line);
        if read.map_err(|error| documents.out.sink.error(error))? == 0 {
            break;
        }
        let reason = match objects(line.strip_prefix(BOM).unwrap_or(&line).trim_ascii_end()) {
            Ok(objects) => {
                let is_last = input.fill_buf().is_ok_and(|rest| rest.trim_ascii().is_empty());
                let alone = may_be_alone && !documents.begun && is_last && objects.len() == 1;
                let Err(error) = objects.iter().try_for_each(|object| documents.add(object, alone))
                else {
                    has_events |= !objects.is_empty();
                    continue;
                };
                // It is the whole file that does not fit if it is one document, or `--records` is wrong.
                let is_about_file = !has_events && (alone || documents.key.is_some());
                let reason = match &error.problem {
                    Problem::Json(reason) if !is_about_file => reason.clone(),
                    Problem::TooDeep | Problem::TooLong(..) | Problem::TooManyNames(_) => {
                        error.problem.to_string()
                    }
                    _ => return Err(error),
                };
                documents.out.abandon_event()?;
                reason
            }
            Err(reason) => reason,
        };
        if flawed == MAX_FLAWED {
            let error = documents.out.sink.error(Problem::Json(reason));
            return Err(crate::Error { line: Some(number), ..error });
        }
        flawed += 1;
        documents.out.sink.set_aside(Flawed::new(number, reason, &line));
    }
    Ok(())
}

/// Reads JSON Lines in which no event may be lost. It skips the lines that do not start as JSON, which a
/// program prints among its events. At any other line that is not whole objects it stops, and returns
/// the rest of the text: that is either an object of several lines, or damage.
pub(super) fn read_whole<R: BufRead>(
    input: R,
    may_be_alone: bool,
    documents: &mut Documents<'_, '_>,
) -> Result<Option<impl Read + use<R>>> {
    let (mut chunks, mut number, mut skipped, mut first_skipped) = (Chunks::new(input), 0, 0, None);
    let mut prefixed = Vec::new();
    let rest = 'chunks: loop {
        let Some(chunk) =
            chunks.next(documents).map_err(|error| documents.out.sink.error(error))?
        else {
            break None;
        };
        let mut rest = chunk.text.clone();
        if chunk.add_to(documents)? {
            number += memchr::memchr_iter(b'\n', &rest).count() as u64;
            continue;
        }
        while !rest.is_empty() {
            let line =
                rest.split_to(memchr::memchr(b'\n', &rest).map_or(rest.len(), |end| end + 1));
            number += 1;
            match line.strip_prefix(BOM).unwrap_or(&line).trim_ascii() {
                [] => {}
                text @ ([b'{', ..] | [b'[', b'{', ..]) => {
                    // Blank lines in place of those that were read keep the numbers in errors right.
                    let Ok(objects) = objects(text) else {
                        let unread =
                            Cursor::new(line).chain(Cursor::new(rest)).chain(chunks.into_rest());
                        break 'chunks Some(io::repeat(b'\n').take(number - 1).chain(unread));
                    };
                    let alone = may_be_alone
                        && !documents.has_lines
                        && objects.len() == 1
                        && rest.trim_ascii().is_empty()
                        && chunks.is_at_end();
                    objects.iter().try_for_each(|object| documents.add(object, alone))?;
                    documents.has_lines = true;
                }
                text => {
                    if memchr::memmem::find(text, b"{\"").is_some() {
                        prefixed.push(number);
                    }
                    skipped += 1;
                    first_skipped.get_or_insert(number);
                }
            }
        }
    };
    // One remark may quote an object. Many such lines are events.
    if prefixed.len() > 1 && 100 * prefixed.len() as u64 > number {
        let problem = Problem::damaged(
            "JSON",
            format!("{} lines have text before their object", prefixed.len()),
        );
        return Err(Error { line: Some(prefixed[0]), ..documents.out.sink.error(problem) });
    }
    if let Some(first) = first_skipped {
        documents
            .out
            .sink
            .note(format!("skipped lines that are not JSON: {skipped}, from line {first} on"));
    }
    Ok(rest)
}
