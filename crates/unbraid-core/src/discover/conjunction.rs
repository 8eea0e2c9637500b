//! AND: an id that is unique only within a host or a year.

use foldhash::HashMap;

use super::candidate::Candidate;
use super::form::Form;
use super::judge::Judge;
use super::life::{alike, beyond, pairs};
use super::sample::{SCREEN, Sample};
use crate::case_rule::Term;
use crate::{AttributeId, Result};

/// So many keys are screened with each qualifier,
const BASES: usize = 16;
/// so many qualifiers with each key,
const QUALIFIERS: usize = 32;
/// and so many conjunctions of each length are scored in full.
const PROMOTED: usize = 4;
/// The most columns in a conjunction.
const LONGEST: usize = 3;
/// By how much a composite must beat its part.
pub(super) const MARGIN: f64 = 1.03;

/// The conjunctions that give better cases than the keys in them.
pub(super) fn conjunctions(judge: Judge<'_>, atoms: &[Candidate]) -> Result<Vec<Candidate>> {
    let ground = judge.ground;
    let is_base = |it: &&Candidate| match &it.terms[..] {
        [term] => {
            let is_list = ground.events.track(term.0[0][0]).is_list();
            term.is_key() && !is_list && matches!(it.form, Form::Id | Form::Time)
        }
        _ => false,
    };
    let mut bases: Vec<_> = atoms.iter().filter(is_base).cloned().collect();
    // A reused id may have no score at all, so it is known by its many values.
    let promise = |it: &Candidate| it.sample.linked() * it.sample.all_cases().ln_1p();
    bases.sort_by(|a, b| a.form.cmp(&b.form).then(promise(b).total_cmp(&promise(a))));

    let mut found = Vec::new();
    for _ in 1..LONGEST {
        bases.retain(|it| judge.activities.is_none() || it.weighed.life.restarts > 0.01);
        let screened = bases.iter().take(BASES).filter_map(|it| Some((best_split(judge, it)?, it)));
        let mut screened: Vec<_> = screened.collect();
        screened.sort_by(|a, b| a.1.form.cmp(&b.1.form).then(b.0.1.total_cmp(&a.0.1)));

        let mut longer = Vec::new();
        for ((qualifier, _), base) in screened.into_iter().take(PROMOTED) {
            let term = Term([&base.terms[0].0[..], &[[qualifier; 2]]].concat());
            let candidate = Candidate::new(ground, &[term])?.weighed_by(judge);
            if candidate.merit() > MARGIN * base.merit() {
                longer.push(candidate);
            }
        }
        found.extend(longer.iter().cloned());
        bases = longer;
    }
    Ok(found)
}

/// The column that best splits a sample of the key's cases, if any improves them, with its score.
fn best_split(judge: Judge<'_>, base: &Candidate) -> Option<(AttributeId, f64)> {
    let (ground, own, sample) = (judge.ground, base.attributes(), base.sample.part(SCREEN));
    let whole = judge.weigh(&sample, &own, false);
    let most = ground.columns[&base.terms[0].0[0][0]].distinct;
    let qualifiers = ground.single_columns().filter(|(id, it)| {
        let is_activity = judge.activities.is_some_and(|it| it.attribute == *id);
        let fits = matches!(it.form, Form::Id | Form::Time) && it.distinct <= most;
        fits && !is_activity && !own.contains(id)
    });
    let filled = qualifiers.map(|(id, traits)| (id, traits, ground.values(id, &sample.events)));
    let filled =
        filled.filter(|(.., values)| 5 * values.iter().flatten().count() >= 4 * values.len());

    let splits = filled.take(QUALIFIERS).filter_map(|(id, traits, values)| {
        let split = sample.regroup(SCREEN, |at| Some((sample.cases[at], values[at]?)));
        let is_split = split.all_cases() > 1.01 * sample.all_cases();
        if !is_split
            || split.linked() < 0.3 * sample.linked()
            || follows_activity(judge, &sample, &values)
            || traits.is_words && is_phase(judge, &sample, &values)
        {
            return None;
        }
        // Reuse leaves whole cases. A column that cuts cases up leaves pieces that start anywhere.
        let parts = judge.weigh(&split, &[&own[..], &[id]].concat(), false);
        let are_whole = parts.life.bounds >= 0.8 * whole.life.bounds - 0.05;
        (are_whole && parts.score > MARGIN * whole.score).then_some((id, parts.score))
    });
    splits.reduce(|best, it| if it.1 > best.1 { it } else { best })
}

/// Whether the activity mostly tells the value, as it tells a department.
fn follows_activity(judge: Judge<'_>, sample: &Sample, values: &[Option<u32>]) -> bool {
    let (mut both, mut of_value) = (HashMap::default(), HashMap::default());
    let mut of_activity = vec![0; judge.symbols()];
    for (&event, value) in sample.events.iter().zip(values) {
        *both.entry((judge.symbol(event), value)).or_insert(0) += 1;
        *of_value.entry(value).or_insert(0) += 1;
        of_activity[judge.symbol(event)] += 1;
    }
    let same = both.into_values().map(pairs).sum::<f64>();
    let given_activity = same / of_activity.into_iter().map(pairs).sum::<f64>().max(1.0);
    beyond(given_activity, alike(of_value.into_values())) > 0.5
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
