//! Verifies an event net in the world of its producers.

mod ends;
mod graph;
mod growth;
mod machine;
mod pack;
mod profile;
mod search;
mod trace;

use std::sync::Arc;

use self::machine::Machine;
use self::search::Search;
use super::stop::Stop;
use super::{Bound, Dead, Finding, FindingKind, Limit, Options, Report};
use crate::source::suggestion;
use crate::study::is_within;
use crate::{Error, Net, Tables, Value};

/// Explores each order of firings and each outcome of chance, within the limits on producers.
pub fn verify(net: &Arc<Net>, tables: &Tables, options: &Options) -> Result<Report, Error> {
    check(net, options)?;
    let producers = &net.study.producers;
    let limits = producers.iter().map(|it| match options.limits.get(&it.name) {
        Some(given) => *given,
        None => it.limit.or(it.period.is_some().then_some(options.cases)),
    });
    let limits: Vec<_> = limits.collect();
    let mut search = Search::new(Machine::new(net, tables, &limits, options)?, options);
    let stop = search.explore().break_value();
    let limited =
        producers.iter().zip(&limits).filter(|it| it.0.period.is_some() || it.1.is_some());
    let producers = limited.map(|(it, &limit)| Limit { name: it.name.clone(), limit }).collect();
    Ok(Report { producers, ..search.report(stop) }.concluded())
}

fn check(net: &Net, options: &Options) -> Result<(), Error> {
    let refuse = |kind: &str, name: &str, known: &[&str]| {
        Err(Error::Request(format!(
            "the net has no {kind} {name}{}",
            suggestion(name, known.iter().copied())
        )))
    };
    let (producers, actors): (Vec<_>, _) =
        (net.study.producers.iter().map(|it| &*it.name).collect(), net.actors());
    if let Some(name) = options.limits.keys().find(|it| !producers.contains(&it.as_str())) {
        return refuse("producer", name, &producers);
    }
    if let Some(name) =
        options.expected_dead.iter().find(|it| !actors.iter().any(|actor| is_within(actor, it)))
    {
        return refuse("transition, agent or instance", name, &actors);
    }
    if Value::time(options.start).is_none() {
        return Err(Error::Request("the clock must start before the year 10000".to_owned()));
    }
    net.check_is_driven()
}

impl Search<'_> {
    fn report(mut self, stop: Option<Stop>) -> Report {
        let net = self.machine.net;
        let mut report = Report {
            states: self.set.len(),
            edges: self.graph.edges(),
            deadlock: self.violations.iter().any(|it| it.1.kind == FindingKind::Deadlock),
            complete: stop.is_none(),
            dead_markings: self.dead_markings,
            places: self.place_bounds(stop.is_none()),
            ..Report::default()
        };
        if let Some(stop) = stop {
            stop.explain(&mut report, |path, it| self.traced(path, it));
        }
        for (state, finding) in std::mem::take(&mut self.violations) {
            report.violations.push(self.traced(&self.set.path(state), finding));
        }
        report.violations.extend(self.livelock());
        self.judge_actors(&mut report);
        let faults = self.machine.engine.faults(0).into_iter().map(|it| it.to_string());
        report.warnings = faults.chain(self.machine.refusals.warnings(net)).collect();
        report
    }

    fn place_bounds(&self, is_complete: bool) -> Vec<Bound> {
        let passing = is_complete.then(|| self.graph.most_passing(&self.passages));
        let bounds = self.machine.net.places().map(|(id, place)| {
            let passage = self.passages.binary_search(&id).ok();
            let later = passage.map_or(Some(0), |at| passing.as_ref()?[at]);
            Bound {
                name: place.name.clone(),
                role: place.role.name(),
                holds_tokens: passage.is_none(),
                bound: later.map(|it| it + self.bounds[id.0]),
            }
        });
        bounds.collect()
    }

    fn livelock(&mut self) -> Option<Finding> {
        let cycle = self.graph.instant_cycle()?;
        let mut path = self.set.path(cycle[0]);
        let lead = path.len() - 1;
        path.extend(&cycle[1..]);
        let traced =
            self.traced(&path, Finding::new(FindingKind::Livelock, Vec::new(), String::new()));
        let actors = traced.trace[lead..].iter().map(|it| it.actor.clone());
        let names: std::collections::BTreeSet<_> = actors.filter(|it| !it.is_empty()).collect();
        let names = Vec::from_iter(names);
        let message = format!("{} can fire for ever while no time passes", names.join(", "));
        Some(Finding { names, message, repeats_from: Some(lead + 1), ..traced })
    }

    /// What has fired is known from any search, and what never does only from a complete one.
    fn judge_actors(&self, report: &mut Report) {
        let net = self.machine.net;
        let fired =
            net.transitions.iter().zip(&self.is_alive).filter(|it| *it.1 && !it.0.is_fallback);
        let alive: foldhash::HashSet<_> = fired.filter_map(|it| net.actor(it.0)).collect();
        let expected = || net.study.expected_dead.iter().chain(&self.options.expected_dead);
        for name in net.actors() {
            if alive.contains(name) && expected().any(|it| it == name) {
                let message = format!("{name} is expected to be dead, and can fire");
                report.remarks.push(Finding::new(
                    FindingKind::NotDead,
                    vec![name.to_owned()],
                    message,
                ));
            } else if !alive.contains(name) && report.complete {
                let expected = expected().any(|it| is_within(name, it));
                report.dead_transitions.push(Dead { name: name.to_owned(), expected });
                report.violations.extend((!expected).then(|| Finding::dead(name)));
            }
        }
    }
}
