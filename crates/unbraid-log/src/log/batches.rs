//! Stages streams of Arrow batches, each under a name.

use datafusion::arrow::array::{RecordBatch, RecordBatchReader};
use datafusion::arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::runtime::Handle;
use unbraid_formats::{PIECE_ROWS, PieceWriter, ReadOptions, with_object_lists};

use super::files::Opened;
use super::unpack::Unpacked;
use super::{Files, Log, WorkDir};
use crate::task::spawned_blocking;
use crate::{Error, Result};

/// A piece is checked for its size after so many rows.
const SLICE_ROWS: usize = 1 << 13;

/// Arrow batches, which are read once.
pub type BatchReader = Box<dyn RecordBatchReader + Send>;

impl Log {
    /// Reads each stream to its end, and stages it in `work` as if it were a file of that name. So several may be
    /// related tables. Events are numbered in the order of the streams and of their rows.
    pub async fn from_batches(
        streams: Vec<(String, BatchReader)>,
        options: &ReadOptions,
        work: &WorkDir,
    ) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut unpacked = Unpacked::default();
        for (name, reader) in streams {
            let schema = reader.schema();
            // The producer may block, and encoding takes longer than reading, so each runs on threads of its own.
            let runs = stream::try_unfold(
                Runs { reader, rest: None, is_first: true },
                async |mut runs| {
                    spawned_blocking(move || Ok::<_, Error>(runs.next()?.map(|run| (run, runs))))
                        .await?
                },
            );
            let staged = runs.map_ok(|run| {
                let (name, schema, work) = (name.clone(), schema.clone(), work.clone());
                let staging = spawned_blocking(move || stage(&name, schema, &run, &work));
                async { staging.await? }
            });
            let mut staged = staged.try_buffered(cores).boxed();
            while let Some(files) = staged.try_next().await? {
                unpacked.files.extend(files);
            }
        }
        Self::new(Files::new(unpacked, Vec::new(), work)?, options).await
    }
}

/// Cuts a stream into runs of batches that each fill a piece. A stream with no rows has one run.
struct Runs {
    reader: BatchReader,
    rest: Option<RecordBatch>,
    is_first: bool,
}

impl Runs {
    fn next(&mut self) -> Result<Option<Vec<RecordBatch>>> {
        let (mut run, mut room) = (Vec::new(), PIECE_ROWS);
        while room > 0
            && let Some(batch) =
                self.rest.take().map(Ok).or_else(|| self.reader.next()).transpose()?
        {
            let taken = batch.num_rows().min(room).min(SLICE_ROWS);
            self.rest =
                (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            run.push(batch.slice(0, taken));
            room -= taken;
        }
        Ok((std::mem::take(&mut self.is_first) || room < PIECE_ROWS).then_some(run))
    }
}

/// Text is read as it would be in a file of delimited text, from which it has often come.
fn stage(
    name: &str,
    schema: SchemaRef,
    run: &[RecordBatch],
    work: &WorkDir,
) -> Result<Vec<Opened>> {
    let schema = with_object_lists(&RecordBatch::new_empty(schema))?.schema();
    let (mut writer, mut pieces) = (PieceWriter::new(&schema), Vec::new());
    if !writer.has_columns() {
        return Err(Error::NoColumns);
    }
    for batch in run {
        pieces.extend(writer.write(&with_object_lists(batch)?)?);
    }
    pieces.extend(writer.finish()?);
    let open =
        |piece: Vec<u8>| work.stage(name, &piece[..], &ReadOptions::default(), &Handle::current());
    let files = pieces.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
    files.iter().zip(run).take(1).for_each(|((_, file), first)| file.find_members(first));
    Ok(files)
}
