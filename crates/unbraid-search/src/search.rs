//! A search, from its query to its hits.

use serde::Serialize;

use crate::find::{CompiledFilter, Evidence, Scope, best, doubt};
use crate::query::Query;
use crate::state::State;
use crate::{Filter, Hit, Index, Overview, Rank, Result};

/// A query, and which of its hits are wanted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// In Lucene's syntax. An empty one matches everything.
    pub query: String,
    /// `None` takes the lowest rank that has a hit.
    pub rank: Option<Rank>,
    /// What to leave out.
    pub filter: Filter,
    /// How many of the best hits to skip.
    pub offset: usize,
    /// How many to give.
    pub limit: usize,
    /// Whether to count all hits by time, type and set.
    pub with_overview: bool,
}

impl Search {
    /// For the ten best hits.
    pub fn new(query: impl Into<String>) -> Self {
        let (query, filter) = (query.into(), Filter::default());
        Self { query, rank: None, filter, offset: 0, limit: 10, with_overview: false }
    }

    /// At this rank.
    pub fn at(self, rank: Rank) -> Self {
        Self { rank: Some(rank), ..self }
    }
}

/// The answer to a [`Search`]. It serialises to the JSON that `unbraid search` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// The rank that was searched.
    pub rank: Rank,
    /// The exact number of hits.
    pub total: u64,
    /// How many of the query's terms speak for a hit.
    pub terms: u32,
    /// Those that were asked for, best first.
    pub hits: Vec<Hit>,
    /// What a user may not expect of how the query was read.
    pub notes: Vec<String>,
    /// If it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overview: Option<Overview>,
}

impl Index {
    /// Hits are ordered by the terms that they match, then by the narrowest rank at which those lie
    /// together, then by BM25, and then by their first event.
    pub fn search(&self, search: &Search) -> Result<Found> {
        let query = Query::parse(&search.query, self.budget())?;
        self.answer(|state| self.search_in(state, search, &query))
    }

    fn search_in(&self, state: &State, search: &Search, query: &Query) -> Result<Found> {
        let compiled = search.filter.resolve(state)?;
        let evidence = Evidence::gather(state, query, &compiled, self.budget())?;
        let (rank, scopes) = match search.rank {
            Some(rank) => (rank, evidence.scopes(rank, &compiled)?),
            None => lowest_with_hits(&evidence, &compiled)?,
        };
        let wanted = if search.limit == 0 { 0 } else { search.offset.saturating_add(search.limit) };
        let best = best(&evidence, &scopes, wanted)?.into_iter().skip(search.offset);

        let mut notes = query.notes.clone();
        notes.extend(query.terms.iter().filter_map(|term| doubt(state, term)));
        notes.extend(
            state.check_end().err().map(|damage| format!("{damage}, so later events are missing")),
        );
        if rank > Rank::Event && state.manifest.model.is_empty() {
            notes.push(
                "the index has no correlation sets, so only rank 1 finds anything".to_owned(),
            );
        }
        Ok(Found {
            rank,
            total: scopes.iter().map(|scope| scope.total as u64).sum(),
            terms: evidence.wanted().count() as u32,
            hits: best.map(|ranked| Hit::new(&evidence, &ranked)).collect::<Result<_>>()?,
            notes,
            overview: search.with_overview.then(|| Overview::new(state, &scopes)),
        })
    }
}

/// The lowest rank that has a hit, or else the first.
fn lowest_with_hits<'a>(
    evidence: &'a Evidence<'_>,
    compiled: &CompiledFilter,
) -> Result<(Rank, Vec<Scope<'a>>)> {
    for rank in Rank::ALL {
        let scopes = evidence.scopes(rank, compiled)?;
        if scopes.iter().any(|scope| scope.total > 0) {
            return Ok((rank, scopes));
        }
    }
    Ok((Rank::Event, evidence.scopes(Rank::Event, compiled)?))
}
