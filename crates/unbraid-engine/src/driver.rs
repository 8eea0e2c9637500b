//! The driver: it runs the jobs, and decides between them what to verify and where.

use std::collections::BTreeMap;

use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::common::internal_datafusion_err;
use unbraid_core::filter::{Candidate, MAX_RULES, Profile};
use unbraid_core::placement::Placement;
use unbraid_core::verify::{Figures, Traffic};
use unbraid_core::{AttributeId, Rule, RuleKind};

use crate::findings::Run;
use crate::jobs::Jobs;
use crate::plan::{self, Attribute, InstanceWrite, Scan, Verification};
use crate::result::Scratch;
use crate::{Algorithm, Error, Findings, Job, Log, Result, RuleFinder};

/// What becomes of the instances.
#[derive(PartialEq)]
pub(crate) enum Instances {
    Count,
    Return,
    WriteTo(Scratch),
}

/// What a run gives.
pub(crate) struct Outcome {
    pub(crate) findings: Findings,
    /// The packed members of each rule, if they were to be returned.
    pub(crate) members: Vec<(String, ScalarBuffer<u8>)>,
    /// The file of each part, if they were to be written.
    pub(crate) files: BTreeMap<usize, String>,
}

/// What job 2 gives.
#[derive(Default)]
struct Verified {
    candidates: Vec<Candidate>,
    figures: BTreeMap<Rule, Figures>,
    traffic: Vec<Traffic>,
    members: BTreeMap<Rule, ScalarBuffer<u8>>,
    files: BTreeMap<usize, String>,
}

pub(crate) struct Driver<'a> {
    finder: &'a RuleFinder,
    pub(crate) jobs: Jobs<'a>,
    /// All the selected columns.
    pub(crate) attributes: Vec<Attribute>,
}

impl<'a> Driver<'a> {
    pub(crate) async fn new(finder: &'a RuleFinder, log: &'a Log) -> Result<Self> {
        let attributes =
            (0..).zip(&log.selected).map(|(id, &at)| Attribute::new(log, AttributeId(id), at));
        Ok(Self { finder, jobs: Jobs::new(finder, log).await?, attributes: attributes.collect() })
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.attributes.iter().map(|it| it.column.name.clone()).collect()
    }

    pub(crate) async fn run(mut self, instances: Instances) -> Result<Outcome> {
        let (profile, placement, mut verified) = match self.finder.algorithm {
            Algorithm::RfGrap => self.rf_grap(instances).await?,
            Algorithm::Hvc => self.hvc(instances).await?,
        };
        let (names, &RuleFinder { alpha, beta, .. }) = (self.names(), self.finder);
        let filtered = profile.filter(alpha)?;
        let members = (filtered.iter())
            .filter_map(|it| Some((it.rule.display(&names), verified.members.remove(&it.rule)?)))
            .collect();
        let Verified { figures, traffic, files, .. } = verified;
        let run = Run {
            names,
            alpha,
            beta,
            profile,
            filtered,
            figures,
            placement,
            traffic,
            plans: self.jobs.plans,
        };
        Ok(Outcome { findings: Findings::new(run), members, files })
    }

    async fn rf_grap(&mut self, instances: Instances) -> Result<(Profile, Placement, Verified)> {
        // Steps 1 and 2.
        let profile = self.profile(Job::Filter).await?;
        let filtered = profile.filter(self.finder.alpha).map_err(|_| self.too_many(&profile))?;

        // The counts decide a key on single values. It is verified only to list its instances.
        let cells: Vec<_> = profile.attributes().iter().map(|it| it.occurrences).collect();
        let (mut decided, mut to_verify) = (Vec::new(), Vec::new());
        for Candidate { rule, overlap } in filtered {
            let at = rule.left().index();
            let counted =
                Figures { instances: overlap.shared, correlated: cells[at], non_null: cells[at] };
            let is_plain_key = rule.kind() == RuleKind::Key && !self.attributes[at].column.is_list;
            if is_plain_key && (instances == Instances::Count || !counted.within(self.finder.beta))
            {
                decided.push((rule, counted));
            } else {
                to_verify.push(rule);
            }
        }

        // Step 3.
        let placement = if self.finder.hash_placement {
            Placement::by_hash(&to_verify, &cells, self.jobs.scan.partitions)
        } else {
            Placement::new(&to_verify, &cells, self.jobs.scan.partitions)?
        };

        // Steps 4 to 6.
        let mut verified = self.verify(&profile, &placement, instances).await?;
        verified.figures.extend(decided);
        Ok((profile, placement, verified))
    }

    /// The baseline verifies every rule. It too needs the rows of each split, to number events.
    async fn hvc(&mut self, instances: Instances) -> Result<(Profile, Placement, Verified)> {
        let columns = self.attributes.len();
        if columns * (columns - 1) / 2 > MAX_RULES {
            return Err(Error::TooManyForHvc(columns));
        }
        let profile = self.profile(Job::Count).await?;
        let rules: Vec<_> = Rule::all(columns).filter(|_| profile.events() > 0).collect();
        let placement =
            Placement::by_hash(&rules, &vec![profile.events(); columns], self.jobs.scan.partitions);
        let verified = self.verify(&profile, &placement, instances).await?;
        Ok((profile.with_candidates(&verified.candidates), placement, verified))
    }

    /// Runs job 1; twice if it shows that files differ in writing a column with `.0`.
    pub(crate) async fn profile(&mut self, job: Job) -> Result<Profile> {
        let profile = self.count(job).await?;
        let uneven = profile.unevenly_written(&self.jobs.scan.first_splits());
        if uneven.is_empty() {
            return Ok(profile);
        }
        uneven.iter().for_each(|id| self.attributes[id.index()].normalizer.drop_point_zero());
        Ok(self.count(job).await?.after(&profile))
    }

    async fn count(&mut self, job: Job) -> Result<Profile> {
        let attributes = if job == Job::Count { Vec::new() } else { self.attributes.clone() };
        let batches = self.jobs.run(job, attributes, plan::filter).await?;
        Ok(Profile::new(self.attributes.len(), plan::read_tallies(&batches)?)?)
    }

    /// Runs job 2, which reads the splits of job 1 but only the columns that were placed.
    async fn verify(
        &mut self,
        profile: &Profile,
        placement: &Placement,
        instances: Instances,
    ) -> Result<Verified> {
        let mut verified = Verified::default();
        if placement.parts.is_empty() {
            return Ok(verified);
        }
        let attributes = placement.attributes().into_iter().map(|id| {
            let mut attribute = self.attributes[id.index()].clone();
            if profile.attributes()[id.index()].point_zero {
                attribute.normalizer.drop_point_zero();
            }
            attribute
        });
        let attributes = attributes.collect();
        let first_events = (0..self.jobs.scan.splits.len() as u32)
            .scan(0, |next, split| Some(std::mem::replace(next, *next + profile.events_in(split))));
        let first_events: Vec<_> = first_events.collect();
        let first_splits = self.jobs.scan.first_splits().into_iter();
        let RuleFinder { algorithm, alpha, beta, .. } = *self.finder;
        let verification = Verification {
            placement: placement.clone(),
            members_between: (instances != Instances::Count).then_some((alpha, beta)),
            file_starts: first_splits.map(|split| first_events[split as usize]).collect(),
        };
        let names = self.names();
        let plan = |scan: &Scan<'_>| {
            let plan = plan::verify(scan, first_events.clone(), verification.clone(), algorithm)?;
            let Instances::WriteTo(folder) = &instances else { return Ok(plan) };
            Ok(InstanceWrite { folder: folder.clone(), names: names.clone() }.over(plan))
        };

        verified.traffic.resize(placement.parts.len(), Traffic::default());
        for batch in self.jobs.run(Job::Verify, attributes, plan).await? {
            let mut file = plan::written_file(&batch)?;
            for verdict in plan::read_verdicts(&batch)? {
                verified
                    .candidates
                    .push(Candidate { rule: verdict.rule, overlap: verdict.overlap });
                verified.figures.insert(verdict.rule, verdict.figures);
                verified.traffic[verdict.part] = verdict.traffic;
                verified.members.extend(verdict.members.map(|packed| (verdict.rule, packed)));
                verified.files.extend(file.take().map(|file| (verdict.part, file)));
            }
        }
        let placed: usize = placement.parts.iter().map(|part| part.rules.len()).sum();
        if (verified.candidates.len(), verified.figures.len()) != (placed, placed) {
            return Err(internal_datafusion_err!("not every rule was verified exactly once").into());
        }
        Ok(verified)
    }

    /// Names some columns of the pairs that reach alpha, those with the fewest values first.
    fn too_many(&self, profile: &Profile) -> Error {
        let pairs = profile.candidates().filter(|it| it.rule.kind() == RuleKind::Reference);
        let pairs = pairs.filter(|it| it.overlap.reaches(self.finder.alpha)).take(MAX_RULES);
        let mut columns: Vec<_> = pairs.flat_map(|it| it.rule.attributes()).collect();
        columns.sort_unstable_by_key(|&id| (profile.attributes()[id.index()].distinct, id));
        columns.dedup();
        let name = |id: &AttributeId| format!("{:?}", self.attributes[id.index()].column.name);
        Error::TooManyRules { examples: columns.iter().take(4).map(name).collect() }
    }
}
