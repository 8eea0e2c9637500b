//! Judges the states in which nothing can happen.

use std::collections::BTreeSet;

use super::machine::Machine;
use crate::net::Kind;
use crate::study::{End, is_within};
use crate::verify::{Finding, FindingKind};
use crate::{Net, Place, PlaceId, Role};

pub(super) struct Ends {
    /// The places that should be empty, or as they were at the start, each with the tokens that it had then.
    watched: Vec<(PlaceId, usize)>,
}

/// Whether tokens that stay in a place are work left undone.
fn should_empty(net: &Net, place: &Place) -> bool {
    let is_timer =
        net.modules.iter().any(|it| it.kind == Kind::Timer && it.name == net.holder(place));
    let recurs = || net.transitions.iter().any(|it| it.is_recurring && it.module == place.module);
    match place.role {
        _ if is_timer => false,
        _ if place.is_internal => !recurs(),
        Role::Inner => place.holds_tokens || !place.is_verified,
        Role::Input => place.holds_tokens,
        Role::Output | Role::Table | Role::State => false,
    }
}

impl Ends {
    pub(super) fn new(machine: &Machine) -> Self {
        let net = machine.net;
        let places =
            machine.profile.places.iter().map(|it| it.id).filter(|it| should_empty(net, &net[*it]));
        Self {
            watched: places
                .map(|id| (id, net.initial.iter().filter(|it| it.0 == id).count()))
                .collect(),
        }
    }

    /// What is wrong with the present state as an end, going by the valid end that it comes nearest to.
    pub(super) fn flaw(&self, machine: &Machine) -> Option<Finding> {
        let (net, engine) = (machine.net, &machine.engine);
        let full = self.watched.iter().filter(|it| engine.count(it.0) > it.1);
        let holders: BTreeSet<_> = full.map(|it| net.holder(&net[it.0])).collect();
        let judge = |end: &End| {
            let left =
                holders.iter().filter(|it| !end.keeps.iter().any(|kept| is_within(it, kept)));
            let left: Vec<_> = left.map(|it| it.to_string()).collect();
            let is_false = end.condition.as_ref().is_some_and(|it| !engine.evaluate(it).is_true());
            (left.len(), is_false, left)
        };
        let nearest = net.study.ends.iter().map(judge).min();
        let (_, is_false, left) = nearest.unwrap_or_else(|| judge(&End::default()));
        let message = match (left.join(", "), is_false) {
            (names, _) if !names.is_empty() => {
                format!("the net can stop with tokens left in {names}")
            }
            (_, true) => {
                let names: Vec<_> = net.study.ends.iter().map(|it| &*it.name).collect();
                format!("the net can stop where no valid end holds ({})", names.join(", "))
            }
            (_, false) => return None,
        };
        Some(Finding::new(FindingKind::Deadlock, left, message))
    }
}
