//! What nearly all cases do, and how one breaks with that.
//!
//! A *habit* is a rule about which activities a case has, such as "a case that is shipped is also invoiced". No habit
//! is about the order of two activities, so those that run side by side may come in any order. A case with an activity
//! of its own, such as `cancelled`, is held only to what the cases with that activity do.

use foldhash::HashMap;
use itertools::Itertools;

use crate::pace::Cut;
use crate::steps::Steps;
use crate::variants::Group;

/// Habits are learnt for so many of the commonest activities.
const ACTIVITIES: usize = 256;
/// Fewer cases than this show no habit.
const FEWEST: u64 = 20;
/// Beyond one case, a habit is broken by at most one in so many. What more cases do is a path of the process.
const RARE: u64 = 40;
/// An activity is a usual successor of another if their step is one in so many of the events of either.
const USUAL: u64 = 20;
/// An activity excuses the lack of another if one in so many of its cases lack that.
const EXCUSING: u64 = 5;
/// To lack all of some alternatives is so many times rarer than it would be if they were independent options.
const EXCLUSIVE: f64 = 5.0;

/// Whether so few among so many are exceptions.
pub(crate) fn is_rare(few: u64, among: u64) -> bool {
    among >= FEWEST && RARE * few.saturating_sub(1) <= among
}

/// What a case lacks, or has too often.
pub(crate) struct Breach {
    /// The activities, in their usual order.
    pub(crate) activities: Vec<u32>,
    /// Whether one of them would do.
    pub(crate) are_alternatives: bool,
    /// The position of the event before the gap, or of the first that is repeated. `None` for a gap at the start.
    pub(crate) at: Option<usize>,
    /// The activity whose cases have the habit, and the share of those that keep it.
    pub(crate) among: u32,
    pub(crate) share: f64,
}

#[derive(Default)]
pub(crate) struct Breaches {
    pub(crate) unfinished: Option<Breach>,
    pub(crate) skipped: Option<Breach>,
    pub(crate) repeated: Option<Breach>,
}

/// Counts of cases. Those that the log may have cut count only for what they repeat.
pub(crate) struct Habits {
    size: usize,
    /// At `a * size + b`, the cases that have both activities, and `a` first or the same.
    before: Vec<u64>,
    /// For each activity: the cases that have it, those that have it twice, and those that have it twice running.
    repeats: Vec<[u64; 3]>,
    /// For each activity, those that nearly all its cases have.
    required: Vec<Vec<u32>>,
    /// For each activity, those that usually follow it directly, and the cases in which none of those comes.
    successors: Vec<(Vec<u32>, u64)>,
}

/// The activities of one sequence that habits are about.
struct Outline<'a> {
    sequence: &'a [u32],
    /// In the order in which they first come.
    present: Vec<u32>,
    positions: HashMap<u32, Vec<usize>>,
}

impl<'a> Outline<'a> {
    fn new(sequence: &'a [u32]) -> Self {
        let (mut present, mut positions) = (Vec::new(), HashMap::<_, Vec<_>>::default());
        for (at, &activity) in
            sequence.iter().enumerate().filter(|it| (*it.1 as usize) < ACTIVITIES)
        {
            let own = positions.entry(activity).or_default();
            present.extend(own.is_empty().then_some(activity));
            own.push(at);
        }
        Self { sequence, present, positions }
    }

    fn has(&self, activity: u32) -> bool {
        self.positions.contains_key(&activity)
    }

    /// The position of an event that repeats the one before it.
    fn repeat_in_a_row(&self, activity: u32) -> Option<usize> {
        self.positions[&activity].array_windows().find(|[a, b]| a + 1 == *b).map(|[_, b]| *b)
    }

    /// The position of an event of this activity to which none of its `successors` belongs. Those of a single event
    /// may be anywhere, since some run side by side with it. In a loop they must come before the next round.
    fn dead_end(&self, activity: u32, successors: &[u32]) -> Option<usize> {
        let (own, end) = (&self.positions[&activity], self.sequence.len());
        let goes_on = |later: &u32| *later as usize >= ACTIVITIES || successors.contains(later);
        let is_dead = |&(&at, &next): &(&usize, &usize)| {
            let round = &self.sequence[if own.len() == 1 { 0 } else { at + 1 }..next];
            (next == end || at + 1 < next) && !round.iter().any(goes_on)
        };
        own.iter().chain([&end]).tuple_windows().find(is_dead).map(|(&at, _)| at)
    }
}

impl Habits {
    /// `whole` has, for each of the `groups`, the number of its cases that the log cannot have cut.
    pub(crate) fn learn(
        groups: &[Group<'_>],
        whole: &[u64],
        steps: &Steps,
        events: &[u64],
    ) -> Self {
        let size = events.len().min(ACTIVITIES);
        let mut habits = Self {
            size,
            before: vec![0; size * size],
            repeats: vec![[0; 3]; size],
            required: Vec::new(),
            successors: vec![(Vec::new(), 0); size],
        };
        for (&[from, to], step) in steps.iter().sorted_by_key(|(pair, _)| **pair) {
            let is_usual = USUAL * step.count >= events[from as usize].min(events[to as usize]);
            if is_usual && from != to && (from.max(to) as usize) < size {
                habits.successors[from as usize].0.push(to);
            }
        }
        for (group, &whole) in groups.iter().zip(whole) {
            habits.count(&Outline::new(group.sequence), group.cases.len() as u64, whole);
        }
        let required = |a: u32| {
            let is_required =
                |&b: &u32| is_rare(habits.both(a, a) - habits.both(a, b), habits.both(a, a));
            (0..size as u32).filter(is_required).collect()
        };
        Self { required: (0..size as u32).map(required).collect(), ..habits }
    }

    fn count(&mut self, outline: &Outline<'_>, cases: u64, whole: u64) {
        for (at, &activity) in outline.present.iter().enumerate() {
            let row = &mut self.before[activity as usize * self.size..];
            outline.present[at..].iter().for_each(|&later| row[later as usize] += whole);

            let has = [
                true,
                outline.positions[&activity].len() > 1,
                outline.repeat_in_a_row(activity).is_some(),
            ];
            let counts = self.repeats[activity as usize].iter_mut().zip(has);
            counts.for_each(|(count, has)| *count += u64::from(has) * cases);

            let (successors, dead_ends) = &mut self.successors[activity as usize];
            *dead_ends += u64::from(outline.dead_end(activity, successors).is_some()) * whole;
        }
    }

    fn before(&self, a: u32, b: u32) -> u64 {
        self.before[a as usize * self.size + b as usize]
    }

    fn both(&self, a: u32, b: u32) -> u64 {
        self.before(a, b) + if a == b { 0 } else { self.before(b, a) }
    }

    fn usually_precedes(&self, a: u32, b: u32) -> bool {
        self.before(a, b) > self.before(b, a)
    }

    /// Of a case with this `sequence`, which may be `cut` at its start. One at its end is for the caller to allow for.
    pub(crate) fn breaches(&self, sequence: &[u32], cut: Cut) -> Breaches {
        let outline = Outline::new(sequence);
        let (Some(&first), Some(&last)) = (outline.present.first(), outline.present.last()) else {
            return Breaches::default();
        };
        let mut missing = self.missing(&outline);
        missing.retain(|&(lost, _)| !(cut.start && self.usually_precedes(lost, first)));
        let (late, early): (Vec<_>, Vec<_>) =
            missing.into_iter().partition(|&(lost, _)| self.usually_precedes(last, lost));
        let breach = |missing: Vec<(u32, u32)>, is_late: bool| {
            let &(lost, among) = missing.first()?;
            let precedes =
                |&own: &u32| (own as usize) < self.size && self.usually_precedes(own, lost);
            Some(Breach {
                activities: missing.iter().map(|&(lost, _)| lost).collect(),
                are_alternatives: false,
                at: if is_late {
                    Some(sequence.len() - 1)
                } else {
                    sequence.iter().rposition(precedes)
                },
                among,
                share: self.both(among, lost) as f64 / self.both(among, among) as f64,
            })
        };
        let (mut unfinished, mut skipped) = (breach(late, true), breach(early, false));
        let repeated = self.repeated(&outline);
        // A gap or a repeat explains a dead end beside it.
        if unfinished.is_none() && skipped.is_none() && repeated.is_none() {
            match self.dead_end(&outline) {
                Some(breach) if breach.at == Some(sequence.len() - 1) => unfinished = Some(breach),
                breach => skipped = breach,
            }
        }
        Breaches { unfinished, skipped, repeated }
    }

    /// The activities that it should have, in their usual order, each with the one that requires it most surely.
    fn missing(&self, outline: &Outline<'_>) -> Vec<(u32, u32)> {
        let required = outline.present.iter().flat_map(|&own| &self.required[own as usize]);
        let share = |own: u32, lost: u32| self.both(own, lost) as f64 / self.both(own, own) as f64;
        let is_excused = |lost: u32| {
            outline.present.iter().any(|&own| EXCUSING * (self.both(own, own) - self.both(own, lost)) >= self.both(own, own))
        };
        let lost = required.copied().filter(|&other| !outline.has(other)).unique();
        let lost = Vec::from_iter(lost.filter(|&lost| !is_excused(lost)));
        let with_reason = |&lost: &u32| {
            let requiring =
                outline.present.iter().filter(|&&own| self.required[own as usize].contains(&lost));
            Some((lost, *requiring.max_by(|&&a, &&b| share(a, lost).total_cmp(&share(b, lost)))?))
        };
        let place = |&(own, _): &(u32, u32)| {
            lost.iter().filter(|&&other| self.usually_precedes(other, own)).count()
        };
        lost.iter().filter_map(with_reason).sorted_by_cached_key(place).collect()
    }

    /// Where it takes none of the ways that nearly all cases choose between.
    fn dead_end(&self, outline: &Outline<'_>) -> Option<Breach> {
        outline.present.iter().find_map(|&activity| {
            let ((successors, dead_ends), cases) =
                (&self.successors[activity as usize], self.both(activity, activity));
            let share = *dead_ends as f64 / cases as f64;
            let lacking = |&next: &u32| 1.0 - self.both(activity, next) as f64 / cases as f64;
            let is_choice = || {
                successors.len() == 1
                    || EXCLUSIVE * share < successors.iter().map(lacking).product()
            };
            (is_rare(*dead_ends, cases) && !successors.is_empty() && is_choice()).then_some(())?;
            Some(Breach {
                at: Some(outline.dead_end(activity, successors)?),
                activities: successors.clone(),
                are_alternatives: true,
                among: activity,
                share: 1.0 - share,
            })
        })
    }

    /// The activities that it has twice, or twice running, and that nearly no case has so.
    fn repeated(&self, outline: &Outline<'_>) -> Option<Breach> {
        let repeat = |&activity: &u32| {
            let [cases, twice, running] = self.repeats[activity as usize];
            let (at, others) = match is_rare(twice, cases) {
                true => (*outline.positions[&activity].get(1)?, twice),
                false => (
                    outline.repeat_in_a_row(activity).filter(|_| is_rare(running, cases))?,
                    running,
                ),
            };
            Some((at, activity, 1.0 - others as f64 / cases as f64))
        };
        let repeats =
            Vec::from_iter(outline.present.iter().filter_map(repeat).sorted_by_key(|it| it.0));
        let &(at, among, share) = repeats.first()?;
        let activities = repeats.into_iter().map(|(_, activity, _)| activity).collect();
        Some(Breach { activities, are_alternatives: false, at: Some(at), among, share })
    }
}
