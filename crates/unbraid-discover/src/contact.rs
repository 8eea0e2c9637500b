//! How the cases of one rule lie across those of another.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rayon::prelude::*;
use unbraid_core::cases::{Cases, NO_CASE};

use crate::judge::Judge;
use crate::parameters::{PERIOD, SEVERAL, SLICED, STRAYS};
use crate::precision::quantile;
use crate::sample::Sample;

/// What a sample of one rule's cases, the groups, would do to the cases of another. All are counts
/// in the sample.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contact {
    pub(crate) groups: f64,
    pub(crate) events: f64,
    /// The groups that share an event with a case,
    pub(crate) touching: f64,
    /// and those of them that share events with several.
    pub(crate) spanning: f64,
    /// The events that are in a case.
    pub(crate) shared: f64,
    /// The events of touching groups that are in none.
    pub(crate) attached: f64,
    /// The cases that a group would join to another.
    pub(crate) merges: f64,
    /// Those of them that it meets at the same activity, as a customer meets two orders.
    pub(crate) collisions: f64,
}

impl Contact {
    pub(crate) fn new(judge: Judge<'_>, groups: &Sample, Cases(cases): &Cases) -> Self {
        let member = |(&event, &group)| (group, cases[event as usize], judge.symbol(event));
        let mut members: Vec<_> = groups.events.iter().zip(&groups.cases).map(member).collect();
        members.sort_unstable();

        let (groups, events) = (groups.sizes.len() as f64, members.len() as f64);
        let mut contact = Self { groups, events, ..Self::default() };
        let mut met = vec![(NO_CASE, NO_CASE); judge.symbols()];
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let (inside, outside) =
                group.split_at(group.partition_point(|member| member.1 != NO_CASE));
            let mut touched = 0.0;
            for case in inside.chunk_by(|a, b| a.1 == b.1) {
                let mut collides = false;
                for &(group, case, activity) in case {
                    let before = std::mem::replace(&mut met[activity], (group, case));
                    collides |= before.0 == group && before.1 != case;
                }
                touched += 1.0;
                contact.collisions += f64::from(collides);
            }
            if touched > 0.0 {
                contact.touching += 1.0;
                contact.spanning += f64::from(touched > 1.0);
                contact.shared += inside.len() as f64;
                contact.attached += outside.len() as f64;
                contact.merges += touched - 1.0;
            }
        }
        contact
    }

    /// Whether the groups meet notably more than one case each.
    pub(crate) fn holds_several(&self) -> bool {
        self.merges > SEVERAL * self.touching
    }

    /// Whether most groups meet a case, and hardly any meets two.
    pub(crate) fn is_inside(&self) -> bool {
        2.0 * self.touching >= self.groups && self.spanning <= STRAYS * self.touching
    }
}

/// Median lengths of time. The items of an order follow each other closely, and the orders of a customer after long pauses.
pub(crate) struct Spacing {
    /// Between two parts of one group.
    pub(crate) pause: i64,
    /// Of a part, and of a whole group.
    pub(crate) part: i64,
    pub(crate) group: i64,
}

/// How the `parts` of each group follow each other.
pub(crate) fn spacing(judge: Judge<'_>, groups: &Sample, Cases(parts): &Cases) -> Spacing {
    let (mut of_groups, mut of_parts) =
        (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (&event, &group) in groups.events.iter().zip(&groups.cases) {
        let (part, moment) = (parts[event as usize], judge.dataset.moment(event));
        if part != NO_CASE {
            of_groups.entry(group).or_default().push(moment);
            of_parts.entry((group, part)).or_default().push(moment);
        }
    }
    // A tenth of the events at each end may have stray times.
    let span = |all: &Vec<i64>| (all[all.len() / 10], all[all.len() - 1 - all.len() / 10]);
    let mut spans = Vec::from_iter(of_parts.iter().map(|((group, _), all)| (group, span(all))));
    spans.sort_unstable();
    let neighbours = spans.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    let pauses = neighbours.map(|pair| pair[1].1.0 - pair[0].1.1);
    let length = |all| span(all).1 - span(all).0;
    Spacing {
        pause: quantile(pauses, 0.5),
        part: quantile(of_parts.values().map(length), 0.5),
        group: quantile(of_groups.values().map(length), 0.5),
    }
}

/// Whether the groups take whatever parts start in a stretch of time, as weekly price lists take orders. One then begins
/// as the last ends, while the items of an order start together.
pub(crate) fn are_periods(judge: Judge<'_>, Cases(groups): &Cases, Cases(parts): &Cases) -> bool {
    let firsts = (0..).zip(parts).zip(groups).filter(|((event, part), _)| event == *part);
    let starts = firsts.map(|((event, _), &group)| (judge.dataset.moment(event), group));
    let mut starts = Vec::from_iter(starts.filter(|start| start.1 != NO_CASE));
    starts.par_sort_unstable();
    let gaps = |is_within: bool| {
        let pairs = starts.windows(2).filter(move |pair| (pair[0].1 == pair[1].1) == is_within);
        pairs.map(|pair| pair[1].0.abs_diff(pair[0].0))
    };
    let within = quantile(gaps(true), 0.5);
    let count = || HashSet::from_iter(starts.iter().map(|start| start.1)).len();
    within > 0
        && within >= quantile(gaps(false), 0.5) / PERIOD
        && count() as f64 >= SLICED * gaps(false).count() as f64
}
