//! Gives a log the templates and the ids of its messages: those of text logs, and those in the columns of tables.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use unbraid_formats::entries::{Grammars, Learner, extract};
use unbraid_formats::grammar::{Extractor, MESSAGE, SAMPLE_ENTRIES, SOURCE_LINE, Survey, TEMPLATE};
use unbraid_formats::text::{Kind, TextColumn, TextView};
use unbraid_formats::{ORIGINAL_COLUMN, ReadOptions};

use super::unpack::Unpacked;
use super::{Log, LogColumn, Origin, Sample};
use crate::{Error, Result};

/// The sample of a log comes from so many of its files at most.
const SAMPLED_FILES: usize = 256;
/// So many cells show whether a column has messages,
const SCREENED_CELLS: usize = 64;
/// and so many such columns are mined.
const MINED_COLUMNS: usize = 4;
/// A column is taken apart if one row in so many has a new id in it.
const ROWS_PER_ID: usize = 5;
/// An id has at least so many values for each template that it is in.
const IDS_PER_TEMPLATE: usize = 3;

impl Unpacked {
    /// Gives its text logs one grammar, unless the `options` have done so.
    pub(super) async fn with_grammar(mut self, options: &ReadOptions) -> Result<Self> {
        let texts =
            Vec::from_iter(self.files.iter().filter_map(|(_, file)| Some((file, file.lines()?))));
        if options.format.is_none() {
            let note = "read as a text log (see --input-format)";
            self.notes
                .extend(texts.iter().map(|(file, _)| (file.name().to_owned(), note.to_owned())));
        }
        if texts.is_empty() || options.grammars.entries.is_some() {
            return Ok(self);
        }
        let sampled = Vec::from_iter(texts.iter().step_by(texts.len().div_ceil(SAMPLED_FILES)));
        let (share, mut runs) =
            (share(sampled.iter().map(|(_, lines)| *lines).collect()), Vec::new());
        for (file, _) in sampled {
            runs.extend(file.sample(share).await?);
        }
        let learner = options.learner.clone().unwrap_or_default();
        let Some(extractor) = learner.learn(None, &runs, |_| true).map_err(Error::Recipe)? else {
            return Ok(self);
        };
        for opened in &mut self.files {
            if let Some(file) = opened.1.with_grammar(&extractor) {
                *opened = opened.0.with_file(file?);
            }
        }
        Ok(self)
    }
}

/// The most lines of a sample that come from one file. What short files leave goes to the others.
fn share(mut lengths: Vec<u64>) -> u64 {
    lengths.sort_unstable();
    let mut left = SAMPLE_ENTRIES as u64;
    for (length, files) in lengths.iter().zip((1..=lengths.len() as u64).rev()) {
        if length * files > left {
            return left / files;
        }
        left -= length;
    }
    SAMPLE_ENTRIES as u64
}

impl Log {
    /// Those that it is read with.
    #[doc(hidden)]
    pub fn grammars(&self) -> Grammars {
        let own = |column: &LogColumn| Some((column.shape.name.clone(), column.extractor.clone()?));
        let mut grammars = Grammars::default();
        let mut texts = self.files.files.iter().filter(|(_, file)| file.lines().is_some());
        grammars.entries =
            texts.next().and_then(|(source, _)| source.options().grammars.entries.clone());
        grammars.columns = Some(self.columns.iter().filter_map(own).collect());
        grammars
    }

    /// Whether any of its files is a text log.
    #[doc(hidden)]
    pub fn has_text(&self) -> bool {
        self.files.files.iter().any(|(_, file)| file.lines().is_some())
    }

    /// Whether a column has the templates of entries or of messages.
    #[doc(hidden)]
    pub fn has_templates_in(&self, at: usize) -> bool {
        match self.columns[at].origin {
            Origin::Extracted { output, .. } => output == 0,
            _ => self.columns[at].shape.name == TEMPLATE && self.has_text(),
        }
    }

    /// Whether a column is one of a text log that can link no entries.
    pub(super) fn is_of_one_entry(&self, at: usize) -> bool {
        let name = &*self.columns[at].shape.name;
        name == ORIGINAL_COLUMN
            || [SOURCE_LINE, MESSAGE].contains(&name) && self.has_text() && !self.is_in_table(name)
    }

    /// Whether a file that is no text log has a column.
    pub(super) fn is_in_table(&self, name: &str) -> bool {
        let mut tables = self.files.files.iter().filter(|(_, file)| file.lines().is_none());
        tables.any(|(_, file)| file.columns().iter().any(|column| column.name == name))
    }

    /// Adds a column for the template and for each id in those columns of its tables that have messages or URLs.
    pub(super) async fn with_inner_columns(mut self, options: &ReadOptions) -> Result<Self> {
        let extractors = match &options.grammars.columns {
            Some(given) => given.clone(),
            None => self.mine_columns(&options.learner.clone().unwrap_or_default()).await?,
        };
        for (name, extractor) in extractors {
            let is_plain = |&at: &usize| at < self.source() && !self.columns[at].shape.is_list;
            let Some(column) = self.position(&name).ok().filter(is_plain) else { continue };
            for (output, inner) in extractor.columns().iter().enumerate() {
                // Our own output has them already.
                let shape = TextColumn::plain(format!("{name}.{inner}"));
                if self.position(&shape.name).is_err() {
                    self.selected.push(self.columns.len());
                    self.columns.push(LogColumn::new(shape, Origin::Extracted { column, output }));
                }
            }
            self.columns[column].extractor = Some(extractor);
        }
        Ok(self)
    }

    async fn mine_columns(&self, learner: &Learner) -> Result<BTreeMap<String, Arc<Extractor>>> {
        let mut found = learner.grammars().columns.unwrap_or_default();
        let tables = self.only(&Vec::from_iter(
            self.files.files.iter().filter(|(_, file)| file.lines().is_none()).cloned(),
        ));
        let mut columns = tables.selected.clone();
        columns.retain(|&at| !self.columns[at].shape.is_list);
        let is_text = |&at: &usize| at < self.source() && self.columns[at].shape.kind == Kind::Text;
        let texts = Vec::from_iter(columns.iter().copied().filter(is_text));
        if texts.is_empty() {
            return Ok(found);
        }
        let few = Sample::of_runs(&tables, &texts, SCREENED_CELLS).await;
        let has_messages = |&at: &usize| {
            let cells = few.values(at);
            let with_digits = cells.iter().filter(|cell| {
                cell.contains(|c: char| c.is_ascii_digit()) && !cell.starts_with(['{', '['])
                    || cell.starts_with('[') && !cell.trim_end().ends_with(']')
            });
            ROWS_PER_ID * Survey::of(with_digits.filter_map(|cell| cell.lines().next())).messages
                > few.rows()
        };
        for at in texts.iter().copied().filter(has_messages).take(MINED_COLUMNS) {
            let (name, many) = (
                &self.columns[at].shape.name,
                Sample::of_runs(&tables, &[at], SAMPLE_ENTRIES / 4).await,
            );
            let runs = Vec::from_iter(
                many.by_file(at)
                    .into_iter()
                    .map(|run| Vec::from_iter(run.into_iter().map(String::from))),
            );
            let beside = Sample::with_values(&tables, &columns).await;
            let is_good = |extractor: &Extractor| has_new_ids(extractor, at, &beside, &columns);
            let learnt = learner.learn(Some(name), &runs, is_good).map_err(Error::Recipe)?;
            found.extend(learnt.map(|extractor| (name.clone(), extractor)));
        }
        Ok(found)
    }
}

/// Whether a `column` has several templates, and values in those that none of the `others` has. A column such as
/// `ticket 17` is an id as it is.
fn has_new_ids(
    extractor: &Extractor,
    column: usize,
    sample: &Sample<'_>,
    others: &[usize],
) -> bool {
    let (cells, outputs) =
        (Vec::from_iter(sample.cells(column)), Vec::from_iter(0..extractor.columns().len()));
    let Ok(arrays) = extract(extractor, cells.into_iter(), &outputs) else { return false };
    let values = Vec::from_iter(arrays.iter().map(|array| {
        let view = TextView::new(array);
        Vec::from_iter((0..array.len()).map(|row| view.get(row)))
    }));
    let is_new = |own: &Vec<Option<&str>>| {
        let filled = own.iter().flatten().count();
        let is_copy = |&at: &usize| {
            let same = own.iter().zip(sample.cells(at)).filter(|(own, other)| {
                own.zip(*other)
                    .is_some_and(|(own, other)| other.ends_with(own) && !other.contains([' ', '/']))
            });
            10 * same.count() >= 9 * filled
        };
        // The `T02` of `T02 Check the receipt` is part of an activity.
        let templates = own.iter().zip(&values[0]).filter_map(|(own, template)| own.and(*template));
        let is_varied =
            own.iter().flatten().unique().count() >= IDS_PER_TEMPLATE * templates.unique().count();
        is_varied
            && ROWS_PER_ID * filled >= sample.rows()
            && !others.iter().filter(|&&at| at != column).any(is_copy)
    };
    let templates: HashSet<_> = values[0].iter().flatten().collect();
    let has_context = templates.len() > 1
        || templates.iter().any(|template| template.split([' ', '/']).count() > 2);
    has_context && values[1..].iter().any(is_new)
}
