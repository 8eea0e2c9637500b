//! The score: the bits that knowing the cases saves, over cases that chance has made.

use serde::{Deserialize, Serialize};
use unbraid_core::AttributeId;

use crate::activity::Activities;
use crate::chain::{Chain, Saving, surprise};
use crate::dataset::Dataset;
use crate::parameters::{DEVIATIONS, FEW_EVENTS, LEAST_PRECISION, LINK, PRECISE, REGULAR, SURE};
use crate::precision;
use crate::sample::Sample;
use unbraid_core::random::Random;

/// A small sample is shuffled up to so many times, to lessen the noise.
const ROUNDS: usize = 8;
/// Agreement is measured on about so many steps.
const COMPARED: usize = 1000;

/// What speaks for a rule's cases. Savings are in bits for each event that has a partner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Saved by the order of activities in a case.
    pub order: f64,
    /// Saved because a case repeats activities less than chance would.
    pub mix: f64,
    /// Saved because its events are close together in the log.
    pub closeness: f64,
    /// Saved because they agree in another column. Measured only with no activity.
    pub agreement: f64,
    /// Granted because one column names the rows of another. Only with no activity.
    pub pointer: f64,
    /// Of the pairs of events in a case, the share that the activities show to be of one run.
    pub once: f64,
    /// The share that the times show to be.
    pub brief: f64,
}

/// Evidence, with what only the search needs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weighed {
    pub(crate) evidence: Evidence,
    /// Whether it saves more than the rule costs, by more than chance can.
    pub(crate) is_significant: bool,
    /// As [`Evidence::once`], if an activity that repeats at once is a repeat too. With no activity, by the times.
    pub(crate) strictly_once: f64,
    /// The share of events in cases of a single activity.
    pub(crate) uniform: f64,
    /// How many times chance would have to halve the distances in a case to match them.
    pub(crate) closer: f64,
    /// The share of the steps of its cases that are between neighbours in the log.
    pub(crate) neighbours: f64,
    /// The bits that are saved for each event of the log,
    pub(crate) saving: f64,
    /// and what counts of those.
    pub(crate) score: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Judge<'a> {
    pub(crate) dataset: &'a Dataset<'a>,
    /// With none, the score rests on weaker evidence.
    pub(crate) activities: Option<&'a Activities>,
}

impl Judge<'_> {
    /// The activity of an event, which is 0 for all if there are none.
    #[inline]
    pub(crate) fn symbol(&self, event: u32) -> usize {
        self.activities.map_or(0, |activities| activities.symbol(event))
    }

    pub(crate) fn symbols(&self) -> usize {
        self.activities.map_or(1, Activities::symbols)
    }

    /// Scores the sample of a rule on the columns `own`, which `points` if one names the rows of
    /// another.
    ///
    /// Chance is the same events, shuffled among the cases. So it has the same sizes and the same
    /// nulls. For the order, only events of one activity change places: then it also has the same
    /// activities in each case, and the same drift of activities over time.
    pub(crate) fn weigh(&self, sample: &Sample, own: &[AttributeId], points: bool) -> Weighed {
        self.weigh_beside(sample, own, points, &[])
    }

    /// The same for a rule that has the `given` activities once in each case by its design, so that those show no single run.
    pub(crate) fn weigh_beside(
        &self,
        sample: &Sample,
        own: &[AttributeId],
        points: bool,
        given: &[usize],
    ) -> Weighed {
        let (events, count) = (sample.events.len(), sample.sizes.len());
        if events == 0 {
            return Weighed::default();
        }
        let activities: Vec<_> = sample.events.iter().map(|&event| self.symbol(event)).collect();
        let mut by_activity = vec![Vec::new(); self.symbols()];
        (0..).zip(&activities).for_each(|(at, &activity)| by_activity[activity].push(at));
        let everywhere: Vec<_> = (0..events as u32).collect();
        let places: Vec<_> = sample.events.iter().map(|&event| self.dataset.place(event)).collect();
        let gaps = |cases| sample.steps(cases).map(|[a, b]| places[b] - places[a]);
        let chain = |cases: &[u32]| Chain::of_cases(cases, count, &activities, self.symbols());

        let rounds = (sample.budget / events).clamp(1, ROUNDS);
        let (real, each) = (chain(&sample.cases), 1.0 / rounds as f64);
        let (mut order, mut distance) = (Saving::default(), 0.0);
        let (mut random, mut shuffled) = (Random::new(1), sample.cases.clone());
        let mut shuffle =
            |cases: &mut [u32]| by_activity.iter().for_each(|places| random.shuffle(cases, places));
        shuffle(&mut shuffled);
        let mut before = chain(&shuffled);
        for _ in 0..rounds {
            shuffle(&mut shuffled);
            let chance = chain(&shuffled);
            order.bits += each * real.saving(&chance).bits;
            // One shuffle against another shows how much a saving varies where there is none.
            order.variance += each * before.saving(&chance).variance;
            before = chance;
            distance += each * bits_of(sample.steps(&shuffled).map(|[a, b]| places[b] - places[a]));
        }
        let (mut by_chance, mut overall) = (vec![0.0; by_activity.len()], 0.0);
        for _ in 0..rounds {
            random.shuffle(&mut shuffled, &everywhere);
            if events < FEW_EVENTS {
                overall += each * real.saving(&chain(&shuffled)).bits;
            }
            let repeats = repeats(&shuffled, count, &by_activity);
            by_chance.iter_mut().zip(repeats).for_each(|(mean, it)| *mean += each * it);
        }

        let (all, steps) = (events as f64, (events - count) as f64);
        let closer = (distance - bits_of(gaps(&sample.cases))).max(0.0);
        // Any column that follows the clock cuts the log into slices, whose events are neighbours.
        let neighbours = gaps(&sample.cases).filter(|&gap| gap == 1).count() as f64 / steps;
        let mut weighed = Weighed { closer: closer / steps, neighbours, ..Weighed::default() };
        let Weighed { evidence, strictly_once, uniform, .. } = &mut weighed;
        evidence.closeness = closer * (1.0 - neighbours / 2.0) / all;
        let traces = precision::traces(sample, &activities);
        let moments = Vec::from_iter(sample.events.iter().map(|&event| self.dataset.moment(event)));
        evidence.brief =
            precision::by_time(sample, &precision::runs(sample, &traces, &activities, &moments));
        let (bits, precision) = if self.activities.is_some() {
            let mix = mix(repeats(&sample.cases, count, &by_activity), &by_chance, &by_activity);
            (evidence.order, evidence.mix) = (order.at_least(DEVIATIONS) / all, mix / all);
            let once =
                |in_bursts| precision::by_activity(&traces, self.symbols(), in_bursts, given);
            *strictly_once = once(false);
            evidence.once = once(true).max(*strictly_once);
            let is_uniform =
                |trace: &&Vec<usize>| trace.iter().all(|&activity| activity == trace[0]);
            *uniform = traces.iter().filter(is_uniform).map(Vec::len).sum::<usize>() as f64 / all;
            // Either sign of a single run counts half without the other.
            (
                evidence.order + evidence.mix,
                (evidence.once * (1.0 + evidence.brief)).max(evidence.brief) / 2.0,
            )
        } else {
            evidence.agreement = self.agreement(sample, &shuffled, own) / all;
            evidence.pointer = if points { LINK * steps / all } else { 0.0 };
            *strictly_once = if points { 1.0 } else { evidence.brief };
            (evidence.closeness + evidence.agreement + evidence.pointer, *strictly_once)
        };
        // It takes these bits to name the columns of the rule and that of the activity.
        let cost = (own.len() + 1) as f64 * (self.dataset.columns.len().max(1) as f64).log2();
        let overall = if weighed.evidence.once >= PRECISE { overall } else { 0.0 };
        // Any table with two columns in its key has a mix. So with times, that must be marked and be one of words.
        let is_table = self.activities.is_some_and(|activities| {
            let are_numbers = self
                .dataset
                .columns
                .get(&activities.attribute)
                .is_some_and(|column| column.spread.is_some());
            self.dataset.is_ordered && (are_numbers || weighed.evidence.mix < REGULAR)
        });
        let tested = if is_table { weighed.evidence.order } else { bits };
        weighed.is_significant = (tested * all).max(overall) >= cost + SURE;
        weighed.saving = bits * sample.linked() / self.dataset.count as f64;
        // A case pays for its start, since its first event does not count. What it saves across two runs does not count.
        weighed.score = weighed.saving * steps / all * precision.max(LEAST_PRECISION);
        weighed
    }

    /// The bits saved in the column in which the events of a case agree most.
    fn agreement(&self, sample: &Sample, shuffled: &[u32], own: &[AttributeId]) -> f64 {
        let steps = [&sample.cases, shuffled].map(|cases| {
            let all = sample.steps(cases).step_by(1 + cases.len() / COMPARED);
            let events = all.flat_map(|step| step.map(|at| sample.events[at]));
            events.collect::<Vec<_>>()
        });
        let bits = |(attribute, _)| {
            let [(same, both), (by_chance, tried)] = steps.each_ref().map(|events| {
                let values = self.dataset.values(attribute, events);
                let both = values.as_chunks().0.iter().filter_map(|&[a, b]| Some(a? == b?));
                both.fold((0.0, 0.0), |(same, all), it| (same + f64::from(it), all + 1.0))
            });
            let chance = (by_chance + 1.0) / (tried + 2.0);
            let bits = if same > chance * both { surprise(both, same / both, chance) } else { 0.0 };
            bits.min(LINK * both)
        };
        let others = self.dataset.single_columns().filter(|(id, _)| !own.contains(id));
        let all_steps = (sample.events.len() - sample.sizes.len()) as f64;
        others.map(bits).fold(0.0, f64::max) * all_steps / (steps[0].len() / 2) as f64
    }
}

fn bits_of(gaps: impl Iterator<Item = u32>) -> f64 {
    gaps.map(|gap| f64::from((gap as f32).log2())).sum()
}

/// For each activity, its events that are not its first in their case.
fn repeats(cases: &[u32], count: usize, by_activity: &[Vec<u32>]) -> impl Iterator<Item = f64> {
    let mut seen = vec![usize::MAX; count];
    by_activity.iter().enumerate().map(move |(activity, positions)| {
        let is_repeat = |&&at: &&u32| {
            std::mem::replace(&mut seen[cases[at as usize] as usize], activity) == activity
        };
        positions.iter().filter(is_repeat).count() as f64
    })
}

/// The bits saved on the activities that repeat less than by chance, less what chance would save.
fn mix(repeats: impl Iterator<Item = f64>, by_chance: &[f64], by_activity: &[Vec<u32>]) -> f64 {
    let bits = repeats.zip(by_chance).zip(by_activity).map(|((real, &chance), events)| {
        let events = events.len() as f64;
        let saved =
            if real < chance { surprise(events, real / events, chance / events) } else { 0.0 };
        saved - chance.min(1.0)
    });
    bits.sum::<f64>().max(0.0)
}
