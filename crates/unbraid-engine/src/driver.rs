//! The driver: it runs the jobs, and decides between them what to verify and where.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::common::internal_datafusion_err;
use datafusion::physical_plan::ExecutionPlan;
use unbraid_core::filter::{Candidate, MAX_RULES, Profile};
use unbraid_core::placement::Placement;
use unbraid_core::verify::{Figures, Traffic};
use unbraid_core::{AttributeId, Rule, RuleKind};
use unbraid_formats::Location;

use crate::fault::FaultKind;
use crate::findings::Run;
use crate::log::SplitSize;
use crate::plan::{self, Attribute, InstanceWrite, Scan, Verification};
use crate::{Algorithm, Error, Findings, Job, Log, MAX_PARTITIONS, Result, RuleFinder};

/// What becomes of the instances.
#[derive(PartialEq)]
pub(crate) enum Instances {
    Count,
    Return,
    WriteTo(Location),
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
    log: &'a Log,
    split_size: SplitSize,
    /// All the selected columns, in the splits that job 1 counted.
    scan: Scan,
    plans: Vec<(Job, Arc<dyn ExecutionPlan>)>,
}

impl<'a> Driver<'a> {
    pub(crate) async fn new(finder: &'a RuleFinder, log: &'a Log) -> Result<Self> {
        let partitions = match finder.partitions {
            Some(partitions) => partitions,
            None => finder.runner.parallelism().await?.clamp(1, MAX_PARTITIONS),
        };
        let attributes = (0..).map(AttributeId).zip(&log.selected).map(|(id, &at)| Attribute {
            id,
            column: log.files.columns[at].clone(),
            normalizer: log.normalizers[at].clone(),
        });
        let split_size = SplitSize::new(&log.files, partitions, finder.split_bytes);
        let splits = split_size.guess(&log.files);
        let scan = Scan {
            splits,
            attributes: attributes.collect(),
            partitions,
            batch_rows: finder.batch_rows,
        };
        Ok(Self { finder, log, split_size, scan, plans: Vec::new() })
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.scan.attributes.iter().map(|it| it.column.name.clone()).collect()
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
            plans: self.plans,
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
            let is_plain_key =
                rule.kind() == RuleKind::Key && !self.scan.attributes[at].column.is_list;
            if is_plain_key && (instances == Instances::Count || !counted.within(self.finder.beta))
            {
                decided.push((rule, counted));
            } else {
                to_verify.push(rule);
            }
        }

        // Step 3.
        let placement = if self.finder.hash_placement {
            Placement::by_hash(&to_verify, &cells, self.scan.partitions)
        } else {
            Placement::new(&to_verify, &cells, self.scan.partitions)?
        };

        // Steps 4 to 6.
        let mut verified = self.verify(&profile, &placement, instances).await?;
        verified.figures.extend(decided);
        Ok((profile, placement, verified))
    }

    /// The baseline verifies every rule. It too needs the rows of each split, to number events.
    async fn hvc(&mut self, instances: Instances) -> Result<(Profile, Placement, Verified)> {
        let columns = self.scan.attributes.len();
        if columns * (columns - 1) / 2 > MAX_RULES {
            return Err(Error::TooManyForHvc(columns));
        }
        let profile = self.profile(Job::Count).await?;
        let rules: Vec<_> = Rule::all(columns).filter(|_| profile.events() > 0).collect();
        let placement =
            Placement::by_hash(&rules, &vec![profile.events(); columns], self.scan.partitions);
        let verified = self.verify(&profile, &placement, instances).await?;
        Ok((profile.with_candidates(&verified.candidates), placement, verified))
    }

    /// Runs job 1, again with surveyed splits if the guessed ones do not parse.
    pub(crate) async fn profile(&mut self, job: Job) -> Result<Profile> {
        let plan = |scan: &Scan| match job {
            Job::Count => plan::filter(&Scan { attributes: Vec::new(), ..scan.clone() }),
            _ => plan::filter(scan),
        };
        let batches = match self.execute(job, plan(&self.scan)?).await {
            Err(error) if error.fault().is_some_and(|it| it.kind == FaultKind::Unsurveyed) => {
                let files = &self.log.files;
                let survey = plan::survey(files, self.split_size, self.scan.partitions);
                self.scan.splits =
                    plan::read_splits(files, &self.execute(Job::Survey, survey).await?)?;
                self.execute(job, plan(&self.scan)?).await?
            }
            outcome => outcome?,
        };
        Ok(Profile::new(self.scan.attributes.len(), plan::read_tallies(&batches)?)?)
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
            let mut attribute = self.scan.attributes[id.index()].clone();
            if profile.attributes()[id.index()].point_zero {
                attribute.normalizer.drop_point_zero();
            }
            attribute
        });
        let scan = Scan { attributes: attributes.collect(), ..self.scan.clone() };
        let first_events = (0..scan.splits.len() as u32)
            .scan(0, |next, split| Some(std::mem::replace(next, *next + profile.events_in(split))));
        let RuleFinder { algorithm, alpha, beta, .. } = *self.finder;
        let verification = Verification {
            placement: placement.clone(),
            members_between: (instances != Instances::Count).then_some((alpha, beta)),
        };
        let mut plan = plan::verify(&scan, first_events.collect(), verification, algorithm)?;
        if let Instances::WriteTo(folder) = instances {
            plan = InstanceWrite { folder, names: self.names() }.over(plan);
        }

        verified.traffic.resize(placement.parts.len(), Traffic::default());
        for batch in self.execute(Job::Verify, plan).await? {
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

    async fn execute(
        &mut self,
        job: Job,
        plan: Arc<dyn ExecutionPlan>,
    ) -> Result<Vec<RecordBatch>> {
        let running = self.finder.runner.run(Arc::clone(&plan), plan::config(self.scan.partitions));
        let splits =
            if job == Job::Survey { self.log.files.files.len() } else { self.scan.splits.len() };
        let batches = match &self.finder.observer {
            Some(observer) => observer.watch(job, splits, plan.as_ref(), running).await?,
            None => running.await?,
        };
        self.plans.push((job, plan));
        Ok(batches)
    }

    /// Names some columns of the pairs that reach alpha, those with the fewest values first.
    fn too_many(&self, profile: &Profile) -> Error {
        let pairs = profile.candidates().filter(|it| it.rule.kind() == RuleKind::Reference);
        let pairs = pairs.filter(|it| it.overlap.reaches(self.finder.alpha)).take(MAX_RULES);
        let mut columns: Vec<_> = pairs.flat_map(|it| it.rule.attributes()).collect();
        columns.sort_unstable_by_key(|&id| (profile.attributes()[id.index()].distinct, id));
        columns.dedup();
        let name = |id: &AttributeId| format!("{:?}", self.scan.attributes[id.index()].column.name);
        Error::TooManyRules { examples: columns.iter().take(4).map(name).collect() }
    }
}
