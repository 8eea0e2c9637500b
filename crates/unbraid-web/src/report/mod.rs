//! The report of a discovery.

mod cases;
mod charts;
mod follows;
mod graph;
mod layers;
mod map;
mod tables;

use std::io;

use minijinja::{Environment, Value, context};
use unbraid_engine::{Discovery, RankedRule};

use crate::templates::{COLOURS, environment, failure};

/// The page for a [`Discovery`] that was made in detail, of the log with these `names`.
pub fn report(names: &[impl AsRef<str>], discovery: &Discovery) -> io::Result<String> {
    let templates = environment(&[
        ("report.html", include_str!("../../templates/report.html")),
        (
            "report.css",
            concat!(
                include_str!("../../templates/base.css"),
                include_str!("../../templates/report.css")
            ),
        ),
        ("view.html", include_str!("../../templates/view.html")),
        ("parts.html", include_str!("../../templates/parts.html")),
        ("waits.html", include_str!("../../templates/waits.html")),
        ("deviations.html", include_str!("../../templates/deviations.html")),
        ("tables.html", include_str!("../../templates/tables.html")),
        ("map.svg", include_str!("../../templates/map.svg")),
        ("graph.svg", include_str!("../../templates/graph.svg")),
    ])?;
    render(&templates, names.iter().map(AsRef::as_ref).collect(), discovery).map_err(failure)
}

fn render(
    templates: &Environment<'_>,
    names: Vec<&str>,
    discovery: &Discovery,
) -> Result<String, minijinja::Error> {
    let views = (1..).zip(&discovery.rules).map(|(rank, rule)| view(discovery, rank, rule));
    templates.get_template("report.html")?.render(context! {
        names,
        version => env!("CARGO_PKG_VERSION"),
        views => views.collect::<Vec<_>>(),
        graph => discovery.graph.as_ref().map(|own| graph::draw(own, &discovery.columns)),
        schema => tables::draw(&discovery.tables),
        tables => discovery.tables,
        events => discovery.events,
        found => discovery.found,
        verdict => discovery.verdict,
        weak => discovery.weak,
        columns => discovery.columns,
        placeholders => discovery.placeholders,
        notes => discovery.notes,
        warnings => discovery.warnings,
    })
}

fn view(discovery: &Discovery, rank: usize, rule: &RankedRule) -> Value {
    let ranks = |wanted: &dyn Fn(&RankedRule) -> bool| -> Vec<usize> {
        (1..).zip(&discovery.rules).filter(|(_, rule)| wanted(rule)).map(|(rank, _)| rank).collect()
    };
    let best = discovery.rules[0].score;
    context! {
        rank,
        roots => rule.roots,
        bar => if best > 0.0 { 100.0 * rule.score / best } else { 0.0 },
        inside => ranks(&|other| rule.nests_in(other)),
        around => ranks(&|other| other.nests_in(rule)),
        detail => rule.analysis.as_ref().map(|analysis| cases::describe(analysis, &rule.excerpt)),
        rule => rule.rule,
        score => rule.score,
        convincing => rule.convincing,
        cases => rule.cases,
        coverage => rule.coverage,
        single_event_cases => rule.single_event_cases,
        median_size => rule.median_size,
        max_size => rule.max_size,
        why => rule.why,
        same_cases => rule.same_cases,
        command => rule.command,
    }
}
