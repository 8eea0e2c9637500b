//! Steps 4 to 6, from the driver's side: job 2 in as many waves as memory calls for, and then each
//! rule that no task can hold.

use std::collections::BTreeMap;

use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::common::internal_datafusion_err;
use unbraid_core::filter::{Candidate, Profile};
use unbraid_core::footprint::Footprint;
use unbraid_core::placement::Placement;
use unbraid_core::split::Purpose;
use unbraid_core::verify::{Figures, Traffic};
use unbraid_core::{AttributeId, Rule};
use unbraid_log::{Result, Scratch};

use crate::jobs::Jobs;
use crate::memory::Budget;
use crate::plan::{self, Attribute, Done, InstanceWrite, Scan, Verification, Work};
use crate::split::{Request, SplitRule};
use crate::{Job, RuleFinder, SplitStats};

/// What becomes of the instances.
#[derive(PartialEq)]
pub(crate) enum Instances {
    Count,
    Return,
    WriteTo(Scratch),
}

/// What verification gives.
#[derive(Default)]
pub(crate) struct Verified {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) figures: BTreeMap<Rule, Figures>,
    /// One for each part.
    pub(crate) traffic: Vec<Traffic>,
    /// A split rule has several pieces, in the order of their events.
    pub(crate) members: BTreeMap<Rule, Vec<ScalarBuffer<u8>>>,
    /// By part. Those of split rules follow the last part.
    pub(crate) files: BTreeMap<usize, String>,
    pub(crate) split: Vec<SplitStats>,
}

pub(crate) struct Verifier<'a, 'b> {
    pub(crate) finder: &'a RuleFinder,
    pub(crate) jobs: &'a mut Jobs<'b>,
    /// All the selected columns.
    pub(crate) attributes: &'a [Attribute],
    pub(crate) profile: &'a Profile,
    pub(crate) instances: Instances,
    pub(crate) verified: Verified,
}

impl Verifier<'_, '_> {
    fn names(&self) -> Vec<String> {
        self.attributes.iter().map(|attribute| attribute.column.name.clone()).collect()
    }

    fn settled(&self, ids: impl IntoIterator<Item = AttributeId>) -> Vec<Attribute> {
        let counts = self.profile.attributes();
        ids.into_iter().map(|id| self.attributes[id.index()].settled(&counts[id.index()])).collect()
    }

    /// Runs job 2 for some more parts. It reads the splits of job 1, but only the columns of those.
    pub(crate) async fn wave(&mut self, placement: &Placement) -> Result<()> {
        if placement.parts.is_empty() {
            return Ok(());
        }
        let first_events = self.jobs.first_events(self.profile);
        let first_splits = self.jobs.scan.first_splits().into_iter();
        let RuleFinder { algorithm, alpha, beta, .. } = *self.finder;
        let verification = Verification {
            placement: placement.clone(),
            members_between: (self.instances != Instances::Count).then_some((alpha, beta)),
            file_starts: first_splits.map(|split| first_events[split as usize]).collect(),
        };
        let (names, attributes) = (self.names(), self.settled(placement.attributes()));
        let plan = |scan: &Scan<'_>| {
            let plan = plan::verify(scan, first_events.clone(), verification.clone(), algorithm)?;
            let Instances::WriteTo(folder) = &self.instances else { return Ok(plan) };
            Ok(InstanceWrite { folder: folder.clone(), names: names.clone() }.over(plan))
        };

        let verified = &mut self.verified;
        let (first_part, before) = (verified.traffic.len(), verified.figures.len());
        verified.traffic.resize(first_part + placement.parts.len(), Traffic::default());
        for batch in self.jobs.run(Job::Verify, attributes, plan).await? {
            let mut file = plan::written_file(&batch)?;
            for verdict in plan::read_verdicts(&batch)? {
                let (rule, part) = (verdict.rule, first_part + verdict.part);
                verified.candidates.push(Candidate { rule, overlap: verdict.overlap });
                verified.figures.insert(rule, verdict.figures);
                verified.traffic[part] = verdict.traffic;
                verified.members.extend(verdict.members.map(|packed| (rule, vec![packed])));
                verified.files.extend(file.take().map(|file| (part, file)));
            }
        }
        let placed = before + placement.parts.iter().map(|part| part.rules.len()).sum::<usize>();
        if (verified.candidates.len(), verified.figures.len()) != (placed, placed) {
            return Err(internal_datafusion_err!("not every rule was verified exactly once").into());
        }
        Ok(())
    }

    /// Verifies one rule across tasks. It comes after all waves.
    pub(crate) async fn split(
        &mut self,
        rule: Rule,
        budget: &Budget,
        footprint: &Footprint,
    ) -> Result<()> {
        let is_counted = self.instances == Instances::Count;
        let request = Request {
            rule: &rule.into(),
            text: rule.display(&self.names()),
            attributes: self.settled(rule.attributes()),
            first_events: &self.jobs.first_events(self.profile),
            clock: None,
            purpose: if is_counted { Purpose::Count } else { Purpose::Members },
        };
        let split = SplitRule::new(self.jobs, budget, footprint, request).await?;
        let tally = split.contraction.tally();
        let (sizes, non_null) = (tally.sizes(), tally.non_null);
        let figures = Figures { instances: sizes.cases, correlated: sizes.events, non_null };
        self.verified.figures.insert(rule, figures);
        self.verified.split.push(split.stats.clone());
        let is_listed = !is_counted && figures.within(self.finder.beta);
        let listed = if is_listed { self.list_members(rule, &split).await } else { Ok(()) };
        split.folder.close(listed).await
    }

    async fn list_members(&mut self, rule: Rule, split: &SplitRule) -> Result<()> {
        let target = match &self.instances {
            Instances::WriteTo(folder) => Some((folder.clone(), split.stats.rule.clone())),
            _ => None,
        };
        let work =
            split.contraction.deliveries().map(|delivery| Work::Members(delivery, target.clone()));
        let work: Vec<_> = work.collect();
        let (mut pieces, mut written) = (BTreeMap::new(), BTreeMap::new());
        for done in split.folder.run(self.jobs, "members", &work).await? {
            match done {
                Done::Members(first, packed) => drop(pieces.insert(first, packed.into())),
                Done::File(first, file) => drop(written.insert(first, file)),
                Done::Scattered(..) | Done::Step(_) | Done::Pairs { .. } | Done::Search(..) => {}
            }
        }
        let Verified { members, files, traffic, .. } = &mut self.verified;
        members.insert(rule, pieces.into_values().collect());
        let next = files.last_key_value().map_or(0, |(part, _)| part + 1).max(traffic.len());
        files.extend((next..).zip(written.into_values()));
        Ok(())
    }
}
