//! From the columns of a rule to its cells, each in the shard of its value.

use super::shuffle_file::{Kind, ShuffleWriter};
use super::{CaseTally, Receipt, SplitLayout, Store};
use crate::texts::{Text, append_text};
use crate::{AttributeId, CaseRule, Column, Error, Result, Term};

/// The sides of a term on which a cell is. That of a key is on both.
const SIDES: [u64; 2] = [1, 2];
pub(super) const BOTH: u64 = 3;

/// Whether a cell is to be sent, given the value in its first column.
type Filter<'a> = &'a dyn Fn(&[u8]) -> bool;

/// Sends each cell of a rule to the shard of its value. The value of a cell is its term's number and
/// its tuple, so that only those meet which the rule compares.
pub struct Scatter {
    shape: SplitLayout,
    rule: CaseRule<AttributeId>,
    cells: ShuffleWriter,
    tally: CaseTally,
}

impl Scatter {
    /// With nothing sent yet.
    pub fn new(shape: SplitLayout, rule: CaseRule<AttributeId>) -> Self {
        Self {
            shape,
            rule,
            cells: ShuffleWriter::new(shape, 0, Kind::Cells),
            tally: CaseTally::default(),
        }
    }

    /// Sends a batch of so many `rows`, or what passes a `filter`. `columns` must have every attribute of the rule.
    pub fn send(
        &mut self,
        store: &dyn Store,
        first_event: u64,
        rows: usize,
        columns: &[Column<'_>],
        filter: Option<Filter<'_>>,
    ) -> Result<()> {
        let (terms, mut has_value) = (self.rule.terms(), vec![false; rows]);
        for (term_number, term) in (0u32..).zip(terms) {
            for (side, &bits) in sides(term, terms).iter().enumerate() {
                self.tally.has_sides |= bits != BOTH;
                let tuple = term.side(side).map(|&id| column(columns, id));
                let tuple = tuple.collect::<Result<Vec<_>>>()?;
                let others: Vec<_> = tuple[1..].iter().map(|column| by_row(column)).collect();
                let mut record = record(self.shape, term_number)?;
                let (prefix, mut outcome) = (record.len(), Ok(()));
                tuple[0].for_each(|row, entry| {
                    let Some(first) = tuple[0].value(entry).map(Text::bytes) else { return };
                    if outcome.is_err() || filter.is_some_and(|passes| !passes(first)) {
                        return;
                    }
                    record.truncate(prefix);
                    for values in &others {
                        let Some(value) = values[row] else { return };
                        append_text(&mut record, value.bytes());
                    }
                    record.extend_from_slice(first);
                    has_value[row] = true;
                    self.tally.cells += 1;
                    let event = first_event + row as u64;
                    outcome = self.cells.send_cell(store, event << 2 | bits, &mut record);
                });
                outcome?;
            }
        }
        self.tally.non_null += has_value.iter().filter(|&&is_filled| is_filled).count() as u64;
        Ok(())
    }

    /// Sends each entry of a dictionary once, with the number of its cells in place of an event. Every term must be a key on one column.
    pub fn send_counts(&mut self, store: &dyn Store, columns: &[Column<'_>]) -> Result<()> {
        // A record has room only for the number of an event. Lists may hold a value more often, which then takes several.
        let most = self.shape.events.max(1);
        for (term_number, term) in (0u32..).zip(self.rule.terms()) {
            debug_assert!(term.is_key() && term.0.len() == 1);
            let column = column(columns, term.0[0][0])?;
            let mut record = record(self.shape, term_number)?;
            let (prefix, mut outcome) = (record.len(), Ok(()));
            column.for_each_used(|entry, uses| {
                let Some(value) = column.value(entry) else { return };
                record.truncate(prefix);
                record.extend_from_slice(value.bytes());
                let mut left = u64::from(uses);
                while left > 0 && outcome.is_ok() {
                    outcome = self.cells.send_cell(store, left.min(most) << 2 | BOTH, &mut record);
                    left = left.saturating_sub(most);
                }
            });
            outcome?;
        }
        Ok(())
    }

    /// Stores what is left.
    pub fn finish(self, store: &dyn Store) -> Result<Receipt> {
        Ok(Receipt { shuffle_files: self.cells.finish(store)?, tally: self.tally })
    }
}

/// How each side of one of `all` terms is sent. A reference and the keys of both its sides together link all cells of a value. So
/// the reference is then sent as one key over its two sides, and those keys are not sent.
fn sides(term: &Term<AttributeId>, all: &[Term<AttributeId>]) -> &'static [u64] {
    let has_keys =
        |term: &Term<_>| !term.is_key() && term.keys().iter().all(|key| all.contains(key));
    match term.is_key() {
        true if all.iter().any(|other| has_keys(other) && other.keys().contains(term)) => &[],
        true => &[BOTH],
        false if has_keys(term) => &[BOTH; 2],
        false => &SIDES,
    }
}

/// The start of a cell's record: room for its event, and the number of its term.
fn record(shape: SplitLayout, term_number: u32) -> Result<Vec<u8>> {
    Ok(postcard::to_extend(&term_number, vec![0; shape.number_bytes()])?)
}

fn column<'a, 'b>(columns: &'b [Column<'a>], id: AttributeId) -> Result<&'b Column<'a>> {
    columns.iter().find(|column| column.attribute() == id).ok_or(Error::DamagedBlock)
}

/// The value of each row, in a column of single values.
fn by_row<'a>(column: &Column<'a>) -> Vec<Option<Text<'a>>> {
    let mut values = vec![None; column.rows()];
    column.for_each(|row, entry| values[row] = column.value(entry));
    values
}
