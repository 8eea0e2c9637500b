//! An analysis as tables.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray};
use datafusion::error::Result;
use itertools::Itertools;
use unbraid_analysis::{Analysis, Case, Deviation, Name, Variant, Wait, case_id};

use crate::rows::Rows;

/// One of the tables of an [`Analysis`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnalysisTable {
    /// A row for each [`Wait`].
    Waits,
    /// A row for each [`Variant`].
    Variants,
    /// A row for each [`Deviation`].
    Deviations,
}

impl AnalysisTable {
    /// Its rows. With no analysis it has none, and the same columns.
    pub fn batch(self, analysis: Option<&Analysis>) -> Result<RecordBatch> {
        let columns = match self {
            Self::Waits => waits(analysis.map_or(&[], |analysis| &analysis.waits)),
            Self::Variants => variants(analysis.map_or(&[], |analysis| &analysis.variants)),
            Self::Deviations => deviations(analysis.map_or(&[], |analysis| &analysis.deviations)),
        };
        Ok(RecordBatch::try_from_iter_with_nullable(
            columns.into_iter().map(|(name, array)| (name, array, true)),
        )?)
    }
}

type Columns = Vec<(&'static str, ArrayRef)>;

fn waits(waits: &[Wait]) -> Columns {
    let rows = Rows(waits);
    vec![
        ("from_activity", rows.text(|row| &row.from_activity)),
        ("to_activity", rows.text(|row| &row.to_activity)),
        ("count", rows.count(|row| row.count)),
        ("share", rows.ratio(|row| row.share)),
        ("total_seconds", rows.ratio(|row| row.total_seconds)),
        ("mean_seconds", rows.ratio(|row| row.mean_seconds)),
        ("median_seconds", rows.ratio(|row| row.median_seconds)),
        ("p90_seconds", rows.ratio(|row| row.p90_seconds)),
        ("min_seconds", rows.ratio(|row| row.min_seconds)),
        ("max_seconds", rows.ratio(|row| row.max_seconds)),
    ]
}

fn variants(variants: &[Variant]) -> Columns {
    let rows = Rows(variants);
    vec![
        ("rank", Arc::new(Int64Array::from_iter_values(1..=variants.len() as i64))),
        ("sequence", rows.text(|row| sequence(row.sequence.iter(), 0, row.size))),
        ("size", rows.count(|row| row.size)),
        ("cases", rows.count(|row| row.cases)),
        ("share", rows.ratio(|row| row.share)),
        ("median_seconds", rows.ratio(|row| row.median_seconds)),
        ("example", rows.text(|row| case_id(row.example))),
    ]
}

fn deviations(deviations: &[Deviation]) -> Columns {
    let rows = Rows(deviations);
    let time = |Deviation { position, case, .. }: &Deviation| {
        case.events[position.map_or(0, |at| at - case.offset)].micros
    };
    let activities = |Case { events, offset, size, .. }: &Case| {
        sequence(events.iter().map(|it| &it.activity), *offset, *size)
    };
    vec![
        ("case_id", rows.text(|row| case_id(row.case.number))),
        ("kind", rows.text(|row| row.kind.to_string())),
        ("activity", rows.optional_text(|row| row.activity.as_ref())),
        ("reason", rows.text(|row| &row.reason)),
        (
            "time",
            Arc::new(
                TimestampMicrosecondArray::from_iter(deviations.iter().map(time))
                    .with_timezone("UTC"),
            ),
        ),
        ("size", rows.count(|row| row.case.size)),
        ("duration_seconds", rows.ratio(|row| row.case.duration_seconds)),
        ("sequence", rows.text(|row| activities(&row.case))),
    ]
}

/// Those activities of a case of this `size` that come after the first `offset`.
fn sequence<'a>(
    names: impl ExactSizeIterator<Item = &'a Name>,
    offset: usize,
    size: u64,
) -> String {
    let [before, after] =
        [offset > 0, ((offset + names.len()) as u64) < size].map(|is_cut| is_cut.then_some("…"));
    before.into_iter().chain(names.map(|name| &**name)).chain(after).join(" → ")
}
