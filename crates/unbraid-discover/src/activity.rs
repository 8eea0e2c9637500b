//! A column, read as the activity.

use std::cmp::Reverse;

use foldhash::HashMap;
use unbraid_core::AttributeId;
use unbraid_core::cases::Cell;

use crate::dataset::Dataset;
use crate::form::Form;
use crate::sample::Sample;
use crate::survey::MOST_ACTIVITIES;

/// The score tells so many activities apart, and takes the rarer ones as one.
const SCORED: usize = 500;
/// So many columns are tried as the activity, each of at most so many values.
const CANDIDATES: usize = 8;

pub(crate) struct Activities {
    pub(crate) attribute: AttributeId,
    /// For each event, 0 if it has no activity, 1 for the commonest, and so on.
    pub(crate) codes: Vec<u32>,
    /// The value of each code from 1 on.
    pub(crate) values: Vec<u32>,
    /// What the score takes each code for.
    symbols: Vec<u16>,
    /// The events of each symbol.
    events: Vec<u32>,
    /// The events of the rarest value.
    pub(crate) rarest: u64,
}

impl Activities {
    pub(crate) fn new(dataset: &Dataset<'_>, attribute: AttributeId) -> Self {
        let (mut codes, mut code_of) =
            (vec![0; dataset.events.count()], vec![0; dataset.events.distinct()]);
        // Each value with its events, numbered from 1 as it first comes.
        let mut counts = Vec::new();
        for &column in [attribute].iter().chain(dataset.stand_ins) {
            dataset.whole(column).for_each(|Cell { event, value }| {
                let (own, code) = (&mut codes[event as usize], &mut code_of[value as usize]);
                if *own == 0 {
                    if *code == 0 {
                        *code = counts.len() as u32 + 1;
                        counts.push((Reverse(0), *code, value));
                    }
                    *own = *code;
                    counts[*code as usize - 1].0.0 += 1u32;
                }
            });
        }
        counts.sort_unstable();
        let mut ranks = vec![0; counts.len() + 1];
        (1..).zip(&counts).for_each(|(rank, it)| ranks[it.1 as usize] = rank);
        codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
        let symbols =
            symbols(dataset, &Vec::from_iter(counts.iter().map(|count| (count.2, count.0.0))));
        let rarest = counts.last().map_or(0, |count| count.0.0.into());
        let mut events = vec![0; symbols.iter().max().map_or(0, |&last| usize::from(last)) + 1];
        events[0] = codes.len() as u32;
        for (&symbol, (Reverse(count), ..)) in symbols[1..].iter().zip(&counts) {
            events[usize::from(symbol)] += count;
            events[0] -= count;
        }
        Self {
            attribute,
            codes,
            values: counts.into_iter().map(|count| count.2).collect(),
            symbols,
            events,
            rarest,
        }
    }

    /// Whether the score can tell most events apart by it: a fifth have another than the commonest, and few one of the rare.
    pub(crate) fn are_varied(&self) -> bool {
        let count = |from: usize| self.events.iter().skip(from).sum::<u32>() as usize;
        5 * count(2) >= self.codes.len() && 2 * count(SCORED) < self.codes.len()
    }

    /// Of the bits that it takes to name the activity of each event, the share of those for which a `sample` stands.
    pub(crate) fn share_in(&self, sample: &Sample) -> f64 {
        let bits = |events: u32| (self.codes.len() as f64 / f64::from(events.max(1))).log2();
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
    pub(crate) fn candidates(dataset: &Dataset<'_>) -> Vec<AttributeId> {
        let events = dataset.events.count() as u64;
        let mut columns: Vec<_> = dataset.single_columns().collect();
        columns.retain(|(_, it)| {
            matches!(it.form, Form::Id | Form::Prose)
                && 5 * it.cells >= 4 * events
                && it.distinct <= (it.cells / 3).min(MOST_ACTIVITIES as u64)
        });
        columns.sort_by_key(|(_, it)| {
            let is_full = 10 * it.cells >= 9 * events;
            (!is_full, it.spread.is_some(), !it.is_words, it.distinct.ilog2().abs_diff(4))
        });
        let stand_in = dataset.stand_ins.first().copied();
        stand_in.into_iter().chain(columns.into_iter().map(|(id, _)| id)).take(CANDIDATES).collect()
    }
}

/// The symbol of each code, given the value and the events of each from 1 on. Of too many activities, those count as
/// one that differ only in their words with digits, such as the ids in a message.
fn symbols(dataset: &Dataset<'_>, counts: &[(u32, u32)]) -> Vec<u16> {
    if counts.len() <= SCORED {
        return (0..=counts.len() as u16).collect();
    }
    let texts = dataset.events.texts(counts.iter().map(|count| count.0));
    let words = |value| {
        let words = texts[value].split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect::<String>()
    };
    // Codes such as `A17` have no other words, and stay apart.
    let kind = |value| {
        Some(words(value)).filter(|words| !words.is_empty()).unwrap_or_else(|| texts[value].clone())
    };
    let kinds = Vec::from_iter(counts.iter().map(|(value, _)| kind(value)));
    let mut events = HashMap::<_, u32>::default();
    kinds.iter().zip(counts).for_each(|(kind, it)| *events.entry(kind).or_default() += it.1);
    let mut ranked =
        Vec::from_iter(events.into_iter().map(|(kind, events)| (Reverse(events), kind)));
    ranked.sort_unstable();
    let symbols: HashMap<_, _> =
        ranked.into_iter().zip(1..).map(|(it, rank)| (it.1, SCORED.min(rank) as u16)).collect();
    [0].into_iter().chain(kinds.iter().map(|kind| symbols[kind])).collect()
}
