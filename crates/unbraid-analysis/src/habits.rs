//! What nearly all cases do, and how one breaks with that.
//!
//! A *habit* is a rule about which activities a case has, such as "a case that is shipped is also invoiced". No habit
//! is about the order of two activities, so those that run side by side may come in any order. A case with an activity
//! of its own, such as `cancelled`, is held only to what the cases with that activity do.

use foldhash::HashMap;
use itertools::Itertools;

use crate::edges::Cut;
use crate::steps::Steps;
use crate::variants::Group;

/// Habits are learnt for so many of the commonest activities.
const ACTIVITIES: usize = 256;
/// Fewer cases than this show no habit.
const FEWEST: u64 = 20;
/// Beyond one case, a habit is broken by at most one in so many of all. What more cases do is a path of the process.
const RARE: u64 = 40;
/// What one in so many of its like do is usual. So an activity is a usual successor of another if their step is that
/// share of the events of either.
const USUAL: u64 = 20;
/// An activity excuses a case from a habit if one in so many of the cases with it break that.
const EXCUSING: u64 = 5;
/// To lack all of some alternatives is so many times rarer than it would be if they were independent options.
const EXCLUSIVE: f64 = 5.0;
/// A count that lies so many standard deviations below what is expected is no chance.
const SIGMAS: f64 = 3.5;

/// Whether so few are exceptions `among` their like, in a log of so many `cases`.
pub(crate) fn is_rare(few: u64, among: u64, cases: u64) -> bool {
    among >= FEWEST && few.saturating_sub(1) <= (among / USUAL).min(cases.max(among) / RARE)
}

/// What a case lacks, or has too often.
pub(crate) struct Breach {
    /// The activities, in their usual order.
    pub(crate) activities: Vec<u32>,
    /// Whether one of them would do.
    pub(crate) are_alternatives: bool,
    /// The position of the event before the gap, or of the first that is repeated. `None` for a gap at the start.
    pub(crate) at: Option<usize>,
    /// The activity whose cases have the habit, how many of those break it, and how many they are.
    pub(crate) among: u32,
    pub(crate) counts: [u64; 2],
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
    /// All the cases.
    cases: u64,
    /// At `a * size + b`, the cases that have both activities, and `a` first or the same.
    before: Vec<u64>,
    /// For each activity: the cases that have it, those that have it twice, and those that have it twice running.
    repeats: Vec<[u64; 3]>,
    /// For each activity, those that nearly all its cases have.
    required: Vec<Vec<u32>>,
    /// For each activity, those that usually follow it directly, and the cases in which none of those comes. Those
    /// that run side by side with it are left out.
    successors: Vec<(Vec<u32>, u64)>,
    /// The same the other way round, with the cases that it starts.
    predecessors: Vec<(Vec<u32>, u64)>,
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
    fn dead_end(&self, activity: u32, successors: &[u32], habits: &Habits) -> Option<usize> {
        let (own, end) = (&self.positions[&activity], self.sequence.len());
        let goes_on = |later: &u32| *later as usize >= ACTIVITIES || successors.contains(later);
        // One that always comes first starts a further round, and has yet to come again.
        let came_early = |other: &u32| {
            goes_on(other)
                && (*other as usize >= ACTIVITIES || habits.may_precede(activity, *other))
        };
        let is_dead = |&(&at, &next): &(&usize, &usize)| {
            let is_met = self.sequence[at + 1..next].iter().any(goes_on)
                || own.len() == 1 && self.sequence[..at].iter().any(came_early);
            (next == end || at + 1 < next) && !is_met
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
            cases: whole.iter().sum(),
            before: vec![0; size * size],
            repeats: vec![[0; 3]; size],
            required: Vec::new(),
            successors: vec![(Vec::new(), 0); size],
            predecessors: vec![(Vec::new(), 0); size],
        };
        let outlines = || {
            groups
                .iter()
                .zip(whole)
                .map(|(group, &whole)| (Outline::new(group.sequence), group, whole))
        };
        outlines().for_each(|(outline, group, whole)| {
            habits.count(&outline, group.cases.len() as u64, whole)
        });
        let is_usual = |step @ [from, to]: [u32; 2]| {
            USUAL * steps[&step].count >= events[from as usize].min(events[to as usize])
        };
        let known = steps.keys().filter(|[from, to]| from != to && (*from.max(to) as usize) < size);
        for &[from, to] in known.sorted_by_key(|&&step| (!is_usual(step), step)) {
            // A rare way of a choice is in no case with another. What follows a skipped one is.
            let is_apart = |&other: &u32| {
                USUAL * habits.both(other, to) < habits.both(other, other).min(habits.both(to, to))
            };
            let ways = &habits.successors[from as usize].0;
            let is_way = !ways.is_empty() && ways.iter().all(is_apart);
            let is_beside = habits.may_precede(from, to) && habits.may_precede(to, from);
            if is_usual([from, to]) && !is_beside {
                habits.successors[from as usize].0.push(to);
                habits.predecessors[to as usize].0.push(from);
            } else if is_way {
                habits.successors[from as usize].0.push(to);
            }
        }
        for (outline, group, whole) in outlines() {
            for &activity in &outline.present {
                let successors = &habits.successors[activity as usize].0;
                let is_dead = outline.dead_end(activity, successors, &habits).is_some();
                habits.successors[activity as usize].1 += u64::from(is_dead) * whole;
            }
            if let Some((_, starts)) = habits.predecessors.get_mut(group.sequence[0] as usize) {
                *starts += whole;
            }
        }
        Self { required: (0..size as u32).map(|own| habits.required_by(own)).collect(), ..habits }
    }

    /// An option that many cases leave out is not required where chance has made few do so.
    fn required_by(&self, own: u32) -> Vec<u32> {
        let (all, cases) = (0..self.size as u32, self.both(own, own));
        let includes = |&other: &u32| USUAL * (cases - self.both(own, other)) <= cases;
        let wider = Vec::from_iter(all.clone().filter(includes));
        let is_required = |&other: &u32| {
            let lacking = cases - self.both(own, other);
            let is_chance = |(among, having): (u64, u64)| {
                let share = 1.0 - having as f64 / among as f64;
                let expected = share * cases as f64;
                !is_rare(among - having, among, self.cases)
                    && lacking as f64 > expected - SIGMAS * (expected * (1.0 - share)).sqrt()
            };
            let wider = wider.iter().map(|&it| (self.both(it, it), self.both(it, other)));
            is_rare(lacking, cases, self.cases)
                && !wider.chain([(self.cases, self.both(other, other))]).any(is_chance)
        };
        all.filter(is_required).collect()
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
        }
    }

    fn before(&self, a: u32, b: u32) -> u64 {
        self.before[a as usize * self.size + b as usize]
    }

    fn both(&self, a: u32, b: u32) -> u64 {
        self.before(a, b) + if a == b { 0 } else { self.before(b, a) }
    }

    fn may_precede(&self, a: u32, b: u32) -> bool {
        USUAL * self.before(a, b) >= self.both(a, b)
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
        missing.retain(|&(lost, _)| !(cut.start && self.may_precede(lost, first)));
        let (late, early): (Vec<_>, Vec<_>) =
            missing.into_iter().partition(|&(lost, _)| self.may_precede(last, lost));
        let breach = |missing: Vec<(u32, u32)>, is_late: bool| {
            let &(lost, surest) = missing.first()?;
            let precedes =
                |&own: &u32| (own as usize) < self.size && self.usually_precedes(own, lost);
            let at = if is_late {
                Some(sequence.len() - 1)
            } else {
                sequence.iter().rposition(precedes)
            };
            // The activity at the gap is the plainest witness.
            let beside = sequence[at.unwrap_or(0)];
            let is_witness =
                self.required.get(beside as usize).is_some_and(|it| it.contains(&lost));
            let among = if is_witness { beside } else { surest };
            Some(Breach {
                activities: missing.iter().map(|&(lost, _)| lost).collect(),
                are_alternatives: false,
                at,
                among,
                counts: [self.both(among, among) - self.both(among, lost), self.both(among, among)],
            })
        };
        let (mut unfinished, mut skipped) = (breach(late, true), breach(early, false));
        let repeated = self.repeated(&outline);
        // A gap or a repeat explains a dead end beside it.
        if unfinished.is_none() && skipped.is_none() && repeated.is_none() {
            match self.dead_end(&outline) {
                Some(breach) if breach.at == Some(sequence.len() - 1) => unfinished = Some(breach),
                breach => {
                    skipped = breach.or_else(|| self.late_start(&outline).filter(|_| !cut.start))
                }
            }
        }
        Breaches { unfinished, skipped, repeated }
    }

    /// The activities that it should have, in their usual order, each with the one that requires it most surely.
    fn missing(&self, outline: &Outline<'_>) -> Vec<(u32, u32)> {
        let required = outline.present.iter().flat_map(|&own| &self.required[own as usize]);
        let share = |own: u32, lost: u32| self.both(own, lost) as f64 / self.both(own, own) as f64;
        // At least so many cases have both and lack the third.
        let lacking =
            |own, other, lost| self.both(own, other).saturating_sub(self.both(other, lost));
        let is_excused = |own: u32, lost: u32| {
            let excuses =
                |&other: &u32| EXCUSING * lacking(own, other, lost) >= self.both(own, other);
            outline.present.iter().any(excuses)
        };
        let with_reason = |lost: u32| {
            let requires =
                |&own: &u32| self.required[own as usize].contains(&lost) && !is_excused(own, lost);
            let requiring = outline.present.iter().copied().filter(requires);
            Some((lost, requiring.max_by(|&a, &b| share(a, lost).total_cmp(&share(b, lost)))?))
        };
        let lost = required.copied().filter(|&other| !outline.has(other)).unique();
        let lost = Vec::from_iter(lost.filter_map(with_reason));
        let place = |&(own, _): &(u32, u32)| {
            lost.iter().filter(|other| self.usually_precedes(other.0, own)).count()
        };
        lost.iter().copied().sorted_by_cached_key(place).collect()
    }

    /// If it starts without any of the activities that nearly always lead to its first.
    fn late_start(&self, outline: &Outline<'_>) -> Option<Breach> {
        let first = outline.sequence[0];
        let (predecessors, starts) = self.predecessors.get(first as usize)?;
        let cases = self.both(first, first);
        (!predecessors.iter().any(|&earlier| outline.has(earlier))).then_some(())?;
        self.unmade_choice(first, predecessors, *starts, cases)
    }

    /// If so few of the `cases` of an activity lack all of these `ways` that it cannot be chance.
    fn unmade_choice(&self, activity: u32, ways: &[u32], few: u64, cases: u64) -> Option<Breach> {
        let share = few as f64 / cases as f64;
        let lacking = |&way: &u32| 1.0 - self.both(activity, way) as f64 / cases as f64;
        let is_choice =
            || ways.len() == 1 || EXCLUSIVE * share < ways.iter().map(lacking).product();
        (is_rare(few, cases, self.cases) && !ways.is_empty() && is_choice()).then(|| Breach {
            activities: ways.to_vec(),
            are_alternatives: true,
            at: None,
            among: activity,
            counts: [few, cases],
        })
    }

    /// Where it takes none of the ways that nearly all cases choose between.
    fn dead_end(&self, outline: &Outline<'_>) -> Option<Breach> {
        outline.present.iter().find_map(|&activity| {
            let (successors, dead_ends) = &self.successors[activity as usize];
            let at = Some(outline.dead_end(activity, successors, self)?);
            Some(Breach {
                at,
                ..self.unmade_choice(
                    activity,
                    successors,
                    *dead_ends,
                    self.both(activity, activity),
                )?
            })
        })
    }

    /// The activities that it has twice, or twice running, and that nearly no case has so.
    fn repeated(&self, outline: &Outline<'_>) -> Option<Breach> {
        let repeat = |&activity: &u32| {
            let [cases, twice, running] = self.repeats[activity as usize];
            let (at, others) = match is_rare(twice, cases, self.cases) {
                true => (*outline.positions[&activity].get(1)?, twice),
                false => (
                    outline
                        .repeat_in_a_row(activity)
                        .filter(|_| is_rare(running, cases, self.cases))?,
                    running,
                ),
            };
            Some((at, activity, [others, cases]))
        };
        let repeats =
            Vec::from_iter(outline.present.iter().filter_map(repeat).sorted_by_key(|it| it.0));
        let &(at, among, counts) = repeats.first()?;
        let activities = repeats.into_iter().map(|(_, activity, _)| activity).collect();
        Some(Breach { activities, are_alternatives: false, at: Some(at), among, counts })
    }
}
