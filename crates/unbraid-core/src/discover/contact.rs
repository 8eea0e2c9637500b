//! How the cases of one rule lie across those of another.

use super::judge::Judge;
use super::sample::Sample;
use crate::cases::{Cases, NO_CASE};

/// What a sample of one rule's cases, the groups, would do to the cases of another. All are counts
/// in the sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contact {
    pub(super) groups: f64,
    pub(super) events: f64,
    /// The groups that share an event with a case,
    pub(super) touching: f64,
    /// and those of them that share events with several.
    pub(super) spanning: f64,
    /// The events that are in a case.
    pub(super) shared: f64,
    /// The events of touching groups that are in none.
    pub(super) attached: f64,
    /// The cases that a group would join to another.
    pub(super) merges: f64,
    /// Those of them that it meets at the same activity, as a customer meets two orders.
    pub(super) collisions: f64,
}

impl Contact {
    pub(super) fn new(judge: Judge<'_>, groups: &Sample, Cases(cases): &Cases) -> Self {
        let member = |(&event, &group)| (group, cases[event as usize], judge.symbol(event));
        let mut members: Vec<_> = groups.events.iter().zip(&groups.cases).map(member).collect();
        members.sort_unstable();

        let (groups, events) = (groups.sizes.len() as f64, members.len() as f64);
        let mut contact = Self { groups, events, ..Self::default() };
        let mut met = vec![(NO_CASE, NO_CASE); judge.symbols()];
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let (inside, outside) = group.split_at(group.partition_point(|it| it.1 != NO_CASE));
            let mut touched = 0.0;
            for case in inside.chunk_by(|a, b| a.1 == b.1) {
                let mut collides = false;
                for &(group, case, activity) in case {
                    let before = std::mem::replace(&mut met[activity], (group, case));
                    collides |= before.0 == group && before.1 != case;
                }
                touched += 1.0;
                contact.collisions += f64::from(collides);
            }
            if touched > 0.0 {
                contact.touching += 1.0;
                contact.spanning += f64::from(touched > 1.0);
                contact.shared += inside.len() as f64;
                contact.attached += outside.len() as f64;
                contact.merges += touched - 1.0;
            }
        }
        contact
    }

    /// Whether the groups meet notably more than one case each.
    pub(super) fn holds_several(&self) -> bool {
        self.merges > 0.05 * self.touching
    }

    /// Whether most groups meet a case, and hardly any meets two.
    pub(super) fn is_inside(&self) -> bool {
        self.touching >= 0.5 * self.groups && self.spanning <= 0.02 * self.touching
    }
}
