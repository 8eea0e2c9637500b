//! The report of a discovery.

mod charts;
mod graph;
mod layers;
mod map;
mod tables;

use std::io;

use minijinja::{Environment, Value, context};
use unbraid_engine::{Detail, Discovery, ExampleCase, ExampleEvent, RankedRule, Variant};

use crate::templates::{COLOURS, environment, failure};
use crate::text;

/// So many steps of a variant are shown.
const STEPS: usize = 16;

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
        ..Value::from_serialize(discovery)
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
        detail => rule.portrait.detail.as_ref().map(|own| detail(rule, own)),
        ..Value::from_serialize(rule)
    }
}

fn detail(rule: &RankedRule, detail: &Detail) -> Value {
    let step = |name: &String| {
        let colour =
            detail.activities.iter().take(COLOURS).position(|activity| activity.0 == *name);
        context! { name, colour }
    };
    let variant = |variant: &Variant| {
        let runs = variant.activities.chunk_by(|a, b| a == b).take(STEPS);
        context! {
            steps => runs.clone().map(|run| context! { times => run.len(), ..step(&run[0]) }).collect::<Vec<_>>(),
            more => variant.events - runs.map(<[_]>::len).sum::<usize>() as u64,
            cases => variant.cases,
            share => variant.cases as f64 / rule.cases as f64,
        }
    };
    let mut times =
        detail.examples.iter().flat_map(|example| &example.events).filter_map(|event| event.micros);
    let are_dates = times.all(|time| time % 86_400_000_000 == 0);
    let event = |event: &ExampleEvent| {
        let time = event.micros.map(|micros| text::time(micros, are_dates));
        context! { number => event.event, time, step => step(&event.activity), cells => event.cells }
    };
    let example = |example: &ExampleCase| {
        context! { case => example.case, size => example.size, events => example.events.iter().map(event).collect::<Vec<_>>() }
    };
    context! {
        map => map::draw(detail),
        variants => rule.portrait.variants.iter().map(variant).collect::<Vec<_>>(),
        all_variants => rule.portrait.all_variants,
        sizes => charts::sizes(&detail.sizes),
        durations => charts::durations(&detail.durations),
        columns => rule.portrait.example_columns,
        examples => detail.examples.iter().map(example).collect::<Vec<_>>(),
    }
}
