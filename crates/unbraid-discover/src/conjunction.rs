//! AND: an id that is unique only within a host, a year or a document.

use foldhash::HashMap;
use rayon::prelude::*;
use unbraid_core::{AttributeId, Result, Term};

use crate::candidate::{Candidate, Shape};
use crate::draw::SCREEN;
use crate::form::Form;
use crate::judge::{Judge, Weighed};
use crate::lanes::in_two_lanes;
use crate::parameters::{MARGIN, PRECISE};
use crate::precision::quantile;
use crate::sample::Sample;

/// So many keys are screened, each with so many qualifiers,
const BASES: usize = 16;
const QUALIFIERS: usize = 32;
/// of which so many are screened with a second.
const DEEPENED: usize = 2;
/// So many conjunctions are scored in full.
const PROMOTED: usize = 4;

/// The conjunctions whose cases are single runs more often than those of the keys in them.
pub(crate) fn conjunctions(judge: Judge<'_>, atoms: &[Candidate]) -> Result<Vec<Candidate>> {
    let dataset = judge.dataset;
    let is_base = |key: &&Candidate| {
        let is_single =
            key.shape() == Shape::Key && !dataset.columns[&key.attributes()[0]].hint.is_list;
        is_single && matches!(key.form, Form::Id | Form::Time) && may_be_reused(&key.weighed)
    };
    let mut bases: Vec<_> = atoms.iter().filter(is_base).collect();
    // A reused id may have no score at all, so it is known by its many values.
    let promise = |key: &Candidate| key.sample.linked() * key.sample.all_cases().ln_1p();
    bases.sort_by(|a, b| a.form.cmp(&b.form).then(promise(b).total_cmp(&promise(a))));
    let screened = bases
        .into_par_iter()
        .take(BASES)
        .filter_map(|base| Some((best_split(judge, base)?, base.form)));
    let mut screened: Vec<_> = screened.collect();
    screened.sort_by(|a, b| a.1.cmp(&b.1).then(b.0.weighed.score.total_cmp(&a.0.weighed.score)));

    let promote = |(mut split, _): (Split, _)| {
        split.columns[1..].sort_unstable();
        let term = Term(split.columns.into_iter().map(|id| [id; 2]).collect());
        Ok(Candidate::new(dataset, &[term])?.weighed_by(judge))
    };
    in_two_lanes(screened.into_iter().take(PROMOTED), promote)
}

/// Whether a split could gain enough precision.
fn may_be_reused(weighed: &Weighed) -> bool {
    MARGIN * weighed.strictly_once < 1.0
}

/// A sample of a key's cases, split by some qualifiers.
struct Split {
    /// The key, and then the qualifiers.
    columns: Vec<AttributeId>,
    sample: Sample,
    weighed: Weighed,
}

/// The one or two qualifiers that most improve a sample of the key's cases, if any do.
fn best_split(judge: Judge<'_>, base: &Candidate) -> Option<Split> {
    let (columns, sample) = (base.attributes(), base.sample.part(SCREEN));
    let whole = Split { weighed: judge.weigh(&sample, &columns, false), columns, sample };
    let once = whole.splits(judge);
    // The first of two qualifiers may gain little alone.
    let deepened = once.iter().take(DEEPENED).filter(|split| split.weighed.strictly_once < PRECISE);
    let mut twice: Vec<_> = deepened.flat_map(|split| split.splits(judge)).collect();
    // But it must split the cases of the second, as the second has split its cases.
    twice.retain(|both| {
        let second = once.iter().find(|split| split.columns.last() == both.columns.last());
        second.is_none_or(|second| is_finer(&both.sample, &second.sample))
    });
    let is_better = |split: &Split, best: &Split| split.weighed.score > MARGIN * best.weighed.score;
    once.into_iter().chain(twice).reduce(|best, it| if is_better(&it, &best) { it } else { best })
}

/// Whether it has more cases, and has not merely lost the events that lack a qualifier.
fn is_finer(split: &Sample, whole: &Sample) -> bool {
    split.all_cases() > 1.01 * whole.all_cases()
}

impl Split {
    /// Its splits by one more column that leave whole cases, best first.
    fn splits(&self, judge: Judge<'_>) -> Vec<Self> {
        let (dataset, sample) = (judge.dataset, &self.sample);
        let most = dataset.columns[&self.columns[0]].distinct;
        let qualifiers = dataset.single_columns().filter(|(id, it)| {
            let is_activity =
                judge.activities.is_some_and(|activities| activities.attribute == *id);
            let fits = matches!(it.form, Form::Id | Form::Time) && it.distinct <= most;
            fits && !is_activity && !self.columns.contains(id)
        });
        let filled = (qualifiers.map(|(id, it)| (id, it, dataset.values(id, &sample.events))))
            .filter(|(.., values)| 5 * values.iter().flatten().count() >= 4 * values.len());

        let splits = filled.take(QUALIFIERS).filter_map(|(id, traits, values)| {
            let split = sample.regroup(SCREEN, |at| Some((sample.cases[at], values[at]?)));
            if !is_finer(&split, sample)
                || split.linked() < 0.3 * sample.linked()
                || is_handed_over(judge, sample, &values)
                || traits.is_words && is_phase(judge, sample, &values)
            {
                return None;
            }
            let columns = [&self.columns[..], &[id]].concat();
            let weighed = judge.weigh(&split, &columns, false);
            (weighed.strictly_once > self.weighed.strictly_once).then_some(Self {
                columns,
                sample: split,
                weighed,
            })
        });
        let mut splits: Vec<_> = splits.collect();
        splits.sort_by(|a, b| b.weighed.score.total_cmp(&a.weighed.score));
        splits
    }
}

/// Whether the values take turns at one case, as its owners do: most start right when the others have ended. Items run
/// side by side or at one time, and the uses of an id lie far apart.
fn is_handed_over(judge: Judge<'_>, sample: &Sample, values: &[Option<u32>]) -> bool {
    let piece = |at: usize| (sample.cases[at], values[at]);
    let mut spans = HashMap::<_, [usize; 2]>::default();
    (0..values.len()).for_each(|at| spans.entry(piece(at)).or_insert([at; 2])[1] = at);
    // For each case, the last position of the pieces so far.
    let (mut within, mut between, mut reach) =
        (Vec::new(), Vec::new(), vec![0; sample.sizes.len()]);
    for [a, b] in sample.steps(&sample.cases) {
        let pause = judge
            .dataset
            .moment(sample.events[b])
            .saturating_sub(judge.dataset.moment(sample.events[a]));
        let reach = &mut reach[sample.cases[a] as usize];
        *reach = spans[&piece(a)][1].max(*reach);
        if piece(a) == piece(b) {
            within.push(pause);
        } else if *reach == a {
            between.push(pause);
        }
    }
    let usual = quantile(within.into_iter(), 0.9);
    2 * between.iter().filter(|&pause| (1..=usual).contains(pause)).count()
        > spans.len() - sample.sizes.len()
}

/// Whether each activity is logged again with a next value, as with `start` and `complete`.
fn is_phase(judge: Judge<'_>, sample: &Sample, values: &[Option<u32>]) -> bool {
    let (mut last, mut changes) = (HashMap::default(), HashMap::default());
    for ((&event, &case), &value) in sample.events.iter().zip(&sample.cases).zip(values) {
        if let Some(before) = last.insert((case, judge.symbol(event)), value) {
            *changes.entry((before, value)).or_insert(0usize) += usize::from(before != value);
        }
    }
    let firsts = last.len();
    let one_way = changes
        .iter()
        .map(|(&(a, b), n)| n.saturating_sub(changes.get(&(b, a)).copied().unwrap_or(0)));
    judge.activities.is_some() && 2 * one_way.max().unwrap_or(0) > firsts
}
