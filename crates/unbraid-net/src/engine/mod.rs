//! Fires a net. It has no clock and does no I/O: it is told the time, and given events.
//!
//! Nothing is searched twice. Each transition has an [`Agenda`] of the anchors for which it may be enabled,
//! and a token that comes, goes or falls due adds just the anchors to which the guard's equalities lead.

mod agenda;
mod chance;
mod clock;
mod eval;
mod firing;
mod groups;
mod observer;
mod produce;
mod rows;
mod snapshot;
mod steps;
mod store;
mod tables;
mod timers;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::agenda::Agenda;
pub(crate) use self::chance::{Chance, Choices, Luck};
use self::eval::Marking;
pub(crate) use self::eval::constant;
use self::firing::{Causes, Firing};
use self::groups::Groups;
pub(crate) use self::observer::{Meter, Observer, Refusals};
pub(crate) use self::produce::Product;
pub use self::snapshot::Snapshot;
pub(crate) use self::steps::{Due, Effect};
pub use self::store::Token;
use self::store::{NONE, Slot, Store};
pub use self::tables::Change;
use self::timers::Queue;
use crate::net::{Reach, Transition, Wait, Watch};
use crate::{Diagnostic, Error, Net, PlaceId, Role, Row, Time, Value};

/// So many firings and tokens may follow from one event or one instant, unless the engine is told otherwise.
pub const MAX_FIRINGS: u64 = 1_000_000;
/// The limit is higher by this for each token that there is.
const FIRINGS_PER_TOKEN: u64 = 100;

/// Gets what leaves a net.
pub trait Sink {
    /// A token has been put in an output place.
    fn output(&mut self, place: PlaceId, token: &Token);

    /// A token was not put in a place, because it lacks the required attribute of this name.
    fn refused(&mut self, place: PlaceId, token: &Token, lacked: &str);
}

/// One run of a net.
pub struct Engine {
    net: Arc<Net>,
    core: Core,
}

/// All of an engine that changes.
struct Core {
    marking: Marking,
    has_started: bool,
    /// The rows that tables will have when the clock starts.
    loaded: Vec<(PlaceId, Row)>,
    /// One for each transition.
    turns: Vec<Turn>,
    /// A bit for each transition that may be enabled.
    pending: Vec<u64>,
    /// Those of each place.
    watchers: Vec<Vec<Watcher>>,
    expiries: Vec<Option<Queue>>,
    /// Nothing is due before this.
    next_due: Time,
    firing: Firing,
    has_causes: bool,
    tokens: u64,
    firings: u64,
    max_firings: u64,
    /// Present in simulation and verification.
    observer: Option<Box<Observer>>,
}

struct Turn {
    agenda: Agenda,
    groups: Option<Box<Groups>>,
    /// After the last event, a transition that recurs has this last instant.
    end: Time,
}

struct Watcher {
    transition: usize,
    watch: usize,
    waiting: Option<Queue>,
    /// What a token that comes or goes means, where that can be told without a look at the transition.
    is_anchor: bool,
    minds_removal: bool,
}

/// Stops what would go on for ever, and knows the transitions that fired near the end.
struct Budget {
    left: u64,
    limit: u64,
    suspects: BTreeSet<usize>,
}

impl Budget {
    #[inline]
    fn spend(&mut self, transition: usize, work: u64) -> bool {
        self.left = self.left.saturating_sub(work);
        if self.left <= self.limit / 10 {
            self.suspects.insert(transition);
        }
        self.left > 0
    }

    fn names(&self, net: &Net) -> Vec<String> {
        let names = self.suspects.iter().filter_map(|&it| net.actor(&net.transitions[it]));
        names.collect::<BTreeSet<_>>().into_iter().map(String::from).collect()
    }
}

impl Engine {
    /// With no tokens, and a clock that has not started.
    pub fn new(net: Arc<Net>) -> Self {
        let mut watchers: Vec<Vec<Watcher>> = net.places.iter().map(|_| Vec::new()).collect();
        for (transition, own) in net.transitions.iter().enumerate() {
            for (watch, it) in own.watches.iter().enumerate() {
                let waiting = it.wait.as_ref().map(|it| match it {
                    Wait::For(delay) => Queue::uniform(*delay),
                    Wait::Until(_) => Queue::Sorted(Default::default()),
                });
                let is_itself = matches!(it.reach, Reach::Itself);
                watchers[it.place.0].push(Watcher {
                    transition,
                    watch,
                    is_anchor: is_itself && it.on_arrival && waiting.is_none(),
                    minds_removal: it.on_removal || is_itself && own.choice.is_empty(),
                    waiting,
                });
            }
        }
        let turn = |it: &Transition| Turn {
            agenda: Agenda::new(it.anchor().1),
            groups: it.choice.is_empty().then(Box::default),
            end: Time::MAX,
        };
        let variables =
            net.transitions.iter().map(|it| it.variables).fold(net.study.variables, usize::max);
        let marking = Marking {
            stores: net.places.iter().map(|it| Store::new(&it.indexes)).collect(),
            frame: vec![NONE.into(); variables],
            mature: Time::MIN,
            ..Marking::default()
        };
        let core = Core {
            marking,
            has_started: false,
            loaded: Vec::new(),
            turns: net.transitions.iter().map(turn).collect(),
            pending: vec![0; net.transitions.len().div_ceil(64)],
            watchers,
            expiries: net.places.iter().map(|it| it.expiry.map(Queue::uniform)).collect(),
            next_due: Time::MAX,
            firing: Firing::default(),
            has_causes: false,
            tokens: 0,
            firings: 0,
            max_firings: MAX_FIRINGS,
            observer: None,
        };
        Self { net, core }
    }

    /// Replaces [`MAX_FIRINGS`].
    pub fn set_max_firings(&mut self, most: u64) {
        self.core.max_firings = most;
    }

    /// The net that it runs.
    pub fn net(&self) -> &Arc<Net> {
        &self.net
    }

    /// The time of the clock, once that has started.
    pub fn now(&self) -> Option<Time> {
        self.core.has_started.then_some(self.core.marking.now)
    }

    /// How often transitions have fired.
    pub fn firings(&self) -> u64 {
        self.core.firings
    }

    /// How many tokens it holds, in all places.
    pub fn size(&self) -> u64 {
        self.core.tokens
    }

    /// The oldest first. A place that no arc looks at keeps none.
    pub fn tokens(&self, place: PlaceId) -> impl Iterator<Item = &Token> {
        self.core.marking.stores[place.0].iter(None).map(|it| it.1)
    }

    /// After the first `known`, the expressions that have failed, each with its first failure. They gave null.
    pub fn faults(&self, known: usize) -> Vec<Diagnostic> {
        self.core
            .marking
            .faults
            .borrow()
            .iter()
            .skip(known)
            .map(|it| self.net.diagnostic(it.clone()))
            .collect()
    }

    /// Puts a token in `place` at the present time, and fires all that follows. With a `name`, what is derived
    /// from it has that among its causes.
    ///
    /// # Panics
    ///
    /// If `row` has not one value for each column.
    pub fn put(
        &mut self,
        place: PlaceId,
        row: Row,
        name: Option<Value>,
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        assert_eq!(row.len(), self.net[place].columns.len(), "a row has a value for each column");
        self.core.has_causes |= name.is_some();
        self.core.put(&self.net, place, row, name.map(|it| [it].into()), sink);
        self.core.settle(&self.net, sink)
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine")
            .field("now", &self.now())
            .field("tokens", &self.core.tokens)
            .finish_non_exhaustive()
    }
}

impl Core {
    fn budget(&self) -> Budget {
        let limit = self.max_firings.saturating_add(self.tokens * FIRINGS_PER_TOKEN);
        Budget { left: limit, limit, suspects: BTreeSet::new() }
    }

    /// Fires until nothing is enabled.
    fn settle(&mut self, net: &Net, sink: &mut dyn Sink) -> Result<(), Error> {
        if self.pending.iter().all(|it| *it == 0) {
            return Ok(());
        }
        let mut budget = self.budget();
        match self.settle_within(net, &mut budget, sink) {
            true => Ok(()),
            false => Err(Error::Livelock {
                time: self.marking.now,
                transitions: budget.names(net),
                limit: budget.limit,
            }),
        }
    }

    /// Tells whether the budget was enough.
    fn settle_within(&mut self, net: &Net, budget: &mut Budget, sink: &mut dyn Sink) -> bool {
        while let Some(word) = self.pending.iter().position(|it| *it != 0) {
            let number = word * 64 + self.pending[word].trailing_zeros() as usize;
            let number = if net.deliveries.contains(&number) {
                self.next_delivery(net).unwrap_or(number)
            } else {
                number
            };
            if !self.is_enabled(&net.transitions[number], number) {
                self.pending[number / 64] &= !(1 << (number % 64));
                continue;
            }
            self.firing.work_out(&self.marking, &net.transitions[number], self.has_causes);
            // A transition that empties a place is no loop, however many tokens it makes of them.
            let made = self.firing.puts.len().saturating_sub(self.firing.takes.len());
            self.fire(net, sink);
            if !budget.spend(number, 1 + (made as u64).min(budget.limit / 4)) {
                return false;
            }
        }
        true
    }

    /// The one that has the oldest event.
    fn next_delivery(&self, net: &Net) -> Option<usize> {
        let oldest = |number: usize| {
            self.marking.stores[net.transitions[number].needs[0].0]
                .iter(None)
                .next()
                .map(|it| (it.1.id, number))
        };
        net.deliveries.clone().filter_map(oldest).min().map(|it| it.1)
    }

    /// If it is, its first binding and the rows of that are left in `firing`.
    #[inline]
    fn is_enabled(&mut self, transition: &Transition, number: usize) -> bool {
        let (marking, Turn { agenda, groups, end }) = (&self.marking, &mut self.turns[number]);
        if let Some(groups) = groups {
            while !agenda.is_empty() {
                let anchors = std::iter::from_fn(|| agenda.pop(marking));
                groups.update_some(marking, transition, anchors);
            }
            return groups.passing(marking, transition, &mut self.firing.rows);
        }
        if agenda.is_empty() || agenda.has_no_anchors(marking) {
            agenda.clear();
            return false;
        }
        // What opens one of these again puts all the anchors in doubt that it concerns.
        let is_shut = transition.needs.iter().any(|it| marking.stores[it.0].len() == 0);
        if is_shut || marking.now > *end || !marking.all_hold(&transition.gates) {
            agenda.clear();
        }
        while let Some(anchor) = agenda.pop(marking) {
            if self.firing.find(marking, transition, anchor) {
                if transition.takes.first().is_none_or(|it| it.0 != transition.choice[0].variable) {
                    agenda.add(marking, anchor);
                }
                return true;
            }
        }
        false
    }

    fn fire(&mut self, net: &Net, sink: &mut dyn Sink) {
        let (mut takes, mut puts) =
            (std::mem::take(&mut self.firing.takes), std::mem::take(&mut self.firing.puts));
        for (place, slot) in takes.drain(..) {
            self.delete(net, place, slot, sink);
        }
        for (place, row, causes) in puts.drain(..) {
            self.put(net, place, row, causes, sink);
        }
        (self.firing.takes, self.firing.puts) = (takes, puts);
        self.firings += 1;
    }

    fn put(&mut self, net: &Net, id: PlaceId, row: Row, causes: Causes, sink: &mut dyn Sink) {
        let place = &net[id];
        let token = Token {
            id: self.marking.next_id,
            time: self.marking.now,
            row,
            causes: causes.filter(|_| place.has_causes),
        };
        if !place.is_internal
            && let Some(column) = place.lacked_by(&token.row)
        {
            return sink.refused(id, &token, &column.name);
        }
        self.marking.next_id += 1;
        let is_kept = match &mut self.observer {
            Some(observer) => observer.arrival(id, place, &token.row),
            None => place.holds_tokens,
        };
        let replaced = if place.key.is_empty() || !is_kept {
            None
        } else {
            self.with_key_of(net, id, &token.row)
        };
        if place.is_table()
            && replaced
                .and_then(|it| self.marking.stores[id.0].get(it))
                .is_some_and(|it| it.row == token.row)
            && place.expiry.is_none()
        {
            return;
        }
        let old = replaced.map(|slot| self.remove(net, id, slot));
        if place.role == Role::Output {
            sink.output(id, &token);
        }
        let copy = (!place.feeds.is_empty() || !place.change_feeds.is_empty())
            .then(|| (Arc::clone(&token.row), token.causes.clone()));
        if is_kept {
            self.insert(net, id, token);
        }
        if let Some((row, causes)) = copy {
            for &feed in &place.feeds {
                self.put(net, feed, Arc::clone(&row), causes.clone(), sink);
            }
            self.announce(net, id, old.as_ref(), Some(&row), sink);
        }
    }

    fn insert(&mut self, net: &Net, place: PlaceId, token: Token) {
        let (id, time) = (token.id, token.time);
        let slot = self.marking.stores[place.0].insert(token);
        self.tokens += 1;
        let (marking, store) = (&self.marking, &self.marking.stores[place.0]);
        if let (Some(queue), Some(life)) = (&mut self.expiries[place.0], net[place].expiry) {
            queue.push(store, time, id, slot);
            self.next_due = self.next_due.min(time.saturating_add(life));
        }
        for watcher in &mut self.watchers[place.0] {
            if watcher.is_anchor {
                self.turns[watcher.transition].agenda.add(marking, slot);
                self.pending[watcher.transition / 64] |= 1 << (watcher.transition % 64);
                continue;
            }
            let watch = &net.transitions[watcher.transition].watches[watcher.watch];
            if let (Some(queue), Some(wait)) = (&mut watcher.waiting, &watch.wait) {
                marking.bind(watch.variable, slot);
                let Some(due) = store.get(slot).and_then(|it| marking.due(wait, it)) else {
                    continue;
                };
                if due > marking.mature {
                    queue.push(store, due, id, slot);
                    self.next_due = self.next_due.min(due);
                    continue;
                }
            }
            if watch.on_arrival && self.turns[watcher.transition].notice(marking, watch, slot, true)
            {
                self.pending[watcher.transition / 64] |= 1 << (watcher.transition % 64);
            }
        }
    }

    /// Removes a token, and tells those who follow its table.
    fn delete(&mut self, net: &Net, place: PlaceId, slot: Slot, sink: &mut dyn Sink) {
        let row = self.remove(net, place, slot);
        if !net[place].change_feeds.is_empty() {
            self.announce(net, place, Some(&row), None, sink);
        }
    }

    fn remove(&mut self, net: &Net, place: PlaceId, slot: Slot) -> Row {
        let (marking, store) = (&self.marking, &self.marking.stores[place.0]);
        if let Some(queue) = &mut self.expiries[place.0] {
            queue.forget(store, slot);
        }
        for watcher in &mut self.watchers[place.0] {
            if let Some(queue) = &mut watcher.waiting {
                queue.forget(store, slot);
            }
            if !watcher.minds_removal {
                continue;
            }
            let (transition, turn) =
                (&net.transitions[watcher.transition], &mut self.turns[watcher.transition]);
            let watch = &transition.watches[watcher.watch];
            let is_concerned = match (&watch.reach, &mut turn.groups, store.get(slot)) {
                (Reach::Itself, Some(groups), Some(token)) => {
                    groups.retract(transition, slot, token.id);
                    true
                }
                _ => watch.on_removal && turn.notice(marking, watch, slot, false),
            };
            self.pending[watcher.transition / 64] |=
                u64::from(is_concerned) << (watcher.transition % 64);
        }
        self.tokens -= 1;
        if let Some((observer, token)) = self.observer.as_mut().zip(store.get(slot)) {
            observer.meters[place.0].departure(store.len(), token.time, marking.now);
        }
        self.marking.stores[place.0].remove(slot)
    }
}

impl Turn {
    /// Puts in doubt what the token in `slot` concerns, and tells whether there is any such thing.
    #[inline]
    fn notice(&mut self, marking: &Marking, watch: &Watch, slot: Slot, is_arrival: bool) -> bool {
        let reason = || {
            marking.stores[watch.place.0]
                .get(slot)
                .filter(|_| is_arrival)
                .map(|it| (watch.place, slot, it.id))
        };
        match (&watch.reach, &mut self.groups) {
            (Reach::Itself, _) => self.agenda.add(marking, slot),
            (Reach::Groups, Some(groups)) => {
                groups.doubt_all();
                return true;
            }
            _ if self.agenda.has_no_anchors(marking) => return false,
            (Reach::Path(path), _) => {
                marking.bind(watch.variable, slot);
                self.agenda.follow(marking, path, reason());
            }
            _ => self.agenda.add_all(marking, None, reason()),
        }
        !self.agenda.is_empty()
    }
}
