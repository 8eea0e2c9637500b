//! Gives the events of an index the order that labelling gives them.

use unbraid_log::Log;
use unbraid_log::infer::{RowOrder, reversal_note};
use unbraid_log::live::EventClock;
use unbraid_search::{Model, TieOrder};

use crate::commits::Commits;
use crate::events::RoleExtractor;
use crate::{IndexSummary, IndexTarget, Indexer, Result};

impl Indexer {
    /// Tells the extractor of each file what the order of its rows shows.
    pub(crate) async fn settle_order(
        &self,
        log: &Log,
        extractors: &mut [RoleExtractor],
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<()> {
        let (options, mut reversed) = (&self.options.roles, Vec::new());
        if let Some(column) = options.order.as_ref().filter(|order| !log.means_rows(order)) {
            summary.warnings.push(format!("an index does not order events by {column:?}: those with one time stay as their rows are"));
        }
        let rule = Vec::from_iter(model.mentions()[1].iter().map(ToString::to_string));
        for (file, extractor) in log.sources().zip(&mut *extractors) {
            let clock = EventClock::for_log(&extractor.clocks, &file);
            extractor.order =
                RowOrder::by_names(&file, clock.as_ref(), &extractor.types, &rule, options).await?;
            reversed.extend(extractor.order.reverses_ties().then(|| file.source_name().to_owned()));
            if let Some(clock) = clock.filter(|clock| clock.has_zone()) {
                let warning;
                (extractor.hour, warning) = extractor.order.hour(&file, clock).await?;
                summary.warnings.extend(warning);
            }
        }
        summary.notes.extend(reversal_note(reversed.iter().map(String::as_str)));
        let sorted = RowOrder::sorted(extractors.iter().map(|own| own.order.clone()).zip(0..));
        if !reversed.is_empty() || !sorted.is_sorted_by_key(|(_, at)| at) {
            sorted
                .into_iter()
                .zip(0..)
                .for_each(|((_, at), place): ((_, usize), _)| extractors[at].place = Some(place));
        }
        // What was guessed about a file of this name gives way.
        if options.order.as_deref() == Some("rows") {
            let is_meant =
                |own: &&mut TieOrder| log.sources().any(|file| file.source_name() == own.source);
            model.reading.ties.iter_mut().filter(is_meant).for_each(|own| own.is_reversed = false);
        }
        Ok(())
    }
}

/// Notes in the index that the events of one file end here, and that those of the `next` begin. `first` is the number
/// at which their log starts.
pub(crate) async fn turn_to(
    target: &IndexTarget,
    commits: &mut Commits,
    next: Option<(&Log, &RoleExtractor)>,
    first: u32,
) -> Result<()> {
    let next = next
        .and_then(|(file, own)| Some((file.source_name(), own.place?, own.order.reverses_ties())));
    if next.is_none()
        && target.index().model().reading.ties.last().is_none_or(|last| last.events.end < u32::MAX)
    {
        return Ok(());
    }
    commits.flush().await?;
    let stored = target.index().events() as u32;
    let mut model = target.index().model();
    let ties = &mut model.reading.ties;
    ties.last_mut().into_iter().for_each(|last| last.events.end = last.events.end.min(stored));
    ties.retain(|own| !own.events.is_empty());
    ties.extend(next.map(|(source, place, is_reversed)| TieOrder {
        source: source.to_owned(),
        events: stored..u32::MAX,
        place: (first, place),
        is_reversed,
    }));
    target.with_writer(|writer| writer.set_model(model))
}
