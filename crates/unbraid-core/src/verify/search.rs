//! Connected components by depth-first search. It sees only integers.

use std::hint::select_unpredictable;

use crate::{Error, Result};

const NONE: u32 = u32::MAX;

/// All that the search needs of a node, in one place. Each step along a path is a cache miss
/// that cannot start before the last one ends, and this makes it only one.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
struct Node {
    component: u32,
    neighbours: [u32; 2],
    /// The first link of a list of its other neighbours.
    more: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    neighbour: u32,
    next: u32,
}

/// A search whose buffers are reused from graph to graph.
///
/// It takes linear time, and keeps its stack on the heap: an instance may be as long as the log.
#[derive(Debug, Default)]
pub(super) struct Search {
    nodes: Vec<Node>,
    links: Vec<Link>,
    stack: Vec<u32>,
}

impl Search {
    /// Numbers the components of the graph on the nodes `0..nodes`, and returns how many there are.
    pub(super) fn run(&mut self, nodes: u32, edges: &[[u32; 2]]) -> Result<u32> {
        self.build(nodes as usize, edges)?;
        let Self { nodes, links, stack } = self;
        let mut count = 0;
        for root in 0..nodes.len() {
            if nodes[root].component != NONE {
                continue;
            }
            nodes[root].component = count;
            stack.push(root as u32);
            while let Some(at) = stack.pop() {
                let Node { neighbours, mut more, .. } = nodes[at as usize];
                let mut visit = |next: u32| {
                    if let Some(node) =
                        nodes.get_mut(next as usize).filter(|it| it.component == NONE)
                    {
                        node.component = count;
                        stack.push(next);
                    }
                };
                neighbours.into_iter().for_each(&mut visit);
                while let Some(link) = links.get(more as usize) {
                    visit(link.neighbour);
                    more = link.next;
                }
            }
            count += 1;
        }
        Ok(count)
    }

    /// The component of a node in the last graph.
    pub(super) fn component(&self, node: u32) -> usize {
        self.nodes[node as usize].component as usize
    }

    fn build(&mut self, count: usize, edges: &[[u32; 2]]) -> Result<()> {
        if edges.len() >= NONE as usize / 2 {
            return Err(Error::Capacity("links between values"));
        }
        let Self { nodes, links, .. } = self;
        nodes.clear();
        nodes.resize(count, Node { component: NONE, neighbours: [NONE; 2], more: NONE });
        let mut used = 0;
        for edges in edges.chunks(1024) {
            links.resize(used + 2 * edges.len(), Link::default());
            // A new neighbour pushes the oldest one out into a link, which is kept if there was
            // one. With no branch on that, the misses of many edges overlap.
            for (from, to) in edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
                let node = &mut nodes[from as usize];
                let [newer, older] = node.neighbours;
                node.neighbours = [to, newer];
                links[used] = Link { neighbour: older, next: node.more };
                node.more = select_unpredictable(older == NONE, NONE, used as u32);
                used += usize::from(older != NONE);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_repeats_and_lone_nodes() {
        let mut search = Search::default();
        assert_eq!(search.run(6, &[[4, 1], [1, 4], [2, 2], [5, 4], [0, 3], [4, 1]]).unwrap(), 3);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|node| search.component(node)), [0, 1, 2, 0, 1, 1]);
        assert_eq!(search.run(2, &[]).unwrap(), 2);
    }

    #[test]
    fn a_path_of_ten_million_nodes_is_one_component() {
        let edges: Vec<_> = (1..10_000_000).map(|node| [node - 1, node]).collect();
        assert_eq!(Search::default().run(10_000_000, &edges).unwrap(), 1);
    }
}
