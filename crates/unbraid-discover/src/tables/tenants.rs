//! Ids that repeat because each tenant counts its own.

use foldhash::{HashMap, HashSet};
use unbraid_core::AttributeId;
use unbraid_core::cases::{Cell, Events, NO_TIME, Rows};

use super::spec::TableSpec;

/// A column of the tenant, which is a part of each key. Most tables have it, and rows that have one id and differ in it are
/// different records. Those that differ in a version or a batch are one record, and so have a time in common.
pub(super) fn tenant(events: &Events, rows: &Rows, spec: &TableSpec) -> Option<AttributeId> {
    let (sent, tables) = (HashSet::from_iter(spec.attributes()), || 0..spec.tables.len());
    let ids = Vec::from_iter(spec.attributes().filter(|&id| spec.column(id).is_repeated_id));
    let beside = |id: AttributeId, column: AttributeId| {
        spec.namesake(spec.column(id).table, column).filter(|own| *own != id && sent.contains(own))
    };
    let is_common = |&column: &AttributeId| {
        2 * tables().filter_map(|table| spec.namesake(table, column)).count() > spec.tables.len()
    };
    let has_times = |id: &AttributeId| spec.shape.times[spec.column(*id).table] > 0;
    let is_tenant = |&column: &AttributeId| {
        let mut all = Repeats::default();
        let telling = ids.iter().filter(|&id| has_times(id) || !ids.iter().any(has_times));
        for (id, own) in telling.filter_map(|&id| Some((id, beside(id, column)?))) {
            all.add(events, rows, id, own);
        }
        all.are_of_tenants()
    };
    let columns = ids.iter().flat_map(|&id| spec.columns_of(spec.column(id).table));
    let mut columns = Vec::from_iter(columns.filter(is_common));
    columns.sort_by_key(|&column| spec.column(column).distinct);
    let mut tried = HashSet::default();
    columns
        .into_iter()
        .filter(|&it| tried.insert(spec.column(it).name.to_lowercase()))
        .find(is_tenant)
}

/// The rows that have the id of an earlier one, seen by one further column.
#[derive(Default)]
struct Repeats {
    /// Those that are another record than the first with that id,
    others: u64,
    /// and those of them that the column tells from it.
    told_apart: u64,
    /// Those that it tells from the first, though they are that record.
    split: u64,
}

impl Repeats {
    fn add(&mut self, events: &Events, rows: &Rows, id: AttributeId, column: AttributeId) {
        let (mut firsts, column) = (HashMap::default(), events.track(column));
        events.track(id).for_each(|Cell { event: row, value }| {
            let first = *firsts.entry(value).or_insert(row);
            let differs = column.of(row) != column.of(first);
            let mut times = rows.times_of(row).iter().zip(rows.times_of(first)).peekable();
            // With no time, only the column tells.
            let is_other = match times.peek() {
                Some(_) => row != first && times.all(|(a, b)| a != b || *a == NO_TIME),
                None => differs,
            };
            self.others += u64::from(is_other);
            self.told_apart += u64::from(is_other && differs);
            self.split += u64::from(!is_other && differs);
        });
    }

    /// The user who made a row tells most apart too, but not all.
    fn are_of_tenants(&self) -> bool {
        self.told_apart > self.split && 100 * self.told_apart >= 99 * self.others
    }
}

/// The rows that have the `key` of an earlier one.
pub(super) fn repeats(events: &Events, spec: &TableSpec, key: &[AttributeId]) -> u64 {
    match *key {
        [id] => spec.column(id).cells - spec.column(id).distinct,
        [id, tenant] if spec.column(id).is_repeated_id => {
            let mut seen = HashSet::default();
            events.track(id).for_each(|cell| {
                seen.insert((cell.value, events.track(tenant).of(cell.event).first()));
            });
            spec.column(id).cells.saturating_sub(seen.len() as u64)
        }
        _ => 0,
    }
}
