//! Files that can only be read from start to end.
//!
//! Such a file is read once, and staged as files that can be split. Compressed Parquet and delimited
//! text are only decompressed, and a worksheet or a table of a database becomes delimited text, so that each is read by the
//! same code as a plain file. JSON, XES and Arrow become Parquet.

mod archive;
mod ipc;
mod json;
mod message;
mod ocel;
mod readers;
mod records;
mod sqlite;
mod workbook;
mod xes;
mod xml;

use std::io::{BufRead, BufReader, BufWriter, Read};
use std::path::Path;

use encoding_rs::UTF_8;

pub use self::json::{Attributes, read_attributes};
pub use self::message::{Cell, Record, read_message};
pub use self::readers::decompressed;
use self::readers::{Expansion, rewound, spooled};
use self::records::Records;
pub(crate) use self::sqlite::quoted;
pub use self::xes::declared_encoding;
use crate::delimited::DrawnTable;
use crate::encoding::{decoded, encoding_of};
use crate::limits::MAX_LAYERS;
use crate::signature::{HEAD_BYTES, Signature, signature};
use crate::{Error, Flawed, Problem, ReadOptions, Result, TextFormat};

/// Takes what [`unpack`] makes.
pub trait Stager {
    /// Stores the next file of the log, which [`LogFile`](crate::LogFile) can open with `options`.
    /// `name` is that of its source, and several files may have one.
    fn add(&mut self, name: &str, content: &mut dyn Read, options: &ReadOptions) -> Result<()>;

    /// Takes a guess that the user should know of.
    fn note(&mut self, name: &str, note: String);

    /// Takes a line that is no event. It is called only under [`ReadOptions::keeps_everything`].
    fn set_aside(&mut self, _name: &str, _flawed: Flawed) {}
}

/// Reads `input`, which the user calls `name`, in any format, and stages its events in order.
pub fn unpack(
    input: &mut dyn Read,
    name: &str,
    options: &ReadOptions,
    stager: &mut dyn Stager,
) -> Result<()> {
    let expansion = Expansion::default();
    let mut input = expansion.source(input);
    Unpacker { options, stager, expansion }.layer(&mut input, name, 0)
}

struct Unpacker<'a> {
    options: &'a ReadOptions,
    stager: &'a mut dyn Stager,
    expansion: Expansion,
}

impl Unpacker<'_> {
    fn layer(&mut self, input: &mut dyn Read, name: &str, depth: usize) -> Result<()> {
        let failed = |problem: Problem| problem.in_file(name);
        let mut head = Vec::new();
        input.take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| failed(error.into()))?;
        let mut input = head.as_slice().chain(input);
        match signature(&head, self.options).map_err(failed)? {
            Signature::Compressed(_) | Signature::Zip if depth >= MAX_LAYERS => {
                Err(failed(Problem::TooManyLayers))
            }
            Signature::Compressed(codec) => {
                let mut inner = self.expansion.decompress(codec, input).map_err(failed)?;
                self.layer(&mut inner, name, depth + 1)
            }
            Signature::Zip => self.archive(&mut input, name, depth + 1),
            Signature::Sqlite => {
                self.database(&mut input, name, depth == 0 && Path::new(name).is_file())
            }
            Signature::Parquet => self.stager.add(name, &mut input, self.options),
            Signature::ArrowFile => ipc::read(&mut input, true, name, self.stager),
            Signature::ArrowStream => ipc::read(&mut input, false, name, self.stager),
            Signature::Text(format) => self.text(format, &head, &mut input, name),
        }
    }

    fn text(
        &mut self,
        format: TextFormat,
        head: &[u8],
        input: &mut dyn Read,
        name: &str,
    ) -> Result<()> {
        let declared = (format == TextFormat::Xes).then(|| xes::declared_encoding(head)).flatten();
        let label = self.options.encoding.as_deref().or(declared);
        let encoding = encoding_of(head, label).map_err(|problem| problem.in_file(name))?;
        if format == TextFormat::Text {
            let options =
                ReadOptions { format: Some(format), encoding: None, ..self.options.clone() };
            // Stray bytes are the reader's to show.
            return match encoding == UTF_8 {
                true => self.stager.add(name, input, &options),
                false => self.stager.add(name, &mut decoded(input, encoding), &options),
            };
        } else if format == TextFormat::Delimited {
            let (start, ..) = encoding.decode(head);
            if let Some(table) = DrawnTable::of(start.as_bytes(), self.options) {
                return self.drawn(&table, BufReader::new(decoded(input, encoding)), name);
            } else if encoding == UTF_8 {
                return self.stager.add(name, input, self.options);
            }
        }
        if self.options.keeps_everything && encoding == UTF_8 && json::is_lines(head, self.options)
        {
            // A line that is not UTF-8 is then only one more flaw.
            let mut records = Records::new(name, self.stager);
            json::read(
                BufReader::with_capacity(HEAD_BYTES as usize, input),
                format,
                self.options,
                &mut records,
            )?;
            return records.finish();
        }
        let mut text = decoded(input, encoding);
        if format == TextFormat::Delimited {
            let options = ReadOptions { encoding: None, ..self.options.clone() };
            return self.stager.add(name, &mut text, &options);
        }

        let text = BufReader::with_capacity(HEAD_BYTES as usize, text);
        let mut records = Records::new(name, self.stager);
        if format == TextFormat::Xes && ocel::xml::is_ocel(&encoding.decode(head).0) {
            ocel::xml::read(text, &mut records)?;
        } else if format == TextFormat::Xes {
            xes::read(text, &mut records)?;
        } else {
            json::read(text, format, self.options, &mut records)?;
        }
        records.finish()
    }

    fn drawn(&mut self, table: &DrawnTable, text: impl BufRead, name: &str) -> Result<()> {
        let mut out = BufWriter::new(spooled());
        let skipped = table
            .write(text, &mut out)
            .map_err(|(line, problem)| Error { line, ..problem.in_file(name) })?;
        self.stager.note(
            name,
            format!("skipped lines that are rules, frames or remarks of a shell: {skipped}"),
        );
        let mut rows = rewound(out).map_err(|error| Problem::from(error).in_file(name))?;
        let options = ReadOptions {
            format: Some(TextFormat::Delimited),
            separator: Some(table.separator()),
            encoding: None,
            ..self.options.clone()
        };
        self.stager.add(name, &mut rows, &options)
    }
}
