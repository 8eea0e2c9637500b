//! Ids that repeat because each tenant counts its own, and positions, which each order counts for its items.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use unbraid_core::AttributeId;
use unbraid_core::cases::{Cell, Events, NO_TIME, Rows};

use super::names::Names;
use super::spec::TableSpec;
use crate::precision::quantile;

/// Any column of the tenant, and those of the repeated ids that only number the rows under another, as `item_no` does.
pub(super) fn tenant_and_positions(
    events: &Events,
    rows: &Rows,
    spec: &TableSpec,
) -> (Option<AttributeId>, Vec<AttributeId>) {
    let ids = spec.attributes().filter(|&id| spec.column(id).is_repeated_id);
    let mut positions = Vec::from_iter(ids.filter(|&id| is_position(events, spec, id, None)));
    let tenant = tenant(events, rows, spec, &positions);
    positions.retain(|&id| {
        let own = tenant.and_then(|tenant| spec.namesake(spec.column(id).table, tenant));
        own.is_none() || is_position(events, spec, id, own)
    });
    (tenant, positions)
}

/// Whether it is the lesser part of a key: more rows have its commonest value than it has values. One long order gives it many
/// values, and its counts are then those of an id with a few much changed records. Only a column that names the order tells the two apart.
/// Given the column of a `tenant`, those must be rows of one tenant.
fn is_position(
    events: &Events,
    spec: &TableSpec,
    id: AttributeId,
    tenant: Option<AttributeId>,
) -> bool {
    let commonest = tuples(events, id, [tenant]).into_values().max().unwrap_or(0);
    let (own, names) = (spec.column(id), LazyCell::new(|| Names::new(spec)));
    let is_parent =
        |&other: &AttributeId| spec.column(other).table == own.table && names.names_a_parent(other);
    let counts_rows_of = |parent: AttributeId| {
        let keys = |parent| tuples(events, id, [tenant, parent]).len() as u64;
        2 * commonest > spec.column(parent).distinct
            && commonest > quantile(tuples(events, parent, [tenant]).into_values(), 0.5)
            // The versions of one record have one parent, so that would tell few of its repeats apart.
            && 2 * keys(Some(parent)) > keys(None) + own.cells
    };
    commonest > own.distinct || spec.attributes().filter(is_parent).any(counts_rows_of)
}

/// The rows of each value of `id`, beside the values of any `others`.
fn tuples<const N: usize>(
    events: &Events,
    id: AttributeId,
    others: [Option<AttributeId>; N],
) -> HashMap<(u32, [Option<u32>; N]), u64> {
    let (mut rows, others) = (HashMap::default(), others.map(|id| Some(events.track(id?))));
    events.track(id).for_each(|Cell { event, value }| {
        *rows.entry((value, others.map(|it| it?.of(event).first().copied()))).or_default() += 1;
    });
    rows
}

/// A column of the tenant, which is a part of each key. Most tables have it, and rows that have one id and differ in it are
/// different records. Those that differ in a version or a batch are one record, and so have a time in common.
///
/// Among many small tenants, ids look like `positions`. But then the ids of several tables do.
fn tenant(
    events: &Events,
    rows: &Rows,
    spec: &TableSpec,
    positions: &[AttributeId],
) -> Option<AttributeId> {
    let (sent, tables) = (HashSet::from_iter(spec.attributes()), || 0..spec.tables.len());
    let ids = Vec::from_iter(spec.attributes().filter(|&id| spec.column(id).is_repeated_id));
    let beside = |id: AttributeId, column: AttributeId| {
        let own = spec.namesake(spec.column(id).table, column)?;
        let may_be_id = || !positions.contains(&id) || !is_position(events, spec, id, Some(own));
        (!spec.column(own).may_be_key() && sent.contains(&own) && may_be_id()).then_some((id, own))
    };
    let is_common = |&column: &AttributeId| {
        2 * tables().filter_map(|table| spec.namesake(table, column)).count() > spec.tables.len()
    };
    let has_times = |id: &AttributeId| spec.shape.times[spec.column(*id).table] > 0;
    let is_tenant = |&column: &AttributeId| {
        let mut all = Repeats::default();
        let own = Vec::from_iter(ids.iter().filter_map(|&id| beside(id, column)));
        let is_timed = own.iter().any(|(id, _)| has_times(id));
        for &(id, own) in own.iter().filter(|(id, _)| has_times(id) || !is_timed) {
            all.add(events, rows, id, own);
        }
        all.are_of_tenants() && !matches!(own[..], [(only, _)] if positions.contains(&only))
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
            tuples(events, id, [Some(tenant)]).into_values().map(|rows| rows - 1).sum()
        }
        _ => 0,
    }
}
