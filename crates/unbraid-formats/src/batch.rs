//! What a reader is asked for, and what it gives.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::Field;

use crate::Result;

/// How to read the column at a position.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum ColumnRequest {
    /// As the text by which it compares.
    Value(usize),
    /// As text that is as near as can be to what the file has.
    Written(usize),
    /// As the whole [`TypedField`] that it is in.
    Typed(usize),
}

impl ColumnRequest {
    /// The same form of another column.
    pub fn of(self, column: usize) -> Self {
        match self {
            Self::Value(_) => Self::Value(column),
            Self::Written(_) => Self::Written(column),
            Self::Typed(_) => Self::Typed(column),
        }
    }

    /// The position of its column.
    pub fn column(self) -> usize {
        let (Self::Value(column) | Self::Written(column) | Self::Typed(column)) = self;
        column
    }
}

/// A field of a Parquet file that is not just text.
#[derive(Clone, Debug)]
pub struct TypedField {
    /// Its name and type.
    pub field: Field,
    /// The positions of the columns that it gives.
    pub columns: Range<usize>,
}

/// An estimate of the memory that it takes to read some columns, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadCost {
    /// What one reader holds, whatever the size of its batches.
    pub fixed: u64,
    /// What it holds for each row of a batch.
    pub per_row: u64,
    /// The text of all batches together.
    pub total: u64,
}

impl ReadCost {
    /// A batch is not made smaller than this to save memory.
    pub const MIN_BATCH_ROWS: u64 = 1 << 10;

    /// The cost of reading one thing after another.
    pub fn then(self, next: Self) -> Self {
        let (fixed, per_row) = (self.fixed.max(next.fixed), self.per_row.max(next.per_row));
        Self { fixed, per_row, total: self.total.saturating_add(next.total) }
    }
}

/// Consecutive events of one file. The unit of the range is up to the format.
pub type Split = Range<u64>;

/// Consecutive events, with the columns that were asked for.
#[derive(Debug)]
pub struct TextBatch {
    /// The number of events.
    pub rows: usize,
    /// The columns.
    pub columns: Vec<ArrayRef>,
}

/// The batches of a split, in order. They are decoded on demand.
pub type Batches = Box<dyn Iterator<Item = Result<TextBatch>> + Send>;

/// The size of the fewest equal batches, of at most `limit` rows, that hold `rows` rows.
pub fn even_batch(rows: usize, limit: usize) -> usize {
    let rows = rows.max(1);
    rows.div_ceil(rows.div_ceil(limit.max(1)))
}
