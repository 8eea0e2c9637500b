//! The cases that events are attached to, over all runs.

use foldhash::HashMap;
use itertools::Itertools;
use unbraid_core::cases::most_copies;
use unbraid_core::{Error, Result};

use crate::id::{Id, Terms};
use crate::stitch::{Graph, Stitched};

/// For each node that is attached to any, the positions of its cases, ascending.
pub(crate) type Hosts = HashMap<u32, Vec<u32>>;

/// As one run over all events attaches them, were there only the nodes from `first` on.
pub(crate) fn hosts(
    graph: &Graph,
    stitched: &Stitched,
    terms: &Terms<'_>,
    first: u32,
) -> Result<Hosts> {
    let counts = |(id, node): &&(Id, u32)| *node >= first && terms.attaching().contains(&id.term());
    let mut holders = Vec::from_iter(graph.holders.iter().filter(counts).copied());
    holders.sort_by_key(|(id, _)| id.term());
    let own = |node: u32| std::slice::from_ref(&stitched.case_of[node as usize]);
    let is_attached = |node: u32| stitched.cases[own(node)[0] as usize].is_attached();

    let (mut hosts, most) = (Hosts::default(), most_copies(stitched.case_of.len()));
    for of_term in holders.chunk_by(|a, b| a.0.term() == b.0.term()) {
        let (sides, mut found) = (terms.sides(of_term[0].0.term()), Vec::new());
        let cases_of = |node: u32| match is_attached(node) {
            true => hosts.get(&node).map_or(&[][..], Vec::as_slice),
            false => own(node),
        };
        for holders in of_term.chunk_by(|a, b| a.0.meets(b.0)) {
            let on = |side| holders.iter().filter(move |it| it.0.side() == side).map(|it| it.1);
            for (to, from) in sides.clone().zip(sides.clone().rev()) {
                let free = Vec::from_iter(on(to).filter(|&node| cases_of(node).is_empty()));
                let offers = on(from).filter(|_| !free.is_empty()).flat_map(cases_of);
                let offers = Vec::from_iter(offers.copied().sorted_unstable().dedup());
                if found.len() + free.len() * offers.len() > most {
                    return Err(Error::TooManyCopies(most));
                }
                found.extend(free.into_iter().cartesian_product(offers));
            }
        }
        for (node, case) in found.into_iter().sorted_unstable().dedup() {
            hosts.entry(node).or_default().push(case);
        }
    }
    Ok(hosts)
}
