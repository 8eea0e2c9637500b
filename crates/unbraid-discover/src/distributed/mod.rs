//! Discovery on a log that no task can hold.
//!
//! The search runs on an *excerpt*: the events of the samples that it has asked for. When it needs the cases of another rule,
//! it stops. Executors then link the whole log as they do a [split rule](unbraid_core::split), the sample of that rule joins the
//! excerpt, and the search starts again. It is deterministic, so each run gets further than the last.
//!
//! | Of the whole log | Module |
//! |---|---|
//! | How often values occur, and which two columns share | `values` |
//! | The place of each event in time | `order` |
//! | The cases of a rule, and a sample of them | `cases` |
//! | Those cases, split at long pauses | `gaps` |
//! | The activities, and their commonest sequence | `sequences` |
//! | The cells of the excerpt | `rows` |
//!
//! Each draws by the same lots as a single task does, so the result is that of [`discover`](crate::discover).

mod cases;
mod gaps;
mod order;
mod rows;
mod sequences;
#[cfg(test)]
pub(crate) mod tests;
mod values;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::PoisonError;

use unbraid_core::cases::TimeTally;
use unbraid_core::split::{Parcel, SplitLayout, Store};
use unbraid_core::{AttributeId, CaseRule, Error, Result};

use self::cases::SplitCases;
use self::order::Order;
use self::work::Driver;
pub use self::work::{Batch, Scanner, run_task};
use crate::activity::Activities;
use crate::dataset::Dataset;
use crate::draw::{FULL, Meeting};
use crate::excerpt::{ActivityCounts, Excerpt, Linking, Question};
use crate::survey::Survey;
use crate::{Depth, Discovered, SearchSpec, search};

/// A search is expected to link so many rules beside one for each column.
const COMPOSITES: usize = 4;

/// What runs the jobs. All tasks see one [`Store`].
pub trait Executors: Send {
    /// Why a job failed or was refused.
    type Error: From<Error> + Send;

    /// How the cells of a rule are divided among tasks.
    fn layout(&self, rule: &CaseRule<AttributeId>) -> Result<SplitLayout, Self::Error>;

    /// Fails unless the search has room for so many events, and for `more` bytes.
    fn require(&self, events: usize, more: usize) -> Result<(), Self::Error>;

    /// Says that this `work` needs room for the whole log.
    fn refusal(&self, work: &str) -> Self::Error;

    /// Gives the batches of these attributes to some [`Scanner`]s of `pass`, and returns what each finishes with.
    fn scan(
        &mut self,
        pass: Parcel,
        attributes: Vec<AttributeId>,
        with_times: bool,
    ) -> impl Future<Output = Result<Vec<Parcel>, Self::Error>> + Send;

    /// What [`run_task`] gives for each, in their order. `step` names them in a plan.
    fn run(
        &mut self,
        step: &'static str,
        tasks: Vec<Parcel>,
    ) -> impl Future<Output = Result<Vec<Parcel>, Self::Error>> + Send;

    /// Runs a kernel in this process, where it can wait for the store.
    fn with_store<T: Send + 'static>(
        &mut self,
        kernel: impl FnOnce(&dyn Store) -> Result<T> + Send + 'static,
    ) -> impl Future<Output = Result<T, Self::Error>> + Send;

    /// Removes files from the store.
    fn remove(
        &mut self,
        names: Vec<String>,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send;
}

/// What a distributed search gives.
#[derive(Debug)]
pub struct Outcome {
    /// As from a single task.
    pub discovered: Discovered,
    /// How the times parsed.
    pub times: TimeTally,
    /// The rules that were linked,
    pub rules: usize,
    /// and the events that the search saw.
    pub excerpt: usize,
}

/// Searches a log of so many `events`.
pub async fn discover<E: Executors>(
    executors: &mut E,
    spec: &SearchSpec,
    events: u32,
    has_times: bool,
) -> Result<Outcome, E::Error> {
    if spec.order.is_some() {
        return Err(executors.refusal("discovery with a column of the order"));
    }
    executors.require(FULL * (spec.columns.len() + COMPOSITES), 0)?;
    let driver = &mut Driver::new(executors, events)?;
    let survey = Survey::new(&values::count(driver, spec).await?, spec);
    let mut columns = Activities::candidates(&survey.columns, &spec.stand_ins, events as usize);
    columns.extend(spec.activity.attribute().filter(|id| !columns.contains(id)));
    let activities = sequences::count(driver, &columns, spec).await?;
    let (order, times) = Order::new(driver, spec, has_times).await?;
    let (rules, cases, meetings) = Default::default();
    let mut known =
        Known { numbers: order.spread.clone(), survey, activities, order, rules, cases, meetings };

    let (mut discovered, fingerprints) = loop {
        match known.search(driver, spec).await? {
            Ok(found) => break found,
            Err(open) => known.answer(driver, open).await?,
        }
    };
    if let Some(activity) = discovered.activity.filter(|_| spec.depth > Depth::Sizes) {
        let names = Vec::from_iter(known.activities[&activity].iter().map(|it| it.0.clone()));
        let codes = sequences::codes(driver, activity, &names, spec).await?;
        for (view, fingerprint) in discovered.views.iter_mut().zip(fingerprints) {
            let ranges = known.cases[&fingerprint].ranges(&known.order);
            view.commonest = sequences::commonest(driver, ranges, &codes, &names).await?;
        }
    }
    Ok(Outcome { discovered, times, rules: known.rules.len(), excerpt: known.numbers.len() })
}

/// What the executors have answered. It is as in an [`Excerpt`], but events have their numbers in the log.
struct Known {
    numbers: Vec<u32>,
    survey: Survey,
    activities: ActivityCounts,
    order: Order,
    rules: BTreeMap<Linking, u64>,
    cases: BTreeMap<u64, SplitCases>,
    meetings: BTreeMap<[AttributeId; 2], Vec<Meeting>>,
}

impl Known {
    /// What the search finds, or else the questions at which it has stopped.
    async fn search<E: Executors>(
        &mut self,
        driver: &mut Driver<'_, E>,
        spec: &SearchSpec,
    ) -> Result<Result<(Discovered, Vec<u64>), BTreeSet<Question>>, E::Error> {
        self.numbers.sort_unstable();
        self.numbers.dedup();
        let numbers = &self.numbers[..];
        driver.executors.require(numbers.len(), size_of_val(numbers) * self.cases.len())?;
        let mut cases = BTreeMap::new();
        for (&fingerprint, split) in &self.cases {
            cases.insert(fingerprint, split.among(driver, numbers).await?);
        }
        let mut meetings = self.meetings.clone();
        for event in meetings.values_mut().flatten().flat_map(|it| it.1.iter_mut().flatten()) {
            *event = cases::position(numbers, *event);
        }
        let (micros, moments) = self.order.times(driver, numbers).await?;
        let excerpt = Excerpt {
            count: driver.events as usize,
            numbers,
            places: self.order.places(driver, numbers).await?,
            micros,
            moments,
            is_ordered: self.order.is_ordered,
            activities: &self.activities,
            rules: &self.rules,
            cases,
            meetings,
            open: Default::default(),
        };
        let mut events = rows::read(driver, numbers, spec).await?;
        let found = Dataset::of_excerpt(&mut events, &excerpt, &self.survey, spec)
            .and_then(|dataset| search(&dataset, self.survey.placeholders.clone(), spec));
        let open = excerpt.open.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(if open.is_empty() { Ok(found?) } else { Err(open) })
    }

    async fn answer<E: Executors>(
        &mut self,
        driver: &mut Driver<'_, E>,
        open: BTreeSet<Question>,
    ) -> Result<(), E::Error> {
        let nulls = &self.survey.placeholders;
        for question in open {
            match question {
                Question::Whole(work) => return Err(driver.executors.refusal(work)),
                Question::Cases(rule) => {
                    let split = match &rule {
                        Linking::Terms(terms) => {
                            SplitCases::new(driver, terms.clone(), nulls).await?
                        }
                        Linking::Gap(whole, gap) => {
                            gaps::split(driver, &self.cases[whole], &self.order, *gap).await?
                        }
                    };
                    let (fingerprint, sample) = split.sample(driver, &self.order).await?;
                    self.rules.insert(rule, fingerprint);
                    self.numbers.extend(sample);
                    if let Some(same) = self.cases.insert(fingerprint, split) {
                        driver.executors.remove(same.into_names()).await?;
                    }
                }
                Question::Meetings(columns, shared) => {
                    let meetings = values::meetings(driver, (columns, shared), nulls).await?;
                    self.numbers.extend(meetings.iter().flat_map(|it| it.1.iter().flatten()));
                    self.meetings.insert(columns, meetings);
                }
            }
        }
        Ok(())
    }
}
