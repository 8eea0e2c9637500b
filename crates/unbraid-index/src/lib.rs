//! Adds logs, streams and messages to a search index.
//!
//! This crate is internal. `unbraid-engine` re-exports what a program may use.

mod bookmarks;
mod chain;
mod claims;
mod commits;
mod conditions;
mod correct;
mod error;
mod events;
mod follow;
mod followed;
mod followed_paths;
mod grammars;
mod headers;
mod ids;
mod layouts;
mod message;
mod model;
mod order;
mod paths;
mod point_zero;
mod recognition;
mod rows;
mod sql;
mod stream;
mod tables;
mod target;

use std::collections::HashSet;
use std::num::NonZeroUsize;

use serde::Serialize;
use unbraid_common::spelling::Spelling;
use unbraid_core::CaseRule;
use unbraid_exec::RuleFinder;
use unbraid_log::live::EventClock;
use unbraid_log::{LabelOptions, Log, ReadOptions};
use unbraid_search::{Disposition, EventId, Model, Reject};

use self::chain::{Deduplicator, DigestChain};
use self::commits::Commits;
use self::conditions::Selection;
use self::correct::{Corrector, ExplicitSettings};
pub use self::error::{Conflict, Error, Result};
pub use self::layouts::open_as_before;
use self::point_zero::PointZero;
use self::rows::Rows;
pub use self::sql::SearchFunction;
pub use self::stream::{IndexEvent, Live};
pub use self::target::IndexTarget;

/// What an index is told of its events. It keeps what they say about events, for later logs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IndexOptions {
    /// Types, sets and bridges. With these or with rules, the index's own are replaced. With neither,
    /// an index that has no set takes the first rule of discovery.
    pub model: Option<Model>,
    /// Each part that OR joins is a set, and the whole is a bridge.
    pub rules: Vec<CaseRule>,
    /// Whether to leave an index with no set as it is, and not to run discovery.
    pub skip_discovery: bool,
    /// The column that tells events apart.
    pub id: Option<String>,
    /// Texts that stand for no value, each as `TEXT` or `COL=TEXT`.
    pub nulls: Vec<String>,
    /// The columns whose ids are respelled. With `None`, that is found out from logs of several files.
    pub spellings: Option<Vec<(String, Spelling)>>,
    /// Those of the activity, which is an event's type, of the time and of placeholders apply.
    pub roles: LabelOptions,
    /// How its logs were opened. The index keeps this for [`open_as_before`].
    pub read: ReadOptions,
    /// How many events to commit at a time. The default is as many as keep all cores busy. A commit
    /// is also closed when its events take 160 MiB, or less under the finder's memory limit.
    pub commit_events: Option<NonZeroUsize>,
}

/// What became of the events of a log.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct IndexSummary {
    /// Those that were new.
    pub stored: u64,
    /// Those that the index had already.
    pub duplicates: u64,
    /// Those that the index had, but read with other options or from a half-written row. They were replaced.
    pub corrected: u64,
    /// Those that went to the rejects file.
    pub rejected: u64,
    /// What was guessed.
    pub notes: Vec<String>,
    /// What may be wrong.
    pub warnings: Vec<String>,
}

impl IndexSummary {
    fn count(&mut self, dispositions: &[Disposition]) {
        for disposition in dispositions {
            match disposition {
                Disposition::Stored | Disposition::Untimed(_) => self.stored += 1,
                Disposition::Duplicate => self.duplicates += 1,
                Disposition::Rejected(_) => self.rejected += 1,
                Disposition::PassedOver => {}
            }
        }
    }

    /// Adds the counts of another, and those of its notes and warnings that are new.
    pub fn add(&mut self, other: Self) {
        self.stored += other.stored;
        self.duplicates += other.duplicates;
        self.corrected += other.corrected;
        self.rejected += other.rejected;
        for (own, lines) in [(&mut self.notes, other.notes), (&mut self.warnings, other.warnings)] {
            for line in lines {
                own.extend((!own.contains(&line)).then_some(line));
            }
        }
    }
}

/// Adds logs to an index. They should be opened with
/// [`ReadOptions::keeps_everything`](unbraid_log::ReadOptions::keeps_everything).
#[derive(Clone, Debug)]
pub struct Indexer {
    finder: RuleFinder,
    target: IndexTarget,
    options: IndexOptions,
    /// Whether the options have been applied to the index.
    is_settled: bool,
    /// Whether it takes files one by one, of which an option need not fit the first.
    is_following: bool,
    /// The digests of the rows from which it has continued an earlier log.
    continued: HashSet<EventId>,
}

/// How far a stream has been read.
#[derive(Debug, Default)]
struct StreamPosition {
    /// Stands for all its events so far.
    digest: EventId,
    chain: DigestChain,
    point_zero: PointZero,
    /// Those of a recipe, which were held to its first events.
    clocks: Option<Vec<EventClock>>,
    /// The conditions on the rows of each of its files.
    selections: Vec<Selection>,
    has_begun: bool,
    /// Whether it is no stream after all, but a whole log.
    is_whole: bool,
    /// Whether its file has no header, and is read under that of an earlier one.
    has_inherited_header: bool,
    skipped_lines: u64,
}

impl Indexer {
    /// `finder` runs discovery, and the jobs that check times. Its memory limit also sizes the commits.
    pub fn new(finder: RuleFinder, target: IndexTarget, options: IndexOptions) -> Self {
        let continued = HashSet::new();
        Self { finder, target, options, is_settled: false, is_following: false, continued }
    }

    /// Stores the events of a log, in order. It commits as it goes, so after a failure the same log
    /// can be added again.
    ///
    /// With no id, an event is known by all that its file has up to and including it. So a file that
    /// comes again, under any name or with more rows at its end, adds only what is new. Stored
    /// events that the options or the log's derived columns would make differently are corrected.
    ///
    /// Related tables give the events that labelling would write, each known by its table, its key and its case.
    pub async fn add(&mut self, log: &Log) -> Result<IndexSummary> {
        let position = &mut StreamPosition { is_whole: true, ..StreamPosition::default() };
        let Some((mut indexer, events, mut summary)) = self.for_tables(log).await? else {
            return self.add_from(log, position).await;
        };
        summary.add(indexer.add_from(&events, position).await?);
        Ok(summary)
    }

    async fn add_from(&mut self, log: &Log, position: &mut StreamPosition) -> Result<IndexSummary> {
        let mut summary = IndexSummary::default();
        let is_start = !position.has_begun;
        if is_start {
            self.check_headers(log, position.has_inherited_header).await?;
            self.check_id(log).await?;
            position.selections = self.selections(log, &mut summary).await?;
        }
        let (explicit, before) =
            (ExplicitSettings::new(&self.options, log), self.target.index().model().reading);
        let (log, extractors) = self.settle(log, position, &mut summary).await?;
        position.has_begun = true;
        let mut files = Vec::from_iter(log.sources());
        for (file, selection) in files.iter_mut().zip(&position.selections) {
            *file = file.clone().with_conditions(&selection.remembered).await?;
        }
        let rejects = log.files.flawed.iter().map(|(source, flawed)| Reject {
            source: source.clone(),
            line: Some(flawed.line + position.skipped_lines),
            reason: flawed.reason.clone(),
            bytes: flawed.bytes.clone(),
        });
        let rejects: Vec<_> = rejects.collect();
        summary.rejected = rejects.len() as u64;
        self.target.with_writer(|writer| writer.reject(&rejects))?;

        let commits =
            Commits::new(&self.target, self.options.commit_events, self.finder.memory_limit());
        let mut deduplicator =
            Deduplicator::new(&self.target, &log, &explicit, commits, &mut self.continued)?;
        let (start, first) = (position.digest, self.target.index().events() as u32);
        for (at, (source, extractor)) in files.iter().zip(&extractors).enumerate() {
            order::turn_to(
                &self.target,
                &mut deduplicator.commits,
                Some((source, extractor)),
                first,
            )
            .await?;
            if at > 0 {
                (position.chain, position.point_zero) = Default::default();
            }
            let mut rows = Rows::new(source, extractor, start);
            deduplicator.resume(&mut position.chain);
            let mut is_unchecked = position.is_whole;
            while let Some(batch) = rows.next().await? {
                if rows.has_doubtful_time() && std::mem::take(&mut is_unchecked) {
                    extractor.check_times(source, &self.finder).await?;
                }
                let record = position.selections.get_mut(at).and_then(|own| own.record.take());
                deduplicator.commits.sources.filtered.extend(record);
                position.point_zero.update(rows.endings(), &self.target)?;
                for row in batch {
                    deduplicator.add(&mut position.chain, row, extractor).await?;
                }
            }
            if is_start {
                deduplicator.note_extent(source.source_name(), &position.chain);
            }
            position.digest = rows.digest;
            summary.warnings.extend(rows.warnings());
        }
        order::turn_to(&self.target, &mut deduplicator.commits, None, first).await?;
        let mut corrector = Corrector::new(&self.target, &explicit);
        let mut counts = deduplicator.finish(&mut corrector).await?;
        if explicit.has_any() && counts.duplicates > 0 {
            let completed = corrector.count();
            for (source, extractor) in files.iter().zip(&extractors) {
                corrector.compare(source, extractor, start).await?;
            }
            counts.duplicates = counts.duplicates.saturating_sub(corrector.count() - completed);
        }
        counts.corrected = corrector.apply().await?;
        if counts.stored + counts.duplicates + counts.corrected < self.target.index().events() {
            counts.warnings.extend(correct::other_derivations(&before, &log));
        }
        summary.add(counts);
        Ok(summary)
    }
}
