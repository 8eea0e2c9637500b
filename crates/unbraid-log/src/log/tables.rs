//! Which files of a log are one table, and the columns of one table alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use unbraid_core::literal_text;
use unbraid_formats::text::TextColumn;
use unbraid_formats::{DeclaredKeys, is_log_extension};

use super::{ColumnPart, Log, LogColumn, Origin, Sample};
use crate::schema::Table;
use crate::{Error, Result};

/// A name that ends in so many digits has a date or a serial number.
const SERIAL_DIGITS: usize = 4;

/// A table: a file, a sheet, a table of a database, or the files that are its parts.
#[derive(Clone, Debug)]
pub struct TableFiles {
    /// What rules call it.
    pub name: String,
    /// The names of those files.
    pub files: BTreeSet<String>,
    /// Set if it is in a database.
    pub declared: Option<Arc<DeclaredKeys>>,
}

impl Log {
    /// Finds its tables. Files that all have the same columns are none, unless they are known to be.
    pub(super) async fn with_tables(mut self) -> Self {
        let is_alike = || self.files.files.iter().map(|(_, file)| file.columns()).all_equal();
        if self.has_text()
            || self.are_tables == Some(false)
            || !self.is_known_as_tables() && is_alike()
        {
            return self;
        }
        let sources = Vec::from_iter(self.sources());
        let paths = Vec::from_iter(sources.iter().map(|source| Path::new(source.source_name())));
        let common = paths[0]
            .ancestors()
            .skip(1)
            .find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        let folder = |source: &Self| {
            let below = Path::new(source.source_name()).strip_prefix(common?).ok()?.parent()?;
            below
                .iter()
                .map(|name| name.to_string_lossy().into_owned())
                .find(|name| !name.contains('='))
        };
        let by_folder = sources.iter().into_group_map_by(|source| folder(source));
        let are_parts = |folder: &Option<String>| {
            let own = &by_folder[folder];
            own.iter().all(|source| source.is_like(own[0]))
                && own.iter().all(|source| is_part(stem(source.source_name())))
        };
        let folders = HashSet::<_>::from_iter(
            by_folder.keys().filter(|folder| folder.is_some() && are_parts(folder)),
        );

        let mut groups = Vec::<(String, Vec<&Self>)>::new();
        for source in &sources {
            let folder = Some(folder(source)).filter(|own| folders.contains(own)).flatten();
            let (is_part, name) =
                (folder.is_some(), folder.unwrap_or_else(|| stem(source.source_name()).to_owned()));
            let is_kin = |(other, files): &(String, Vec<&Self>)| {
                // `orders_archive` may have further `orders`.
                let is_named_after = name
                    .strip_prefix(&**other)
                    .is_some_and(|rest| rest.starts_with(['_', '-', ' ']));
                source.declared().is_none()
                    && source.is_like(files[0])
                    && (*other == name
                        || !is_part && (unnumbered(other) == unnumbered(&name) || is_named_after))
            };
            match groups.iter().position(is_kin) {
                Some(at)
                    if groups[at].0 == name
                        || groups[at].1.len() > 1
                        || source.goes_on_from(groups[at].1[0]).await =>
                {
                    groups[at].1.push(source);
                }
                _ => groups.push((name, vec![source])),
            }
        }
        let mut tables = Vec::<TableFiles>::new();
        for (name, files) in &groups {
            let digits = name[unnumbered(name).len()..].bytes().filter(u8::is_ascii_digit).count();
            let is_alone =
                groups.iter().filter(|(other, _)| unnumbered(other) == unnumbered(name)).count()
                    == 1;
            let is_numbered =
                (files.len() > 1 || digits >= SERIAL_DIGITS) && files[0].declared().is_none();
            let short = Some(unnumbered(name))
                .filter(|stem| is_alone && is_numbered && !stem.is_empty())
                .unwrap_or(name);
            let mut names = [short.to_owned()]
                .into_iter()
                .chain((2..).map(|number| format!("{short}_{number}")));
            tables.push(TableFiles {
                name: names
                    .find(|name| tables.iter().all(|table| table.name != *name))
                    .unwrap_or_default(),
                files: files.iter().map(|source| source.source_name().to_owned()).collect(),
                declared: files[0].declared(),
            });
        }
        self.tables = tables.into();
        self
    }

    /// Gives each of its files to the table of a `schema` that it is named after. A table may get none, and its columns are
    /// then empty.
    pub(crate) fn with_tables_of(mut self, schema: &[Table]) -> Result<Self> {
        let mut tables = Vec::from_iter(schema.iter().map(|table| TableFiles {
            name: table.name.clone(),
            files: BTreeSet::new(),
            declared: None,
        }));
        for found in self.tables.iter() {
            let mut rest = TableFiles { files: BTreeSet::new(), ..found.clone() };
            for file in &found.files {
                let folders = file.rsplit(std::path::is_separator).skip(1);
                let mut names = [stem(file), &found.name].into_iter().chain(folders);
                let named = |name: &str| {
                    let alike =
                        schema.iter().positions(|it| unnumbered(&it.name) == unnumbered(name));
                    schema.iter().position(|it| it.name == name).or(alike.exactly_one().ok())
                };
                match names.find_map(named) {
                    Some(at) => tables[at].files.insert(file.clone()),
                    None => rest.files.insert(file.clone()),
                };
            }
            tables.extend((!rest.files.is_empty()).then_some(rest));
        }
        let absent = schema.iter().zip(&tables).filter(|(_, table)| table.files.is_empty());
        for name in absent.flat_map(|(table, _)| table.columns(schema)) {
            if self.find(name).is_none() {
                self = self.with_empty_column(name.clone())?;
            }
        }
        Ok(Self { tables: tables.into(), ..self })
    }

    /// Whether the user has said that its files are related tables, or they are those of a database.
    #[doc(hidden)]
    pub fn is_known_as_tables(&self) -> bool {
        self.are_tables
            .unwrap_or_else(|| self.declared().is_some() && self.files.has_several_sources())
    }

    fn declared(&self) -> Option<Arc<DeclaredKeys>> {
        self.files.files.first().and_then(|(source, _)| source.options().declared.clone())
    }

    /// Whether two files have the same columns. One of JSON has only those that it fills.
    fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|file| BTreeSet::from_iter(file.file_columns()));
        let has_header = |file: &Self| file.files.files[0].1.layout().is_some();
        own == others
            || !has_header(self)
                && !has_header(other)
                && 2 * own.intersection(&others).count() > own.len().max(others.len())
    }

    /// Whether it can be a further part of the `first`: its columns hold the same kinds of value, and it does not start
    /// its first column again.
    async fn goes_on_from(&self, first: &Self) -> bool {
        let columns = self.positions_in(first);
        let (own, other) =
            (Sample::with_values(self, &columns).await, Sample::with_values(first, &columns).await);
        let kind = |sample: &Sample<'_>, at| {
            sample.values(at).first().map(|text| (text.parse::<f64>().is_ok(), text.contains(':')))
        };
        columns.iter().all(|&at| kind(&own, at).zip(kind(&other, at)).is_none_or(|(a, b)| a == b))
            && !starts_again([&own, &other], columns[0], &columns)
    }

    /// Fails if a file of a `table` gives the ids of its first, in this `column`, to other rows.
    #[doc(hidden)]
    pub async fn check_parts(&self, table: &TableFiles, column: usize) -> Result<()> {
        let whole = self.only_sources(&table.files);
        let files = Vec::from_iter(whole.sources());
        let [first, others @ ..] = &files[..] else { return Ok(()) };
        let columns = self.positions_in(first);
        for file in others {
            let (own, known) = (
                Sample::with_values(file, &columns).await,
                Sample::with_values(first, &columns).await,
            );
            if columns.contains(&column) && starts_again([&own, &known], column, &columns) {
                return Err(Error::RepeatedTable {
                    files: [first, file].map(|file| file.source_name().to_owned()),
                    column: self.columns[column].shape.name.clone(),
                });
            }
        }
        Ok(())
    }

    /// Those of the columns of a `file`.
    fn positions_in(&self, file: &Self) -> Vec<usize> {
        file.file_columns().iter().filter_map(|name| self.position(name).ok()).collect()
    }

    /// Adds a column for each of these names that it lacks and that stands for one: `orders.id` for the column `id` of
    /// the table `orders`, or `'text'` for that text.
    #[doc(hidden)]
    pub fn with_named(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for name in names {
            let name = name.as_ref().trim();
            if self.find(name).is_some() {
                continue;
            } else if let Some(text) = literal_text(name) {
                self.columns.push(LogColumn::new(TextColumn::plain(name), Origin::Literal(text)));
            } else if let Some((files, column)) = self.in_table(name) {
                self.add_of_table(name.to_owned(), files, column);
            }
        }
        self
    }

    /// The files and the position of a column whose name starts with that of a table, or of one file.
    fn in_table(&self, name: &str) -> Option<(BTreeSet<String>, usize)> {
        name.match_indices('.').find_map(|(at, _)| {
            let (table, column) = (&name[..at], self.find(&name[at + 1..])?);
            let own = self
                .files
                .files
                .iter()
                .map(|(_, file)| file.name())
                .filter(|file| stem(file) == table);
            let known = self.tables.iter().find(|known| known.name == table);
            let files =
                known.map_or_else(|| own.map(String::from).collect(), |known| known.files.clone());
            let has_it = if files.is_empty() {
                known.is_some()
            } else {
                self.only_sources(&files).has_values(column)
            };
            has_it.then_some((files, column))
        })
    }

    /// The position of the column that has the values of another in one table alone. It is added if it is new.
    #[doc(hidden)]
    pub fn column_of(&mut self, table: &TableFiles, column: usize) -> usize {
        let name = format!("{}.{}", table.name, self.columns[column].shape.name);
        self.find(&name).unwrap_or_else(|| self.add_of_table(name, table.files.clone(), column))
    }

    fn add_of_table(&mut self, name: String, files: BTreeSet<String>, column: usize) -> usize {
        let whole = &self.columns[column];
        self.columns.push(LogColumn {
            normalizer: whole.normalizer.clone(),
            part: Some(ColumnPart { files, is_as_written: false }),
            ..LogColumn::new(TextColumn { name, ..whole.shape.clone() }, Origin::OfTable(column))
        });
        self.columns.len() - 1
    }

    /// The position of the column of which this one is the part in one table, or else its own.
    #[doc(hidden)]
    pub fn whole_of(&self, at: usize) -> usize {
        if let Origin::OfTable(column) = self.columns[at].origin { column } else { at }
    }

    /// Whether a column has values in any of these files.
    #[doc(hidden)]
    pub fn is_in(&self, at: usize, table: &TableFiles) -> bool {
        match &self.columns[at] {
            LogColumn { origin: Origin::Literal(_), .. } => false,
            LogColumn { part: Some(part), .. } => !part.files.is_disjoint(&table.files),
            _ => self.only_sources(&table.files).has_values(at),
        }
    }
}

/// Whether the first sample has an id for each row in the column `id`, and most of those are other rows in the second. Two
/// exports of one row agree in one of its `columns` that has many values, such as a time.
fn starts_again(samples @ [own, _]: [&Sample<'_>; 2], id: usize, columns: &[usize]) -> bool {
    let by_id = |at: usize| {
        samples.map(|sample| HashMap::<_, _>::from_iter(sample.cells(id).zip(sample.cells(at))))
    };
    let [ids, others] = by_id(id);
    let shared = Vec::from_iter(ids.keys().filter(|id| others.contains_key(*id)));
    let agrees = |&at: &usize| {
        let [own, other] = by_id(at);
        let equal = shared.iter().filter(|&id| own[id] == other[id]).filter_map(|id| own[id]);
        at != id && 4 * equal.unique().count() > shared.len()
    };
    ids.len() == own.rows()
        && 2 * shared.len() > ids.len().min(others.len())
        && !columns.iter().any(agrees)
}

/// The name of a file, without its folders and its extensions.
fn stem(file: &str) -> &str {
    let mut name = file.rsplit(std::path::is_separator).next().unwrap_or(file);
    while let Some((stem, extension)) = name.rsplit_once('.')
        && !stem.is_empty()
        && (is_log_extension(extension.as_ref()) || extension == "snappy")
    {
        name = stem;
    }
    name
}

/// `orders` for `orders_2024-01`.
fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || " _-.".contains(c))
}

/// Whether a file is named as one of many in the folder of its table, and not after that table.
fn is_part(stem: &str) -> bool {
    stem.contains(|c: char| c.is_ascii_digit()) || ["data", "part"].contains(&stem)
}
