//! The columns of a table of files, from all its rows.
//!
//! DataFusion looks at the first thousand. It then reads a column that is empty in those as null, and
//! cuts the decimals off later JSON numbers. It also cuts CSV at line breaks inside quotes.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::csv::reader::Format;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::arrow::error::ArrowError;
use datafusion::common::parsers::CompressionTypeVariant;
use datafusion::common::{exec_datafusion_err, plan_err};
use datafusion::config::CsvOptions;
use datafusion::datasource::file_format::csv::CsvFormat;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::json::JsonFormat;
use datafusion::datasource::listing::ListingTableConfig;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio_util::io::{StreamReader, SyncIoBridge};
use unbraid_log::fault::external;

use super::exact::{json_schema, keep_csv_ids};

/// `config` has its format.
pub(super) async fn with_schema(
    config: ListingTableConfig,
    state: &SessionState,
) -> Result<ListingTableConfig> {
    let (Some(mut options), Some(first)) = (config.options.clone(), config.table_paths.first())
    else {
        return config.infer_schema(state).await;
    };
    let (store, mut files) = (state.runtime_env().object_store(first)?, Vec::new());
    for url in &config.table_paths {
        let listed = url.list_all_files(state, store.as_ref(), &options.file_extension).await?;
        files.extend(
            listed.try_collect::<Vec<_>>().await?.into_iter().filter(|object| object.size > 0),
        );
    }
    if files.is_empty() {
        return config.infer_schema(state).await;
    }
    if let Some(json) =
        options.format.downcast_ref::<JsonFormat>().map(|json| json.options().clone())
    {
        if json.newline_delimited {
            let schema = of_json_lines(store, files, json.compression).await?;
            return Ok(config.with_schema(Arc::new(schema)));
        }
        let same = JsonFormat::default().with_options(json);
        options.format = Arc::new(same.with_schema_infer_max_rec(usize::MAX));
    }
    let schema = match options.format.downcast_ref::<CsvFormat>() {
        Some(csv) => {
            let mut csv = csv.options().clone();
            csv.has_header.get_or_insert(state.config_options().catalog.has_header);
            let schema = of_csv(store.as_ref(), &files, &mut csv).await?;
            options.format = Arc::new(CsvFormat::default().with_options(csv));
            Arc::new(schema)
        }
        None => options.format.infer_schema(state, &store, &files).await?,
    };
    Ok(config.with_listing_options(options).with_schema(schema))
}

/// The files count as one, since the types of each alone may not merge.
async fn of_json_lines(
    store: Arc<dyn ObjectStore>,
    files: Vec<ObjectMeta>,
    compression: CompressionTypeVariant,
) -> Result<Schema> {
    let texts = stream::iter(files).then(move |file| {
        let store = Arc::clone(&store);
        async move {
            let end = stream::iter([Ok(Bytes::from_static(b"\n"))]);
            text_of(store.as_ref(), &file, compression).await.map(|bytes| bytes.chain(end))
        }
    });
    let text = BufReader::new(blocking(texts.try_flatten().boxed()));
    let inferring = tokio::task::spawn_blocking(move || json_schema(text));
    let advice = "a table is JSON Lines with no byte order mark; pass other JSON to label_cases";
    let inferred = inferring.await.map_err(external)?;
    inferred.map_err(|why| match why {
        // Arrow would list the two types in their `Debug` text.
        ArrowError::JsonError(why) if why.contains("found: ") || why.starts_with("Incompatible type") => {
            exec_datafusion_err!("a key has an object or a list in one row and another kind of value in the next; pass such JSON to label_cases")
        }
        ArrowError::JsonError(why) => exec_datafusion_err!("{why}; {advice}"),
        other => other.into(),
    })
}

async fn text_of(
    store: &dyn ObjectStore,
    file: &ObjectMeta,
    compression: CompressionTypeVariant,
) -> Result<BoxStream<'static, Result<Bytes>>> {
    let bytes = store.get(&file.location).await?.into_stream().err_into().boxed();
    FileCompressionType::from(compression).convert_stream(bytes)
}

fn blocking(text: BoxStream<'static, Result<Bytes>>) -> impl Read + Send + 'static {
    SyncIoBridge::new(StreamReader::new(text.map_err(io::Error::other)))
}

/// Notes in `options` whether cells have line breaks, since a file without any can be read in parallel.
async fn of_csv(
    store: &dyn ObjectStore,
    files: &[ObjectMeta],
    options: &mut CsvOptions,
) -> Result<Schema> {
    let has_header = options.has_header == Some(true);
    let mut format = Format::default()
        .with_truncated_rows(options.truncated_rows == Some(true))
        .with_header(has_header)
        .with_delimiter(options.delimiter)
        .with_quote(options.quote);
    format = options.escape.into_iter().fold(format, Format::with_escape);
    format = options.comment.into_iter().fold(format, Format::with_comment);
    format = options.terminator.into_iter().fold(format, Format::with_terminator);

    let mut fields = Vec::<Field>::new();
    for file in files {
        let format = format.clone();
        let text = blocking(text_of(store, file, options.compression).await?);
        let mut text = Lines { text, begun: 0, is_inside: false };
        let inferring = tokio::task::spawn_blocking(move || {
            format.infer_schema(&mut text, None).map(|schema| (schema, text.begun))
        });
        let inferred = inferring.await.map_err(external)?;
        let ((own, rows), lines) =
            inferred.map_err(|why| exec_datafusion_err!("{}: {why}", file.location))?;
        if lines > rows + usize::from(has_header) {
            options.newlines_in_values = Some(true);
        }

        let own = own.fields().iter().map(|field| &**field);
        if fields.is_empty() {
            fields.extend(own.cloned());
        } else if own.clone().map(Field::name).eq(fields.iter().map(Field::name)) {
            for (field, own) in fields.iter_mut().zip(own) {
                field.set_data_type(wider(field.data_type(), own.data_type()));
            }
        } else {
            // Cells are read by their position.
            return plan_err!(
                "{} has other columns than {}; pass such files to label_cases",
                file.location,
                files[0].location
            );
        }
    }
    // Whether an integer would be rounded depends on the type that all the files give its column.
    for file in files {
        let (format, text) =
            (format.clone(), blocking(text_of(store, file, options.compression).await?));
        let checking = tokio::task::spawn_blocking(move || {
            keep_csv_ids(&mut fields, format, text).map(|()| fields)
        });
        let checked = checking.await.map_err(external)?;
        fields = checked.map_err(|why| exec_datafusion_err!("{}: {why}", file.location))?;
    }
    Ok(Schema::new(fields))
}

fn wider(a: &DataType, b: &DataType) -> DataType {
    use DataType::{Date32, Float64, Int64, Null, Timestamp, Utf8};
    match (a, b) {
        (Null, other) | (other, Null) => other.clone(),
        (Int64, Float64) | (Float64, Int64) => Float64,
        (Date32 | Timestamp(..), Date32 | Timestamp(..)) => {
            let unit = |data_type: &DataType| {
                if let Timestamp(unit, _) = data_type { Some(*unit) } else { None }
            };
            unit(a).max(unit(b)).map_or(Date32, |unit| Timestamp(unit, None))
        }
        _ if a == b => a.clone(),
        _ => Utf8,
    }
}

/// Counts the lines of a text as it is read.
struct Lines<R> {
    text: R,
    begun: usize,
    is_inside: bool,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        for &byte in &buffer[..length] {
            self.begun += usize::from(!self.is_inside);
            self.is_inside = byte != b'\n';
        }
        Ok(length)
    }
}
