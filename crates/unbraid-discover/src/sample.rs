//! A random sample of whole cases, on which a rule is scored.

use std::hash::Hash;

use foldhash::HashMap;
use unbraid_core::bits::BitSet;
use unbraid_core::cases::Cases;

use crate::dataset::Dataset;
use crate::random::lot;

/// The events of the sample by which a rule is scored,
pub(crate) const FULL: usize = 24_000;
/// and of the one by which it is screened.
pub(crate) const SCREEN: usize = 3_000;
/// Of a longer case, a sample has so many events: half from its start, and half from its end.
const LONGEST: u32 = 2_000;
/// A sample grows up to eightfold to have so many cases.
const FEW_CASES: usize = 16;
/// It does not speak for cases that are so many times as large as any of its own.
const BEYOND: u32 = 20;

/// Some of the cases that have two events or more.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    /// In the order in which they happened.
    pub(crate) events: Vec<u32>,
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

/// A case with its first event, its size and its number.
type Entry = (u32, u32, u32);

/// Cases with about so many events.
struct Drawn {
    /// The number and the size of each.
    cases: Vec<(u32, u32)>,
    /// The events and the cases for which they stand.
    events: f64,
    among: f64,
}

fn draw(entries: impl Iterator<Item = Entry>, budget: usize) -> Drawn {
    let entries = entries.filter(|&(_, size, _)| size > 1);
    let mut lots: Vec<_> = entries.map(|(first, size, case)| (lot(first), case, size)).collect();
    let lowest = lots.len().min(budget);
    if lowest < lots.len() {
        lots.select_nth_unstable(lowest);
    }
    lots[..lowest].sort_unstable();
    let (mut cases, mut events) = (Vec::new(), 0);
    for &(_, case, size) in &lots[..lowest] {
        if events >= if cases.len() < FEW_CASES { 8 * budget } else { budget } {
            break;
        }
        cases.push((case, size));
        events += size.min(LONGEST) as usize;
    }
    let most = cases.iter().map(|case| case.1.saturating_mul(BEYOND)).max().unwrap_or(0);
    let events = lots.iter().filter(|drawn| drawn.2 <= most).map(|drawn| f64::from(drawn.2)).sum();
    Drawn { cases, events, among: lots.len() as f64 }
}

impl Sample {
    /// `sizes` has the size of each case at its first event.
    pub(crate) fn new(dataset: &Dataset<'_>, Cases(cases): &Cases, mut sizes: Vec<u32>) -> Self {
        let drawn = draw((0..).zip(&sizes).map(|(at, &size)| (at, size, at)), FULL);
        let is_drawn = BitSet::new(cases.len(), drawn.cases.iter().map(|case| case.0));
        (0..).zip(&drawn.cases).for_each(|(number, it)| sizes[it.0 as usize] = number);
        let mut seen = vec![0; drawn.cases.len()];
        let member = |&event: &u32| {
            let case = cases[event as usize];
            let number = is_drawn.has(case).then(|| sizes[case as usize])?;
            let (before, size) = (&mut seen[number as usize], drawn.cases[number as usize].1);
            *before += 1;
            (*before <= LONGEST / 2 || size - *before < LONGEST / 2).then_some((event, number))
        };
        let members = dataset.timeline.iter().filter_map(member).unzip();
        Self::of(members, &drawn, FULL)
    }

    fn of((events, cases): (Vec<u32>, Vec<u32>), drawn: &Drawn, budget: usize) -> Self {
        Self {
            sizes: drawn.cases.iter().map(|case| case.1.min(LONGEST)).collect(),
            weight: drawn.events / events.len().max(1) as f64,
            case_weight: drawn.among / drawn.cases.len().max(1) as f64,
            events,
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
        let (mut numbers, mut entries) = (HashMap::default(), Vec::<Entry>::new());
        let mut members = Vec::with_capacity(self.events.len());
        for (at, &event) in self.events.iter().enumerate() {
            let Some(group) = group(at) else { continue };
            let number = *numbers.entry(group).or_insert_with(|| {
                entries.push((event, 0, entries.len() as u32));
                entries.len() - 1
            });
            let (first, size, _) = &mut entries[number];
            (*first, *size) = (event.min(*first), *size + 1);
            members.push((event, number));
        }
        let drawn = draw(entries.iter().copied(), budget);
        let mut numbers = vec![None; entries.len()];
        (0..).zip(&drawn.cases).for_each(|(number, it)| numbers[it.0 as usize] = Some(number));
        let members = members.into_iter().filter_map(|(event, old)| Some((event, numbers[old]?)));
        let part = Self::of(members.unzip(), &drawn, budget);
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
