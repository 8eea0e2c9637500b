//! Joins the pieces of a run to each other and to the cases that are known.

use std::ops::Range;
use std::time::Duration;

use foldhash::HashSet;
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;
use unbraid_core::cases::{NO_TIME, suffix};
use xxhash_rust::xxh3::xxh3_64;

use crate::id::{Id, NAME, Terms};
use crate::ledger::Known;
use crate::records::Case;

/// The number of a case, or of a group, that has none yet.
const UNNUMBERED: i64 = i64::MAX;

/// The pieces of a run and then the known cases, as nodes, with the ids between them.
pub(crate) struct Graph {
    nodes: Vec<Case>,
    /// The nodes below this are pieces.
    pub(crate) pieces: u32,
    /// Each id with each node that has it, ascending.
    pub(crate) holders: Vec<(Id, u32)>,
}

/// The cases that a graph makes.
#[derive(Default)]
pub(crate) struct Stitched {
    pub(crate) cases: Vec<Case>,
    /// For each, whether it has a piece.
    pub(crate) has_grown: Vec<bool>,
    /// The cases of each group, which are in the order of time.
    pub(crate) groups: Vec<Range<usize>>,
    /// The position of the case of each node.
    pub(crate) case_of: Vec<u32>,
    /// The name of each known case that has joined an older one, with the position of that.
    pub(crate) merges: Vec<(String, u32)>,
    /// The same for groups, as they are stored.
    pub(crate) joined: Vec<Case>,
}

impl Graph {
    /// It takes the cases out of `known`.
    pub(crate) fn new(
        mut nodes: Vec<Case>,
        mut holders: Vec<(Id, u32)>,
        known: &mut Known,
    ) -> Self {
        let pieces = nodes.len() as u32;
        nodes.iter_mut().for_each(|piece| (piece.group, piece.number) = (UNNUMBERED, UNNUMBERED));
        let earlier = known.links.iter();
        holders.extend(earlier.filter_map(|it| Some((it.id, pieces + known.case_of(it)? as u32))));
        // This merges the two runs that it has.
        holders.sort();
        nodes.append(&mut known.cases);
        Self { nodes, pieces, holders }
    }

    /// It uses the nodes up. New cases are numbered from `next` on, in the order of time, and get no `former` name.
    pub(crate) fn stitch(
        &mut self,
        terms: &Terms<'_>,
        max_gap: Option<Duration>,
        former: &HashSet<String>,
        next: &mut i64,
    ) -> Stitched {
        let roots = self.connect(terms);
        let place = |(node, case): (u32, &Case)| (roots[node as usize], case.start, node);
        let mut order = Vec::from_iter((0..).zip(&self.nodes).map(place));
        order.par_sort_unstable();
        let mut all = Stitched { case_of: vec![0; order.len()], ..Stitched::default() };
        let (mut new, mut members, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for connected in order.chunk_by(|a, b| a.0 == b.0) {
            groups.clear();
            groups.extend(connected.iter().map(|it| self.nodes[it.2 as usize].group));
            groups.sort_unstable();
            groups.dedup();
            let joined = |&group: &i64| Case { group, joined: Some(groups[0]), ..Case::default() };
            all.joined.extend(groups[1..].iter().filter(|&&it| it != UNNUMBERED).map(joined));

            let first = all.cases.len();
            self.split(connected.iter().map(|it| it.2), max_gap, &mut members);
            for members in members.chunk_by(|a, b| a.0 == b.0) {
                let (at, head) = (all.cases.len(), self.unite(members, &mut all));
                all.cases[at].group = groups[0];
                new.extend((head < self.pieces).then_some((all.cases[at].start, head, at)));
            }
            all.groups.push(first..all.cases.len());
        }

        new.par_sort_unstable();
        let taken = self.pieces_with_taken_names();
        for (_, head, at) in new {
            let case = &mut all.cases[at];
            (case.number, *next) = (*next, *next + 1);
            let mark = || suffix(xxh3_64(&case.number.to_le_bytes()));
            let is_taken = taken.contains(&head) || former.contains(&case.name);
            case.name.extend(is_taken.then(mark));
        }
        for group in &all.groups {
            let cases = &mut all.cases[group.clone()];
            if cases[0].group == UNNUMBERED {
                let number = cases[0].number;
                cases.iter_mut().for_each(|case| case.group = number);
            }
        }
        all
    }

    /// For each node, one that stands for its group.
    fn connect(&self, terms: &Terms<'_>) -> Vec<u32> {
        let mut forest = UnionFind::new(self.nodes.len());
        for holders in self.holders.chunk_by(|a, b| a.0.meets(b.0)) {
            let ((first, node), (last, _)) = (holders[0], holders[holders.len() - 1]);
            if terms.joining().contains(&first.term())
                && terms.sides(first.term()) == (first.side()..last.side() + 1)
            {
                holders[1..].iter().for_each(|other| _ = forest.union(node, other.1));
            }
        }
        for (node, pair) in (self.pieces..).zip(self.nodes[self.pieces as usize..].windows(2)) {
            if pair[0].group == pair[1].group {
                forest.union(node, node + 1);
            }
        }
        forest.into_labeling()
    }

    /// Replaces `members` by the `nodes` of a group, which are in the order of time, each after the number of its case
    /// there. A piece with no time goes on with the latest known case, or else with the first.
    fn split(
        &self,
        nodes: impl Iterator<Item = u32>,
        max_gap: Option<Duration>,
        members: &mut Vec<(u32, u32)>,
    ) {
        members.clear();
        let (mut case, mut reach, mut latest_known) = (0, None::<i64>, 0);
        for node in nodes {
            let Case { start, end, .. } = self.nodes[node as usize];
            if start == NO_TIME {
                members.push((if node < self.pieces { latest_known } else { 0 }, node));
                continue;
            }
            let pause = reach.map_or(0, |reach| start.saturating_sub(reach).max(0) as u128);
            case += u32::from(max_gap.is_some_and(|gap| pause > gap.as_micros()));
            reach = reach.max(Some(end));
            latest_known = if node < self.pieces { latest_known } else { case };
            members.push((case, node));
        }
        members.sort_by_key(|member| member.0);
    }

    /// Adds the case that some nodes make, and gives the one whose name it has: the oldest known case, or else the first piece.
    fn unite(&mut self, members: &[(u32, u32)], all: &mut Stitched) -> u32 {
        let (nodes, at) = (members.iter().map(|member| member.1), all.cases.len() as u32);
        let oldest = nodes.clone().min_by_key(|&node| self.nodes[node as usize].number);
        let head = oldest.unwrap_or(members[0].1);
        let mut case = std::mem::take(&mut self.nodes[head as usize]);
        for node in nodes.clone().filter(|&node| node != head) {
            let other = std::mem::take(&mut self.nodes[node as usize]);
            case.add(other.events, other.start, other.end);
            // A retired case that comes back may have its own name twice.
            all.merges.extend(
                (node >= self.pieces && other.name != case.name).then_some((other.name, at)),
            );
        }
        nodes.clone().for_each(|node| all.case_of[node as usize] = at);
        all.has_grown.push(nodes.clone().any(|node| node < self.pieces));
        all.cases.push(case);
        head
    }

    fn pieces_with_taken_names(&self) -> HashSet<u32> {
        let names = self.holders.chunk_by(|a, b| a.0 == b.0).filter(|it| it[0].0.term() == NAME);
        let taken = names.filter(|holders| holders[holders.len() - 1].1 >= self.pieces);
        taken.flatten().map(|holder| holder.1).collect()
    }
}
