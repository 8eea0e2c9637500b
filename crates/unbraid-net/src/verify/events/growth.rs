//! Shows that places have no bound, where that can be shown.
//!
//! More tokens can disable a transition or enable one of higher priority, so a state that has more than an
//! earlier one proves nothing by itself. It does if the further tokens cannot disturb the steps between.

use super::search::Search;
use crate::net::Transition;
use crate::syntax::Mode;
use crate::verify::pump::{self, Pump};
use crate::verify::set::StateId;
use crate::{PlaceId, Role};

impl Search<'_> {
    pub(super) fn pump(&self, path: &[StateId]) -> Option<Pump> {
        pump::find(path.len(), |from, to| self.gain(&path[from..=to]))
    }

    /// The places that grow from the first of these states to the last, if the steps can be repeated.
    fn gain(&self, way: &[StateId]) -> Option<Vec<String>> {
        let [earlier, later] = [way[0], way[way.len() - 1]].map(|it| self.set.get(it));
        if earlier.len() >= later.len() || earlier[0] != later[0] {
            return None;
        }
        let (before, after) = (self.facts.counts(earlier), self.facts.counts(later));
        let grown: Vec<_> =
            after.iter().filter(|it| Some(it.1) > before.get(it.0)).map(|it| *it.0).collect();
        let is_other = |word: &&u32| self.facts.place(**word).is_none_or(|it| !grown.contains(&it));
        let grown: Vec<_> = grown.iter().map(|&it| self.machine.profile.places[it].id).collect();
        let is_proof = earlier.iter().filter(is_other).eq(later.iter().filter(is_other))
            && grown.iter().all(|&it| self.is_harmless(it, &grown, way));
        is_proof.then(|| grown.iter().map(|it| self.machine.net[*it].name.clone()).collect())
    }

    /// Whether further tokens in `id` stay, and leave the steps along `way` as they are.
    fn is_harmless(&self, id: PlaceId, grown: &[PlaceId], way: &[StateId]) -> bool {
        let (net, place) = (self.machine.net, &self.machine.net[id]);
        let is_history = !(place.holds_tokens || place.role == Role::Inner && place.is_unused());
        let is_read_by_producer = place.is_simulated && place.is_verified;
        if place.is_internal
            || is_history
            || is_read_by_producer
            || !place.key.is_empty()
            || place.expiry.is_some()
        {
            return false;
        }
        let readers = || {
            net.transitions
                .iter()
                .enumerate()
                .filter(|it| it.1.arcs.iter().any(|it| it.place == id))
        };
        let waits =
            readers().flat_map(|it| &it.1.arcs).any(|it| it.place == id && it.wait.is_some());
        !waits
            && (readers().all(|it| self.is_starved(it.1, grown, way))
                || self.keeps_all(id, way) && readers().all(|it| self.only_takes(it.0, id, way)))
    }

    /// Whether a transition lacks a token in some other declared place all the way.
    fn is_starved(&self, transition: &Transition, grown: &[PlaceId], way: &[StateId]) -> bool {
        let needs = transition
            .needs
            .iter()
            .filter(|it| !grown.contains(it) && !self.machine.net[**it].is_internal);
        let needs: Vec<_> = needs.filter_map(|it| self.machine.profile.number(*it)).collect();
        way.iter().all(|&state| {
            let counts = self.facts.counts(self.set.get(state));
            needs.iter().any(|it| !counts.contains_key(it))
        })
    }

    /// Whether the last state has each token in `id` that the first has.
    fn keeps_all(&self, id: PlaceId, way: &[StateId]) -> bool {
        let number = self.machine.profile.number(id);
        let tokens =
            |state| self.set.get(state).iter().filter(|it| self.facts.place(**it) == number);
        let mut later = tokens(way[way.len() - 1]);
        tokens(way[0]).all(|token| later.any(|it| it == token))
    }

    /// Whether a transition only takes single tokens from `id`, and has no precedence over any step of the way.
    fn only_takes(&self, number: usize, id: PlaceId, way: &[StateId]) -> bool {
        let transitions = &self.machine.net.transitions;
        let mut own = transitions[number].arcs.iter().filter(|it| it.place == id);
        self.machine.profile.is_free[number]
            && own.all(|it| it.mode == Mode::Take && !it.is_all)
            && transitions.get(number + 1).is_none_or(|it| !it.is_otherwise)
            && way
                .windows(2)
                .all(|it| self.graph.priority(it[0], it[1]) >= Some(transitions[number].priority))
    }
}
