//! The flags that say how the cells of a file are read.

use unbraid_engine::{ReadOptions, Recipe, TextFormat};

use super::SavedRecipe;
use crate::process::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Layout {
    #[command(flatten)]
    pub(crate) saved: SavedRecipe,

    /// Read TEXT as null, in every column or only in COL; may be repeated
    ///
    /// Only blank text is null by default. Write =TEXT for a text that holds an equals sign.
    #[arg(long, value_name = "[COL=]TEXT", allow_hyphen_values = true)]
    pub(crate) null: Vec<String>,

    /// Read text as csv, json, xes, jsonl for one event in each object, or text for a log of lines [default: detected]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<TextFormat>,

    /// The encoding of text with no byte order mark, such as windows-1252 or shift_jis [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// A sheet of a workbook; may be repeated [default: all related tables, or the fullest and those with its header]
    #[arg(long, value_name = "NAME")]
    sheet: Vec<String>,

    /// The key of the list of events in a JSON document, such as hits.hits or orders.events [default: detected]
    #[arg(long, value_name = "KEY")]
    records: Option<String>,

    /// The character between cells, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = ReadOptions::parse_separator)]
    separator: Option<u8>,

    /// The line that names the columns, from 1, or 0 for none [default: detected]
    #[arg(long, value_name = "N")]
    header_line: Option<u64>,

    /// How many lines stand above a table that has no header, or whose header is detected [default: detected]
    #[arg(long, value_name = "N")]
    skip_lines: Option<u64>,
}

impl Layout {
    /// The saved one, with these flags in place of what it says.
    pub(crate) fn recipe(&self) -> Result<Recipe, Failure> {
        Ok(self.over(self.saved.read()?))
    }

    /// Puts these flags in place of what a recipe says.
    pub(super) fn over(&self, mut recipe: Recipe) -> Recipe {
        self.put_over(&mut recipe.read);
        recipe.nulls.extend_from_slice(&self.null);
        recipe
    }

    fn put_over(&self, read: &mut ReadOptions) {
        read.separator = self.separator.or(read.separator);
        read.header_line = self.header_line.or(read.header_line);
        read.skip_lines = self.skip_lines.or(read.skip_lines);
        read.format = self.input_format.or(read.format);
        read.encoding = self.encoding.clone().or(read.encoding.take());
        read.sheet = (!self.sheet.is_empty()).then(|| self.sheet.join("/")).or(read.sheet.take());
        read.records = self.records.clone().or(read.records.take());
    }

    /// Those that were given, each with its value.
    pub(crate) fn flags(&self) -> impl Iterator<Item = (String, String)> {
        let mut given = ReadOptions::default();
        self.put_over(&mut given);
        let recipe = self.saved.path().map(|path| ("recipe", path.to_string_lossy().into_owned()));
        let flag = |(key, value): (&str, _)| (format!("--{}", key.replace('_', "-")), value);
        recipe.into_iter().chain(given.settings()).map(flag)
    }
}
