//! The order of hits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::scope::{Evidence, Scope, by_group, group};
use fixedbitset::Block;

use crate::bits::{Bits, in_several, ones};
use crate::correlate::Layer;
use crate::tally::Tally;
use crate::{Budget, Rank, Result};

/// BM25's constants, as Lucene has them.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// With more terms than this, every hit is scored.
const FEW_TERMS: usize = 8;

/// A hit. The best is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranked {
    pub(crate) terms: Reverse<u16>,
    /// The narrowest scope in which all those terms lie together.
    pub(crate) within: Rank,
    /// The bits of a float that is not negative, which are ordered as it is.
    score: Reverse<u32>,
    pub(crate) first: u32,
    pub(crate) layer: Option<usize>,
}

impl Ranked {
    pub(crate) fn score(&self) -> f32 {
        f32::from_bits(self.score.0)
    }
}

/// The `count` best hits, in order.
pub(crate) fn best(
    evidence: &Evidence<'_>,
    scopes: &[Scope<'_>],
    count: usize,
) -> Result<Vec<Ranked>> {
    let mut heap = BinaryHeap::new();
    for scope in scopes.iter().filter(|scope| scope.total > 0 && count > 0) {
        offer(evidence, scope, count, &mut heap)?;
    }
    Ok(heap.into_sorted_vec())
}

fn offer(
    evidence: &Evidence<'_>,
    scope: &Scope<'_>,
    count: usize,
    heap: &mut BinaryHeap<Ranked>,
) -> Result<()> {
    let (state, layer) = (evidence.state, scope.layer);
    let (units, all_bytes) = match layer.map(|at| evidence.layer(at)) {
        Some(layer) => (layer.live.len(), layer.length),
        None => (state.catalog.len(), state.catalog.length),
    };
    let per_byte = K1 * B * units as f32 / all_bytes.max(1) as f32;
    let terms: Vec<_> = (evidence.wanted())
        .map(|(at, term)| {
            let (tally, having) = (&scope.tallies[at], scope.tallies[at].bits.len() as f32);
            (tally, term.weight * (1.0 + (units as f32 - having + 0.5) / (having + 0.5)).ln())
        })
        .collect();
    let closeness = layer
        .filter(|_| terms.len() > 1)
        .map(|at| Closeness::new(evidence, at, &scope.hits))
        .transpose()?;

    let length = |unit: u32| match layer {
        Some(at) => evidence.layer(at).groups[unit].length as f32,
        None => state.catalog.lengths[unit] as f32,
    };

    // Most hits are turned down a word at a time by their terms, and the rest by their length alone.
    let mut worst = heap.peek().filter(|_| heap.len() >= count).copied();
    for (at, mut word) in scope.hits.words() {
        evidence.budget.check()?;
        let mut longest = f32::INFINITY;
        if let Some(worst) = worst.filter(|_| terms.len() <= FEW_TERMS) {
            let [enough, more] = with_terms(&terms, at, worst.terms.0.into());
            word &= enough;
            if word & more == 0 && worst.within == Rank::Event && worst.score() > 0.0 {
                longest =
                    (damping_for(&terms, at, word, worst.score()) - K1 * (1.0 - B)) / per_byte;
            }
        }
        for unit in ones(at, word).filter(|&unit| length(unit) <= longest) {
            let damping = K1 * (1.0 - B) + per_byte * length(unit);
            let (mut number, mut score) = (0, 0.0f32);
            for (tally, weight) in terms.iter().filter(|(tally, _)| tally.bits.has(unit)) {
                let times = tally.times(unit) as f32;
                (number, score) = (number + 1, score + weight * times / (times + damping));
            }
            let hit = Ranked {
                terms: Reverse(number),
                within: closeness
                    .as_ref()
                    .map_or(Rank::Event, |closeness| closeness.within(unit, number)),
                score: Reverse(score.to_bits()),
                first: layer.map_or(unit, |_| group(state, layer, unit).first),
                layer,
            };
            if worst.is_none_or(|worst| hit < worst) {
                heap.push(hit);
                if heap.len() > count {
                    heap.pop();
                }
                worst = heap.peek().filter(|_| heap.len() >= count).copied();
            }
        }
    }
    Ok(())
}

/// In the word at a position, those that have at least `count` of a few terms, and those that have more.
fn with_terms(terms: &[(&Tally, f32)], at: usize, count: usize) -> [Block; 2] {
    let mut at_least = [0; FEW_TERMS + 2];
    at_least[0] = Block::MAX;
    for (seen, (tally, _)) in terms.iter().enumerate() {
        let has = tally.word(at)[0];
        (0..=seen).rev().for_each(|fewer| at_least[fewer + 1] |= at_least[fewer] & has);
    }
    [at_least[count], at_least[count + 1]]
}

/// A damping above which none of the hits in `word` reaches `score`.
fn damping_for(terms: &[(&Tally, f32)], at: usize, word: Block, score: f32) -> f32 {
    let (mut weight, mut times) = (0.0, 1.0f32);
    for (tally, own) in terms {
        let [once, twice] = tally.word(at).map(|bits| bits & word != 0);
        if twice && tally.has_more() {
            return f32::INFINITY;
        }
        weight += if once { *own } else { 0.0 };
        times = times.max(if twice { 2.0 } else { 1.0 });
    }
    // The margin covers rounding.
    times * (1.001 * weight / score - 1.0)
}

/// For each group of a layer, the most terms that one of its events has, and one of its correlations.
struct Closeness {
    in_event: Vec<u16>,
    /// Empty if the layer is a set.
    in_correlation: Vec<u16>,
}

impl Closeness {
    fn new(evidence: &Evidence<'_>, at: usize, hits: &Bits) -> Result<Self> {
        let (layer, sets) = (evidence.layer(at), evidence.state.sets_under(at));
        let tallies = || evidence.wanted().map(|(at, _)| &evidence.tallies[at]);
        let mut in_event = vec![0; layer.groups.len()];
        let terms: Vec<_> = tallies().map(|tally| &tally.bits).collect();
        most(&terms, &mut in_event, layer, hits, evidence.budget, |event| event)?;

        let mut in_correlation = vec![0; if sets.is_empty() { 0 } else { layer.groups.len() }];
        for set in sets.iter().map(|&at| evidence.layer(at)) {
            let terms: Vec<_> = tallies()
                .map(|tally| Ok(by_group(tally, set, evidence.budget)?.bits))
                .collect::<Result<_>>()?;
            let first = |group: u32| set.groups[group].first;
            most(
                &terms.iter().collect::<Vec<_>>(),
                &mut in_correlation,
                layer,
                hits,
                evidence.budget,
                first,
            )?;
        }
        Ok(Self { in_event, in_correlation })
    }

    fn within(&self, group: u32, terms: u16) -> Rank {
        if terms <= self.in_event[group as usize].max(1) {
            Rank::Event
        } else if self.in_correlation.get(group as usize).is_none_or(|&most| terms <= most) {
            Rank::Correlation
        } else {
            Rank::Bridge
        }
    }
}

/// Raises `best` for each hit to the terms of any part of it that has several. `event` gives one of a
/// part's events.
fn most(
    terms: &[&Bits],
    best: &mut [u16],
    layer: &Layer,
    hits: &Bits,
    budget: &Budget,
    event: impl Fn(u32) -> u32,
) -> Result<()> {
    in_several(terms.iter().copied()).iter().try_for_each(|part| {
        if let Some(group) = layer.group_of(event(part)).filter(|&group| hits.has(group)) {
            let count = terms.iter().filter(|term| term.has(part)).count() as u16;
            best[group as usize] = best[group as usize].max(count);
        }
        budget.check()
    })
}
