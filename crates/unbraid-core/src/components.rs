//! Connected components by union-find, on any number of cores. It sees only integers.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use prefetch_index::prefetch_index;
use rayon::prelude::*;

use crate::bits::{AHEAD, ones};

/// The parent of a root, unless that is the root itself.
const NONE: u32 = u32::MAX;
/// Edges are looked at so many at a time.
const EDGES: usize = 128;

/// A forest in which a node's parent is a smaller node of its component. So the root is the least.
///
/// That holds whichever write a thread sees, and a node that has a parent is never a root again. Only
/// the link of a root must therefore be exclusive, and no access need be ordered.
#[derive(Debug)]
pub(crate) struct Components(Vec<AtomicU32>);

impl Components {
    /// So many nodes, each alone.
    pub(crate) fn new(nodes: usize) -> Self {
        Self((0..nodes).into_par_iter().with_min_len(1 << 18).map(|_| NONE.into()).collect())
    }

    /// Parts these nodes again. Others must not be joined to them.
    pub(crate) fn reset(&mut self, nodes: Range<usize>) {
        self.0[nodes].iter_mut().for_each(|parent| *parent.get_mut() = NONE);
    }

    /// Marks as present each node whose bit is set, and tells whether any was not. A node that is
    /// joined to another must be marked.
    pub(crate) fn mark(&mut self, nodes: &[u64]) -> bool {
        let mut any = false;
        for ((parents, &word), at) in self.0.chunks_mut(64).zip(nodes).zip(0u32..) {
            for bit in ones(word & u64::MAX >> (64 - parents.len())) {
                let parent = parents[bit].get_mut();
                any |= std::mem::replace(parent, (64 * at + bit as u32).min(*parent)) == NONE;
            }
        }
        any
    }

    /// Joins each node to another if that only takes giving a root a parent, and tells whether it did. The other links replace the
    /// `edges`, for [`Self::join`]. Which of those happens is hard to predict, so no branch depends on that.
    pub(crate) fn adopt(&mut self, links: &[[u32; 2]], edges: &mut Vec<[u32; 2]>) -> bool {
        edges.resize(links.len(), [0; 2]);
        let (parents, places, mut any, mut kept) = (&mut self.0[..], &mut edges[..], false, 0);
        for &[node, other] in links {
            let parent = parents[node as usize].get_mut();
            let adopted = select_unpredictable(*parent == node, node.min(other), *parent);
            any |= std::mem::replace(parent, adopted) != adopted;
            places[kept] = [adopted, other];
            kept += usize::from((other != node) & (other != adopted));
        }
        edges.truncate(kept);
        any
    }

    /// The root of each node that is marked, and `u32::MAX` for the others.
    pub(crate) fn into_roots(self) -> Vec<u32> {
        let mut roots = Vec::from_iter(self.0.into_iter().map(AtomicU32::into_inner));
        // A parent comes before its children, so by then it has its root.
        for node in 0..roots.len() {
            roots[node] = roots[node.min(roots[node] as usize)];
        }
        roots
    }

    /// The reverse of [`Self::into_roots`].
    pub(crate) fn from_roots(roots: Vec<u32>) -> Self {
        Self(roots.into_iter().map(AtomicU32::new).collect())
    }

    /// Joins the ends of each edge, and returns how many components fewer that makes.
    pub(crate) fn join(&self, edges: &[[u32; 2]]) -> u64 {
        let (mut joined, mut apart) = (0, [[0; 2]; EDGES]);
        for edges in edges.chunks(EDGES) {
            // These loops have no branch, so their cache misses overlap. They also drop the many
            // edges whose ends are already close.
            edges.as_flattened().iter().for_each(|&node| prefetch_index(&self.0, node as usize));
            let mut kept = 0;
            for &edge in edges {
                let [a, b] = [self.up(self.up(edge[0])), self.up(self.up(edge[1]))];
                [a, b].into_iter().for_each(|node| prefetch_index(&self.0, node as usize));
                apart[kept % EDGES] = edge;
                kept += usize::from(a != b);
            }
            for &[a, b] in &apart[..kept] {
                joined += u64::from(self.unite(a, b));
            }
        }
        joined
    }

    /// Replaces each node by its root.
    pub(crate) fn roots(&self, nodes: &mut [u32]) {
        for at in 0..nodes.len() {
            if let Some(&[soon, .., later]) = nodes.get(at + AHEAD..=at + 2 * AHEAD) {
                prefetch_index(&self.0, later as usize);
                prefetch_index(&self.0, self.up(soon) as usize);
            }
            nodes[at] = self.root(nodes[at]);
        }
    }

    /// The parent of a node, or a root itself.
    #[inline]
    fn up(&self, node: u32) -> u32 {
        self.parent(node).min(node)
    }

    #[inline]
    fn parent(&self, node: u32) -> u32 {
        self.0[node as usize].load(Relaxed)
    }

    /// Halves the path on its way.
    #[inline]
    fn root(&self, mut node: u32) -> u32 {
        loop {
            // With a root as its own parent, the usual short paths all take the same branch.
            let parent = self.up(node);
            let above = self.parent(parent);
            if above >= parent {
                return parent;
            }
            self.0[node as usize].store(above, Relaxed);
            node = above;
        }
    }

    /// Whether they were apart.
    #[inline(always)]
    fn unite(&self, mut a: u32, mut b: u32) -> bool {
        loop {
            (a, b) = (self.root(a), self.root(b));
            if a == b {
                return false;
            }
            let (child, seen) = (a.max(b), self.parent(a.max(b)));
            let link = || self.0[child as usize].compare_exchange(seen, a.min(b), Relaxed, Relaxed);
            if seen >= child && link().is_ok() {
                return true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_repeats_and_lone_nodes() {
        let mut components = Components::new(6);
        assert_eq!(components.join(&[[4, 1], [1, 4], [2, 2], [5, 4], [0, 3], [4, 1]]), 3);
        let mut nodes = [0, 1, 2, 3, 4, 5];
        components.roots(&mut nodes);
        assert_eq!(nodes, [0, 1, 2, 0, 1, 1]);
        components.reset(0..6);
        assert_eq!(components.root(5), 5);
    }

    #[test]
    fn a_path_of_ten_million_nodes_is_one_component() {
        let edges: Vec<_> = (1..10_000_000).rev().map(|node| [node - 1, node]).collect();
        let components = Components::new(10_000_000);
        assert_eq!(components.join(&edges), 9_999_999);
        assert_eq!(components.root(9_999_999), 0);
    }

    #[test]
    fn threads_that_race_count_each_join_once() {
        let nodes = 200_003;
        let edges: Vec<_> =
            (0..nodes).map(|n| [n * 7919 % nodes, (n + 1) * 7919 % nodes]).collect();
        let components = Components::new(nodes as usize);
        let joined: u64 = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..4).map(|_| scope.spawn(|| components.join(&edges))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        assert_eq!(joined, u64::from(nodes) - 1);
    }
}
