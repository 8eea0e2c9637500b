//! The steps between states, for what no single state shows.

use indexmap::IndexSet;
use petgraph::algo::{astar, kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{EdgeFiltered, EdgeRef, IntoNeighbors};

use crate::PlaceId;
use crate::verify::set::StateId;

/// What matters of a step.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Label {
    /// The lowest that has fired, unless it is more than firings.
    pub(super) priority: Option<i64>,
    /// How many tokens have passed through places that hold none.
    pub(super) passed: Vec<(PlaceId, u64)>,
}

#[derive(Default)]
pub(super) struct Graph {
    /// The nodes are in the order of their states, and an edge has the number of its label.
    graph: DiGraph<StateId, u32>,
    labels: IndexSet<Label, foldhash::fast::RandomState>,
}

impl Graph {
    pub(super) fn add_state(&mut self, state: StateId) {
        self.graph.add_node(state);
    }

    pub(super) fn add_step(&mut self, from: StateId, to: StateId, label: Label) {
        let label = self.labels.insert_full(label).0 as u32;
        self.graph.add_edge(self.node(from), self.node(to), label);
    }

    pub(super) fn edges(&self) -> u64 {
        self.graph.edge_count() as u64
    }

    /// With what a search of it needs.
    pub(super) fn bytes(&self) -> usize {
        let (nodes, edges) = self.graph.capacity();
        size_of::<[u32; 6]>() * nodes + size_of::<[u32; 5]>() * edges
    }

    fn node(&self, state: StateId) -> NodeIndex {
        NodeIndex::new(self.graph.raw_nodes().partition_point(|it| it.weight < state))
    }

    fn label(&self, edge: EdgeReference<'_, u32>) -> &Label {
        &self.labels[*edge.weight() as usize]
    }

    /// The priority of the best step from one state to another.
    pub(super) fn priority(&self, from: StateId, to: StateId) -> Option<i64> {
        let steps = self.graph.edges_connecting(self.node(from), self.node(to));
        steps.filter_map(|it| self.label(it).priority).max()
    }

    /// For each place, the most tokens that pass through it on any path. `None` if there is a cycle.
    pub(super) fn most_passing(&self, places: &[PlaceId]) -> Option<Vec<u64>> {
        let (order, mut most) =
            (toposort(&self.graph, None).ok()?, vec![0; self.graph.node_count()]);
        let longest = |place: &PlaceId| {
            let count =
                |it: &Label| it.passed.iter().find(|it| it.0 == *place).map_or(0, |it| it.1);
            let counts: Vec<_> = self.labels.iter().map(count).collect();
            for node in order.iter().rev() {
                let edges = self.graph.edges(*node);
                let onward =
                    edges.map(|it| counts[*it.weight() as usize] + most[it.target().index()]);
                most[node.index()] = onward.max().unwrap_or(0);
            }
            most[0]
        };
        Some(places.iter().map(longest).collect())
    }

    /// The first state that firings alone lead back to, and then the states of the shortest way back.
    pub(super) fn cycle_of_firings(&self) -> Option<Vec<StateId>> {
        let firings = EdgeFiltered::from_fn(&self.graph, |it| self.label(it).priority.is_some());
        toposort(&firings, None).err()?;
        let is_cycle = |it: &Vec<NodeIndex>| {
            it.len() > 1 || firings.neighbors(it[0]).any(|next| next == it[0])
        };
        let first = kosaraju_scc(&firings).into_iter().filter(is_cycle).flatten().min()?;
        let back = |next| astar(&firings, next, |it| it == first, |_| 1, |_| 0);
        let (_, way) = firings.neighbors(first).filter_map(back).min()?;
        Some([first].iter().chain(&way).map(|it| self.graph[*it]).collect())
    }
}
