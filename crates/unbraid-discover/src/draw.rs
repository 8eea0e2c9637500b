//! Which cases and which shared values a sample has. The lowest lots win, so any task can draw among its own.

use foldhash::HashMap;
use itertools::Itertools;
use unbraid_core::cases::first_events;
use unbraid_core::random::lot;

/// The events of the sample by which a rule is scored,
pub(crate) const FULL: usize = 24_000;
/// and of the one by which it is screened.
pub(crate) const SCREEN: usize = 3_000;
/// Of a longer case, a sample has so many events: half from its start, and half from its end. Of a value, it has the first so many on each side.
pub(crate) const LONGEST: u32 = 2_000;
/// A sample grows up to eightfold to have so many cases.
const FEW_CASES: usize = 16;
/// It does not speak for cases that are so many times as large as any of its own.
const BEYOND: u64 = 20;

/// Some of the cases that have two events or more, and what all of those are like.
#[derive(Clone, Debug, Default)]
pub(crate) struct Drawn {
    /// The name and the size of each.
    pub(crate) cases: Vec<(u32, u32)>,
    /// The events for which they stand.
    pub(crate) events: u64,
    /// All cases,
    pub(crate) among: u64,
    /// their events,
    pub(crate) linked: u64,
    /// those of the largest,
    pub(crate) largest: u64,
    /// and the pairs of events that are in one.
    pub(crate) links: u64,
}

impl Drawn {
    /// With about so many events. Each of the `cases` has the number of its first event, its size and its name. `sizes` has each size with its cases.
    pub(crate) fn new(
        cases: impl Iterator<Item = [u32; 3]>,
        sizes: impl Iterator<Item = (u64, u64)>,
        budget: usize,
    ) -> Self {
        let lots = cases.filter(|case| case[1] > 1).map(|[first, size, it]| (lot(first), it, size));
        let (mut drawn, mut events) = (Self::default(), 0);
        for (_, case, size) in lots.k_smallest_relaxed(budget) {
            if events >= if drawn.cases.len() < FEW_CASES { 8 * budget } else { budget } {
                break;
            }
            drawn.cases.push((case, size));
            events += size.min(LONGEST) as usize;
        }
        let most = drawn.cases.iter().map(|case| u64::from(case.1) * BEYOND).max().unwrap_or(0);
        for (size, cases) in sizes.filter(|&(size, _)| size > 1) {
            drawn.events += if size <= most { size * cases } else { 0 };
            drawn.among += cases;
            drawn.linked += size * cases;
            drawn.largest = drawn.largest.max(size);
            drawn.links += size * (size - 1) / 2 * cases;
        }
        drawn
    }

    /// The same for a full sample, given the size of each case at its first event.
    pub(crate) fn of_log(sizes: &[u32]) -> Self {
        let cases =
            Vec::from_iter(first_events(sizes, 2).map(|at| [at as u32, sizes[at], at as u32]));
        Self::among(&cases, FULL)
    }

    /// The same among all `cases`.
    pub(crate) fn among(cases: &[[u32; 3]], budget: usize) -> Self {
        Self::new(cases.iter().copied(), cases.iter().map(|case| (case[1].into(), 1)), budget)
    }
}

/// The lot of a value that two columns share, and the events that hold it in each.
pub(crate) type Meeting = (u64, [Vec<u32>; 2]);

/// Collects the events of some shared values.
pub(crate) struct Meetings(HashMap<u32, Meeting>);

impl Meetings {
    /// For the lowest of the `shared` values, which each come after their lot.
    pub(crate) fn new(shared: impl Iterator<Item = (u64, u32)>) -> Self {
        let lowest = shared.k_smallest_relaxed(SCREEN);
        Self(lowest.map(|(lot, value)| (value, (lot, Default::default()))).collect())
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = u32> {
        self.0.keys().copied()
    }

    /// Takes any cell.
    pub(crate) fn add(&mut self, value: u32, side: usize, event: u32) {
        if let Some((_, sides)) = self.0.get_mut(&value) {
            sides[side].push(event);
            if sides[side].len() == 2 * LONGEST as usize {
                keep_first(&mut sides[side]);
            }
        }
    }

    pub(crate) fn finish(self) -> Vec<Meeting> {
        lowest_meetings(self.0.into_values().collect())
    }
}

fn keep_first(events: &mut Vec<u32>) {
    events.sort_unstable();
    events.truncate(LONGEST as usize);
}

/// Those that a sample has room for.
pub(crate) fn lowest_meetings(mut meetings: Vec<Meeting>) -> Vec<Meeting> {
    meetings.sort_unstable_by_key(|meeting| meeting.0);
    meetings.truncate(SCREEN);
    let mut events = 0;
    meetings.retain_mut(|(_, sides)| {
        let has_room = events < 4 * SCREEN;
        sides.iter_mut().for_each(keep_first);
        events += sides[0].len() + sides[1].len();
        has_room
    });
    meetings
}
