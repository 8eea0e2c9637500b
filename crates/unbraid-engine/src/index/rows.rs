//! The rows of a file as events.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use unbraid_core::{AttributeId, Normalizer};
use unbraid_formats::text::{Kind, TextView};
use unbraid_formats::{LogFile, ORIGINAL_COLUMN, TextBatch, Want};
use unbraid_search::{Attribute, Event, EventId, Value};

use super::events::Maker;
use super::{Commits, IndexSummary, IndexTarget};
use crate::jobs::Jobs;
use crate::log::{LogSplit, Reader, SplitSize};
use crate::{Job, Log, Result, RuleFinder, plan};

const BATCH_ROWS: usize = 1 << 13;

pub(super) struct Rows<'a> {
    finder: &'a RuleFinder,
    log: &'a Log,
    target: &'a IndexTarget,
    /// The columns of which it is known whether `7.0` stands for `7`.
    counted: HashSet<usize>,
    /// How many files have started with the same rows. `None` for a log of one file.
    starts: Option<HashMap<EventId, u32>>,
}

/// A column of one file, and where a batch has it.
struct Column<'a> {
    position: usize,
    name: &'a str,
    normalizer: &'a Normalizer,
    role: Role,
    written: usize,
    /// If its values differ from what is written.
    value: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Stored,
    /// It is kept, but a derived column has taken its place.
    Replaced,
    Derived,
    Original,
}

impl<'a> Rows<'a> {
    pub(super) fn new(finder: &'a RuleFinder, target: &'a IndexTarget, log: &'a Log) -> Self {
        let starts = log.files.has_several_sources().then(HashMap::new);
        let known = target.index().model().reading.point_zero;
        let counted = known.iter().filter_map(|it| log.position(it).ok()).collect();
        Self { finder, log, target, counted, starts }
    }

    /// Reads one of the log's sources, after the events that `digest` stands for. Returns the digest of all.
    pub(super) async fn read(
        &mut self,
        source: &Log,
        maker: &Maker,
        mut digest: EventId,
        commits: &mut Commits,
        summary: &mut IndexSummary,
    ) -> Result<EventId> {
        let (mut unreadable, mut example, mut like) = (0, None, Event::default());
        let mut timeless = 0;
        for (stored, file) in &source.files.files {
            let (columns, wants) = columns(source, file);
            let reader = Arc::new(Reader::new(source, wants, Some(BATCH_ROWS)));
            let stem = Path::new(file.name()).file_name().unwrap_or_default().to_string_lossy();
            let stem = stem.split('.').find(|it| !it.is_empty()).unwrap_or("event");
            for range in file.splits(SplitSize::new(&source.files, 1, None).bytes, 1) {
                for batch in
                    Arc::clone(&reader).read(LogSplit { file: Arc::clone(stored), range }).await?
                {
                    let batch = batch?;
                    self.settle_point_zero(&columns, &batch).await?;
                    let views: Vec<_> = batch.columns.iter().map(|it| TextView::new(it)).collect();
                    let mut content = Vec::new();
                    for row in 0..batch.rows {
                        let mut event = Event::sized_like(&like);
                        fill(&mut event, &columns, &views, row, &mut content);
                        digest = digest
                            .then(event.original.as_ref().map_or(&content, |it| it.as_bytes()));
                        let by_place = self.distinct(digest);
                        event.id = maker.id(&event).unwrap_or(by_place);
                        event.alias = Some(by_place).filter(|it| *it != event.id);
                        event.kind = maker.kind(&event).unwrap_or(stem).to_owned();
                        event.source = file.name().to_owned();
                        event.time = maker.time(&event).and_then(|(text, time)| {
                            unreadable += u64::from(time.is_none());
                            example = example
                                .take()
                                .or_else(|| time.is_none().then(|| format!("{text:.60}")));
                            time
                        });
                        timeless += u64::from(event.time.is_none());
                        if row == 0 {
                            like = event.clone();
                        }
                        if commits.push(event) {
                            commits.send(summary).await?;
                        }
                    }
                }
            }
        }
        summary.warnings.extend(example.map(|example| {
            format!(
                "cannot read times such as {example:?}, so events are stored with none: \
                 {unreadable} (see --time-format)"
            )
        }));
        let lacking = timeless - unreadable;
        summary.warnings.extend((lacking > 0 && !maker.clocks.is_empty()).then(|| {
            format!(
                "events have nothing in the column of the time, and are stored with none: {lacking}"
            )
        }));
        Ok(digest)
    }

    /// Two files of one log that start alike still have their own events.
    fn distinct(&mut self, digest: EventId) -> EventId {
        let Some(starts) = &mut self.starts else { return digest };
        match *starts.entry(digest).and_modify(|it| *it += 1).or_default() {
            0 => digest,
            earlier => digest.then(&earlier.to_le_bytes()),
        }
    }

    /// Tells the index of the columns that lose a `.0`. That depends on all their values, so those are
    /// counted when a batch first starts with such a one.
    async fn settle_point_zero(&mut self, columns: &[Column<'_>], batch: &TextBatch) -> Result<()> {
        let is_open = |column: &&Column<'_>| {
            let view = TextView::new(&batch.columns[column.value.unwrap_or(column.written)]);
            let mut values =
                (0..batch.rows).filter_map(|row| column.normalizer.text(view.get(row)?));
            values.next().is_some_and(|it| it.ends_with(".0"))
                && self.counted.insert(column.position)
        };
        let attribute = |(id, it): (u32, &Column<'_>)| {
            plan::Attribute::new(self.log, AttributeId(id), it.position)
        };
        let mut open: Vec<_> = (0..).zip(columns.iter().filter(is_open)).map(attribute).collect();
        if open.is_empty() {
            return Ok(());
        }
        let profile =
            Jobs::new(self.finder, self.log).await?.profile(Job::Filter, &mut open).await?;
        let settled = open.iter().zip(profile.attributes()).map(|(it, counts)| it.settled(counts));
        let mut model = self.target.index().model();
        model
            .reading
            .point_zero
            .extend(settled.filter(|it| it.normalizer.drops_point_zero()).map(|it| it.column.name));
        self.target.with_writer(|writer| writer.set_model(model))
    }
}

/// Those of the file in its order and then the derived ones, and what to read for them.
fn columns<'a>(log: &'a Log, file: &LogFile) -> (Vec<Column<'a>>, Vec<Want>) {
    let position_of: HashMap<_, _> = log.files.columns.iter().map(|it| &it.name).zip(0..).collect();
    let stored = file.columns().iter().map(|it| (position_of[&it.name], it.kind));
    let derived = (log.source() + 1..log.columns.len()).map(|at| (at, log.columns[at].shape.kind));
    let mut wants = Vec::new();
    let mut want = |want| {
        wants.push(want);
        wants.len() - 1
    };
    let columns = stored.chain(derived).map(|(position, kind)| {
        let (column, later) =
            (&log.columns[position], &log.columns[position.max(log.source()) + 1..]);
        let name = column.shape.name.as_str();
        let role = match name {
            ORIGINAL_COLUMN => Role::Original,
            _ if later.iter().any(|it| it.shape.name == name) => Role::Replaced,
            _ if position > log.source() => Role::Derived,
            _ => Role::Stored,
        };
        let written = want(Want::Written(position));
        let value = matches!(kind, Kind::Float | Kind::Time).then(|| want(Want::Value(position)));
        Column { position, name, normalizer: &column.normalizer, role, written, value }
    });
    (columns.collect(), wants)
}

/// Gives `event` the cells of a row, and sets `content` to those that the file has.
fn fill(
    event: &mut Event,
    columns: &[Column<'_>],
    views: &[TextView<'_>],
    row: usize,
    content: &mut Vec<u8>,
) {
    content.clear();
    for column in columns {
        let mut add = |text: Option<&str>, value: Option<&str>| {
            let Some(text) = text else { return };
            if column.role == Role::Original {
                return event.original = Some(text.to_owned());
            }
            let value = value
                .and_then(|it| column.normalizer.text(it))
                .filter(|_| column.role != Role::Replaced);
            event.push_attribute(Attribute {
                name: column.name,
                text,
                value: value.map_or(Value::Null, Value::Of),
            });
            if column.role != Role::Derived {
                [column.name, "\0", text, "\0"].iter().for_each(|it| content.extend(it.as_bytes()));
            }
        };
        let (written, values) = (&views[column.written], column.value.map(|at| &views[at]));
        match written.list(row) {
            Some(items) => {
                let values = values.unwrap_or(written).list(row).into_iter().flatten();
                items.zip(values).for_each(|(text, value)| add(text, value));
            }
            None => {
                let text = written.get(row);
                add(text, values.map_or(text, |it| it.get(row)));
            }
        }
    }
}
