//! When some of the ids of a column occur, and with which activities.

use std::collections::{BTreeMap, BTreeSet};

use datafusion::arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};
use unbraid_core::{Normalizer, is_null_marker, trim_point_zero};
use unbraid_formats::ColumnRequest;
use unbraid_formats::text::TextView;
use xxhash_rust::xxh3::xxh3_64;

use crate::infer::{Roles, TimeCounter};
use crate::{Clock, LabelOptions, Log, TimeColumns};

/// So many ids are kept.
const MAX_IDS: usize = 1 << 14;

/// What the events of one id show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct History {
    /// The earliest and the latest time, in microseconds.
    pub(super) span: Option<[i64; 2]>,
    /// A hash of each activity.
    pub(super) activities: BTreeSet<u64>,
}

/// The histories of the ids with the least hashes. So two files keep the same ids, however they are split.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histories(BTreeMap<u64, (String, History)>);

impl Histories {
    /// Adds those of other events.
    pub fn add(&mut self, other: Self) {
        for (id, History { span, activities }) in other.0.into_values() {
            self.record(&id, span, activities);
        }
    }

    fn record(
        &mut self,
        id: &str,
        span: Option<[i64; 2]>,
        activities: impl IntoIterator<Item = u64>,
    ) {
        let hash = xxh3_64(id.as_bytes());
        if self.0.len() == MAX_IDS && self.0.last_key_value().is_some_and(|(&last, _)| hash > last)
        {
            return;
        }
        let (_, history) =
            self.0.entry(hash).or_insert_with(|| (id.to_owned(), History::default()));
        let spans = history.span.into_iter().chain(span);
        history.span = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        history.activities.extend(activities);
        if self.0.len() > MAX_IDS {
            self.0.pop_last();
        }
    }

    /// Each id that `other` has too, with its two histories, in the order in which a counter gives the ids.
    pub(super) fn shared_with<'a>(&'a self, other: &'a Self) -> Vec<(&'a str, [&'a History; 2])> {
        let shared = self
            .0
            .iter()
            .filter_map(|(hash, (id, own))| Some(((id.len(), id), [own, &other.0.get(hash)?.1])));
        BTreeMap::from_iter(shared).into_iter().map(|((_, id), both)| (id.as_str(), both)).collect()
    }
}

/// Reads [`Histories`] from batches of events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryReader {
    id: (usize, Normalizer),
    activity: Option<usize>,
    clock: Option<Clock>,
}

impl HistoryReader {
    /// For the ids in `column`. It has no time if that cannot be read, which the run that follows will report.
    pub(super) async fn new(
        log: &Log,
        column: usize,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
    ) -> Self {
        let mut roles =
            Roles::new(log, counter, options, true, &[column]).await.unwrap_or_default();
        let is_own = |at: &usize| log.has_own(&log.columns[*at].shape.name);
        // What the user has named may be in other files only.
        if roles.clock.as_ref().is_some_and(|clock| !clock.columns().iter().any(is_own)) {
            let options = LabelOptions { time: TimeColumns::Guess, ..options.clone() };
            roles = Roles::new(log, counter, &options, true, &[column]).await.unwrap_or_default();
        }
        let activity = roles.activity.into_iter().chain(roles.stand_ins).find(is_own);
        Self { id: (column, log.columns[column].normalizer.clone()), activity, clock: roles.clock }
    }

    /// The columns that it must be given.
    pub fn wants(&self) -> impl Iterator<Item = ColumnRequest> {
        [ColumnRequest::Value(self.id.0)]
            .into_iter()
            .chain(self.activity.map(ColumnRequest::Written))
            .chain(self.clock.iter().flat_map(Clock::wants))
    }

    /// Adds the events of one batch. `arrays` are the columns that it [wants](Self::wants).
    pub fn read(&self, arrays: &[ArrayRef], histories: &mut Histories) {
        let (ids, activities) =
            (TextView::new(&arrays[0]), self.activity.map(|_| TextView::new(&arrays[1])));
        let mut moments = self.clock.iter().flat_map(|clock| clock.moments(arrays));
        for row in 0..arrays[0].len() {
            let time = moments.next().flatten().map(|moment| moment.time.timestamp_micros());
            let id = ids.get(row).and_then(|cell| self.id.1.text(cell));
            if let Some(id) = id.filter(|id| !is_null_marker(id)) {
                let activity = activities.as_ref().and_then(|activities| activities.get(row));
                let activity = activity.map(|name| xxh3_64(name.trim().as_bytes()));
                histories.record(trim_point_zero(id), time.map(|time| [time; 2]), activity);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_does_not_depend_on_how_events_are_split() {
        let events = || (0..3 * MAX_IDS as i64).map(|at| ((at % 40_000).to_string(), at));
        let (mut whole, mut parts) = (Histories::default(), <[Histories; 3]>::default());
        for (id, time) in events() {
            whole.record(&id, Some([time; 2]), [time as u64 % 7]);
            parts[time as usize % 3].record(&id, Some([time; 2]), [time as u64 % 7]);
        }
        let mut merged = Histories::default();
        parts.into_iter().rev().for_each(|part| merged.add(part));
        assert_eq!(merged.0.len(), MAX_IDS);
        assert_eq!(merged, whole);
        assert!(
            whole
                .0
                .values()
                .all(|(id, history)| history.span.map(|span| span[0]) == id.parse().ok())
        );
    }
}
