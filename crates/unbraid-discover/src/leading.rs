//! Logs whose events list several objects, as OCEL's do: a case for each object of a leading type.

use std::sync::Arc;

use unbraid_core::cases::{Attached, Cases, NO_CASE};
use unbraid_core::{AttributeId, CaseRule, Result, Term};

use crate::candidate::{Candidate, Shape};
use crate::excerpt::Question;
use crate::form::Form;
use crate::judge::Judge;
use crate::parameters::PRECISE;
use crate::survey::Traits;

/// So many columns of lists are tried, those with the most objects first.
const TYPES: usize = 8;

/// For each type, its objects with the events of those that come with them, if any event is shared or attached.
pub(crate) fn leading_types(judge: Judge<'_>) -> Result<Vec<Candidate>> {
    let dataset = judge.dataset;
    let is_type = |(_, it): &(&AttributeId, &Traits)| {
        it.hint.is_list && it.form == Form::Id && it.distinct < it.cells
    };
    let mut types = Vec::from_iter(dataset.columns.iter().filter(is_type));
    types.sort_by_key(|(_, it)| std::cmp::Reverse(it.distinct));
    let types = Vec::from_iter(types.into_iter().map(|(&id, _)| id).take(TYPES));
    let mut found = Vec::new();
    for &leader in types.iter().filter(|_| types.len() > 1) {
        if let Some(excerpt) = dataset.excerpt {
            return excerpt.ask(Question::Whole("discovery with several columns that list ids"));
        }
        let mut rule = CaseRule::each(leader);
        let Ok(mut known) = dataset.events.attached(&rule, None) else { continue };
        let mut others = Vec::from_iter(types.iter().copied().filter(|&id| id != leader));
        let mut at = 0;
        while at < others.len() {
            let longer = rule.clone().attaching([Term(vec![[others[at]; 2]])]);
            match dataset.events.attached(&longer, None) {
                Ok(more) if more != known && goes_on(judge, &known, &more) => {
                    others.remove(at);
                    (rule, known, at) = (longer, more, 0);
                }
                _ => at += 1,
            }
        }
        if !known.shared.is_empty() || !rule.attached().is_empty() {
            found.push(
                Candidate::of_rule(dataset, rule, Arc::new(known.cases), Shape::Leading)
                    .weighed_by(judge),
            );
        }
    }
    Ok(found)
}

/// Whether the events that are `more` come after their cases have begun. Those of master data come at any time, and
/// those of an earlier type lead to the case.
fn goes_on(judge: Judge<'_>, known: &Attached, more: &Attached) -> bool {
    let Cases(cases) = &more.cases;
    let (mut starts, dataset) = (vec![NO_CASE; cases.len()], judge.dataset);
    let is_known = |event: u32| known.cases_of(event).next().is_some();
    for event in (0..cases.len() as u32).filter(|&event| known.cases.0[event as usize] != NO_CASE) {
        let start = &mut starts[cases[event as usize] as usize];
        *start = dataset.place(event).min(*start);
    }
    let added = (0..cases.len() as u32).filter(|&event| !is_known(event));
    let follows = added.flat_map(|event| more.cases_of(event).map(move |case| (event, case)));
    let follows = follows.map(|(event, case)| dataset.place(event) > starts[case as usize]);
    let (later, all) =
        follows.fold((0.0, 0.0), |(later, all), it| (later + f64::from(it), all + 1.0));
    later >= PRECISE * all
}
