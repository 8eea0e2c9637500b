//! The process map: which activity directly follows which, how often, and after how long.

use std::fmt::Write;

use minijinja::{Value, context};
use unicode_width::UnicodeWidthStr;

use super::follows::{Arrow, Follows, Node};
use super::layers::{Layers, lay_out};
use crate::text;

const LAYER: f64 = 84.0;
const HEIGHT: f64 = 44.0;
/// Start and end are this wide and high.
const DOT: f64 = 22.0;
const MARGIN: f64 = 24.0;
/// The room at a node's right for its loop.
const LOOP: f64 = 60.0;
/// The characters in a line of a name, and the width of one.
const LINE: usize = 24;
const CHARACTER: f64 = 6.9;

/// What the labels and the widths of arrows show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Count,
    Time,
}

struct NodeShape {
    lines: Vec<String>,
    width: f64,
    height: f64,
}

/// The maps of both measures have the same arrows in the same places.
pub(super) fn draw(Follows { nodes, arrows: all, slowest }: &Follows, measure: Measure) -> Value {
    let is_slow = |arrow: &Arrow| slowest.contains(&arrow.ends);
    let shown = strongest(all, nodes.len(), is_slow);
    let (loops, edges): (Vec<Arrow>, Vec<Arrow>) =
        shown.iter().partition(|it| it.ends[0] == it.ends[1]);
    let loop_of = |node| loops.iter().find(|arrow| arrow.ends[0] == node);

    let is_dot = |at: usize| at == 0 || at == nodes.len() - 1;
    let shapes =
        Vec::from_iter(nodes.iter().enumerate().map(|(at, node)| NodeShape::new(node, is_dot(at))));
    let room =
        |(at, shape): (usize, &NodeShape)| shape.width + loop_of(at).map_or(0.0, |_| 2.0 * LOOP);
    let rooms: Vec<_> = shapes.iter().enumerate().map(room).collect();
    let layers = lay_out(&rooms, &edges.iter().map(|edge| edge.ends).collect::<Vec<_>>());

    let weight =
        |arrow: &Arrow| if measure == Measure::Count { arrow.count as f64 } else { arrow.share };
    let heaviest = all.iter().map(weight).fold(f64::MIN_POSITIVE, f64::max);
    let figure = |arrow: &Arrow| match measure {
        Measure::Count => Some(text::count(arrow.count)),
        Measure::Time => arrow.median.map(text::seconds),
    };
    let look = |arrow: &Arrow| {
        let [from, to] = arrow.ends.map(|at| &nodes[at].name);
        context! {
            from, to,
            figure => figure(arrow),
            thickness => 1.0 + 3.5 * weight(arrow) / heaviest,
            is_slow => measure == Measure::Time && is_slow(arrow),
        }
    };
    let node = |(at, (Node { name, events, colour }, NodeShape { lines, width, height })): (
        usize,
        (&Node, &NodeShape),
    )| {
        let ([x, y], again) = (middle(&layers, at), loop_of(at).map(look));
        context! { name, lines, events, colour, width, height, x, y, again, is_dot => is_dot(at) }
    };
    let longest = shown.iter().filter_map(figure).map(|figure| figure.width()).max().unwrap_or(0);
    let (room, mut labels) = (8.0 + 6.5 * longest as f64, Vec::<[f64; 2]>::new());
    let mut drawn = Vec::from_iter(edges.iter().enumerate());
    drawn.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
    let edge = |(at, arrow): (usize, &Arrow)| {
        let (path, places) = path(&layers, &shapes, at);
        let is_free = |spot: &&[f64; 2]| {
            labels.iter().all(|[x, y]| (x - spot[0]).abs() > room || (y - spot[1]).abs() > 10.0)
        };
        // With no room for its figure, an arrow shows it only to the pointer.
        let label = figure(arrow).and(places.iter().find(is_free).copied());
        labels.extend(label);
        context! { path, label, ..look(arrow) }
    };
    let total = |arrows: &[Arrow]| arrows.iter().map(weight).sum::<f64>();
    context! {
        width => layers.width + 2.0 * MARGIN,
        height => middle(&layers, nodes.len() - 1)[1] + DOT / 2.0 + MARGIN,
        nodes => nodes.iter().zip(&shapes).enumerate().map(node).collect::<Vec<_>>(),
        edges => drawn.into_iter().map(edge).collect::<Vec<_>>(),
        hidden => all.len() - shown.len(),
        share => total(&shown) / total(all),
    }
}

/// The strongest arrow to and from each node, those that are `wanted`, and the strongest of the rest that are not rare.
fn strongest(all: &[Arrow], nodes: usize, wanted: impl Fn(&Arrow) -> bool) -> Vec<Arrow> {
    let (mut has, mut extra) = (vec![[false; 2]; nodes], 4 + nodes / 2);
    let mut shown = all.to_vec();
    shown.retain(|arrow @ &Arrow { ends: [from, to], count, .. }| {
        let is_first = from != to
            && !(std::mem::replace(&mut has[from][0], true)
                & std::mem::replace(&mut has[to][1], true));
        let is_extra = !is_first && extra > 0 && 50 * count >= all[0].count;
        extra -= usize::from(is_extra);
        is_first || is_extra || wanted(arrow)
    });
    shown
}

impl NodeShape {
    fn new(node: &Node, is_dot: bool) -> Self {
        let lines = if is_dot { Vec::new() } else { text::lines(&node.name, LINE) };
        let (width, height) = match lines.iter().map(|line| line.width()).max() {
            Some(longest) => (
                24.0 + CHARACTER * longest.max(8) as f64,
                HEIGHT + 10.0 * (lines.len() - 1) as f64 - 4.0,
            ),
            None => (DOT, DOT),
        };
        Self { lines, width, height }
    }
}

fn middle(layers: &Layers, place: usize) -> [f64; 2] {
    let (x, layer) = layers.places[place];
    [MARGIN + x, MARGIN + DOT / 2.0 + LAYER * layer as f64]
}

/// The path of an edge from its source to its target, and the places for its label, best first.
fn path(layers: &Layers, shapes: &[NodeShape], edge: usize) -> (String, Vec<[f64; 2]>) {
    let (route, is_up) = &layers.routes[edge];
    // The edges at one side of a node are spread along it, in the order of where they go.
    let port = |side: f64| {
        let end = |route: &[usize]| match *route {
            [node, next, ..] if side > 0.0 => (node, layers.places[next].0),
            [.., next, node] => (node, layers.places[next].0),
            _ => (usize::MAX, 0.0),
        };
        let (node, towards) = end(route);
        let others = layers
            .routes
            .iter()
            .map(|route| end(&route.0))
            .enumerate()
            .filter(|numbered| numbered.1.0 == node);
        let before =
            others.clone().filter(|&(at, (_, x))| (x, at) < (towards, edge)).count() as f64;
        let (count, NodeShape { width, height, .. }) = (others.count() as f64, &shapes[node]);
        let [x, y] = middle(layers, node);
        [x + width * ((before + 1.0) / (count + 1.0) - 0.5), y + side * height / 2.0]
    };
    // It passes a layer straight down, beside the nodes.
    let passes = route[1..route.len() - 1].iter().flat_map(|&place| {
        let [x, y] = middle(layers, place);
        [[x, y - HEIGHT / 2.0], [x, y + HEIGHT / 2.0]]
    });
    let mut points: Vec<_> = [port(1.0)].into_iter().chain(passes).chain([port(-1.0)]).collect();
    let along = |[[ax, ay], [bx, by]]: [[f64; 2]; 2], t: f64| {
        let down = t * (1.5 - 1.5 * t + t * t);
        [ax + (bx - ax) * t * t * (3.0 - 2.0 * t), ay + (by - ay) * down]
    };
    let mut curves: Vec<_> = points.array_windows().copied().collect();
    let half = curves.len() / 2;
    curves.rotate_left(half);
    let labels = curves.into_iter().flat_map(|curve| [0.5, 0.25, 0.7].map(|t| along(curve, t)));
    let labels = labels.collect();
    // The path ends where the arrowhead starts.
    if *is_up {
        points.reverse();
    }
    let last = points.len() - 1;
    points[last][1] += if *is_up { 8.0 } else { -8.0 };
    let mut path = format!("M{:.1} {:.1}", points[0][0], points[0][1]);
    for [[ax, ay], [bx, by]] in points.array_windows() {
        let between = f64::midpoint(*ay, *by);
        let _ = write!(path, "C{ax:.1} {between:.1} {bx:.1} {between:.1} {bx:.1} {by:.1}");
    }
    (path, labels)
}
