//! One file of a log, in any format that can be split.

use std::sync::{Arc, OnceLock};

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use encoding_rs::UTF_8;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};
use unbraid_text::Extractor;

use crate::delimited::{DelimitedFile, DrawnTable, Head};
use crate::embedded::{self, Member};
use crate::encoding::encoding_of;
use crate::entries::TextFile;
use crate::object::Object;
use crate::parquet::ParquetFile;
use crate::signature::{HEAD_BYTES, Signature, signature};
use crate::text::{TextColumn, constant};
use crate::{
    Batches, ColumnRequest, Flawed, Location, MAX_COLUMNS, Problem, ReadCost, ReadOptions, Result,
    Split, TableLayout, TextBatch, TextFormat, TypedField, hive, object_lists,
};

/// So many cells of a column of batches are searched for JSON objects.
const SAMPLED_CELLS: usize = 1000;

/// A file whose format and columns are known.
///
/// It is bound to the version of the file that was opened, and fails to read any other.
#[derive(Debug)]
pub struct LogFile {
    object: Object,
    columns: Vec<TextColumn>,
    /// The values of the last few columns, which come from the names of the folders.
    partitions: Vec<Option<String>>,
    notes: Vec<String>,
    format: Format,
    members: OnceLock<Vec<Member>>,
}

#[derive(Debug)]
enum Format {
    Delimited(DelimitedFile),
    Parquet(ParquetFile),
    Text(TextFile),
}

impl LogFile {
    /// Reads the header or footer of the file at `path`, which the user calls `name`. A folder
    /// in that name which is called `column=value` adds a column.
    ///
    /// Any format but plain Parquet and delimited text in UTF-8 is [`Problem::Unsplittable`].
    pub async fn open(
        store: Arc<dyn ObjectStore>,
        path: &Path,
        name: &str,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::new(Object::open(store, path, name).await?, options).await
    }

    /// The same for a file on this machine, which it reads directly, or on S3.
    pub async fn open_at(location: &Location, name: &str, options: &ReadOptions) -> Result<Self> {
        Self::new(Object::open_at(location, name).await?, options).await
    }

    async fn new(object: Object, options: &ReadOptions) -> Result<Self> {
        let growing = object.growing(options.outline.as_ref().map(|outline| outline.size()));
        let head = growing.read(0..HEAD_BYTES).await?;
        let encoding = encoding_of(&head, options.encoding.as_deref());
        let (is_utf8, mut notes) = (encoding.is_ok_and(|encoding| encoding == UTF_8), Vec::new());
        let mut members = Vec::new();
        let (format, columns) =
            match signature(&head, options).map_err(|error| object.error(error))? {
                Signature::Parquet => {
                    let file =
                        ParquetFile::open(&object, options.table_file.clone(), &mut notes).await?;
                    let columns = file.columns();
                    (Format::Parquet(file), columns)
                }
                _ if options.table_file.is_some() => return Err(object.error(Problem::NoFooter)),
                Signature::Text(TextFormat::Delimited)
                    if is_utf8 && DrawnTable::of(&head, options).is_none() =>
                {
                    let (file, Head { names, braced_cells }) =
                        DelimitedFile::open(&object, head, options, &mut notes).await?;
                    members = embedded::members(&braced_cells);
                    let column = |name: String| TextColumn {
                        is_list: object_lists::is_list(&name),
                        ..TextColumn::plain(name)
                    };
                    (Format::Delimited(file), names.into_iter().map(column).collect())
                }
                Signature::Text(TextFormat::Text) if is_utf8 => {
                    if head.trim_ascii().is_empty() && head.len() as u64 == object.size() {
                        return Err(object.error(Problem::Empty));
                    }
                    return Self::of_text(TextFile::open(&growing, options).await?, growing);
                }
                _ => return Err(object.error(Problem::Unsplittable)),
            };
        Self::with_columns(object, format, columns, notes, members)
    }

    fn of_text(file: TextFile, object: Object) -> Result<Self> {
        let columns = file.columns();
        Self::with_columns(object, Format::Text(file), columns, Vec::new(), Vec::new())
    }

    fn with_columns(
        object: Object,
        format: Format,
        mut columns: Vec<TextColumn>,
        mut notes: Vec<String>,
        members: Vec<Member>,
    ) -> Result<Self> {
        if columns.len() > MAX_COLUMNS {
            return Err(object.error(Problem::TooManyColumns(columns.len())));
        }
        crate::names::make_distinct(columns.iter_mut().map(|column| &mut column.name), &mut notes);
        let mut partitions = Vec::new();
        for (name, value) in hive::partitions(&object.name) {
            if columns.iter().all(|column| column.name != name) {
                columns.push(TextColumn::plain(name));
                partitions.push(value);
            }
        }
        let members = if members.is_empty() { OnceLock::new() } else { members.into() };
        Ok(Self { object, columns, partitions, notes, format, members })
    }

    /// The same text log, with the columns of this grammar. `None` for any other format.
    pub fn with_grammar(&self, extractor: &Arc<Extractor>) -> Option<Result<Self>> {
        let Format::Text(file) = &self.format else { return None };
        let mut file = file.clone();
        file.extractor = Some(Arc::clone(extractor));
        Some(Self::of_text(file, self.object.clone()))
    }

    /// The number of its lines, if it is a text log.
    pub fn lines(&self) -> Option<u64> {
        let Format::Text(file) = &self.format else { return None };
        Some(file.lines())
    }

    /// Of a text log, runs of entries from all over it with about so many `lines` in all.
    pub async fn sample(&self, lines: u64) -> Result<Vec<Vec<String>>> {
        let Format::Text(file) = &self.format else { return Ok(Vec::new()) };
        file.sample(&self.object, lines).await
    }

    /// Those that it was opened with, and what opens it again as it is now.
    pub fn pinned(&self, options: &ReadOptions) -> ReadOptions {
        let mut options = ReadOptions { learner: None, ..options.clone() };
        if let Format::Text(file) = &self.format {
            (options.format, options.outline) =
                (Some(TextFormat::Text), Some(Arc::clone(&file.outline)));
            options.grammars.entries.clone_from(&file.extractor);
        }
        options
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.object.name
    }

    /// Where the file is, and which version was opened.
    pub fn meta(&self) -> &ObjectMeta {
        &self.object.meta
    }

    /// The columns, whose names are distinct.
    pub fn columns(&self) -> &[TextColumn] {
        &self.columns
    }

    /// The values of the JSON objects in the cells of its first rows.
    pub fn members(&self) -> &[Member] {
        self.members.get().map_or(&[], Vec::as_slice)
    }

    /// For a file that was staged from Arrow batches: takes the members from its `first` rows, as delimited text would.
    pub fn find_members(&self, first: &RecordBatch) {
        let position =
            |name: &str| self.columns.iter().position(|column| column.name == name.trim());
        let texts =
            first.schema_ref().fields().iter().zip(first.columns()).filter_map(|(field, cells)| {
                let cells = field.data_type().is_string().then(|| cast(cells, &DataType::Utf8))?;
                Some((position(field.name())?, cells.ok()?))
            });
        let mut braced = Vec::new();
        for (column, cells) in texts {
            let cells =
                cells.as_string::<i32>().iter().flatten().map(str::trim).take(SAMPLED_CELLS);
            braced.extend(
                cells.filter(|cell| cell.starts_with('{')).map(|cell| (column, cell.to_owned())),
            );
        }
        self.members.get_or_init(|| embedded::members(&braced));
    }

    /// The fields that can also be read with their own type.
    pub fn typed_fields(&self) -> Vec<TypedField> {
        let Format::Parquet(file) = &self.format else { return Vec::new() };
        let mut fields = file.typed_fields();
        for TypedField { field, columns } in &mut fields {
            // A name may have been trimmed, or made distinct.
            let first = &self.columns[columns.start].name;
            if !first.starts_with(&format!("{}.", field.name())) {
                field.set_name(first);
            }
        }
        fields
    }

    /// What was guessed about the file that a user might not expect.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Of delimited text, where its table lies.
    pub fn layout(&self) -> Option<TableLayout> {
        let Format::Delimited(file) = &self.format else { return None };
        Some(file.layout)
    }

    /// The rows that were set aside, under [`ReadOptions::keeps_everything`].
    pub fn flawed(&self) -> &[Flawed] {
        match &self.format {
            Format::Delimited(file) => &file.flawed,
            Format::Parquet(_) | Format::Text(_) => &[],
        }
    }

    /// Whether no line break ends its last row, so that this may be half written. It is known only
    /// under [`ReadOptions::keeps_everything`].
    pub fn has_open_row(&self) -> bool {
        matches!(&self.format, Format::Delimited(file) if file.has_open_row)
    }

    /// Divides the file, without reading it, into splits of about `bytes` stored bytes. A Parquet
    /// file gives its row groups, which are cut further only to reach `at_least` splits.
    ///
    /// Delimited text is cut at line breaks, on the guess that they end rows. A wrong guess
    /// always shows as an error that [needs a survey](crate::Error::needs_survey).
    pub fn splits(&self, bytes: u64, at_least: usize) -> Vec<Split> {
        match &self.format {
            Format::Delimited(file) => file.splits(bytes),
            Format::Parquet(file) => file.splits(at_least),
            Format::Text(file) => file.splits(bytes),
        }
    }

    /// The rows of a split, and the bytes of their row group before compression, if the format tells without reading it.
    pub fn split_size(&self, split: &Split) -> Option<(usize, usize)> {
        let Format::Parquet(file) = &self.format else { return None };
        Some(((split.end - split.start) as usize, file.group_bytes(split)))
    }

    /// Like [`Self::splits`], but reads delimited text from start to end. It either gives splits
    /// that will parse, or fails with the line of the first flaw.
    pub async fn survey(&self, bytes: u64, at_least: usize) -> Result<Vec<Split>> {
        match &self.format {
            Format::Delimited(file) => file.survey(&self.object, bytes, None).await,
            Format::Parquet(_) | Format::Text(_) => Ok(self.splits(bytes, at_least)),
        }
    }

    /// What reading the columns with some names costs. Delimited text is in splits of a few MiB.
    pub fn read_cost(&self, is_read: &dyn Fn(&str) -> bool) -> ReadCost {
        let is_read = |at: usize| is_read(&self.columns[at].name);
        match &self.format {
            Format::Parquet(file) => file.read_cost(&self.object, is_read),
            Format::Delimited(_) | Format::Text(_) => {
                let columns = (0..self.columns.len()).filter(|&at| is_read(at)).count() as u64;
                let total = self.object.size();
                ReadCost { fixed: 4 * total.min(4 << 20), per_row: 4 * columns, total }
            }
        }
    }

    /// The first of the requests that give the same cells as this. Text is the same however it is asked for.
    pub fn canonical(&self, want: ColumnRequest) -> ColumnRequest {
        match (&self.format, want) {
            (Format::Parquet(_), ColumnRequest::Typed(_)) => want,
            (Format::Parquet(file), _) if file.has_two_texts(want.column()) => want,
            _ => ColumnRequest::Value(want.column()),
        }
    }

    /// Reads what is `wanted`, in batches of at most `batch_rows` events.
    pub async fn read(
        &self,
        split: Split,
        wanted: &[ColumnRequest],
        batch_rows: usize,
    ) -> Result<Batches> {
        let (object, stored) = (&self.object, self.columns.len() - self.partitions.len());
        let is_text = !matches!(self.format, Format::Parquet(_));
        let key = |want| self.canonical(want);
        let mut distinct: Vec<_> =
            wanted.iter().copied().map(key).filter(|request| request.column() < stored).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let columns = Vec::from_iter(distinct.iter().map(|request| request.column()));
        let batches = match &self.format {
            Format::Delimited(file) => file.read(object, split, &columns, batch_rows).await?,
            Format::Text(file) => file.read(object, split, &columns, batch_rows).await?,
            Format::Parquet(file) => file.read(object, split, &distinct, batch_rows).await?,
        };
        let source = |&want: &ColumnRequest| {
            distinct
                .binary_search(&key(want))
                .map_err(|_| self.partitions[want.column() - stored].clone())
        };
        let sources: Vec<_> = wanted.iter().map(source).collect();
        let is_list = |request: &ColumnRequest| is_text && self.columns[request.column()].is_list;
        let lists: Vec<_> =
            (0..distinct.len()).filter(|&place| is_list(&distinct[place])).collect();
        Ok(Box::new(batches.map(move |batch| {
            let TextBatch { rows, mut columns } = batch?;
            lists.iter().for_each(|&place| columns[place] = object_lists::parse(&columns[place]));
            let columns = sources.iter().map(|source| match source {
                Ok(place) => Arc::clone(&columns[*place]),
                Err(value) => constant(value.as_deref(), rows),
            });
            Ok(TextBatch { rows, columns: columns.collect() })
        })))
    }
}
