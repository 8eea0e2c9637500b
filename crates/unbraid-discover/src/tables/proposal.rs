//! Columns that may be foreign keys, each with a sample of the rows that it would link.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use unbraid_core::AttributeId;
use unbraid_core::bits::BitSet;
use unbraid_core::cases::{Cell, Events};

use super::names::Names;
use super::spec::{ColumnHint, ForeignKey, TableSpec, cost};
use super::values::Fit;
use crate::chain::surprise;
use unbraid_core::random::Random;

/// So many cells of a column stand for it.
const SAMPLE: usize = 2048;
/// A key has so many columns at most, which are among the first so many of its table.
const TUPLE: usize = 3;
const LEADING_COLUMNS: usize = 6;
/// So many columns of another table are tried for each column of such a key.
const ALTERNATIVES: usize = 4;
/// The key has this share of the values of a column that refers to it alone. The rest are orphans.
pub(super) const CONTAINED: f64 = 0.8;

pub(super) struct Proposal {
    pub(super) key: ForeignKey,
    /// Each row of the sample that names one, with that row.
    pub(super) links: Vec<[u32; 2]>,
    /// The share of the column's values that name one.
    pub(super) contained: f64,
    pub(super) fit: Fit,
    /// The bits that it takes to name a row by each value.
    pub(super) cost: f64,
    /// As [`Names::affinity`].
    pub(super) affinity: f64,
    /// Whether its values are the numbers that its own table gives its rows.
    pub(super) is_counter: bool,
    /// Whether it is the key of its own table, so that any gaps in it may be rows that were deleted.
    pub(super) is_own_key: bool,
    /// Whether it names rows of its own table.
    pub(super) is_within: bool,
}

pub(super) struct Proposer<'a> {
    events: &'a Events,
    spec: &'a TableSpec,
    names: &'a Names<'a>,
    /// The column of the tenant in one of the tables.
    tenant: Option<AttributeId>,
    integers: Vec<Option<i64>>,
    samples: HashMap<AttributeId, Vec<Cell>>,
}

/// The row that has each value of a key.
struct Index {
    rows: HashMap<[u32; TUPLE], u32>,
    /// The values of its first column, ascending, if nearly all are integers.
    integers: Option<Vec<i64>>,
}

impl<'a> Proposer<'a> {
    pub(super) fn new(
        events: &'a Events,
        spec: &'a TableSpec,
        names: &'a Names<'a>,
        tenant: Option<AttributeId>,
    ) -> Self {
        let sample = |id| (id, sample(events, id, events.track(id).values().len(), |_| true));
        let samples = Vec::from_iter(spec.attributes()).into_par_iter().map(sample).collect();
        Self { events, spec, names, tenant, integers: events.integers(), samples }
    }

    /// The first columns of a table that tell its rows apart together, or else none.
    pub(super) fn tuple_key(&self, table: usize) -> Vec<AttributeId> {
        let rows = self.spec.tables[table].rows;
        let is_part = |id: &AttributeId| {
            let column = self.spec.column(*id);
            column.cells == rows && column.distinct > 1 && self.samples.contains_key(id)
        };
        let parts =
            Vec::from_iter(self.spec.columns_of(table).filter(is_part).take(LEADING_COLUMNS));
        let mut subsets = Vec::from_iter(
            (0..1u32 << parts.len())
                .filter(|subset| (2..=TUPLE as u32).contains(&subset.count_ones())),
        );
        subsets.sort_by_key(|subset| (subset.count_ones(), *subset));
        let columns = |subset: u32| {
            let mut own = Vec::from_iter(
                (0..parts.len()).filter(|at| subset >> at & 1 == 1).map(|at| parts[at]),
            );
            own.sort_by_key(|&id| std::cmp::Reverse(self.spec.column(id).distinct));
            own
        };
        let is_unique = |key: &Vec<AttributeId>| {
            let (mut seen, mut is_unique) = (HashSet::default(), true);
            self.events.track(key[0]).for_each(|cell| {
                is_unique = is_unique && seen.insert(self.tuple(key, cell.event));
            });
            is_unique
        };
        subsets.into_iter().map(columns).find(is_unique).unwrap_or_default()
    }

    /// For the declared keys, the inclusions of the spec, and the `keys` of all tables.
    pub(super) fn all(&self, keys: &[Vec<AttributeId>]) -> Vec<Proposal> {
        let mut wanted = Vec::from_iter(self.spec.declared.iter().map(|key| (key.clone(), None)));
        if !self.spec.is_settled {
            let single = |&(child, key, shared)| {
                let key = ForeignKey { child: vec![child], parent: vec![key], when: None };
                self.with_tenant(key)
                    .map(|key| (Some(shared).filter(|_| key.child.len() == 1), key))
            };
            let singles = self.spec.inclusions.iter().filter_map(single);
            wanted.extend(singles.map(|(shared, key)| (key, shared)));
            let tuples = keys.iter().filter(|key| key.len() > 1 && !self.is_one_id(key));
            let conditionals =
                self.conditionals(keys).into_iter().flat_map(|it| self.with_tenant(it));
            let others = tuples.flat_map(|key| self.tuples(key)).chain(conditionals);
            wanted.extend(others.map(|key| (key, None)));
        }
        wanted.sort_by(|a, b| (&a.0.parent, &a.0).cmp(&(&b.0.parent, &b.0)));
        wanted.dedup_by(|a, b| a.0 == b.0);
        let for_one_key = |own: &[(ForeignKey, Option<u64>)]| {
            let samples = Vec::from_iter(own.iter().map(|(key, _)| self.sample_of(key)));
            let index = self.index(&own[0].0.parent, samples.iter().flatten());
            let each = own.iter().zip(&samples);
            Vec::from_iter(
                each.map(|((key, shared), cells)| self.propose(key, *shared, cells, &index)),
            )
        };
        wanted.par_chunk_by(|a, b| a.0.parent == b.0.parent).flat_map_iter(for_one_key).collect()
    }

    /// A column that may be a key, with that of the tenant if its values repeat.
    pub(super) fn qualified(&self, id: AttributeId) -> Vec<AttributeId> {
        let ColumnHint { table, cells, distinct, .. } = *self.spec.column(id);
        let tenant = self.tenant_of(table).filter(|&tenant| tenant != id && distinct < cells);
        [id].into_iter().chain(tenant).collect()
    }

    fn tenant_of(&self, table: usize) -> Option<AttributeId> {
        self.spec.namesake(table, self.tenant?).filter(|id| self.samples.contains_key(id))
    }

    /// Whether a key is one column, apart from that of the tenant.
    fn is_one_id(&self, key: &[AttributeId]) -> bool {
        key.first().is_some_and(|&id| key.len() == 1 || self.qualified(id) == key)
    }

    /// A foreign key of one column, with the tenant if its parent needs that. `None` if the child has none.
    fn with_tenant(&self, mut key: ForeignKey) -> Option<ForeignKey> {
        key.parent = self.qualified(key.parent[0]);
        if key.parent.len() > 1 {
            let own = self.tenant_of(self.spec.column(key.child[0]).table);
            key.child.push(own.filter(|&id| id != key.child[0])?);
        }
        Some(key)
    }

    /// The columns of other tables that have the values of each column of `key`.
    fn tuples(&self, key: &[AttributeId]) -> Vec<ForeignKey> {
        let held = |&id: &AttributeId| {
            BitSet::new(self.events.distinct(), self.events.track(id).values().iter().copied())
        };
        let (held, own) = (Vec::from_iter(key.iter().map(held)), self.spec.column(key[0]).table);
        let mut found = Vec::new();
        for table in (0..self.spec.tables.len()).filter(|&table| table != own && key.len() <= TUPLE)
        {
            let mut tuples = vec![Vec::new()];
            for (&part, held) in key.iter().zip(&held) {
                let is_included = |id: &AttributeId| {
                    let cells = self.samples.get(id).map_or(&[][..], Vec::as_slice);
                    2 * cells.iter().filter(|cell| held.has(cell.value)).count() > cells.len()
                };
                let mut fitting = Vec::from_iter(self.spec.columns_of(table).filter(is_included));
                let unlikeness = |id: AttributeId| {
                    let [own, other] = [id, part].map(|id| self.spec.column(id));
                    (own.name != other.name, own.distinct.abs_diff(other.distinct))
                };
                fitting.sort_by_key(|&id| unlikeness(id));
                fitting.truncate(ALTERNATIVES);
                let longer = |tuple: &Vec<_>| {
                    let free = fitting.iter().filter(|id| !tuple.contains(*id));
                    Vec::from_iter(free.map(|&id| [&tuple[..], &[id]].concat()))
                };
                tuples = tuples.iter().flat_map(longer).collect();
            }
            found.extend(tuples.into_iter().map(|child| ForeignKey {
                child,
                parent: key.to_vec(),
                when: None,
            }));
        }
        found
    }

    /// For each text that names a table, the columns beside it.
    fn conditionals(&self, keys: &[Vec<AttributeId>]) -> Vec<ForeignKey> {
        let mut found = Vec::new();
        for column in self.spec.attributes() {
            for (text, table) in
                self.names.tables_in(column).filter(|it| self.is_one_id(&keys[it.1]))
            {
                let beside = self.spec.columns_of(self.spec.column(column).table);
                let ids = beside.filter(|id| {
                    self.samples.contains_key(id)
                        && self.spec.column(*id).texts.is_empty()
                        && !self.is_counter(*id)
                });
                found.extend(ids.map(|id| ForeignKey {
                    child: vec![id],
                    parent: vec![keys[table][0]],
                    when: Some((column, text.to_owned())),
                }));
            }
        }
        found
    }

    /// The cells of its first column, in the rows to which it applies.
    fn sample_of(&self, key: &ForeignKey) -> Vec<Cell> {
        let Some((column, text)) = &key.when else { return self.samples[&key.child[0]].clone() };
        let (value, track) = (
            self.events.values_where(|value| value == text.as_bytes()).next(),
            self.events.track(*column),
        );
        let rows = track.values().iter().filter(|&&own| Some(own) == value).count();
        sample(self.events, key.child[0], rows, |row| track.of(row).first() == value.as_ref())
    }

    fn tuple(&self, columns: &[AttributeId], row: u32) -> [u32; TUPLE] {
        let value = |at: usize| self.events.track(*columns.get(at)?).of(row).first().copied();
        std::array::from_fn(|at| value(at).unwrap_or(u32::MAX))
    }

    /// It has only the rows that start with the value of one of these cells.
    fn index<'c>(&self, key: &[AttributeId], wanted: impl Iterator<Item = &'c Cell>) -> Index {
        let is_wanted = BitSet::new(self.events.distinct(), wanted.map(|cell| cell.value));
        let (track, mut rows) = (self.events.track(key[0]), HashMap::default());
        track.for_each(|Cell { event, value }| {
            if is_wanted.has(value) {
                rows.entry(self.tuple(key, event)).or_insert(event);
            }
        });
        let integers = self.integers_among(track.values().iter().copied());
        let count =
            track.values().iter().filter(|&&value| self.integers[value as usize].is_some()).count();
        Index { rows, integers: (10 * count > 9 * track.values().len()).then_some(integers) }
    }

    /// The distinct ones, ascending.
    fn integers_among(&self, values: impl Iterator<Item = u32>) -> Vec<i64> {
        let mut integers = Vec::from_iter(values.filter_map(|value| self.integers[value as usize]));
        integers.sort_unstable();
        integers.dedup();
        integers
    }

    /// `shared` is how many values its two columns have in common, if that is known.
    fn propose(
        &self,
        key: &ForeignKey,
        shared: Option<u64>,
        cells: &[Cell],
        index: &Index,
    ) -> Proposal {
        let link =
            |cell: &Cell| Some([cell.event, *index.rows.get(&self.tuple(&key.child, cell.event))?]);
        let links =
            Vec::from_iter(cells.iter().filter_map(link).filter(|[child, parent]| child != parent));
        let [child, parent] = [key.child[0], key.parent[0]].map(|id| self.spec.column(id));
        // The tenant says nothing about which table an id belongs to.
        let is_one_id = self.is_one_id(&key.parent);
        let is_counter = is_one_id && self.is_counter(key.child[0]);
        let mut contained = match shared {
            Some(shared) => shared as f64 / child.distinct as f64,
            None => links.len() as f64 / cells.len().max(1) as f64,
        };
        let mut fit = match &index.integers {
            Some(known) => {
                let own = self.integers_among(cells.iter().map(|cell| cell.value));
                // An export of one period lacks the parents from before it.
                let older = own.partition_point(|value| Some(value) < known.first());
                if 2 * older < own.len() && !is_counter {
                    contained =
                        (contained * own.len() as f64 / (own.len() - older) as f64).min(1.0);
                }
                Fit::of_integers(&own, known)
            }
            None => Fit::of_texts(HashSet::from_iter(links.iter().map(|link| link[1])).len()),
        };
        if !is_one_id {
            fit.kind =
                self.bits_of_qualifiers(key, cells, index, contained).min(fit.kind.max(0.0) + 8.0);
        }
        let are_named_alike =
            || key.child.iter().zip(&key.parent).all(|(&a, &b)| self.names.affinity(a, b) > 0.0);
        let affinity = match &key.when {
            // The text says which table is meant, but not which column.
            Some(_) => 0.5 + 0.5 * f64::from(self.names.names_something(key.child[0])),
            None if !is_one_id && !are_named_alike() => 0.0,
            // Two tables may well call their counters alike.
            None if is_counter => self.names.by_table(key.child[0], key.parent[0]),
            None => self.names.affinity(key.child[0], key.parent[0]),
        };
        Proposal {
            key: key.clone(),
            links,
            contained,
            fit,
            cost: cost(self.spec.tables[parent.table].rows.min(parent.cells), contained),
            affinity,
            is_counter,
            is_own_key: is_one_id && self.spec.first_key(child.table) == Some(key.child[0]),
            is_within: child.table == parent.table,
        }
    }

    /// The bits saved because the other columns of a tuple go with its first, as they do not once they are shuffled.
    fn bits_of_qualifiers(
        &self,
        key: &ForeignKey,
        cells: &[Cell],
        index: &Index,
        contained: f64,
    ) -> f64 {
        let mut tuples =
            Vec::from_iter(cells.iter().map(|cell| self.tuple(&key.child, cell.event)));
        Random::new(1).shuffle(&mut tuples, &Vec::from_iter(0..cells.len() as u32));
        tuples.iter_mut().zip(cells).for_each(|(tuple, cell)| tuple[0] = cell.value);
        let hits = tuples.iter().filter(|tuple| index.rows.contains_key(*tuple)).count();
        let chance = (hits + 1) as f64 / (cells.len() + 1) as f64;
        if contained > chance { surprise(cells.len() as f64, contained, chance) } else { 0.0 }
    }

    /// Whether a column has each number of a range once, and is the key of its table or rises with the rows.
    fn is_counter(&self, id: AttributeId) -> bool {
        let column = self.spec.column(id);
        let numbers = Vec::from_iter(
            self.samples[&id].iter().filter_map(|cell| self.integers[cell.value as usize]),
        );
        let span =
            numbers.iter().max().zip(numbers.iter().min()).map(|(high, low)| high.abs_diff(*low));
        // A table may have lost a tenth of its rows.
        let is_key = self.spec.first_key(column.table) == Some(id);
        let lost = if is_key { column.distinct / 10 } else { 0 };
        column.may_be_key()
            && span.is_some_and(|span| span < column.distinct + lost)
            && (is_key || numbers.is_sorted())
    }
}

/// Cells of a column, spread evenly over the so many rows that are `wanted`.
fn sample(
    events: &Events,
    id: AttributeId,
    rows: usize,
    wanted: impl Fn(u32) -> bool,
) -> Vec<Cell> {
    let (step, mut seen, mut cells) = (rows.div_ceil(SAMPLE).max(1), 0, Vec::new());
    events.track(id).for_each(|cell| {
        if wanted(cell.event) {
            cells.extend((seen % step == 0).then_some(cell));
            seen += 1;
        }
    });
    cells
}
