//! Reads columns of a log from one split, whichever file that is in.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, new_null_array};
use datafusion::arrow::compute::{FilterBuilder, cast};
use datafusion::arrow::datatypes::Field;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_formats::embedded::{self, Member};
use unbraid_formats::text::{
    TextView, constant, into_lists, leaves, map_texts, plain_type, text_type,
};
use unbraid_formats::{ColumnRequest, PortableFields, Problem, TextBatch, entries};

use super::expression::Expression;
use super::{Decoded, Log, LogColumn, LogSplit, Origin};
use crate::Error;
use crate::fault::{external, reading, root_cause};

/// A batch has at most this many events,
const BATCH_ROWS: usize = 1 << 17;
/// and at most this many cells.
const BATCH_CELLS: usize = 1 << 23;

/// The most events in a batch of so many columns.
pub(super) fn batch_limit(columns: usize) -> usize {
    BATCH_ROWS.min(BATCH_CELLS / (1 + columns))
}

/// What is read of each event that passes the log's filters. A [`ColumnRequest`] names a column of the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reader {
    outputs: Vec<ColumnRequest>,
    /// The fields of the outputs that are typed, and the first column of each.
    typed: (PortableFields, Vec<usize>),
    /// The columns of the outputs, and those that any expression reads.
    columns: BTreeMap<usize, LogColumn>,
    filters: Vec<Expression>,
    /// Whether a batch has all its rows, and in place of the outputs one column that says which pass the filters.
    is_mask: bool,
    /// Another process has none.
    #[serde(skip)]
    decoded: Option<Arc<Decoded>>,
    /// Whether it adds to those.
    keeps: bool,
    /// The most events in a batch.
    pub batch_rows: usize,
}

impl Reader {
    /// Many columns make a batch smaller than `batch_rows`.
    pub fn new(log: &Log, outputs: Vec<ColumnRequest>, batch_rows: Option<usize>) -> Self {
        let inputs = |expression: &Expression| {
            expression.inputs.iter().map(|(at, _)| *at).collect::<Vec<_>>()
        };
        let mut needed: Vec<_> = outputs.iter().map(|output| output.column()).collect();
        needed.extend(log.filters.iter().flat_map(inputs));
        let mut columns = BTreeMap::new();
        while let Some(at) = needed.pop() {
            if columns.insert(at, log.columns[at].clone()).is_none() {
                match &log.columns[at].origin {
                    Origin::Derived(expression) => needed.extend(inputs(expression)),
                    Origin::Embedded(member) => needed.push(member.column),
                    Origin::Extracted { column, .. } | Origin::OfTable(column) => {
                        needed.push(*column)
                    }
                    Origin::Stored | Origin::Source | Origin::Literal(_) => {}
                }
            }
        }
        let is_typed = outputs.iter().any(|output| matches!(output, ColumnRequest::Typed(_)));
        let typed = is_typed.then(|| log.files.typed_fields()).into_iter().flatten();
        let (fields, firsts): (Vec<_>, _) = typed.map(|(field, at)| (field, at.start)).unzip();
        Self {
            typed: (PortableFields(fields.into()), firsts),
            batch_rows: batch_rows.unwrap_or(BATCH_ROWS).min(batch_limit(columns.len())),
            filters: log.filters.clone(),
            is_mask: false,
            decoded: log.decoded.clone(),
            keeps: false,
            outputs,
            columns,
        }
    }

    /// The same for a job that others may follow, which leaves them what it decodes.
    pub fn keeping(self) -> Self {
        Self { keeps: true, ..self }
    }

    /// Reads, for each row of the files, whether it is an event of the log. `None` if all are.
    pub fn of_filters(log: &Log) -> Option<Self> {
        (!log.filters.is_empty())
            .then(|| Self { is_mask: true, ..Self::new(log, Vec::new(), None) })
    }

    /// The field of each output.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.outputs.iter().map(|want| match want {
            ColumnRequest::Typed(at) => self.typed(*at).clone(),
            _ => self.columns[&want.column()].shape.field(),
        })
    }

    fn typed(&self, column: usize) -> &Field {
        let (PortableFields(fields), firsts) = &self.typed;
        &fields[firsts.partition_point(|&first| first < column)]
    }

    /// What must be read for an output, unless that is of other files than this.
    fn in_file(&self, want: ColumnRequest, file: &str) -> Option<ColumnRequest> {
        match &self.columns[&want.column()] {
            LogColumn { part: Some(part), .. } if !part.files.contains(file) => None,
            LogColumn { origin: Origin::OfTable(column), .. } => Some(want.of(*column)),
            _ => Some(want),
        }
    }

    fn members(&self) -> impl Iterator<Item = (usize, &Member)> {
        self.columns.iter().filter_map(|(&at, column)| match &column.origin {
            Origin::Embedded(member) => Some((at, member)),
            _ => None,
        })
    }

    /// Each extracted column, with its place among those of its extractor, by the column that it comes from.
    fn extracted(&self) -> HashMap<usize, Vec<(usize, usize)>> {
        let own = self.columns.iter().filter_map(|(&at, own)| match own.origin {
            Origin::Extracted { column, output } => Some((column, (at, output))),
            _ => None,
        });
        own.into_group_map()
    }

    /// Adds the embedded and the extracted columns to those that a table has given.
    fn open_cells(&self, stored: &mut BTreeMap<ColumnRequest, ArrayRef>) -> Result<(), Problem> {
        let mut inner = Vec::new();
        for (column, members) in self.members().into_group_map_by(|(_, member)| member.column) {
            let Some(objects) = stored.get(&ColumnRequest::Written(column)) else { continue };
            let paths = Vec::from_iter(members.iter().map(|(_, member)| &*member.path));
            inner
                .extend(members.iter().map(|(at, _)| *at).zip(embedded::extract(objects, &paths)?));
        }
        for (column, own) in self.extracted() {
            let cells = stored.get(&ColumnRequest::Written(column));
            let Some((cells, extractor)) = cells.zip(self.columns[&column].extractor.as_ref())
            else {
                continue;
            };
            let (view, (columns, outputs)): (_, (Vec<_>, Vec<_>)) =
                (TextView::new(cells), own.into_iter().unzip());
            let texts = (0..cells.len()).map(|row| view.get(row).map(str::trim));
            inner.extend(columns.into_iter().zip(entries::extract(extractor, texts, &outputs)?));
        }
        for (at, array) in inner {
            stored.insert(ColumnRequest::Written(at), Arc::clone(&array));
            stored.insert(ColumnRequest::Value(at), array);
        }
        Ok(())
    }

    /// The batches of a split, none of them empty. A column that its file lacks is null.
    pub async fn read(
        self: Arc<Self>,
        split: LogSplit,
    ) -> Result<impl Iterator<Item = Result<TextBatch>> + Send + use<>> {
        let file = split.file.file().await?;
        let in_file: HashMap<_, _> =
            file.columns().iter().map(|column| &column.name).zip(0..).collect();
        let derived = self.columns.values().filter_map(|column| match &column.origin {
            Origin::Derived(expression) => Some(expression),
            _ => None,
        });
        let inputs = derived.chain(&self.filters).flat_map(|expression| &expression.inputs);
        let outputs = self.outputs.iter().filter_map(|&want| self.in_file(want, file.name()));
        let wants = inputs.map(|(at, _)| self.columns[at].for_sql(*at)).chain(outputs);
        let opened =
            self.members().map(|(_, member)| member.column).chain(self.extracted().into_keys());
        let (wants, is_table) =
            (wants.chain(opened.map(ColumnRequest::Written)), file.lines().is_none());
        let (wants, of_file): (Vec<_>, Vec<_>) = wants
            .filter_map(|want| {
                let column = &self.columns[&want.column()];
                let at = in_file
                    .get(&column.shape.name)
                    .filter(|_| matches!(column.origin, Origin::Stored))?;
                Some((want, want.of(*at)))
            })
            .unzip();
        let batches = match &self.decoded {
            Some(decoded) => decoded.read(&split, &of_file, self.batch_rows, self.keeps).await?,
            None => file.read(split.range, &of_file, self.batch_rows).await.map_err(reading)?,
        };
        let source = file.name().to_owned();
        let batches = batches.map(move |batch| {
            let TextBatch { rows, columns } = batch.map_err(reading)?;
            let mut stored = wants.iter().copied().zip(columns).collect();
            if is_table {
                self.open_cells(&mut stored)
                    .map_err(|problem| reading(problem.in_file(&source)))?;
            }
            Batch {
                reader: &self,
                source: &source,
                rows,
                stored,
                values: BTreeMap::new(),
                nulls: None,
            }
            .finish()
        });
        Ok(batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.rows == 0)))
    }
}

/// One batch, on its way from a file's columns to the outputs.
struct Batch<'a> {
    reader: &'a Reader,
    source: &'a str,
    rows: usize,
    stored: BTreeMap<ColumnRequest, ArrayRef>,
    /// Columns as SQL sees them, as far as they have been needed.
    values: BTreeMap<usize, ArrayRef>,
    /// Shared by all the text columns that the file lacks.
    nulls: Option<ArrayRef>,
}

impl Batch<'_> {
    fn finish(mut self) -> Result<TextBatch> {
        let mut mask = vec![true; if self.reader.is_mask { self.rows } else { 0 }];
        // Filters come first, so that they can keep from an expression the rows that it would fail on.
        for filter in &self.reader.filters {
            let keep = self.evaluate(filter)?;
            let kept = mask.iter_mut().filter(|is_kept| **is_kept).zip(keep.as_boolean());
            kept.for_each(|(is_kept, passes)| *is_kept = passes == Some(true));
            let keep = FilterBuilder::new(keep.as_boolean()).optimize().build();
            for array in self.stored.values_mut().chain(self.values.values_mut()) {
                *array = keep.filter(array)?;
            }
            (self.rows, self.nulls) = (keep.count(), None);
        }
        if self.reader.is_mask {
            return Ok(TextBatch {
                rows: mask.len(),
                columns: vec![Arc::new(BooleanArray::from(mask))],
            });
        }
        let columns = self.reader.outputs.iter().map(|&want| self.output(want));
        Ok(TextBatch { columns: columns.collect::<Result<_>>()?, rows: self.rows })
    }

    fn output(&mut self, want: ColumnRequest) -> Result<ArrayRef> {
        let asked = &self.reader.columns[&want.column()];
        let Some(want) = self.reader.in_file(want, self.source) else {
            let nulls = self.nulls();
            return Ok(if asked.shape.is_list { into_lists(nulls) } else { nulls });
        };
        let cells = self.column(want)?;
        if !matches!(want, ColumnRequest::Value(_)) {
            return Ok(cells);
        } else if let Some(example) = asked.rounded(&cells) {
            let error = Error::rounded_ids(&asked.shape.name, example);
            return Err(external(format!("{}: {error}", self.source)));
        }
        Ok(self.reader.columns[&want.column()].respelled(cells))
    }

    fn nulls(&mut self) -> ArrayRef {
        Arc::clone(self.nulls.get_or_insert_with(|| constant(None, self.rows)))
    }

    fn column(&mut self, want: ColumnRequest) -> Result<ArrayRef> {
        let LogColumn { shape, origin, .. } = &self.reader.columns[&want.column()];
        let array = match (origin, want, self.stored.get(&want)) {
            (Origin::Source, ..) => constant(Some(self.source), self.rows),
            (Origin::Literal(text), ..) => constant(Some(text), self.rows),
            (Origin::Derived(_), ..) => {
                let batch =
                    RecordBatch::try_from_iter([(&shape.name, self.value(want.column())?)])?;
                let leaf = leaves(batch.schema_ref().fields()).pop();
                let leaf =
                    leaf.ok_or_else(|| internal_datafusion_err!("a derived column is empty"))?;
                if let ColumnRequest::Value(_) = want {
                    leaf.text(&batch)?
                } else {
                    leaf.written(&batch)?
                }
            }
            (_, ColumnRequest::Typed(at), array) => {
                let nulls = || new_null_array(self.reader.typed(at).data_type(), self.rows);
                return Ok(array.cloned().unwrap_or_else(nulls));
            }
            (.., Some(array)) => Arc::clone(array),
            (.., None) => self.nulls(),
        };
        Ok(if *array.data_type() == text_type(shape.is_list) { array } else { into_lists(array) })
    }

    fn value(&mut self, at: usize) -> Result<ArrayRef> {
        if let Some(array) = self.values.get(&at) {
            return Ok(Arc::clone(array));
        }
        let array = match &self.reader.columns[&at] {
            LogColumn { origin: Origin::Derived(expression), .. } => self.evaluate(expression)?,
            column @ LogColumn { normalizer, shape, .. } => {
                let drops = column.sql_drops_point_zero;
                let texts = map_texts(&self.column(column.for_sql(at))?, |cell, text| {
                    normalizer.text(cell).map(|value| {
                        text.push_str(if drops {
                            unbraid_core::trim_point_zero(value)
                        } else {
                            value
                        })
                    })
                });
                cast(&texts, &plain_type(shape.is_list))?
            }
        };
        Ok(Arc::clone(self.values.entry(at).or_insert(array)))
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<ArrayRef> {
        let inputs =
            expression.inputs.iter().map(|(at, _)| self.value(*at)).collect::<Result<_>>()?;
        expression.evaluate(inputs, self.rows).map_err(|error| {
            external(format!("{}: in {}: {}", self.source, expression.sql, root_cause(&error)))
        })
    }
}
