//! References: whether two columns share values for a reason, and within what.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use unbraid_core::Term;
use unbraid_core::bits::BitSet;
use unbraid_core::cases::{Cell, Sides};
use unbraid_core::{AttributeId, Result, Rule};

use crate::candidate::Candidate;
use crate::chain::Chain;
use crate::counters::Numbers;
use crate::dataset::Dataset;
use crate::draw::Meetings;
use crate::excerpt::Question;
use crate::form::Form;
use crate::judge::Judge;
use crate::lanes::in_two_lanes;
use crate::parameters::MARGIN;
use unbraid_core::random::Random;

/// So many references are tried with qualifiers, each with so many in full.
const QUALIFIED: usize = 6;
const PROMOTED: usize = 3;

/// A pair is not tried if its values are in so many events each, on average.
const MOST_EVENTS: u64 = 20_000;

/// A pair is not tried if both its columns are in so many references that share more values.
const PER_COLUMN: usize = 2;

/// A pair of columns whose shared values may link events.
pub(crate) struct Reference {
    columns: [AttributeId; 2],
    /// For some of the shared values, the events that hold it in each column, in order.
    meetings: Vec<[Vec<u32>; 2]>,
    /// Whether one column names the rows of the other.
    points: bool,
    /// If their numbers are so dense that they may meet by chance: whether both sides have them in order.
    keeps_order: Option<bool>,
}

/// The pairs that may be references, and those whose integers seem to overlap by chance.
pub(crate) fn references(
    judge: Judge<'_>,
    pairs: &[(Rule, u64)],
) -> Result<(Vec<Reference>, Vec<Rule>)> {
    let (mut found, mut by_chance) = (Vec::<Reference>::new(), Vec::new());
    let is_open = |found: &[Reference], rule: Rule| {
        let uses = |id| found.iter().filter(|reference| reference.columns.contains(&id)).count();
        rule.attributes().any(|id| uses(id) < PER_COLUMN)
    };
    let mut rest = pairs.iter().copied();
    loop {
        let open = Vec::from_iter(rest.by_ref().filter(|pair| is_open(&found, pair.0)).take(2));
        if open.is_empty() {
            break;
        }
        let try_out = |(rule, shared)| Ok((rule, Trial::new(judge, rule, shared)?));
        for (rule, trial) in in_two_lanes(open, try_out)? {
            match trial {
                _ if !is_open(&found, rule) => {}
                Trial::Passed(reference) => found.push(reference),
                Trial::ByChance => by_chance.push(rule),
                Trial::Failed => {}
            }
        }
    }
    // The nth parcel is seldom of the nth order, if a parcel names its order and those come in another order.
    let shuffled = found.iter().filter(|reference| reference.keeps_order == Some(false));
    let named = HashSet::from_iter(shuffled.flat_map(|reference| reference.columns));
    found.retain(|reference| {
        reference.keeps_order != Some(true)
            || !reference.columns.iter().any(|id| named.contains(id))
    });
    Ok((found, by_chance))
}

/// What a pair of columns turns out to be.
enum Trial {
    Passed(Reference),
    /// Their integers seem to overlap by chance.
    ByChance,
    Failed,
}

impl Trial {
    /// They have so many values in common.
    fn new(judge: Judge<'_>, rule: Rule, shared: u64) -> Result<Self> {
        let (dataset, columns) = (judge.dataset, [rule.left(), rule.right()]);
        let mut traits = columns.map(|id| dataset.columns[&id]);
        traits.sort_by_key(|column| column.distinct);
        let [fewer, more] = traits;
        if traits.iter().any(|column| column.form != Form::Id || column.distinct < 2)
            || (fewer.cells + more.cells) / more.distinct > MOST_EVENTS
        {
            return Ok(Self::Failed);
        }
        let contained = shared as f64 / fewer.distinct as f64;
        let points = contained >= 0.8 && traits.iter().any(|column| column.is_unique());
        let mut reference = Reference {
            columns,
            meetings: meetings(dataset, columns, shared)?,
            points,
            keeps_order: None,
        };
        if reference.is_copy() {
            return Ok(Self::Failed);
        }
        let spreads = fewer.spread.zip(more.spread);
        if spreads.map_or(fewer.is_short, |(_, it)| contained < 3.0 * it.density(more.distinct)) {
            let overlap = spreads.map_or(0.0, |(a, b)| a.overlap(b));
            let is_same_range = contained >= 0.95 && overlap >= 0.75;
            let (is_one_way, is_close) = reference.timing(dataset);
            reference.points &= is_one_way;
            // Rows in no order can say nothing against a reference.
            let is_unordered = is_same_range && !dataset.is_ordered && !is_close;
            // A small number, such as a quantity, also comes after the id that it happens to equal.
            let is_timed = is_one_way && (is_close || overlap >= 0.25);
            let [links, _] = reference.links();
            let numbers = Numbers::new(dataset, columns, links);
            reference.keeps_order = Some(numbers.keep_order(1));
            if !(is_timed || is_unordered || reference.tells_activity(judge))
                || numbers.are_of_counters()
            {
                return Ok(Self::ByChance);
            }
        }
        Ok(Self::Passed(reference))
    }
}

fn meetings(
    dataset: &Dataset<'_>,
    columns: [AttributeId; 2],
    shared: u64,
) -> Result<Vec<[Vec<u32>; 2]>> {
    let drawn = match dataset.excerpt {
        Some(excerpt) => (excerpt.meetings.get(&columns).cloned())
            .map_or_else(|| excerpt.ask(Question::Meetings(columns, shared)), Ok)?,
        None => {
            let sides = Sides::new(dataset.events, &Term(vec![columns]))?;
            let mut meetings =
                Meetings::new(sides.shared().map(|value| (dataset.lots[value as usize], value)));
            let is_drawn = BitSet::new(sides.values(), meetings.values());
            for (side, id) in columns.into_iter().enumerate() {
                dataset.events.track(id).for_each(|Cell { event, value }| {
                    if is_drawn.has(value) {
                        meetings.add(value, side, event);
                    }
                });
            }
            meetings.finish()
        }
    };
    let mut meetings = Vec::from_iter(drawn.into_iter().map(|(_, sides)| sides));
    let sides = meetings.iter_mut().flatten();
    sides.for_each(|events| events.sort_unstable_by_key(|&event| dataset.place(event)));
    Ok(meetings)
}

/// A reference with the keys of its sides, which link the events whose partner is missing.
fn with_keys(pairs: Vec<[AttributeId; 2]>) -> [Term<AttributeId>; 3] {
    let reference = Term(pairs);
    let [left, right] = reference.keys();
    [reference, left, right]
}

impl Reference {
    /// The reference with its keys, and alone too if those may have glued a giant together.
    pub(crate) fn candidate(&self, dataset: &Dataset<'_>) -> Result<Candidate> {
        let (terms, points) = (with_keys(vec![self.columns]), self.points);
        let mut candidate = Candidate::new(dataset, &terms)?;
        let mean = candidate.sample.linked() / candidate.sample.all_cases().max(1.0);
        if candidate.terms.len() > 1 && candidate.largest as f64 > 20.0 * mean {
            let mut bare = Candidate::new(dataset, &terms[..1])?;
            bare.points = points;
            candidate.bare = Some(Box::new(bare));
        }
        candidate.points = points;
        Ok(candidate)
    }

    /// Whether the events that hold a value in one column hold it in the other too. Their keys then
    /// say all that the reference does.
    fn is_copy(&self) -> bool {
        let is_shared = |[a, b]: &&[Vec<u32>; 2]| a.contains(&b[0]) || b.contains(&a[0]);
        10 * self.meetings.iter().filter(is_shared).count() > 9 * self.meetings.len()
    }

    /// The first event on each side of each value, and the same paired at random.
    fn links(&self) -> [Vec<[u32; 2]>; 2] {
        let links = self.meetings.iter().map(|meeting| meeting.each_ref().map(|events| events[0]));
        let links: Vec<_> = links.filter(|[a, b]| a != b).collect();
        let mut partners: Vec<_> = links.iter().map(|link| link[1]).collect();
        Random::new(1).shuffle(&mut partners, &(0..links.len() as u32).collect::<Vec<_>>());
        let shuffled = links.iter().zip(partners).map(|(it, partner)| [it[0], partner]).collect();
        [links, shuffled]
    }

    /// Whether one side nearly always comes first, and whether the two are closer than by chance.
    fn timing(&self, dataset: &Dataset<'_>) -> (bool, bool) {
        let [real, shuffled] = self.links().map(|links| {
            links.into_iter().map(|link| link.map(|event| dataset.place(event))).collect::<Vec<_>>()
        });
        let forward = real.iter().filter(|[a, b]| a < b).count();
        let distance = |links: &[[u32; 2]]| -> f64 {
            links.iter().map(|&[a, b]| f64::from(a.abs_diff(b) + 1).log2()).sum()
        };
        let is_close = distance(&shuffled) - distance(&real) >= 2.0 * real.len() as f64;
        (10 * forward.max(real.len() - forward) > 9 * real.len(), is_close)
    }

    /// Whether the activity on one side says something of that on the other.
    fn tells_activity(&self, judge: Judge<'_>) -> bool {
        let links = self.links();
        let [real, shuffled] = links.each_ref().map(|links| {
            let mut chain = Chain::new(judge.symbols());
            links.iter().for_each(|&[a, b]| chain.add(judge.symbol(a), judge.symbol(b)));
            chain
        });
        real.saving(&shuffled).at_least(4.0) > 0.05 * links[0].len() as f64
    }

    /// What a column holds on one side: each meeting with a value, and the events that have that there. They are in order.
    fn held(
        &self,
        dataset: &Dataset<'_>,
        column: AttributeId,
        side: usize,
    ) -> Vec<([u32; 2], usize)> {
        let events =
            Vec::from_iter(self.meetings.iter().flat_map(|meeting| &meeting[side]).copied());
        let (mut values, mut held) = (dataset.values(column, &events), Vec::new());
        let mut rest = &mut values[..];
        for (at, meeting) in (0..).zip(&self.meetings) {
            let own;
            (own, rest) = rest.split_at_mut(meeting[side].len());
            own.sort_unstable();
            held.extend(
                own.chunk_by(|a, b| a == b).filter_map(|same| Some(([at, same[0]?], same.len()))),
            );
        }
        held
    }

    /// How many links a qualifier on each side tells apart under one value, and how few it breaks. It is given what the two [hold](Self::held).
    fn promise(&self, [left, right]: [&[([u32; 2], usize)]; 2]) -> Option<f64> {
        let both =
            left.iter().merge_join_by(right, |a, b| a.0.cmp(&b.0)).filter_map(|it| it.both());
        let (shared, kept) = both.fold((0.0, [0, 0]), |(shared, [left, right]), (a, b)| {
            (shared + 1.0, [left + a.1, right + b.1])
        });
        let events = |side: usize| self.meetings.iter().map(|it| it[side].len()).sum::<usize>();
        let kept = f64::max(kept[0] as f64 / events(0) as f64, kept[1] as f64 / events(1) as f64);
        let apart = shared / self.meetings.len() as f64;
        (apart > 1.02 && kept >= 0.7).then_some(apart * kept * kept)
    }
}

/// For each of the leading references whose values are reused, its best form as a tuple.
pub(crate) fn tuples(
    judge: Judge<'_>,
    references: &[Reference],
    pairs: &[(Rule, u64)],
) -> Result<Vec<Candidate>> {
    let (dataset, mut found) = (judge.dataset, Vec::new());
    let singles: HashSet<_> = dataset.single_columns().map(|(id, _)| id).collect();
    let is_reused = |reference: &&Reference| {
        let is_reused = |id| {
            singles.contains(id)
                && 100 * dataset.columns[id].distinct < 99 * dataset.columns[id].cells
        };
        reference.columns.iter().all(is_reused)
    };
    for reference in references.iter().filter(is_reused).take(QUALIFIED) {
        let most = reference.columns.map(|id| dataset.columns[&id].distinct).into_iter().min();
        let fits = |id: &AttributeId| {
            let is_activity =
                judge.activities.is_some_and(|activities| activities.attribute == *id);
            let column = &dataset.columns[id];
            let is_coarse = Some(column.distinct) <= most && column.form != Form::Amount;
            singles.contains(id) && is_coarse && !is_activity && !reference.columns.contains(id)
        };
        let both_ways =
            pairs.iter().flat_map(|(it, _)| [[it.left(), it.right()], [it.right(), it.left()]]);
        let qualifiers = dataset.columns.keys().map(|&id| [id; 2]).chain(both_ways);
        let qualifiers = Vec::from_iter(qualifiers.filter(|pair| pair.iter().all(fits)));
        let sides =
            Vec::from_iter(qualifiers.iter().flat_map(|it| [(it[0], 0), (it[1], 1)]).unique());
        let held = |(id, side)| ((id, side), reference.held(dataset, id, side));
        let held: HashMap<_, _> = sides.into_par_iter().map(held).collect();
        let promise =
            |pair: [_; 2]| reference.promise([0, 1].map(|side| &held[&(pair[side], side)][..]));
        let mut promising: Vec<_> =
            qualifiers.into_par_iter().filter_map(|pair| Some((promise(pair)?, pair))).collect();
        promising.sort_by(|a, b| b.0.total_cmp(&a.0));

        if promising.is_empty() {
            continue;
        }
        let whole = Candidate::new(dataset, &with_keys(vec![reference.columns]))?.weighed_by(judge);
        let mut best: Option<Candidate> = None;
        let qualified = |(_, qualifier)| {
            let terms = with_keys(vec![reference.columns, qualifier]);
            Ok(Candidate::new(dataset, &terms)?.weighed_by(judge))
        };
        for candidate in in_two_lanes(promising.into_iter().take(PROMOTED), qualified)? {
            let gains = candidate.score() > MARGIN * whole.score()
                || candidate.weighed.strictly_once > MARGIN * whole.weighed.strictly_once;
            if gains && best.as_ref().is_none_or(|best| candidate.score() > MARGIN * best.score()) {
                best = Some(candidate);
            }
        }
        found.extend(best);
    }
    Ok(found)
}
