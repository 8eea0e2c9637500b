//! Related tables: a box for each, with its events, and an arrow for each foreign key.

use std::fmt::Write;

use minijinja::{Value, context};
use unbraid_engine::{TableRole, TableUse};

use super::layers::lay_out;
use crate::text;

/// So many tables are drawn, those of the case first, each with so many events.
const DRAWN: usize = 24;
const EVENTS: usize = 6;
const WIDTH: f64 = 190.0;
const HEADING: f64 = 44.0;
const ROW: f64 = 17.0;
/// The room between two layers.
const GAP: f64 = 56.0;
const MARGIN: f64 = 8.0;
/// The characters in a line of a box.
const LINE: usize = 26;

/// `None` if no table refers to another.
pub(super) fn draw(all: &[TableUse]) -> Option<Value> {
    let refers = |from: &TableUse, to: &TableUse| {
        from.table != to.table && from.references.iter().any(|key| key.reference.table == to.table)
    };
    let is_linked =
        |own: &&TableUse| all.iter().any(|other| refers(own, other) || refers(other, own));
    let mut drawn = Vec::from_iter(all.iter().filter(is_linked).enumerate());
    drawn.sort_by_key(|(_, table)| {
        (table.role == TableRole::Unrelated, table.role == TableRole::Master)
    });
    let left_out = drawn.len().saturating_sub(DRAWN);
    drawn.truncate(DRAWN);
    drawn.sort_by_key(|(place, _)| *place);
    let drawn = Vec::from_iter(drawn.into_iter().map(|(_, table)| table));
    let pairs = (0..drawn.len()).flat_map(|from| (0..drawn.len()).map(move |to| [from, to]));
    let edges = Vec::from_iter(pairs.filter(|&[from, to]| refers(drawn[from], drawn[to])));
    edges.first()?;

    // The layout puts its last node below all others, so that one is no table.
    let widths = Vec::from_iter(drawn.iter().map(|_| WIDTH).chain([0.0]));
    let layers = lay_out(&widths, &edges);
    let height = |at: usize| HEADING + ROW * drawn[at].events.len().min(EVENTS + 1) as f64;
    let mut tops = vec![MARGIN];
    for layer in 0..layers.places[drawn.len()].1 {
        let own = (0..drawn.len()).filter(|&at| layers.places[at].1 == layer);
        tops.push(tops[layer] + own.map(height).fold(0.0, f64::max) + GAP);
    }

    let table = |(at, table): (usize, &&TableUse)| {
        let (x, layer) = layers.places[at];
        let events = table.events.iter().take(EVENTS).map(|event| shortened(&event.activity));
        context! {
            x => MARGIN + x - WIDTH / 2.0,
            y => tops[layer],
            width => WIDTH,
            height => height(at),
            short => shortened(&table.table),
            lines => events.collect::<Vec<_>>(),
            more => table.events.len().saturating_sub(EVENTS),
            ..Value::from_serialize(table)
        }
    };
    let arrow = |(&[from, to], (route, _)): (&[usize; 2], &(Vec<usize>, bool))| {
        // Arrows that meet one box do so side by side.
        let side = |at: usize, towards: usize| {
            let shift = (layers.places[towards].0 - layers.places[at].0) / 4.0;
            MARGIN + layers.places[at].0 + shift.clamp(-WIDTH / 3.0, WIDTH / 3.0)
        };
        let (first, last) = (route[0], route[route.len() - 1]);
        let mut x = side(first, route[1]);
        // A line of no length would give the arrow no direction.
        let mut path = format!("M{x:.0} {:.0}", tops[layers.places[first].1] + height(first) - 1.0);
        for step in route.windows(2) {
            let (next, top) = (layers.places[step[1]].0, tops[layers.places[step[1]].1]);
            let next = if step[1] == last { side(last, step[0]) } else { MARGIN + next };
            let (start, middle) = (top - GAP, top - GAP / 2.0);
            // Writing to a string cannot fail.
            _ = write!(
                path,
                "V{start:.0}C{x:.0} {middle:.0} {next:.0} {middle:.0} {next:.0} {top:.0}"
            );
            x = next;
        }
        let keys =
            drawn[from].references.iter().filter(|key| key.reference.table == drawn[to].table);
        let is_in_case =
            |at: usize| !matches!(drawn[at].role, TableRole::Master | TableRole::Unrelated);
        context! {
            path,
            points_up => from > to,
            is_in_case => is_in_case(from) && is_in_case(to),
            from => drawn[from].table,
            keys => keys.collect::<Vec<_>>(),
        }
    };
    Some(context! {
        width => layers.width + 2.0 * MARGIN,
        height => tops[tops.len() - 1] - GAP + MARGIN,
        tables => drawn.iter().enumerate().map(table).collect::<Vec<_>>(),
        arrows => edges.iter().zip(&layers.routes).map(arrow).collect::<Vec<_>>(),
        left_out,
    })
}

fn shortened(name: &str) -> String {
    match &text::lines(name, LINE)[..] {
        [first, _, ..] => format!("{first}…"),
        _ => name.to_owned(),
    }
}
