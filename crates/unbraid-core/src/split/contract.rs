//! The steps on a span of nodes. They hold the nodes, and only pass the edges through.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::nodes::Nodes;
use super::shuffle_file::{Kind, ShuffleWriter};
use super::{CaseTally, Purpose, Receipt, Store, Task};
use crate::Result;
use crate::bits::AHEAD;
use crate::components::Components;

/// What is known of the nodes that are connected within the span.
#[derive(Clone, Copy)]
struct Group {
    /// [`NO_NAME`] if no edge leaves it, which makes it a whole case.
    name: u64,
    first_event: u64,
    events: u64,
}

const NO_NAME: u64 = u64::MAX;

impl Group {
    fn merge(&mut self, [_, first_event, events]: [u64; 3]) -> Result<()> {
        self.first_event = self.first_event.min(first_event);
        self.events += events;
        Ok(())
    }
}

struct Groups<'a> {
    nodes: &'a Nodes,
    roots: Vec<u32>,
    by_root: Vec<Group>,
}

impl<'a> Groups<'a> {
    fn new(nodes: &'a Nodes, mut components: Components) -> Self {
        components.mark(&vec![u64::MAX; nodes.len().div_ceil(64)]);
        let empty = Group { name: NO_NAME, first_event: u64::MAX, events: 0 };
        Self { nodes, roots: components.into_roots(), by_root: vec![empty; nodes.len()] }
    }

    /// Visits each record with the group of its node. One step is taken for all records before the
    /// next, so that their cache misses overlap.
    fn update<const N: usize>(
        &mut self,
        records: &[[u64; N]],
        mut visit: impl FnMut(&mut Group, [u64; N]) -> Result<()>,
    ) -> Result<()> {
        let places = records.iter().map(|record| self.nodes.index(record[0]));
        let mut places = places.collect::<Result<Vec<_>>>()?;
        places.iter_mut().for_each(|place| *place = self.roots[*place as usize]);
        for (at, (&root, &record)) in places.iter().zip(records).enumerate() {
            places.get(at + AHEAD).inspect(|&&later| prefetch_index(&self.by_root, later as usize));
            visit(&mut self.by_root[root as usize], record)?;
        }
        Ok(())
    }
}

/// Takes edges, and from the second level on groups.
pub(super) fn contract(task: &Task, store: &dyn Store) -> Result<Receipt> {
    let Task { shape, level, inboxes: [edges, merged], .. } = task;
    let nodes = match level {
        0 => Nodes::of::<2>(task, edges, store)?,
        _ => Nodes::of::<3>(task, merged, store)?,
    };
    let components = Components::new(nodes.len());
    edges.read(shape, store, |edges| {
        let inside = edges.iter().filter(|[a, b]| a < b && nodes.span.contains(b));
        let inside = inside.map(|&[a, b]| Ok([nodes.index(a)?, nodes.index(b)?]));
        components.join(&inside.collect::<Result<Vec<_>>>()?);
        Ok(())
    })?;
    let mut groups = Groups::new(&nodes, components);
    match level {
        0 => {
            let mut events = nodes.iter().map(|event| [event, event, 1]);
            let some = || Some(events.by_ref().take(1 << 12).collect::<Vec<_>>());
            let mut all = std::iter::from_fn(some).take_while(|some| !some.is_empty());
            all.try_for_each(|some| groups.update(&some, Group::merge))?;
        }
        _ => merged.read(shape, store, |merged| groups.update(merged, Group::merge))?,
    }

    let leaving = |edges: &[[u64; 2]], all: bool| -> Vec<_> {
        // Of the two directions of an edge, which goes on varies, so that all spans get alike.
        let goes_on = |a: u64, b: u64| all | ((a < b) == (a ^ b).is_multiple_of(2));
        edges.iter().copied().filter(|&[a, b]| !nodes.span.contains(&b) & goes_on(a, b)).collect()
    };
    let order = |node: u64| match node {
        NO_NAME => u64::MAX,
        _ => xxh3_64_with_seed(&node.to_le_bytes(), *level as u64) >> 1,
    };
    let first = |a, b| select_unpredictable(order(a) < order(b), a, b);
    edges.read(shape, store, |edges| {
        groups.update(&leaving(edges, true), |group, [a, b]| {
            group.name = first(first(a, b), group.name);
            Ok(())
        })
    })?;

    let outgoing = |kind, level| ShuffleWriter::new(*shape, level, kind);
    let mut halves = outgoing(Kind::Halves, *level);
    edges.read(shape, store, |edges| {
        groups.update(&leaving(edges, false), |group, [_, b]| halves.send(store, [b, group.name]))
    })?;
    let mut shuffle_files = halves.finish(store)?;

    let [mut names, mut cases] = [Kind::Names, Kind::Cases].map(|kind| outgoing(kind, *level));
    let [mut next, mut children] =
        [Kind::Groups, Kind::Children].map(|kind| outgoing(kind, level + 1));
    let (mut tally, with_cases) = (CaseTally::default(), shape.purpose != Purpose::Count);
    let (roots, groups) = (groups.roots, groups.by_root);
    for (index, (node, &root)) in nodes.iter().zip(&roots).enumerate() {
        roots.get(index + AHEAD).inspect(|&&later| prefetch_index(&groups, later as usize));
        let Group { name, first_event, events } = groups[root as usize];
        match name {
            NO_NAME if with_cases => cases.send(store, [node, first_event])?,
            NO_NAME => {}
            _ if with_cases => {
                names
                    .send(store, [node, name])
                    .and_then(|()| children.send(store, [name, node]))?;
            }
            _ => names.send(store, [node, name])?,
        }
        if root as usize == index && name != NO_NAME {
            next.send(store, [name, first_event, events])?;
        }
    }
    let whole = groups.iter().filter(|group| group.name == NO_NAME && group.events > 0);
    tally.add_whole(whole.map(|group| [group.first_event, group.events]), shape.drawn);
    for outgoing in [names, cases, next, children] {
        shuffle_files.extend(outgoing.finish(store)?);
    }
    Ok(Receipt { shuffle_files, tally })
}

/// Takes names and halves.
pub(super) fn rename(task: &Task, store: &dyn Store) -> Result<Receipt> {
    join(task, store, ShuffleWriter::new(task.shape, task.level + 1, Kind::Edges), |edges, a, b| {
        if a == b {
            return Ok(());
        }
        edges.send(store, [a, b]).and_then(|()| edges.send(store, [b, a]))
    })
}

/// Takes cases and children.
pub(super) fn spread(task: &Task, store: &dyn Store) -> Result<Receipt> {
    let cases = ShuffleWriter::new(task.shape, task.level - 1, Kind::Cases);
    join(task, store, cases, |cases, case, child| cases.send(store, [child, case]))
}

/// The first reader has one record for each node. For each record of the second, `emit` gets the other
/// numbers of both.
fn join(
    task: &Task,
    store: &dyn Store,
    mut outgoing: ShuffleWriter,
    emit: impl Fn(&mut ShuffleWriter, u64, u64) -> Result<()>,
) -> Result<Receipt> {
    let Task { shape, inboxes: [table, probes], .. } = task;
    let nodes = Nodes::of::<2>(task, table, store)?;
    let mut known = vec![0; nodes.len()];
    table.read(shape, store, |records| {
        records
            .iter()
            .try_for_each(|&[node, value]| nodes.index(node).map(|at| known[at as usize] = value))
    })?;
    probes.read(shape, store, |records| {
        // Looking all up first lets their cache misses overlap.
        let found =
            records.iter().map(|&[node, value]| Ok((known[nodes.index(node)? as usize], value)));
        found
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .try_for_each(|(a, b)| emit(&mut outgoing, a, b))
    })?;
    Ok(Receipt { shuffle_files: outgoing.finish(store)?, ..Receipt::default() })
}
