//! What a search leaves out.

use serde::{Deserialize, Serialize};

use crate::bits::Bits;
use crate::correlate::Group;
use crate::error::suggestion;
use crate::state::State;
use crate::{Error, Period, Result};

/// Narrows a search. The default leaves nothing out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Filter {
    /// Only hits that end in this [`Period`] or later.
    pub from: Option<String>,
    /// Only hits that start in this one or earlier.
    pub to: Option<String>,
    /// Only events of these types are searched, if there are any.
    pub types: Vec<String>,
    /// Events of these types are not searched.
    pub without_types: Vec<String>,
    /// Only hits in these sets or bridges, if there are any.
    pub sets: Vec<String>,
    /// No hits in these.
    pub without_sets: Vec<String>,
}

/// A filter as it applies to one index.
#[derive(Default)]
pub(crate) struct CompiledFilter {
    /// The events that are searched, unless all are.
    pub(super) events: Option<Bits>,
    times: Option<(i64, i64)>,
    /// The layers that are named, each bridge with its sets.
    pub(super) only: Vec<usize>,
    pub(super) without: Vec<usize>,
}

impl Filter {
    pub(crate) fn resolve(&self, state: &State) -> Result<CompiledFilter> {
        let period = |text: &Option<String>| text.as_deref().map(str::parse::<Period>).transpose();
        let [from, to] = [&self.from, &self.to].map(|end| period(end).map_err(Error::Request));
        let times = (from?.map(|period| period.first.0), to?.map(|period| period.last.0));
        let layers = |names: &[String]| -> Result<Vec<_>> {
            let mut layers = Vec::new();
            for name in names {
                let layer = state.manifest.model.layer(name).map_err(Error::Request)?;
                layers.extend([&[layer], state.sets_under(layer)].concat());
            }
            Ok(layers)
        };
        Ok(CompiledFilter {
            events: self.events(state)?,
            times: (times != (None, None))
                .then(|| (times.0.unwrap_or(i64::MIN), times.1.unwrap_or(i64::MAX))),
            only: layers(&self.sets)?,
            without: layers(&self.without_sets)?,
        })
    }

    fn events(&self, state: &State) -> Result<Option<Bits>> {
        let (catalog, known) = (&state.catalog, &state.catalog.kind_names);
        let mut named = self.types.iter().chain(&self.without_types).peekable();
        if named.peek().is_none() {
            return Ok(None);
        }
        if let Some(name) = named.find(|name| !known.contains(name)) {
            let similar = suggestion(name, known.iter().map(String::as_str));
            return Err(Error::Request(format!("no event has the type {name:?}{similar}")));
        }
        let is_kept = |name| {
            (self.types.is_empty() || self.types.contains(name))
                && !self.without_types.contains(name)
        };
        let kept: Vec<_> = known.iter().map(is_kept).collect();
        Ok(Some(Bits::of(catalog.len(), |event| kept[catalog.kinds[event as u32] as usize])))
    }
}

impl CompiledFilter {
    /// Takes out of `hits` those whose `group` lies outside the times.
    pub(super) fn keep_in_time(&self, hits: &mut Bits, group: impl Fn(u32) -> Group) {
        let Some((from, to)) = self.times else { return };
        let overlaps =
            |&hit: &u32| group(hit).times().is_some_and(|(start, end)| start <= to && end >= from);
        hits.clone().iter().filter(|hit| !overlaps(hit)).for_each(|hit| hits.remove(hit));
    }
}
