//! A random sample of whole cases, on which a rule is scored.

use std::hash::Hash;

use foldhash::HashMap;
use unbraid_core::bits::BitSet;
use unbraid_core::cases::Cases;

use crate::dataset::Dataset;
use crate::draw::{Drawn, FULL, LONGEST};

/// Some of the cases that have two events or more.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    /// In the order in which they happened.
    pub(crate) events: Vec<u32>,
    /// The number of each in the log.
    numbers: Vec<u32>,
    /// The case of each, numbered from 0.
    pub(crate) cases: Vec<u32>,
    /// The size of each case.
    pub(crate) sizes: Vec<u32>,
    /// The events of the log for which each of its events stands, and the same for cases.
    weight: f64,
    pub(crate) case_weight: f64,
    /// The events that it was to have.
    pub(crate) budget: usize,
}

impl Sample {
    /// `held` has, at the first event of each case, how many of its events the dataset holds.
    pub(crate) fn new(
        dataset: &Dataset<'_>,
        Cases(cases): &Cases,
        mut held: Vec<u32>,
        drawn: &Drawn,
    ) -> Self {
        let is_drawn = BitSet::new(cases.len(), drawn.cases.iter().map(|case| case.0));
        // For each, its events so far, and those that are still to come.
        let mut counts = Vec::from_iter(drawn.cases.iter().map(|it| (0, held[it.0 as usize])));
        (0..).zip(&drawn.cases).for_each(|(number, it)| held[it.0 as usize] = number);
        let member = |&event: &u32| {
            let case = cases[event as usize];
            let number = is_drawn.has(case).then(|| held[case as usize])?;
            let (before, after) = &mut counts[number as usize];
            (*before, *after) = (*before + 1, *after - 1);
            (*before <= LONGEST / 2 || *after < LONGEST / 2)
                .then(|| (event, dataset.number(event), number))
        };
        Self::of(dataset.timeline.iter().filter_map(member), drawn, FULL)
    }

    /// Each of the `members` is an event, its number and its case.
    fn of(members: impl Iterator<Item = (u32, u32, u32)>, drawn: &Drawn, budget: usize) -> Self {
        let (events, numbers, cases): (Vec<_>, _, _) = members.collect();
        Self {
            sizes: drawn.cases.iter().map(|case| case.1.min(LONGEST)).collect(),
            weight: drawn.events as f64 / events.len().max(1) as f64,
            case_weight: drawn.among as f64 / drawn.cases.len().max(1) as f64,
            events,
            numbers,
            cases,
            budget,
        }
    }

    /// Some of its cases.
    pub(crate) fn part(&self, budget: usize) -> Self {
        self.regroup(budget, |at| Some(self.cases[at]))
    }

    /// Its events in other cases: `group` names the case of the event at each position, and must
    /// give whole ones.
    pub(crate) fn regroup<G: Hash + Eq>(
        &self,
        budget: usize,
        group: impl Fn(usize) -> Option<G>,
    ) -> Self {
        let (mut names, mut entries) = (HashMap::default(), Vec::<[u32; 3]>::new());
        let mut members = Vec::with_capacity(self.events.len());
        for (at, &number) in self.numbers.iter().enumerate() {
            let Some(group) = group(at) else { continue };
            let name = *names.entry(group).or_insert_with(|| {
                entries.push([number, 0, entries.len() as u32]);
                entries.len() - 1
            });
            let [first, size, _] = &mut entries[name];
            (*first, *size) = (number.min(*first), *size + 1);
            members.push((at, name));
        }
        let drawn = Drawn::among(&entries, budget);
        let mut cases = vec![None; entries.len()];
        (0..).zip(&drawn.cases).for_each(|(case, it)| cases[it.0 as usize] = Some(case));
        let member =
            |(at, name): (usize, usize)| Some((self.events[at], self.numbers[at], cases[name]?));
        let part = Self::of(members.into_iter().filter_map(member), &drawn, budget);
        Self {
            weight: part.weight * self.weight,
            case_weight: part.case_weight * self.case_weight,
            ..part
        }
    }

    /// The events of the log for which it stands.
    pub(crate) fn linked(&self) -> f64 {
        self.events.len() as f64 * self.weight
    }

    /// The cases of the log for which it stands.
    pub(crate) fn all_cases(&self) -> f64 {
        self.sizes.len() as f64 * self.case_weight
    }

    /// The first and the last event of each case.
    pub(crate) fn ends(&self) -> Vec<[u32; 2]> {
        let mut ends = vec![None; self.sizes.len()];
        for (&event, &case) in self.events.iter().zip(&self.cases) {
            ends[case as usize].get_or_insert([event; 2])[1] = event;
        }
        ends.into_iter().flatten().collect()
    }

    /// The positions of each two events that follow each other in a case, were `cases` their cases.
    pub(crate) fn steps<'a>(&self, cases: &'a [u32]) -> impl Iterator<Item = [usize; 2]> + use<'a> {
        let mut last = vec![None; self.sizes.len()];
        let step = move |(at, &case): (usize, &u32)| Some([last[case as usize].replace(at)?, at]);
        cases.iter().enumerate().filter_map(step)
    }
}
