//! What a user can say about how files are read.

use std::str::FromStr;
use std::sync::Arc;

use unbraid_text::Starts;

use crate::keys::DeclaredKeys;
use crate::learner::{Grammars, Learner};
use crate::table_file::{TableFile, Versions};

/// Overrides for what is otherwise guessed.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The byte between cells. It must be ASCII, and neither a double quote nor a line break.
    pub separator: Option<u8>,
    /// The line that names the columns, counted from 1, or 0 for none. Lines above it are skipped.
    pub header_line: Option<u64>,
    /// How many lines stand above a table, if its header is left open or it has none.
    pub skip_lines: Option<u64>,
    /// The format of a file that is text.
    pub format: Option<TextFormat>,
    /// The encoding of text that has no byte order mark, by one of its names on the web.
    pub encoding: Option<String>,
    /// The sheet of a workbook, or several with `/` between them. Excel allows no slash in a name.
    pub sheet: Option<String>,
    /// The key of the list of events in a JSON document. Dots join the keys of nested objects.
    pub records: Option<String>,
    /// Whether the files are related tables, and not parts of one log of events. If so, every visible sheet of a workbook is read.
    pub tables: Option<bool>,
    /// Of a staged table of a database, what that declares.
    #[serde(skip)]
    #[doc(hidden)]
    pub declared: Option<Arc<DeclaredKeys>>,
    /// Of a Delta table, the versions that are read in place of all its rows.
    #[doc(hidden)]
    pub versions: Option<Versions>,
    /// Of a file of such a table, what its log says.
    #[doc(hidden)]
    pub table_file: Option<Arc<TableFile>>,
    /// Of a staged sheet, whether others of its workbook were left out.
    #[doc(hidden)]
    pub has_other_sheets: bool,
    /// Reads for an index: a flawed row is set aside and fails nothing, a JSON event keeps its text
    /// in [`ORIGINAL_COLUMN`](crate::ORIGINAL_COLUMN), and a file that is named twice is read once.
    pub keeps_everything: bool,
    /// Whether this is a [`Chunk`](crate::Chunk) of JSON Lines, so that one line is not a whole document.
    pub(crate) is_part: bool,
    /// How messages are taken apart. A plan carries these once, and not with each file.
    #[serde(skip)]
    pub grammars: Grammars,
    /// Mines what those leave open, and keeps it for the next log.
    #[serde(skip)]
    pub learner: Option<Learner>,
    /// Of a chunk of a text log, what its stream has shown before it.
    pub(crate) starts: Option<Starts>,
    pub(crate) lines_before: u64,
    /// Of a text log that has been opened before.
    pub(crate) outline: Option<Arc<Outline>>,
}

impl ReadOptions {
    /// For a table that a database has written as CSV, in a log that is opened with these `options`.
    #[doc(hidden)]
    pub fn for_table(keys: DeclaredKeys, options: &Self) -> Self {
        Self {
            format: Some(TextFormat::Delimited),
            separator: Some(b','),
            header_line: Some(1),
            declared: Some(Arc::new(keys)),
            keeps_everything: options.keeps_everything,
            ..Self::default()
        }
    }

    /// Those that are set, each with its key in a recipe and its value as a person writes it.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let separator =
            |byte| if byte == b'\t' { "tab".to_owned() } else { char::from(byte).into() };
        let all = [
            ("input_format", self.format.map(|format| format.to_string())),
            ("encoding", self.encoding.clone()),
            ("sheet", self.sheet.clone()),
            ("records", self.records.clone()),
            ("separator", self.separator.map(separator)),
            ("header_line", self.header_line.map(|line| line.to_string())),
            ("skip_lines", self.skip_lines.map(|lines| lines.to_string())),
            ("tables", self.tables.map(|are_tables| are_tables.to_string())),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }

    /// Each name in [`sheet`](Self::sheet), once.
    pub fn sheets(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.sheet.iter().flat_map(|names| names.split('/')) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }

    /// Whether it names an encoding in which ASCII reads as it does in UTF-8.
    pub fn extends_ascii(&self) -> bool {
        let encoding = self
            .encoding
            .as_ref()
            .and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
        encoding.is_some_and(encoding_rs::Encoding::is_ascii_compatible)
    }

    /// Sets one of the [`settings`](Self::settings). `None` if the key or the value is not one.
    pub fn with_setting(mut self, key: &str, value: &str) -> Option<Self> {
        match key {
            "input_format" => self.format = Some(value.parse().ok()?),
            "encoding" => self.encoding = Some(value.to_owned()),
            "sheet" => self.sheet = Some(value.to_owned()),
            "records" => self.records = Some(value.to_owned()),
            "separator" => self.separator = Some(Self::parse_separator(value).ok()?),
            "header_line" => self.header_line = Some(value.parse().ok()?),
            "skip_lines" => self.skip_lines = Some(value.parse().ok()?),
            "tables" => self.tables = Some(value.parse().ok()?),
            _ => return None,
        }
        Some(self)
    }

    /// Reads a [`separator`](Self::separator) as a person writes it.
    pub fn parse_separator(text: &str) -> Result<u8, &'static str> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
            _ => Err("must be \"tab\", or one ASCII character that is not a quote or a line break"),
        }
    }
}

/// A format of text, which can only be guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum TextFormat {
    /// CSV and its relatives.
    Delimited,
    /// JSON or JSON Lines, in which OpenTelemetry, OCEL and a wrapped list are recognised.
    Json,
    /// JSON in which each object at the top is one event, whatever it holds.
    JsonLines,
    /// XES.
    Xes,
    /// Lines of free text, as programs log them.
    Text,
}

/// The name that parses back.
impl std::fmt::Display for TextFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Delimited => "csv",
            Self::Json => "json",
            Self::JsonLines => "jsonl",
            Self::Xes => "xes",
            Self::Text => "text",
        })
    }
}

impl FromStr for TextFormat {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "csv" => Ok(Self::Delimited),
            "json" => Ok(Self::Json),
            "jsonl" => Ok(Self::JsonLines),
            "xes" => Ok(Self::Xes),
            "text" => Ok(Self::Text),
            _ => Err("must be csv, json, jsonl, xes or text"),
        }
    }
}

/// Where the table of a delimited file lies, as [`ReadOptions`] would state it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableLayout {
    /// The byte between cells.
    pub separator: u8,
    /// The line of the header, or 0 if it has none.
    pub header_line: u64,
    /// The lines above the rows, if it has a title and no header.
    pub skip_lines: Option<u64>,
}

/// Where the entries of a text log lie.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Outline {
    pub(crate) starts: Starts,
    /// The offset of each block with the lines before it, and then the same for the end.
    pub(crate) blocks: Vec<(u64, u64)>,
}

impl Outline {
    pub(crate) fn size(&self) -> u64 {
        self.blocks.last().map_or(0, |end| end.0)
    }
}
