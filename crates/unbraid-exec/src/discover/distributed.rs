//! Runs the jobs of a discovery on a log that no task can hold.

use std::collections::BTreeSet;

use itertools::Itertools;
use unbraid_core::cases::NO_CASE;
use unbraid_core::footprint::Footprint;
use unbraid_core::split::{Parcel, Purpose, SplitLayout, Store};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::SearchSpec;
use unbraid_discover::distributed::{self, Executors};
use unbraid_log::{Clock, Error, Result};

use crate::Job;
use crate::jobs::Jobs;
use crate::memory::Budget;
use crate::plan::{self, Attribute, Census, Done, Scan, SearchScan, Searched, Work};
use crate::split::layout;
use crate::split_folder::SplitFolder;

/// A log that has been counted.
pub(super) struct LargeLog<'a> {
    pub(super) spec: &'a SearchSpec,
    /// Those of the spec, with any `.0` settled.
    pub(super) attributes: Vec<Attribute>,
    pub(super) clock: Option<Clock>,
    /// The number of the first event of each split, and then that of all events.
    pub(super) first_events: Vec<u64>,
    pub(super) footprint: Footprint,
    pub(super) budget: Budget,
}

impl LargeLog<'_> {
    /// What the search finds, and a note on how.
    pub(super) async fn search(&self, jobs: &mut Jobs<'_>) -> Result<(Searched, String)> {
        let events = self.events();
        if events >= NO_CASE.into() {
            return Err(unbraid_core::Error::Capacity("events").into());
        }
        let folder = &SplitFolder::open(jobs).await?;
        let mut executors = Tasks { log: self, jobs, folder };
        let outcome =
            distributed::discover(&mut executors, self.spec, events as u32, self.clock.is_some());
        let distributed::Outcome { discovered, times, rules, excerpt } =
            folder.close(outcome.await).await?;
        let note = format!(
            "to fit the memory limit, discovery linked its rules across tasks ({rules} in all), and held {excerpt} events as samples"
        );
        Ok((Searched { census: Census { events, times }, discovered }, note))
    }

    fn events(&self) -> u64 {
        self.first_events[self.first_events.len() - 1]
    }

    fn ids(&self) -> BTreeSet<AttributeId> {
        self.spec.attributes().collect()
    }
}

struct Tasks<'a, 'b> {
    log: &'a LargeLog<'a>,
    jobs: &'a mut Jobs<'b>,
    folder: &'a SplitFolder,
}

impl Executors for Tasks<'_, '_> {
    type Error = Error;

    fn layout(&self, rule: &CaseRule<AttributeId>) -> Result<SplitLayout> {
        let LargeLog { budget, footprint, .. } = self.log;
        layout(budget, footprint, (rule, "discovery"), self.log.events(), Purpose::Labels)
    }

    fn require(&self, events: usize, more: usize) -> Result<()> {
        let (LargeLog { budget, footprint, spec, .. }, ids) = (self.log, self.log.ids());
        // Each task counts the activities, and so does the driver.
        let activities =
            footprint.counting(&spec.activity_columns().collect()) * (budget.tasks() + 1);
        let excerpt = footprint.of_some(events as u64).discovering(&ids) + more as u64;
        let work = if activities > excerpt {
            "discovery with so many different activities"
        } else {
            "discovery"
        };
        budget.require((excerpt + activities).min(footprint.discovering(&ids)), work)
    }

    fn refusal(&self, work: &str) -> Error {
        self.log.budget.refusal_of_one(self.log.footprint.discovering(&self.log.ids()), work)
    }

    async fn scan(
        &mut self,
        pass: Parcel,
        ids: Vec<AttributeId>,
        with_times: bool,
    ) -> Result<Vec<Parcel>> {
        let attributes = self.log.attributes.iter().filter(|attribute| ids.contains(&attribute.id));
        let pass = SearchScan {
            pass,
            attributes: attributes.cloned().collect(),
            first_events: self.log.first_events.clone(),
            clock: self.log.clock.clone().filter(|_| with_times),
            folder: self.folder.0.clone(),
        };
        let plan = |scan: &Scan<'_>| Ok(plan::search_scan(scan, pass.clone()));
        Ok(plan::read(&self.jobs.run(Job::Discover, pass.attributes.clone(), plan).await?)?)
    }

    async fn run(&mut self, step: &'static str, tasks: Vec<Parcel>) -> Result<Vec<Parcel>> {
        let work =
            Vec::from_iter(tasks.into_iter().enumerate().map(|(at, it)| Work::Search(at, it)));
        let done = self.folder.run(self.jobs, step, &work).await?.into_iter();
        let outputs =
            done.filter_map(|it| if let Done::Search(at, it) = it { Some((at, it)) } else { None });
        Ok(outputs.sorted_by_key(|output| output.0).map(|output| output.1).collect())
    }

    async fn with_store<T: Send + 'static>(
        &mut self,
        kernel: impl FnOnce(&dyn Store) -> unbraid_core::Result<T> + Send + 'static,
    ) -> Result<T> {
        Ok(plan::with_shuffle_files(&self.folder.0, kernel).await?)
    }

    async fn remove(&mut self, names: Vec<String>) -> Result<()> {
        self.folder.remove(names).await
    }
}
