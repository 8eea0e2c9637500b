//! An open log, and the jobs on it. Each gives the JSON that its command prints, and any rows.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use unbraid_cli::embedded::{Failure, Settings};
use unbraid_engine::datafusion::arrow::datatypes::DataType;
use unbraid_engine::{
    self as engine, Analysis, AnalysisTable, CaseColumn, CaseId, CaseRule, Error, LabelOptions,
    LabelTarget, Recipe, RuleFinder, Threshold, WorkDir,
};

use crate::arrow::{self, Stream};
use crate::failure::raised;
use crate::job;

/// A log with its settings. What it has staged is removed by `close`.
#[pyclass(frozen, module = "unbraid._native")]
pub(crate) struct Log(Arc<Opened>);

struct Opened {
    settings: Settings,
    recipe: Recipe,
    log: engine::Log,
    options: LabelOptions,
    work: WorkDir,
}

/// What is asked of labelled rows, as the flags of `label` have it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Output {
    by_value: bool,
    pm4py: bool,
    drop_uncorrelated: bool,
    partition_by: Vec<String>,
    spreadsheet_safe: bool,
}

/// The name of a frame, its case ids, and which of its rows those are for unless they are for all.
type Labels = (String, Stream, Option<Stream>);

/// The numbers of all, of deviating and of open cases, and the tables of waits, variants and deviations.
type Figures = (u64, u64, u64, Vec<Stream>);

impl Opened {
    /// The one that is given, or else the recipe's.
    fn rule(&self, given: Option<&String>) -> Result<Option<CaseRule>, Failure> {
        let flag = if given.is_some() { "--rule" } else { "--recipe: rule" };
        given
            .or(self.recipe.rule.as_ref())
            .map(|text| self.log.rule(text))
            .transpose()
            .map_err(Failure::usage(flag))
    }

    fn options(&self, output: Output) -> LabelOptions {
        let mut options = self.options.clone();
        options.case_id = if output.by_value { CaseId::Value } else { CaseId::Number };
        (options.pm4py, options.drop_uncorrelated) = (output.pm4py, output.drop_uncorrelated);
        (options.partition_by, options.spreadsheet_safe) =
            (output.partition_by, output.spreadsheet_safe);
        options
    }
}

impl Log {
    fn run<T: Send + 'static>(
        &self,
        progress: &Bound<'_, PyAny>,
        work: impl AsyncFnOnce(&Opened, RuleFinder) -> Result<T, Failure> + Send + 'static,
    ) -> PyResult<T> {
        let opened = Arc::clone(&self.0);
        job::run(progress, async move |job| {
            let connection = job.guard(opened.settings.connect(job.observer.clone())).await?;
            let outcome = job.guard(work(&opened, connection.finder.clone())).await;
            connection.close().await;
            outcome
        })
    }
}

#[pymethods]
impl Log {
    /// `arguments` are flags and then the names of the logs. `streams` has one for each name, or none for files.
    #[new]
    fn new(
        arguments: Vec<OsString>,
        streams: Vec<Bound<'_, PyAny>>,
        recipe: Option<&str>,
        keeps_rule: bool,
        only_values: bool,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let settings = Settings::new(arguments).map_err(raised)?;
        let saved = recipe.map(Recipe::from_toml).transpose().map_err(raised)?;
        let recipe = settings.recipe(saved.unwrap_or_default(), keeps_rule);
        let recipe = if only_values { recipe.for_values() } else { recipe };
        let work = settings.work_dir(!streams.is_empty()).map_err(raised)?;
        let streams = streams.iter().map(arrow::import).collect::<PyResult<_>>()?;
        job::run(progress, async move |job| {
            let opening = async {
                let log = settings.open(streams, &recipe, &work).await?;
                Ok((settings.options(&log, &recipe)?, log))
            };
            match job.guard(opening).await {
                Ok((options, log)) => {
                    Ok(Self(Arc::new(Opened { settings, recipe, log, options, work })))
                }
                Err(failure) => {
                    // The first error is the one that matters.
                    let _ = work.clean_up().await;
                    Err(failure)
                }
            }
        })
    }

    /// What was guessed while it was opened.
    fn notes(&self) -> Vec<String> {
        self.0.log.notes().to_vec()
    }

    /// The names of its columns.
    fn columns(&self) -> Vec<&str> {
        self.0.log.columns().collect()
    }

    /// Fails if writing to `out` would replace one of its files.
    fn check_spared(&self, out: PathBuf) -> PyResult<()> {
        self.0.log.check_spared(&out).map_err(raised)
    }

    fn close(&self, progress: &Bound<'_, PyAny>) -> PyResult<()> {
        let work = self.0.work.clone();
        job::run(progress, async move |_| Ok(work.clean_up().await?))
    }

    fn discover(&self, progress: &Bound<'_, PyAny>) -> PyResult<Discovery> {
        let found = self.run(progress, async |Opened { log, options, .. }, finder| {
            Ok(finder.discover_with_graph(log, options).await?)
        })?;
        Ok(Discovery { found, opened: Arc::clone(&self.0) })
    }

    /// The same with an analysis of each leading rule.
    fn with_detail(
        &self,
        discovery: &Discovery,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<Discovery> {
        let plain = discovery.found.clone();
        let found = self.run(progress, async |Opened { log, options, .. }, finder| {
            Ok(finder.with_detail(log, options, plain).await?)
        })?;
        Ok(Discovery { found, opened: Arc::clone(&self.0) })
    }

    fn rules(
        &self,
        alpha: f64,
        beta: f64,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<(String, Stream)> {
        self.run(progress, async move |opened, finder| {
            let threshold = |flag, value| {
                Threshold::new(value).map_err(|why| Failure::Misuse(format!("{flag}: {why}")))
            };
            let finder = finder
                .with_alpha(threshold("--alpha", alpha)?)
                .with_beta(threshold("--beta", beta)?);
            let findings = finder.find(&opened.log).await?;
            let warnings = unbraid_cli::embedded::null_warnings(&opened.log).await;
            Ok((
                serde_json::json!({"warnings": warnings}).to_string(),
                findings.rules_batch()?.into(),
            ))
        })
    }

    fn evaluate(
        &self,
        truth: String,
        rules: Vec<String>,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<(String, Stream)> {
        self.run(progress, async move |opened @ Opened { log, options, .. }, finder| {
            let truth = log.column(&truth).map_err(Failure::usage("--truth"))?;
            let given = rules.iter().map(Some).chain(rules.is_empty().then_some(None));
            let rules = given
                .filter_map(|text| opened.rule(text).transpose())
                .collect::<Result<Vec<_>, _>>()?;
            let evaluation = match rules.is_empty() {
                true => finder.evaluate_discovered(log, truth, options).await?,
                false => finder.evaluate(log, truth, &rules, options).await?,
            };
            Ok((json(serde_json::to_string(&evaluation))?, evaluation.rules_batch()?.into()))
        })
    }

    /// Only the case ids, for frames that the caller has.
    fn label_column(
        &self,
        rule: Option<String>,
        output: Output,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<(String, Vec<Labels>)> {
        self.run(progress, async move |opened, finder| {
            let (rule, options) = (opened.rule(rule.as_ref())?, opened.options(output));
            let (summary, columns) =
                finder.label_column(&opened.log, rule.as_ref(), &options).await?;
            let labels = |CaseColumn { source, case_ids, is_event, .. }| {
                let is_event = is_event.map(|pieces| Stream::of_column(DataType::Boolean, pieces));
                Ok((source, Stream::of_column(DataType::Utf8, case_ids)?, is_event.transpose()?))
            };
            let labels = columns.into_iter().map(labels).collect::<Result<_, Error>>()?;
            Ok((json(serde_json::to_string(&summary))?, labels))
        })
    }

    fn label_rows(
        &self,
        rule: Option<String>,
        output: Output,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<(String, Stream)> {
        self.run(progress, async move |opened, finder| {
            let (rule, options) = (opened.rule(rule.as_ref())?, opened.options(output));
            let (summary, rows) = finder.label_rows(&opened.log, rule.as_ref(), &options).await?;
            Ok((json(serde_json::to_string(&summary))?, Stream::new(rows.schema, rows.batches)))
        })
    }

    /// The rows of its files. They are read as for labelling, by a rule that links nothing, and have a last column for that.
    fn rows(&self, progress: &Bound<'_, PyAny>) -> PyResult<Stream> {
        self.run(progress, async |opened, finder| {
            let (_, rows) = finder
                .label_rows(&opened.log, Some(&CaseRule::any_of(Vec::new())), &opened.options)
                .await?;
            Ok(Stream::new(rows.schema, rows.batches))
        })
    }

    fn label_into(
        &self,
        rule: Option<String>,
        output: Output,
        out: PathBuf,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<String> {
        let opened = Arc::clone(&self.0);
        job::run(progress, async move |job| {
            let (rule, options) = (opened.rule(rule.as_ref())?, opened.options(output));
            let connection = job.guard(opened.settings.connect(job.observer.clone())).await?;
            let (finder, log, mut target) =
                (&connection.finder, &opened.log, LabelTarget::claim(&out).await?);
            let labelling = async {
                Ok(match &rule {
                    Some(rule) => finder.label_into(log, rule, &options, &mut target).await?,
                    None => finder.label_discovered_into(log, &options, &mut target).await?,
                })
            };
            let outcome = job.guard(labelling).await;
            connection.close().await;
            if matches!(outcome, Err(Failure::Signal(_))) {
                target.clean_up().await?;
            }
            json(serde_json::to_string(&outcome?))
        })
    }

    fn analyze(
        &self,
        rule: Option<String>,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<(String, Figures)> {
        self.run(progress, async move |opened, finder| {
            let rule = opened.rule(rule.as_ref())?;
            let (summary, analysis) =
                finder.analyze(&opened.log, rule.as_ref(), &opened.options).await?;
            Ok((json(serde_json::to_string(&summary))?, figures(&analysis)?))
        })
    }
}

/// The ranking of a log.
#[pyclass(frozen, module = "unbraid._native")]
pub(crate) struct Discovery {
    found: engine::Discovery,
    opened: Arc<Opened>,
}

#[pymethods]
impl Discovery {
    fn json(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| json(serde_json::to_string(&self.found))).map_err(raised)
    }

    fn warnings(&self) -> Vec<String> {
        self.found.warnings.clone()
    }

    /// Those of the first rule, if it has an analysis. It fails if that rule does not convince.
    fn figures(&self) -> PyResult<Option<Figures>> {
        self.found.first(self.opened.log.clone()).map_err(raised)?;
        self.found.rules[0].analysis.as_ref().map(figures).transpose().map_err(raised)
    }

    /// The column of the activity, if labelling would guess another.
    fn revised_activity(&self) -> Option<&str> {
        self.found.activity.as_deref().filter(|_| self.found.is_activity_revised)
    }

    fn recipe(&self) -> PyResult<String> {
        Ok(self
            .found
            .recipe(&self.opened.log, self.opened.recipe.clone())
            .map_err(raised)?
            .to_toml())
    }

    /// `commands` say how to get the cases of each rule, and `reword` is applied to each note and warning.
    fn report(&self, commands: Vec<String>, reword: &Bound<'_, PyAny>) -> PyResult<String> {
        let mut found = self.found.clone();
        found.rules.iter_mut().zip(commands).for_each(|(rule, command)| rule.command = command);
        for text in found.notes.iter_mut().chain(&mut found.warnings) {
            *text = reword.call1((&*text,))?.extract()?;
        }
        reword
            .py()
            .detach(|| unbraid_web::report(&self.opened.settings.names(), &found))
            .map_err(raised)
    }
}

fn figures(analysis: &Analysis) -> Result<Figures, Error> {
    let all = [AnalysisTable::Waits, AnalysisTable::Variants, AnalysisTable::Deviations];
    let tables = all.into_iter().map(|table| Ok(table.batch(Some(analysis))?.into()));
    Ok((
        analysis.cases,
        analysis.deviating_cases,
        analysis.open_cases,
        tables.collect::<Result<_, Error>>()?,
    ))
}

fn json(text: serde_json::Result<String>) -> Result<String, Failure> {
    Ok(text.map_err(std::io::Error::from)?)
}
