//! The cases that deviate, each with its reason in words.

use std::cmp::Reverse;
use std::fmt;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use unbraid_common::time::rounded_duration;

use crate::edges::{Cut, cuts};
use crate::habits::{Breach, Breaches, Habits};
use crate::pace::{Delay, Pace};
use crate::steps::Steps;
use crate::traces::{Case, Name, Traces};
use crate::variants::Group;

/// A reason names so many activities.
const NAMED: usize = 4;

/// How a case deviates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviationKind {
    /// It stops where nearly all cases go on.
    Unfinished,
    /// It goes on without an activity that nearly all such cases have.
    Skipped,
    /// It has an activity again that nearly no case repeats.
    Repeated,
    /// One of its steps, or the whole of it, takes far longer than usual.
    Slow,
}

impl fmt::Display for DeviationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unfinished => "unfinished",
            Self::Skipped => "skipped",
            Self::Repeated => "repeated",
            Self::Slow => "slow",
        })
    }
}

/// One way in which one case deviates.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Deviation {
    /// Which way.
    pub kind: DeviationKind,
    /// The activity that it stops after, skips, repeats or waits for. `None` if it is slow throughout.
    pub activity: Option<Name>,
    /// The reason, in plain words.
    pub reason: String,
    /// The position in the case of the event before the gap, of the repeat, or of the event that came late.
    pub position: Option<usize>,
    /// The case, with the events around that one.
    #[serde(flatten)]
    pub case: Case,
}

/// The deviations, and the number of cases that would be unfinished if the log did not end soon after them.
///
/// They are in the order of their kinds, then of the activities with the most, and then the slowest or the earliest first.
pub(crate) fn find(
    traces: &Traces,
    groups: &[Group<'_>],
    steps: &Steps,
    events: &[u64],
) -> (Vec<Deviation>, u64) {
    let (pace, cuts) = rayon::join(|| Pace::new(traces, steps), || cuts(traces, steps, events));
    let whole = |group: &Group<'_>| {
        group.cases.iter().filter(|&&case| cuts[case] == Cut::default()).count() as u64
    };
    let habits = Habits::learn(groups, &Vec::from_iter(groups.iter().map(whole)), steps, events);

    let judge = |Group { sequence, cases }: &Group<'_>| {
        let (mut found, mut open, mut known) = (Vec::new(), 0, [None, None]);
        for &case in cases {
            let Breaches { unfinished, skipped, repeated } = known[usize::from(cuts[case].start)]
                .get_or_insert_with(|| habits.breaches(sequence, cuts[case]));
            open += u64::from(cuts[case].end && unfinished.is_some());
            let words = Words { traces, case };
            found.extend(
                unfinished.as_ref().filter(|_| !cuts[case].end).map(|it| words.unfinished(it)),
            );
            found.extend(skipped.as_ref().map(|it| words.skipped(it)));
            found.extend(repeated.as_ref().map(|it| words.repeated(it)));
        }
        (found, open)
    };
    let (found, open): (Vec<_>, Vec<u64>) = groups.par_iter().map(judge).unzip();
    let mut found = Vec::from_iter(found.into_iter().flatten().sorted_by_key(|it| it.case.number));
    let delays =
        pace.delays(groups).into_iter().sorted_by(|a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));
    found.extend(delays.map(|(case, delay, _)| Words { traces, case }.slow(&delay)));

    let mut alike = HashMap::<_, u64>::default();
    found.iter().for_each(|it| *alike.entry((it.kind, it.activity.clone())).or_default() += 1);
    found.sort_by_cached_key(|it| {
        (it.kind, Reverse(alike[&(it.kind, it.activity.clone())]), it.activity.clone())
    });
    (found, open.into_iter().sum())
}

/// Describes one case.
struct Words<'a> {
    traces: &'a Traces,
    case: usize,
}

impl Words<'_> {
    fn unfinished(&self, breach: &Breach) -> Deviation {
        let sequence = self.traces.sequence(self.case);
        let last = sequence[sequence.len() - 1];
        let reason = format!(
            "It stops after {}, without {}. {}",
            self.quoted(last),
            self.listed(breach),
            self.support(breach, "go on")
        );
        self.deviation(DeviationKind::Unfinished, Some(last), reason, breach.at)
    }

    fn skipped(&self, breach: &Breach) -> Deviation {
        let place = match breach.at {
            Some(at) => format!("after {}", self.quoted(self.traces.sequence(self.case)[at])),
            None => "at its start".to_owned(),
        };
        let habit = match (&breach.activities[..], breach.are_alternatives) {
            ([_], true) if breach.at.is_some() => "go on to it".to_owned(),
            ([_], _) => "have it".to_owned(),
            (_, true) => "have one of those".to_owned(),
            (several, false) => format!("have {}", self.quoted(several[0])),
        };
        let reason =
            format!("It lacks {} {place}. {}", self.listed(breach), self.support(breach, &habit));
        self.deviation(DeviationKind::Skipped, Some(breach.activities[0]), reason, breach.at)
    }

    fn repeated(&self, breach: &Breach) -> Deviation {
        let sequence = self.traces.sequence(self.case);
        let times = sequence.iter().filter(|&&activity| activity == breach.among).count();
        let what = match breach.activities[..] {
            [only] => format!("has {} {times} times", self.quoted(only)),
            _ => format!("repeats {}", self.listed(breach)),
        };
        let is_running = breach.at.is_some_and(|at| sequence[at - 1] == breach.among);
        let habit = if is_running { "never have it twice in a row" } else { "have it once" };
        let reason = format!("It {what}. {}", self.support(breach, habit));
        self.deviation(DeviationKind::Repeated, Some(breach.among), reason, breach.at)
    }

    fn slow(&self, delay: &Delay) -> Deviation {
        let sequence = self.traces.sequence(self.case);
        let (reason, at) = match *delay {
            Delay::Step { at, wait, median } => {
                let [from, to] = [at - 1, at].map(|at| self.quoted(sequence[at]));
                let [wait, median] = [wait, median as u64].map(rounded_duration);
                let step = if self.traces.names.len() > 1 {
                    format!("from {from} to {to}")
                } else {
                    "between two events".to_owned()
                };
                (format!("It waits {wait} {step}, where the median is {median}."), Some(at))
            }
            Delay::Case { duration, usual } => {
                let [duration, usual] = [duration, usual as u64].map(rounded_duration);
                (format!("It takes {duration}, where its steps usually take {usual}."), None)
            }
        };
        self.deviation(DeviationKind::Slow, at.map(|at| sequence[at]), reason, at)
    }

    fn deviation(
        &self,
        kind: DeviationKind,
        activity: Option<u32>,
        reason: String,
        at: Option<usize>,
    ) -> Deviation {
        let activity = activity.map(|activity| self.traces.name(activity));
        Deviation {
            kind,
            activity,
            reason,
            position: at,
            case: self.traces.case(self.case, at.unwrap_or(0)),
        }
    }

    fn support(&self, breach: &Breach, habit: &str) -> String {
        // This case has not been counted, if it is at an edge of the log.
        let [breaking, all] = breach.counts.map(|count| count + u64::from(breach.counts[0] == 0));
        let percent = (1000 * (all - breaking) / all) as f64 / 10.0;
        format!("Of the cases with {}, {percent}% {habit}.", self.quoted(breach.among))
    }

    fn listed(&self, Breach { activities, are_alternatives, .. }: &Breach) -> String {
        let mut names =
            Vec::from_iter(activities.iter().take(NAMED).map(|&activity| self.quoted(activity)));
        let last = match activities.len() - names.len() {
            0 => names.pop().unwrap_or_default(),
            more => format!("{more} more"),
        };
        let word = if *are_alternatives { "or" } else { "and" };
        if names.is_empty() { last } else { format!("{} {word} {last}", names.join(", ")) }
    }

    fn quoted(&self, activity: u32) -> String {
        match &*self.traces.names[activity as usize] {
            "" => "an event with no activity".to_owned(),
            name => format!("\"{name}\""),
        }
    }
}
