//! The columns that a grammar takes from some texts.

use arrow::array::ArrayRef;
use unbraid_text::Extractor;

use crate::Problem;
use crate::text::TextBuilder;

/// A text column for each of the `outputs`, which are different positions among the extractor's columns.
pub fn extract<'a>(
    extractor: &Extractor,
    texts: impl ExactSizeIterator<Item = Option<&'a str>>,
    outputs: &[usize],
) -> Result<Vec<ArrayRef>, Problem> {
    let (rows, mut places) = (texts.len(), vec![0; extractor.columns().len()]);
    outputs.iter().enumerate().for_each(|(place, &at)| places[at] = place);
    let mut builders = Vec::from_iter(outputs.iter().map(|_| TextBuilder::new(rows)));
    let mut reader = extractor.reader(outputs.iter().copied());
    for (row, text) in texts.enumerate().filter_map(|(row, text)| Some((row, text?))) {
        reader.read(text, |column, cell| builders[places[column]].set(row, cell.as_bytes()));
    }
    builders.into_iter().map(|builder| finish(builder, rows)).collect()
}

pub(super) fn finish(builder: TextBuilder, rows: usize) -> Result<ArrayRef, Problem> {
    // A column can only fail by its size.
    builder
        .finish(rows, |text| String::from_utf8_lossy(text).into_owned())
        .map_err(|_| Problem::LongRow)
}
