//! Reads the TOML of a recipe. It is a stored format.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use unbraid_common::spelling::{Difference, Spelling};
use unbraid_common::time::{parse_duration, parse_iso};
use unbraid_formats::grammar::Extractor;

use super::Recipe;
use crate::{Error, ReadOptions, RecipeTime, Result, Table};

/// The format of the recipes that this release writes. It reads no later one.
pub(super) const FORMAT_VERSION: u64 = 1;

/// It is read first, since a later format may have other keys.
#[derive(Deserialize)]
struct Version {
    format: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: u64,
    rule: Option<String>,
    max_gap: Option<String>,
    activity: Option<Texts>,
    order: Option<String>,
    timezone: Option<String>,
    null: Option<Texts>,
    keep_placeholders: bool,
    #[serde(rename = "where")]
    filters: Option<Texts>,
    columns: Option<Texts>,
    ignore: Option<Texts>,
    read: Read,
    text: Option<Arc<Extractor>>,
    inside: Option<BTreeMap<String, Arc<Extractor>>>,
    derive: Vec<Derive>,
    respell: Option<Vec<Respell>>,
    time: Option<Vec<Time>>,
    table: Vec<Table>,
    source: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text in quotes, or a list of them")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Read {
    input_format: Option<String>,
    encoding: Option<String>,
    sheet: Option<Texts>,
    records: Option<String>,
    separator: Option<String>,
    header_line: Option<u64>,
    skip_lines: Option<u64>,
    tables: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Derive {
    name: String,
    sql: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Respell {
    column: String,
    #[serde(default)]
    ignore: Vec<Difference>,
    prefix: Option<Texts>,
}

impl Respell {
    fn into_pair(self) -> (String, Spelling) {
        let mut spelling = Spelling::default();
        spelling.ignore.extend(self.ignore);
        spelling.prefixes.extend(list(self.prefix));
        (self.column, spelling)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Time {
    column: String,
    time_of_day: Option<String>,
    format: String,
    #[serde(default)]
    lacks_seconds: bool,
    start: Option<String>,
    files: Option<Texts>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    columns: Vec<String>,
}

impl Recipe {
    /// Reads the format that `docs/recipes.md` describes.
    pub fn from_toml(text: &str) -> Result<Self> {
        match parse::<Version>(text)?.format {
            Some(1..=FORMAT_VERSION) => parse::<File>(text)?.try_into(),
            Some(0) | None => Err(Error::Recipe(format!(
                "it is no recipe, since it does not start with `format = {FORMAT_VERSION}`"
            ))),
            Some(later) => Err(Error::Recipe(format!(
                "it has recipe format {later}, and this unbraid reads up to {FORMAT_VERSION}; use a newer unbraid"
            ))),
        }
    }
}

impl TryFrom<File> for Recipe {
    type Error = Error;

    fn try_from(file: File) -> Result<Self> {
        let times = |times: Vec<Time>| times.into_iter().map(RecipeTime::try_from).try_collect();
        let time: Option<Vec<_>> = file.time.map(times).transpose()?;
        let differ = |(a, b): &(&RecipeTime, &RecipeTime)| {
            a.column == b.column && a.time_of_day != b.time_of_day
        };
        if let Some((time, _)) = time.iter().flatten().tuple_combinations().find(differ) {
            let why = format!("the entries for {:?} must have the same time_of_day", time.column);
            return Err(invalid("time")(why));
        }
        if let Some(flaw) = file.table.iter().find_map(|table| table.flaw(&file.table)) {
            return Err(Error::Recipe(flaw));
        }
        let mut read = ReadOptions::try_from(file.read)?;
        read.tables = read.tables.or((!file.table.is_empty()).then_some(true));
        (read.grammars.entries, read.grammars.columns) = (file.text, file.inside);
        Ok(Self {
            read,
            derive: file.derive.into_iter().map(|Derive { name, sql }| (name, sql)).collect(),
            filters: list(file.filters),
            columns: list(file.columns),
            ignore: list(file.ignore),
            nulls: list(file.null),
            keep_placeholders: file.keep_placeholders,
            respell: file.respell.map(|all| all.into_iter().map(Respell::into_pair).collect()),
            activity: file.activity.map(|names| list(Some(names))),
            time,
            timezone: value("timezone", file.timezone, str::parse)?,
            order: file.order,
            rule: file.rule,
            max_gap: value("max_gap", file.max_gap, |text| {
                let micros = parse_duration(text).and_then(|micros| micros.try_into().ok());
                micros.map(Duration::from_micros).ok_or("must be a length of time such as 30m")
            })?,
            tables: file.table,
            sources: file.source.into_iter().map(|source| source.columns).collect(),
        })
    }
}

impl TryFrom<Read> for ReadOptions {
    type Error = Error;

    fn try_from(read: Read) -> Result<Self> {
        let mut options = Self::default();
        options.format = value("input_format", read.input_format, str::parse)?;
        options.separator = value("separator", read.separator, Self::parse_separator)?;
        (options.encoding, options.sheet) =
            (read.encoding, read.sheet.map(|names| list(Some(names)).join("/")));
        (options.records, options.header_line) = (read.records, read.header_line);
        (options.skip_lines, options.tables) = (read.skip_lines, read.tables);
        Ok(options)
    }
}

impl TryFrom<Time> for RecipeTime {
    type Error = Error;

    fn try_from(
        Time { column, time_of_day, format, lacks_seconds, start, files }: Time,
    ) -> Result<Self> {
        let format = format.parse().map_err(invalid("the format of a time"))?;
        let seconds = |text: &str| {
            parse_iso(text)
                .map(|micros| micros / 1_000_000)
                .ok_or("must be a date such as 2023-12-01")
        };
        let start = value("start", start, seconds)?;
        Ok(Self { column, time_of_day, format, lacks_seconds, start, files: list(files) })
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| Error::Recipe(error.to_string().trim_end().to_owned()))
}

fn list(texts: Option<Texts>) -> Vec<String> {
    match texts {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
        None => Vec::new(),
    }
}

fn value<T>(
    key: &str,
    text: Option<String>,
    parse: impl Fn(&str) -> Result<T, &'static str>,
) -> Result<Option<T>> {
    text.map(|text| parse(&text).map_err(invalid(key))).transpose()
}

fn invalid<E: Display>(key: &str) -> impl Fn(E) -> Error {
    move |why| Error::Recipe(format!("{key}: {why}"))
}
