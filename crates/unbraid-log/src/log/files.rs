use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::datatypes::Field;
use futures::StreamExt;
use itertools::Itertools;
use tokio::sync::Semaphore;
use unbraid_formats::embedded::Member;
use unbraid_formats::text::TextColumn;
use unbraid_formats::{
    Flawed, Located, Location, LogFile, MAX_COLUMNS, MAX_EMBEDDED_COLUMNS, Problem, ReadOptions,
    is_stream, locate, locate_once, without_password,
};

use super::unpack::{Unpacked, unpack};
use super::{SourceFile, WorkDir, delta};
use crate::task::spawned;
use crate::{Error, Result};

/// How many headers are read at a time.
pub(super) const OPEN_AT_ONCE: usize = 32;

/// A file that can be read in splits.
pub type Opened = (Arc<SourceFile>, Arc<LogFile>);

/// The files of a log, in order, and the union of their columns.
#[derive(Debug)]
pub struct Files {
    /// A staged file may have become several, which share its name.
    pub files: Vec<Opened>,
    /// In order of first appearance. A column is a list if it is one in any file.
    pub columns: Vec<TextColumn>,
    /// What was guessed or left out.
    pub notes: Vec<String>,
    /// The rows that were set aside, each with the name of its file.
    pub flawed: Vec<(String, Flawed)>,
    /// The files that the user gave, before any was staged.
    pub inputs: Vec<PathBuf>,
    /// Holds those that were staged.
    pub work: WorkDir,
}

/// A row may have been cut short in the middle of a character.
fn is_in_other_encoding(row: &Flawed) -> bool {
    str::from_utf8(&row.bytes).is_err_and(|error| error.error_len().is_some())
}

impl Files {
    /// Whether one of these very files has it.
    pub fn has_column(&self, name: &str) -> bool {
        self.files.iter().any(|(_, file)| file.columns().iter().any(|column| column.name == name))
    }

    /// Whether any row was set aside that is not UTF-8.
    pub fn has_rows_in_other_encoding(&self) -> bool {
        self.flawed.iter().any(|(_, row)| is_in_other_encoding(row))
    }

    pub(super) async fn open(
        inputs: &[impl AsRef<Path>],
        options: &ReadOptions,
        own: &HashMap<PathBuf, ReadOptions>,
        work: &WorkDir,
    ) -> Result<Self> {
        let Located { files: inputs, tables, notes } = if options.keeps_everything {
            locate_once(inputs).await?
        } else {
            locate(inputs).await?
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let unpacking = Semaphore::new(cores);
        let open = async |path: &PathBuf| {
            let options = own.get(path).unwrap_or(options);
            if tables.contains(path) {
                return delta::open(path, options, work).await;
            } else if !is_stream(path) {
                let (name, options) = (path.display().to_string(), options.clone());
                let place = Location::parse(path).map_err(|problem| problem.in_file(&name))?;
                match spawned(async move { SourceFile::open(place, &name, &options).await }).await?
                {
                    Err(unbraid_formats::Error { problem: Problem::Unsplittable, .. }) => {}
                    plain => {
                        return Ok::<_, Error>(Unpacked {
                            files: vec![plain?],
                            ..Unpacked::default()
                        });
                    }
                }
            }
            let _core = unpacking.acquire().await;
            Ok(unpack(path.clone(), options.clone(), work.clone()).await?)
        };
        let opening: Vec<_> = inputs.iter().map(open).collect();
        let (mut opening, mut all) =
            (futures::stream::iter(opening).buffered(OPEN_AT_ONCE.max(cores)), Unpacked::default());
        while let Some(opened) = opening.next().await {
            match opened {
                Err(Error::Read(error)) => all.leave_out_if_empty(error)?,
                opened => all.extend(opened?),
            }
        }
        drop(opening);
        let shown =
            |input: PathBuf| input.to_str().map(without_password).map_or(input, PathBuf::from);
        let inputs = Vec::from_iter(inputs.into_iter().map(shown));
        if let (Some(first), [], []) = (inputs.first(), &all.files[..], &all.flawed[..]) {
            let problem = if all.empty.is_empty() { Problem::NoEvents } else { Problem::Empty };
            return Err(problem.in_file(first.display()).into());
        }
        Ok(Self { inputs, ..Self::new(all.with_grammar(options).await?, notes, work)? })
    }

    pub(super) fn new(unpacked: Unpacked, mut notes: Vec<String>, work: &WorkDir) -> Result<Self> {
        let Unpacked { files, notes: mut of_unpacking, mut flawed, empty } = unpacked;
        if let (Some(first), [], []) = (empty.first(), &files[..], &flawed[..]) {
            return Err(Problem::Empty.in_file(first).into());
        }
        of_unpacking
            .extend(empty.into_iter().map(|name| (name, "left out, as it is empty".to_owned())));
        for (_, file) in &files {
            flawed.extend(file.flawed().iter().map(|row| (file.name().to_owned(), row.clone())));
        }
        let of_files =
            files.iter().flat_map(|(_, file)| file.notes().iter().map(|note| (file.name(), note)));
        notes.extend(merged_notes(
            of_unpacking.iter().map(|(name, note)| (&**name, note)).chain(of_files),
        ));
        if flawed.iter().any(|(_, row)| is_in_other_encoding(row)) {
            notes.push("rows that are not valid UTF-8 are rejected; name their encoding, as in --encoding windows-1252".to_owned());
        }
        let (mut columns, mut position_of) = (Vec::<TextColumn>::new(), HashMap::new());
        for (_, file) in &files {
            for column in file.columns() {
                let position = *position_of.entry(&column.name).or_insert_with(|| {
                    columns.push(column.clone());
                    columns.len() - 1
                });
                columns[position].is_list |= column.is_list;
                columns[position].kind = columns[position].kind.merge(column.kind);
            }
            if columns.len() > MAX_COLUMNS {
                return Err(Problem::TooManyColumns(columns.len()).in_file(file.name()).into());
            }
        }
        if columns.is_empty() && flawed.is_empty() {
            return Err(Error::NoColumns);
        }
        Ok(Self { files, columns, notes, flawed, inputs: Vec::new(), work: work.clone() })
    }

    /// Some of them, with the columns of all.
    pub(super) fn only(&self, files: &[Opened]) -> Self {
        let (notes, flawed, inputs) = Default::default();
        let (columns, work) = (self.columns.clone(), self.work.clone());
        Self { files: files.to_vec(), columns, notes, flawed, inputs, work }
    }

    /// The pieces of each file that the user gave.
    pub(super) fn sources(&self) -> impl Iterator<Item = &[Opened]> {
        self.files.chunk_by(|a, b| a.1.name() == b.1.name())
    }

    /// The values of the JSON objects that any file shows in its cells, each with the name of its column. Our own output
    /// has these columns already.
    pub(super) fn members(&self) -> Vec<(String, Member)> {
        let position = |name: &str| self.columns.iter().position(|column| column.name == name);
        let all = self.files.iter().flat_map(|(_, file)| {
            file.members()
                .iter()
                .map(move |member| (&file.columns()[member.column].name, &member.path))
        });
        let named = all.unique().filter_map(|(column, path)| {
            let (name, member) = (
                format!("{column}.{path}"),
                Member { column: position(column)?, path: path.clone() },
            );
            position(&name).is_none().then_some((name, member))
        });
        named.take(MAX_EMBEDDED_COLUMNS).collect()
    }

    /// Whether the events come from more than one file.
    pub fn has_several_sources(&self) -> bool {
        self.files.windows(2).any(|pair| pair[0].1.name() != pair[1].1.name())
    }

    /// The fields that have one type in every file that has any of their columns, with those columns.
    pub fn typed_fields(&self) -> Vec<(Field, Range<usize>)> {
        let position_of: HashMap<_, _> =
            self.columns.iter().map(|column| &column.name).zip(0..).collect();
        let mut agreed = vec![None; self.columns.len()];
        for (_, file) in &self.files {
            let mut own = vec![None; file.columns().len()];
            for typed in file.typed_fields() {
                own[typed.columns.clone()].fill(Some((Arc::new(typed.field), typed.columns.len())));
            }
            for (column, own) in file.columns().iter().zip(own) {
                let agreed = agreed[position_of[&column.name]].get_or_insert_with(|| own.clone());
                let same = |(a, _): &(Arc<Field>, _)| {
                    own.is_some_and(|(b, _)| (a.name(), a.data_type()) == (b.name(), b.data_type()))
                };
                *agreed = agreed.take().filter(same);
            }
        }
        let (agreed, mut next): (Vec<_>, _) =
            (agreed.into_iter().map(Option::flatten).collect(), 0);
        let whole = |run: &[Option<(Arc<Field>, usize)>]| {
            next += run.len();
            let (field, _) = run[0].as_ref().filter(|(_, columns)| *columns == run.len())?;
            Some((Field::clone(field), next - run.len()..next))
        };
        agreed.chunk_by(|a, b| a == b).filter_map(whole).collect()
    }
}

/// Each distinct note once, with the first file that it is about.
fn merged_notes<'a>(all: impl Iterator<Item = (&'a str, &'a String)>) -> Vec<String> {
    let (mut notes, mut files_with) = (Vec::new(), HashMap::<_, HashSet<_>>::new());
    for (file, note) in all {
        let files = files_with.entry(note).or_default();
        if files.insert(file) && files.len() == 1 {
            notes.push((file, note));
        }
    }
    let merged = |(file, note)| match files_with[note].len() - 1 {
        0 => format!("{file}: {note}"),
        others => format!("{file} and {others} more: {note}"),
    };
    notes.into_iter().map(merged).collect()
}
