//! From the events that have each term to the events or the correlations that match.

use std::borrow::Cow;

use super::filter::CompiledFilter;
use super::lookup::events_with;
use crate::bits::Bits;
use crate::correlate::{Group, Layer};
use crate::query::{Query, Term};
use crate::state::State;
use crate::tally::Tally;
use crate::{Budget, Rank, Result};

/// The events that have each term of a query.
pub(crate) struct Evidence<'a> {
    pub(crate) state: &'a State,
    pub(crate) budget: &'a Budget,
    query: &'a Query,
    pub(super) tallies: Vec<Tally>,
}

/// The hits among single events, or among the groups of one layer.
pub(crate) struct Scope<'a> {
    pub(super) layer: Option<usize>,
    /// For each term, where it is.
    pub(super) tallies: Cow<'a, [Tally]>,
    pub(super) hits: Bits,
    pub(crate) total: usize,
}

impl<'a> Evidence<'a> {
    pub(crate) fn gather(
        state: &'a State,
        query: &'a Query,
        compiled: &CompiledFilter,
        budget: &'a Budget,
    ) -> Result<Self> {
        let mut tallies: Vec<_> = query
            .terms
            .iter()
            .map(|term| events_with(state, term, budget))
            .collect::<Result<_>>()?;
        if let Some(searched) = &compiled.events {
            tallies.iter_mut().for_each(|tally| tally.bits.keep(searched));
        }
        Ok(Self { state, budget, query, tallies })
    }

    /// The terms that speak for a hit, each with its position.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = (usize, &'a Term)> + use<'a> {
        self.query.terms.iter().enumerate().filter(|(_, term)| term.is_wanted)
    }

    pub(crate) fn has(&self, event: u32, term: usize) -> bool {
        self.tallies[term].bits.has(event)
    }

    pub(crate) fn layer(&self, at: usize) -> &'a Layer {
        &self.state.catalog.correlator.layers[at]
    }

    pub(crate) fn scopes(&self, rank: Rank, compiled: &CompiledFilter) -> Result<Vec<Scope<'_>>> {
        if rank == Rank::Event {
            return Ok(vec![self.events(compiled)]);
        }
        let (correlator, sets) =
            (&self.state.catalog.correlator, self.state.manifest.model.sets.len());
        let is_searched = |&at: &usize| match rank {
            Rank::Bridge => at >= sets || !correlator.is_bridged(at),
            _ => at < sets,
        };
        let is_kept = |&at: &usize| {
            let mut names = [&at].into_iter().chain(self.state.sets_under(at));
            !compiled.without.contains(&at)
                && (compiled.only.is_empty() || names.any(|name| compiled.only.contains(name)))
        };
        let layers = (0..correlator.layers.len()).filter(is_searched).filter(is_kept);
        layers.map(|at| self.groups(at, compiled)).collect()
    }

    fn events(&self, compiled: &CompiledFilter) -> Scope<'_> {
        let catalog = &self.state.catalog;
        let members = |layers: &[usize]| {
            let mut members = Bits::default();
            layers.iter().for_each(|&at| members.add(&self.layer(at).members));
            members
        };
        let mut all = compiled.events.clone().unwrap_or_else(|| Bits::full(catalog.len()));
        if !compiled.only.is_empty() {
            all.keep(&members(&compiled.only));
        }
        all.subtract(&members(&compiled.without));
        self.scope(None, Cow::Borrowed(&self.tallies), &all, compiled)
    }

    fn groups(&self, at: usize, compiled: &CompiledFilter) -> Result<Scope<'_>> {
        let layer = self.layer(at);
        let all = compiled.events.as_ref().map_or(Cow::Borrowed(&layer.live), |searched| {
            let mut groups = Bits::empty(layer.groups.len());
            searched.common(&layer.members).for_each(|event| _ = groups.insert(layer.label(event)));
            Cow::Owned(groups)
        });
        let tallies = self.tallies.iter().map(|tally| by_group(tally, layer, self.budget));
        Ok(self.scope(Some(at), Cow::Owned(tallies.collect::<Result<_>>()?), &all, compiled))
    }

    fn scope<'s>(
        &self,
        layer: Option<usize>,
        tallies: Cow<'s, [Tally]>,
        all: &Bits,
        compiled: &CompiledFilter,
    ) -> Scope<'s> {
        let mut hits =
            self.query.matching(all, &tallies.iter().map(|tally| &tally.bits).collect::<Vec<_>>());
        compiled.keep_in_time(&mut hits, |unit| group(self.state, layer, unit));
        Scope { layer, tallies, total: hits.len(), hits }
    }
}

/// An event or, in a layer, a group.
#[inline]
pub(super) fn group(state: &State, layer: Option<usize>, unit: u32) -> Group {
    match layer {
        Some(at) => state.catalog.correlator.layers[at].groups[unit],
        None => state.catalog.alone(unit),
    }
}

pub(super) fn by_group(events: &Tally, layer: &Layer, budget: &Budget) -> Result<Tally> {
    budget.check()?;
    let mut groups = Tally::new(layer.groups.len());
    events
        .bits
        .common(&layer.members)
        .for_each(|event| groups.add(layer.label(event), events.times(event)));
    Ok(groups)
}
