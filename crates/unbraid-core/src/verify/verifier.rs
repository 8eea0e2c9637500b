//! Step 6: the instances of one rule.
//!
//! The graph that is searched has a node for each row of the C²MB in which both of the rule's
//! event sets are non-empty: each value that both columns hold. An event with two such values
//! is an edge. All events of a node are correlated, so the components are the instances.

use std::collections::BTreeMap;

use super::cells::Cells;
use super::members::{Member, write_members};
use super::search::Search;
use crate::bits::ones;
use crate::filter::Overlap;
use crate::interner::ValueId;
use crate::{AttributeId, Error, Result, Rule, RuleKind, Threshold};

/// The node of a value that the rule's columns do not share.
const NO_NODE: u32 = u32::MAX;

/// The counts by which a rule is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// Process instances.
    pub instances: u64,
    /// Events in those instances.
    pub correlated: u64,
    /// Events with a value in either of the rule's columns.
    pub non_null: u64,
}

impl Figures {
    /// Instances for each non-null event.
    pub fn pi_ratio(&self) -> f64 {
        self.instances as f64 / self.non_null as f64
    }

    /// Whether the instances are long enough for the rule to be interesting.
    pub fn within(&self, beta: Threshold) -> bool {
        self.pi_ratio() <= beta.get()
    }
}

/// A verified rule.
#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The rule.
    pub rule: Rule,
    /// What its columns have in common.
    pub overlap: Overlap,
    /// Its counts.
    pub figures: Figures,
    /// The events of its instances, if they were asked for. See
    /// [`read_members`](super::read_members).
    pub members: Option<Vec<u8>>,
}

/// Verifies rules one after another. A rule costs time in proportion to its own two columns,
/// whatever else the part holds.
pub(super) struct Verifier<'a> {
    columns: &'a BTreeMap<AttributeId, Vec<Cells>>,
    distinct: BTreeMap<AttributeId, Vec<ValueId>>,
    /// The node of each value under the current rule. All `NO_NODE` between rules.
    node_of: Vec<u32>,
    edges: Vec<[u32; 2]>,
    search: Search,
}

impl<'a> Verifier<'a> {
    /// `columns` have their batches in event order, and value ids below `values`.
    pub(super) fn new(columns: &'a BTreeMap<AttributeId, Vec<Cells>>, values: usize) -> Self {
        let mut seen = vec![0u64; values.div_ceil(64)];
        let mut distinct_in = |batches: &[Cells]| {
            for value in batches.iter().flat_map(|cells| &cells.values) {
                seen[value.index() / 64] |= 1 << (value.index() % 64);
            }
            let mut distinct = Vec::new();
            for (index, word) in seen.iter_mut().enumerate() {
                let bits = ones(std::mem::take(word));
                distinct.extend(bits.map(|bit| ValueId((64 * index + bit) as u32)));
            }
            distinct
        };
        Self {
            columns,
            distinct: columns.iter().map(|(&id, batches)| (id, distinct_in(batches))).collect(),
            node_of: vec![NO_NODE; values],
            edges: Vec::new(),
            search: Search::default(),
        }
    }

    pub(super) fn verify(
        &mut self,
        rule: Rule,
        members_within: Option<Threshold>,
    ) -> Result<Verdict> {
        let column = |id| self.columns.get(&id).ok_or(Error::DamagedBlock);
        let (left, right) = (column(rule.left())?, column(rule.right())?);
        let aligned = |(a, b): (&Cells, &Cells)| {
            (a.first_event, a.present.len()) == (b.first_event, b.present.len())
        };
        if left.len() != right.len() || !left.iter().zip(right).all(aligned) {
            return Err(Error::DamagedBlock);
        }

        let shared = intersection(&self.distinct[&rule.left()], &self.distinct[&rule.right()]);
        (0..).zip(&shared).for_each(|(node, value)| self.node_of[value.index()] = node);

        let out_of = match rule.kind() {
            RuleKind::Key => left.iter().map(|cells| cells.values.len()).sum(),
            RuleKind::Reference => {
                rule.attributes().map(|id| self.distinct[&id].len()).fold(0, usize::max)
            }
        };
        let overlap = Overlap { shared: shared.len() as u64, out_of: out_of as u64 };

        let mut figures = Figures::default();
        // Each correlated event, with one of its nodes.
        let mut anchors = Vec::new();
        self.edges.clear();
        for (left, right) in left.iter().zip(right) {
            let (mut a, mut b) = (Cursor::new(left), Cursor::new(right));
            for word in 0..left.present.len() {
                let in_a = a.advance(word, &self.node_of, &mut self.edges);
                let in_b = match rule.kind() {
                    RuleKind::Key => 0,
                    RuleKind::Reference => b.advance(word, &self.node_of, &mut self.edges),
                };
                self.edges.extend(ones(in_a & in_b).map(|bit| [a.nodes[bit], b.nodes[bit]]));
                figures.correlated += u64::from((in_a | in_b).count_ones());
                figures.non_null +=
                    u64::from((left.present[word] | right.present[word]).count_ones());
                if members_within.is_some() {
                    anchors.extend(ones(in_a | in_b).map(|bit| {
                        let node = if in_a >> bit & 1 == 1 { a.nodes[bit] } else { b.nodes[bit] };
                        (left.first_event + (64 * word + bit) as u64, node)
                    }));
                }
            }
        }
        shared.iter().for_each(|value| self.node_of[value.index()] = NO_NODE);

        let instances = self.search.run(shared.len() as u32, &self.edges)?;
        figures.instances = u64::from(instances);
        let members = members_within.filter(|&beta| figures.within(beta)).map(|_| {
            let mut first_event = vec![u64::MAX; instances as usize];
            write_members(anchors.into_iter().map(|(event, node)| {
                let instance = &mut first_event[self.search.component(node)];
                *instance = event.min(*instance);
                Member { instance: *instance, event }
            }))
        });
        Ok(Verdict { rule, overlap, figures, members: members.transpose()? })
    }
}

/// The values in both of two sorted lists. It has no branch that depends on the data.
fn intersection(a: &[ValueId], b: &[ValueId]) -> Vec<ValueId> {
    let mut both = vec![ValueId::default(); a.len().min(b.len())];
    let (mut i, mut j, mut found) = (0, 0, 0);
    while let (Some(&x), Some(&y)) = (a.get(i), b.get(j)) {
        both[found] = x;
        found += usize::from(x == y);
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    both.truncate(found);
    both
}

/// Reads a column 64 events at a time.
struct Cursor<'a> {
    present: &'a [u64],
    values: &'a [ValueId],
    lengths: Option<&'a [u32]>,
    /// A node of each of the current events that has one.
    nodes: [u32; 64],
}

impl<'a> Cursor<'a> {
    fn new(cells: &'a Cells) -> Self {
        let lengths = cells.lengths.as_deref();
        Self { present: &cells.present, values: &cells.values, lengths, nodes: [NO_NODE; 64] }
    }

    /// Moves to the next word, and returns a bit for each of its events that has a node. An
    /// event with several nodes in this column adds the edges that join them.
    #[inline]
    fn advance(&mut self, word: usize, node_of: &[u32], edges: &mut Vec<[u32; 2]>) -> u64 {
        let present = self.present[word];
        let events = present.count_ones() as usize;
        let mut found = 0;
        let Some(lengths) = &mut self.lengths else {
            let (values, rest) = self.values.split_at(events);
            self.values = rest;
            for (bit, value) in ones(present).zip(values) {
                self.nodes[bit] = node_of[value.index()];
                found |= u64::from(self.nodes[bit] != NO_NODE) << bit;
            }
            return found;
        };
        let (current, rest) = lengths.split_at(events);
        *lengths = rest;
        for (bit, &length) in ones(present).zip(current) {
            let (list, rest) = self.values.split_at(length as usize);
            self.values = rest;
            let mut nodes = list.iter().map(|it| node_of[it.index()]).filter(|&it| it != NO_NODE);
            if let Some(first) = nodes.next() {
                self.nodes[bit] = first;
                found |= 1 << bit;
                edges.extend(nodes.map(|other| [first, other]));
            }
        }
        found
    }
}
