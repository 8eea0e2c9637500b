//! Connected components by depth-first search. It sees only integers.

use crate::{Error, Result};

const UNSEEN: u32 = u32::MAX;

/// A search whose buffers are reused from graph to graph.
///
/// It takes linear time, and keeps its stack on the heap: an instance may be as long as the log.
#[derive(Debug, Default)]
pub(super) struct Search {
    /// The neighbours of node `n` are `neighbours[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    neighbours: Vec<u32>,
    stack: Vec<u32>,
    component: Vec<u32>,
}

impl Search {
    /// Numbers the components of the graph on the nodes `0..nodes`. Returns how many there are,
    /// and the component of each node.
    pub(super) fn components(&mut self, nodes: u32, edges: &[[u32; 2]]) -> Result<(u32, &[u32])> {
        self.link(nodes as usize, edges)?;
        let Self { starts, neighbours, stack, component } = self;
        component.clear();
        component.resize(nodes as usize, UNSEEN);
        let mut count = 0;
        for root in 0..nodes {
            if component[root as usize] != UNSEEN {
                continue;
            }
            component[root as usize] = count;
            stack.push(root);
            while let Some(node) = stack.pop() {
                let around = starts[node as usize] as usize..starts[node as usize + 1] as usize;
                for &next in &neighbours[around] {
                    if component[next as usize] == UNSEEN {
                        component[next as usize] = count;
                        stack.push(next);
                    }
                }
            }
            count += 1;
        }
        Ok((count, component))
    }

    /// Builds the adjacency lists by a counting sort.
    fn link(&mut self, nodes: usize, edges: &[[u32; 2]]) -> Result<()> {
        let Self { starts, neighbours, .. } = self;
        let ends = edges.as_flattened();
        if u32::try_from(ends.len()).is_err() {
            return Err(Error::Capacity("links between values"));
        }
        starts.clear();
        starts.resize(nodes + 1, 0);
        ends.iter().for_each(|&node| starts[node as usize] += 1);
        // Each start is first the end of its list, and moves down as the list fills.
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        neighbours.resize(ends.len(), 0);
        for &[a, b] in edges {
            for (from, to) in [(a, b), (b, a)] {
                let start = &mut starts[from as usize];
                *start -= 1;
                neighbours[*start as usize] = to;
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
        let found = search.components(6, &[[4, 1], [1, 4], [2, 2], [5, 4], [0, 3]]).unwrap();
        assert_eq!(found, (3, &[0, 1, 2, 0, 1, 1][..]));
        assert_eq!(search.components(2, &[]).unwrap(), (2, &[0, 1][..]));
    }

    #[test]
    fn a_path_of_ten_million_nodes_is_one_component() {
        let edges: Vec<_> = (1..10_000_000).map(|node| [node - 1, node]).collect();
        assert_eq!(Search::default().components(10_000_000, &edges).unwrap().0, 1);
    }
}
