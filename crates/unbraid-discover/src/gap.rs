//! An id that is used again after a while, as a pid or a port is.

use std::time::Duration;

use unbraid_core::Result;
use unbraid_core::cases::NO_TIME;

use crate::candidate::Candidate;
use crate::form::Form;
use crate::judge::Judge;
use crate::parameters::{AS_AN_ID, CLEAR_GAP};

/// The gaps that are proposed, in seconds.
const GAPS: [u64; 16] = [
    1,
    3,
    10,
    30,
    60,
    180,
    600,
    1800,
    3600,
    3 * 3600,
    12 * 3600,
    DAY,
    3 * DAY,
    10 * DAY,
    30 * DAY,
    90 * DAY,
];
const DAY: u64 = 86_400;
/// So many rules are tried.
const TRIED: usize = 4;

/// For the `candidates` whose pauses are plainly of two kinds, the rule that splits their cases at the long ones, if it convinces.
pub(crate) fn with_gaps(judge: Judge<'_>, candidates: &[Candidate]) -> Result<Vec<Candidate>> {
    let ids = candidates.iter().filter(|candidate| {
        candidate.form == Form::Id
            && candidate.terms.len() == 1
            && candidate.weighed.evidence.once < AS_AN_ID
    });
    let mut found = Vec::from_iter(ids.filter_map(|id| Some((id, gap(judge, id)?))));
    found.sort_by(|a, b| b.0.sample.all_cases().total_cmp(&a.0.sample.all_cases()));
    let split =
        |(whole, gap): (&Candidate, _)| Ok(whole.split_at(judge.dataset, gap)?.weighed_by(judge));
    let mut split = found.into_iter().take(TRIED).map(split).collect::<Result<Vec<_>>>()?;
    split.retain(|candidate| candidate.doubt(judge).is_none());
    Ok(split)
}

fn gap(judge: Judge<'_>, candidate: &Candidate) -> Option<Duration> {
    let (sample, micros) = (&candidate.sample, judge.dataset.micros);
    let time =
        |at: usize| micros.get(sample.events[at] as usize).copied().filter(|&time| time != NO_TIME);
    let step = |[a, b]: [usize; 2]| {
        Some((Duration::from_micros(time(b)?.abs_diff(time(a)?)), judge.symbol(sample.events[b])))
    };
    let mut steps = Vec::from_iter(sample.steps(&sample.cases).filter_map(step));
    steps.sort_unstable();
    let cut = |gap: Duration| &steps[steps.partition_point(|step| step.0 <= gap)..];
    let longer = |gap| cut(gap).len() as f64;
    // There are more ids than each has uses, and those take time. Hosts that report every minute are otherwise.
    let (ids, all_ids) = (sample.sizes.len() as f64, sample.all_cases());
    let is_plausible = |&gap: &Duration| {
        longer(gap) / ids < all_ids
            && 2.0 * (longer(Duration::ZERO) - longer(gap)) > steps.len() as f64 - longer(gap)
    };
    let nearby = |gap: Duration| (longer(gap / 2) - longer(2 * gap) + 1.0) / longer(gap);
    let gaps = GAPS.map(Duration::from_secs).into_iter().filter(is_plausible);
    // Of those that are as clear, the longest splits the fewest cases by mistake.
    let gap = gaps
        .rev()
        .min_by(|&a, &b| nearby(a).total_cmp(&nearby(b)))
        .filter(|&gap| nearby(gap) <= CLEAR_GAP)?;

    // A new use starts as the first uses do, and a case that has only waited goes on with something else.
    let mut starts = vec![0.0; judge.symbols()];
    sample.ends().iter().for_each(|&[first, _]| starts[judge.symbol(first)] += 1.0 / ids);
    let after_cuts = cut(gap).iter().map(|step| starts[step.1]).sum::<f64>() / longer(gap);
    (after_cuts >= AS_AN_ID * starts.iter().map(|share| share * share).sum::<f64>()).then_some(gap)
}
