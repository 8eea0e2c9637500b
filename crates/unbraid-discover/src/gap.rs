//! An id that is used again after a while, as a pid or a port is.

use std::time::Duration;

use unbraid_core::Result;
use unbraid_core::cases::NO_TIME;

use crate::candidate::Candidate;
use crate::form::Form;
use crate::judge::Judge;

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
/// A gap is proposed if, for each pause that it cuts, at most this many lie within twice or half its length. A
/// customer comes back at any time, but an id is not given out again while it may be in use.
const CLEAR: f64 = 0.01;
/// So many rules are tried.
const TRIED: usize = 4;

/// For the `candidates` whose pauses are plainly of two kinds, the rule that splits their cases at the long ones, if it convinces.
pub(crate) fn with_gaps(judge: Judge<'_>, candidates: &[Candidate]) -> Result<Vec<Candidate>> {
    let ids = candidates.iter().filter(|it| it.form == Form::Id && it.terms.len() == 1);
    let mut found = Vec::from_iter(ids.filter_map(|it| Some((it, gap(judge, it)?))));
    found.sort_by(|a, b| b.0.sample.all_cases().total_cmp(&a.0.sample.all_cases()));
    let split =
        |(whole, gap): (&Candidate, _)| Ok(whole.split_at(judge.ground, gap)?.weighed_by(judge));
    let mut split = found.into_iter().take(TRIED).map(split).collect::<Result<Vec<_>>>()?;
    split.retain(|it| it.doubt(judge).is_none());
    Ok(split)
}

fn gap(judge: Judge<'_>, candidate: &Candidate) -> Option<Duration> {
    let (sample, micros) = (&candidate.sample, judge.ground.events.micros());
    let time =
        |at: usize| micros.get(sample.events[at] as usize).copied().filter(|&time| time != NO_TIME);
    let pauses = sample.steps(&sample.cases).filter_map(|[a, b]| Some(time(b)?.abs_diff(time(a)?)));
    let mut pauses = Vec::from_iter(pauses.map(Duration::from_micros));
    pauses.sort_unstable();
    let longer =
        |than: Duration| (pauses.len() - pauses.partition_point(|&pause| pause <= than)) as f64;
    // Most of the ids must be used again, and most of the uses must have several events.
    let is_plausible = |&gap: &Duration| {
        let uses = longer(gap) + sample.sizes.len() as f64;
        2.0 * longer(gap) >= sample.sizes.len() as f64 && 1.5 * uses <= sample.events.len() as f64
    };
    let nearby = |gap: Duration| (longer(gap / 2) - longer(2 * gap) + 1.0) / longer(gap);
    let gaps = GAPS.map(Duration::from_secs).into_iter().filter(is_plausible);
    // Of those that are as clear, the longest splits the fewest cases by mistake.
    gaps.rev().min_by(|&a, &b| nearby(a).total_cmp(&nearby(b))).filter(|&gap| nearby(gap) <= CLEAR)
}
