//! A column, read as the activity.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use unbraid_core::AttributeId;
use unbraid_core::cases::Cell;

use crate::dataset::Dataset;
use crate::form::Form;
use crate::sample::Sample;
use crate::survey::{MOST_ACTIVITIES, Traits};

/// The score tells so many activities apart, and takes the rarer ones as one.
const SCORED: usize = 500;
/// So many columns are tried as the activity, each of at most so many values.
const CANDIDATES: usize = 8;

pub(crate) struct Activities {
    pub(crate) attribute: AttributeId,
    /// For each event, 0 if it has no activity, and else a number from 1.
    pub(crate) codes: Vec<u32>,
    /// The value of each code from 1 on.
    pub(crate) values: Vec<u32>,
    /// What the score takes each code for.
    symbols: Vec<u16>,
    /// The events of the log that have each symbol,
    events: Vec<u32>,
    /// and all of them.
    count: usize,
    /// The events of the rarest value.
    pub(crate) rarest: u64,
}

impl Activities {
    pub(crate) fn new(dataset: &Dataset<'_>, attribute: AttributeId) -> Self {
        let (mut codes, mut code_of) =
            (vec![0; dataset.events.count()], vec![0; dataset.events.distinct()]);
        let (mut values, mut counts) = (Vec::new(), Vec::new());
        for &column in [attribute].iter().chain(dataset.stand_ins) {
            dataset.whole(column).for_each(|Cell { event, value }| {
                let (own, code) = (&mut codes[event as usize], &mut code_of[value as usize]);
                if *own == 0 {
                    if *code == 0 {
                        values.push(value);
                        counts.push(0);
                        *code = values.len() as u32;
                    }
                    *own = *code;
                    counts[*code as usize - 1] += 1;
                }
            });
        }
        let texts = dataset.events.texts(values.iter().copied());
        let names = || values.iter().map(|value| texts[value].as_str());
        let counts = match dataset.excerpt {
            Some(it) => {
                it.activities[&attribute].iter().map(|(name, n)| (name.as_str(), *n)).collect()
            }
            None => Vec::from_iter(names().zip(counts)),
        };
        let symbol_of = symbols(&counts);
        let mut events = vec![0; symbol_of.values().max().map_or(0, |&last| usize::from(last)) + 1];
        events[0] = dataset.count as u32;
        for (name, count) in &counts {
            events[usize::from(symbol_of[name])] += count;
            events[0] -= count;
        }
        Self {
            attribute,
            codes,
            symbols: [0].into_iter().chain(names().map(|name| symbol_of[name])).collect(),
            events,
            count: dataset.count,
            rarest: counts.iter().map(|it| it.1.into()).min().unwrap_or(0),
            values,
        }
    }

    /// Whether the score can tell most events apart by it: a fifth have another than the commonest, and few one of the rare.
    pub(crate) fn are_varied(&self) -> bool {
        let count = |from: usize| self.events.iter().skip(from).sum::<u32>() as usize;
        5 * count(2) >= self.count && 2 * count(SCORED) < self.count
    }

    /// Of the bits that it takes to name the activity of each event, the share of those for which a `sample` stands.
    pub(crate) fn share_in(&self, sample: &Sample) -> f64 {
        let bits = |events: u32| (self.count as f64 / f64::from(events.max(1))).log2();
        let own: f64 = sample.events.iter().map(|&at| bits(self.events[self.symbol(at)])).sum();
        let all: f64 = self.events.iter().map(|&events| f64::from(events) * bits(events)).sum();
        own / all * sample.linked() / sample.events.len() as f64
    }

    /// One more than the greatest symbol.
    pub(crate) fn symbols(&self) -> usize {
        self.events.len()
    }

    #[inline]
    pub(crate) fn symbol(&self, event: u32) -> usize {
        self.symbols[self.codes[event as usize] as usize].into()
    }

    /// The columns that most events have and whose values repeat, likeliest first: words before
    /// numbers, and some dozens of them before a few or hundreds.
    pub(crate) fn candidates(
        columns: &BTreeMap<AttributeId, Traits>,
        stand_ins: &[AttributeId],
        events: usize,
    ) -> Vec<AttributeId> {
        let (mut columns, events) = (Vec::from_iter(columns), events as u64);
        columns.retain(|(_, it)| {
            it.is_single()
                && matches!(it.form, Form::Id | Form::Prose)
                && 5 * it.cells >= 4 * events
                && it.distinct <= (it.cells / 3).min(MOST_ACTIVITIES)
        });
        columns.sort_by_key(|(_, it)| {
            let is_full = 10 * it.cells >= 9 * events;
            (!is_full, it.spread.is_some(), !it.is_words, it.distinct.ilog2().abs_diff(4))
        });
        let stand_in = stand_ins.first().copied();
        stand_in
            .into_iter()
            .chain(columns.into_iter().map(|(&id, _)| id))
            .take(CANDIDATES)
            .collect()
    }
}

/// The symbol of each activity, given their events: 1 for the commonest, and so on. Of too many activities, those count as one that
/// differ only in their words with digits, such as the ids in a message.
fn symbols<'a>(counts: &[(&'a str, u32)]) -> HashMap<&'a str, u16> {
    let words = |name: &str| {
        let words = name.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect::<String>()
    };
    // Codes such as `A17` have no other words, and stay apart.
    let kind = |name: &str| {
        let words = (counts.len() > SCORED).then(|| words(name));
        words.filter(|words| !words.is_empty()).unwrap_or_else(|| name.to_owned())
    };
    let kinds = Vec::from_iter(counts.iter().map(|(name, _)| kind(name)));
    let mut events = HashMap::<_, u32>::default();
    kinds.iter().zip(counts).for_each(|(kind, it)| *events.entry(kind).or_default() += it.1);
    let ranked = events.into_iter().map(|(kind, events)| (Reverse(events), kind)).sorted_unstable();
    let symbols: HashMap<_, _> =
        ranked.zip(1..).map(|(it, rank)| (it.1, SCORED.min(rank) as u16)).collect();
    counts.iter().zip(&kinds).map(|(it, kind)| (it.0, symbols[kind])).collect()
}
