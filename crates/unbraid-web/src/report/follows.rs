//! The directly-follows graph of the commonest activities.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use unbraid_engine::{Activity, Analysis, Wait};

use super::COLOURS;

/// So many activities have a node, beside those of the slowest steps. The others have one together.
const MAPPED: usize = 16;
/// So many steps are marked as the slowest, if each has this share of the time.
const SLOWEST: usize = 3;
const SLOW_SHARE: f64 = 0.1;

pub(super) struct Node {
    pub(super) name: String,
    pub(super) events: u64,
    pub(super) colour: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Arrow {
    /// The positions of its source and its target.
    pub(super) ends: [usize; 2],
    pub(super) count: u64,
    /// Its part of all the time in cases.
    pub(super) share: f64,
    /// In seconds, if it is one step and has times.
    pub(super) median: Option<f64>,
}

pub(super) struct Follows {
    /// The start, the others in the order in which cases tend to reach them, and the end.
    pub(super) nodes: Vec<Node>,
    /// Commonest first.
    pub(super) arrows: Vec<Arrow>,
    /// The ends of the arrows of the slowest steps.
    pub(super) slowest: Vec<[usize; 2]>,
}

impl Follows {
    pub(super) fn new(analysis: &Analysis) -> Self {
        let is_slow = |wait: &&Wait| wait.share.is_some_and(|share| share >= SLOW_SHARE);
        let slowest = Vec::from_iter(analysis.waits.iter().take(SLOWEST).filter(is_slow));
        let slow =
            Vec::from_iter(slowest.iter().flat_map(|it| [&it.from_activity, &it.to_activity]));
        let (mut groups, mut others) = (Vec::new(), Vec::new());
        for (rank, own) in analysis.activities.iter().enumerate() {
            match rank < MAPPED || slow.contains(&&own.activity) {
                true => groups.push((rank, vec![own])),
                false => others.push(own),
            }
        }
        groups.extend((!others.is_empty()).then_some((MAPPED, others)));
        let position = |group: &[&Activity]| {
            let cases = group.iter().map(|it| it.cases as f64);
            cases.clone().zip(group).map(|(cases, it)| cases * it.position).sum::<f64>()
                / cases.sum::<f64>()
        };
        groups.sort_by(|a, b| position(&a.1).total_cmp(&position(&b.1)));

        let dot = |name: &str| Node { name: name.to_owned(), events: analysis.cases, colour: None };
        let (mut nodes, mut node_of, end) = (vec![dot("start")], HashMap::new(), groups.len() + 1);
        let mut arrows = BTreeMap::<_, Arrow>::new();
        let mut add = |arrow: Arrow| {
            let merge = |known: &mut Arrow| {
                (known.count, known.share, known.median) =
                    (known.count + arrow.count, known.share + arrow.share, None);
            };
            if arrow.count > 0 {
                arrows.entry(arrow.ends).and_modify(merge).or_insert(arrow);
            }
        };
        for (rank, group) in groups {
            let at = nodes.len();
            let (name, colour) = match group[..] {
                [only] if only.activity.is_empty() => ("(none)".to_owned(), None),
                [only] => (only.activity.to_string(), (rank < COLOURS).then_some(rank)),
                _ => (format!("{} other activities", group.len()), None),
            };
            nodes.push(Node { name, events: group.iter().map(|it| it.events).sum(), colour });
            for Activity { activity, starts, ends, .. } in group {
                node_of.insert(activity, at);
                add(Arrow { ends: [0, at], count: *starts, share: 0.0, median: None });
                add(Arrow { ends: [at, end], count: *ends, share: 0.0, median: None });
            }
        }
        nodes.push(dot("end"));
        let ends = |wait: &Wait| [&wait.from_activity, &wait.to_activity].map(|name| node_of[name]);
        for wait in &analysis.waits {
            add(Arrow {
                ends: ends(wait),
                count: wait.count,
                share: wait.share.unwrap_or(0.0),
                median: wait.median_seconds,
            });
        }
        let mut arrows = Vec::from_iter(arrows.into_values());
        arrows.sort_by_key(|arrow| Reverse(arrow.count));
        Self { nodes, arrows, slowest: slowest.into_iter().map(ends).collect() }
    }
}
