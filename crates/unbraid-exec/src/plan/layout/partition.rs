//! Output in a folder for each value of some columns, as Spark writes it.

use std::collections::BTreeMap;

use datafusion::arrow::array::{AsArray, UInt32Array};
use datafusion::arrow::compute::{cast, take_record_batch};
use datafusion::arrow::datatypes::DataType;
use unbraid_formats::partition_folder;
use unbraid_log::fault::external;
use unbraid_log::{Error, Result};

use super::{Layout, Piece};

/// The most folders that one run writes.
const MAX_PARTITIONS: usize = 10_000;

impl Layout {
    /// The columns of these `names` then stand in the names of folders, and not in the files.
    pub(crate) fn partition_by(&mut self, names: &[String]) -> Result<()> {
        let schema = self.schema();
        for name in names {
            let at = schema.index_of(name.trim()).map_err(|_| {
                let known = schema.fields().iter().map(|field| field.name().as_str());
                let hint = unbraid_common::similar(name, known)
                    .map(|it| format!("; did you mean {it:?}?"));
                Error::Partition(format!("it has no column {name:?}{}", hint.unwrap_or_default()))
            })?;
            if schema.field(at).data_type().is_nested() {
                return Err(Error::Partition(format!("{name:?} does not hold single values")));
            }
            self.partitioned.extend((!self.partitioned.contains(&at)).then_some(at));
        }
        if self.partitioned.len() == self.columns.len() {
            return Err(Error::Partition("that leaves no column for the files".to_owned()));
        }
        Ok(())
    }

    pub(crate) fn partition_names(&self) -> Vec<String> {
        self.partitioned.iter().map(|&at| self.columns[at].0.clone()).collect()
    }

    /// The rows of a piece for each folder.
    pub(crate) fn partitions(
        &self,
        piece: Piece,
    ) -> datafusion::error::Result<Vec<(String, Piece)>> {
        let batch = match piece {
            Piece::Rows(batch, keys) if self.partitioned.is_empty() => {
                return Ok(vec![(String::new(), Piece::Rows(self.following(batch)?, keys))]);
            }
            Piece::Rows(batch, _) => batch,
            Piece::Events(..) | Piece::Items(_) => return Ok(vec![(String::new(), piece)]),
        };
        let texts = self.partitioned.iter().map(|&at| cast(batch.column(at), &DataType::Utf8));
        let (texts, mut values) = (texts.collect::<Result<Vec<_>, _>>()?, Vec::new());
        let mut rows = BTreeMap::<Vec<Option<&str>>, Vec<u32>>::new();
        let mut columns = Vec::from_iter(texts.iter().map(|texts| texts.as_string::<i32>().iter()));
        for row in 0..batch.num_rows() as u32 {
            values.clear();
            values.extend(columns.iter_mut().map(|cells| cells.next().flatten()));
            match rows.get_mut(&values) {
                Some(known) => known.push(row),
                None => _ = rows.insert(values.clone(), vec![row]),
            }
        }
        Self::check_partitions(rows.len()).map_err(external)?;
        let stored = (0..self.columns.len()).filter(|at| !self.partitioned.contains(at));
        let stored = self.following(batch.project(&Vec::from_iter(stored))?)?;
        let piece = |(values, rows): (Vec<_>, Vec<_>)| {
            let names = self.partitioned.iter().map(|&at| &self.columns[at].0);
            let folders =
                names.zip(values).map(|(name, value)| partition_folder(name, value) + "/");
            Ok((
                folders.collect(),
                Piece::Rows(take_record_batch(&stored, &UInt32Array::from(rows))?, Vec::new()),
            ))
        };
        rows.into_iter().map(piece).collect()
    }

    pub(crate) fn check_partitions(count: usize) -> Result<()> {
        if count <= MAX_PARTITIONS {
            return Ok(());
        }
        Err(Error::Partition(format!("that takes more than the limit of {MAX_PARTITIONS} folders")))
    }
}
