//! JSON Lines, read in place.

use std::borrow::Cow;
use std::io::{BufRead, Read};

use unbraid_formats::BOM;
use unbraid_formats::{Problem, read_message};
use unbraid_net::stream::{Attributes, read_object};

use super::Records;
use crate::Result;
use crate::net::reading::{Outcome, Reading};

const MAX_LINE_BYTES: u64 = 256 << 20;

pub(super) struct Lines<R> {
    name: String,
    reader: R,
    line: Vec<u8>,
    number: u64,
    /// Whether a last line that is cut short may still be completed, and so is left alone.
    may_grow: bool,
}

impl<R> Lines<R> {
    /// `number` lines have come before.
    pub(super) fn new(name: &str, reader: R, number: u64, may_grow: bool) -> Self {
        Self { name: name.to_owned(), reader, line: Vec::new(), number, may_grow }
    }

    fn trimmed(&self) -> &[u8] {
        self.line.strip_prefix(BOM).unwrap_or(&self.line).trim_ascii()
    }
}

impl<R: BufRead + Send> Records for Lines<R> {
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            let is_cut = |line: &[u8]| {
                !line.ends_with(b"\n") && read_message(line).iter().any(Result::is_err)
            };
            match read.map_err(|it| Problem::from(it).in_file(&self.name))? as u64 {
                0 => return Ok(false),
                ..MAX_LINE_BYTES if self.may_grow && is_cut(&self.line) => return Ok(false),
                _ => self.number += 1,
            }
            if !self.trimmed().is_empty() {
                return Ok(true);
            }
        }
    }

    fn line(&self) -> Option<u64> {
        Some(self.number)
    }

    fn text(&self) -> Cow<'_, [u8]> {
        self.trimmed().into()
    }

    fn read(&self, reading: &Reading, outcomes: &mut Vec<Outcome>) {
        let (line, mut attributes) = (self.trimmed(), Attributes::new());
        if str::from_utf8(line).is_ok_and(|it| read_object(it, reading.is_nested, &mut attributes))
        {
            outcomes.push(reading.outcome(&mut attributes, None));
        } else {
            outcomes.extend(read_message(line).iter().map(|it| reading.record(it)));
        }
    }
}
