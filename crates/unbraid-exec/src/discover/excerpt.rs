//! The part of an analysis that fits on a page.

use std::collections::{BTreeSet, HashMap};

use unbraid_analysis::{Analysis, Variant};

/// So many events of deviating cases are shown for the first rule, and so many steps of its variants. Each further rule
/// has a quarter of that.
const EVENTS: usize = 6_000;
const STEPS: usize = 24_000;
/// A line of the list of variants takes the room of so many steps.
const LINE_STEPS: usize = 8;

/// What a report shows of an analysis. Its size does not grow with the log.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Excerpt {
    /// So many of the commonest variants, and so many of the rarest.
    pub variants: [usize; 2],
    /// The positions of some deviations, ascending. Each kind at each activity has its turn.
    pub deviations: Vec<usize>,
    /// Some cells of the events that it shows, each with the name of its column.
    pub cells: HashMap<u32, Vec<(String, String)>>,
    /// Whether the events have other activities than the name of their file.
    pub has_activities: bool,
}

impl Excerpt {
    /// Of a longer variant, so many steps are shown.
    pub const VARIANT_STEPS: usize = 80;

    /// With no cells yet.
    pub(crate) fn new(analysis: &Analysis, is_first: bool) -> Self {
        let [events, steps] = [EVENTS, STEPS].map(|room| if is_first { room } else { room / 4 });
        let size = |variant: &Variant| LINE_STEPS + variant.sequence.len().min(Self::VARIANT_STEPS);
        let commonest = fitting(analysis.variants.iter().map(size), steps / 2);
        let rarest = fitting(analysis.variants[commonest..].iter().rev().map(size), steps / 2);

        let all = &analysis.deviations;
        let groups = all.chunk_by(|a, b| (a.kind, &a.activity) == (b.kind, &b.activity));
        let mut turns = Vec::from_iter(groups.flat_map(|group| 0..group.len()).zip(0..));
        turns.sort_unstable();
        turns.truncate(fitting(
            turns.iter().map(|&(_, at): &(_, usize)| 1 + all[at].case.events.len()),
            events,
        ));
        let mut deviations = Vec::from_iter(turns.into_iter().map(|(_, at)| at));
        deviations.sort_unstable();
        Self { variants: [commonest, rarest], deviations, ..Self::default() }
    }

    /// The commonest variants that it shows, and the rarest.
    pub fn variants_of<'a>(&self, analysis: &'a Analysis) -> [&'a [Variant]; 2] {
        let (all, [commonest, rarest]) = (&analysis.variants, self.variants);
        [&all[..commonest], &all[all.len() - rarest..]]
    }

    /// The events that it shows. A variant has the first of one of its cases.
    pub(crate) fn events(&self, analysis: &Analysis) -> BTreeSet<u32> {
        let deviating = self.deviations.iter().map(|&at| &analysis.deviations[at].case);
        let cases = deviating.chain(&analysis.examples);
        let events =
            cases.flat_map(|case| case.events.iter().map(|event| event.event).chain([case.number]));
        events
            .chain(self.variants_of(analysis).into_iter().flatten().map(|variant| variant.example))
            .collect()
    }
}

/// How many of the first `sizes` fit in the `room`.
fn fitting(sizes: impl Iterator<Item = usize>, room: usize) -> usize {
    sizes.scan(room, |left, size| left.checked_sub(size).map(|rest| *left = rest)).count()
}
