//! What each table function takes, and what it does.

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::{ScalarValue, TableReference, plan_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::Expr;
use datafusion::prelude::SessionContext;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use unbraid_core::Threshold;
use unbraid_formats::{Problem, is_log_extension, without_password};
use unbraid_log::fault::external;
use unbraid_log::{EmbeddedRunner, Error, Log, Runner, WorkDir};

use super::LogFunctions;
use super::discovery::discovery_batch;
use crate::result::{INSTANCES, instance_batches};
use crate::rules::{Instances, columns_batch, rules_batch};
use crate::{AnalysisTable, Discovery, RuleQuality};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Stats,
    Rules,
    Instances,
    Discovery,
    Labels,
    Evaluation,
    Analysis(AnalysisTable),
}

impl Kind {
    pub(super) const ALL: [Self; 9] = [
        Self::Stats,
        Self::Rules,
        Self::Instances,
        Self::Discovery,
        Self::Labels,
        Self::Evaluation,
        Self::Analysis(AnalysisTable::Waits),
        Self::Analysis(AnalysisTable::Variants),
        Self::Analysis(AnalysisTable::Deviations),
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Stats => "attribute_stats",
            Self::Rules => "correlation_rules",
            Self::Instances => "correlation_instances",
            Self::Discovery => "discover_cases",
            Self::Labels => "label_cases",
            Self::Evaluation => "evaluate_rule",
            Self::Analysis(AnalysisTable::Waits) => "waiting_times",
            Self::Analysis(AnalysisTable::Variants) => "case_variants",
            Self::Analysis(AnalysisTable::Deviations) => "deviating_cases",
        }
    }

    /// The texts that must follow the log.
    fn texts(self) -> &'static [&'static str] {
        match self {
            Self::Labels | Self::Analysis(_) => &[", 'rule'"],
            Self::Evaluation => &[", 'true column'", ", 'rule'"],
            _ => &[],
        }
    }
}

/// A table function with its arguments.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) kind: Kind,
    /// A table, or any number of paths.
    log: Vec<String>,
    texts: Vec<String>,
    nulls: Vec<String>,
    functions: LogFunctions,
}

impl Call {
    pub(super) fn new(kind: Kind, arguments: &[Expr], functions: &LogFunctions) -> Result<Self> {
        let has_thresholds = matches!(kind, Kind::Rules | Kind::Instances);
        let usage = || {
            let (name, texts) = (kind.name(), kind.texts().concat());
            let thresholds = if has_thresholds { " [, alpha [, beta]]" } else { "" };
            plan_datafusion_err!(
                "expected {name}('table or path'{texts}{thresholds} [, 'null text' ...])"
            )
        };
        let mut values = arguments.iter().map(Expr::as_literal).peekable();
        let text = |value: Option<&ScalarValue>| Some(value?.try_as_str()??.to_owned());
        let log = values.next().flatten().and_then(texts_of).ok_or_else(usage)?;
        let mut next_text = || values.next().and_then(text).ok_or_else(usage);
        let mut wanted = kind.texts().len();
        // With no rule, they take the recipe's, or else what discovery finds.
        wanted -= usize::from(wanted > 0 && arguments.len() == wanted);
        let mut texts = (0..wanted).map(|_| next_text()).collect::<Result<Vec<_>>>()?;

        let mut functions = functions.clone();
        functions.recipe.rule.take_if(|_| wanted == kind.texts().len());
        if matches!(kind, Kind::Stats | Kind::Rules | Kind::Instances) {
            functions.recipe = functions.recipe.for_values();
        }
        texts.extend(functions.recipe.rule.clone());
        let finder = &mut functions.finder;
        for (name, threshold) in [("alpha", &mut finder.alpha), ("beta", &mut finder.beta)] {
            let is_number = |argument: &Option<&ScalarValue>| {
                argument.is_some_and(|value| value.data_type().is_numeric())
            };
            if let Some(Some(number)) = values.next_if(|value| has_thresholds && is_number(value)) {
                let ScalarValue::Float64(Some(number)) = number.cast_to(&DataType::Float64)? else {
                    return Err(usage());
                };
                *threshold =
                    Threshold::new(number).map_err(|why| plan_datafusion_err!("{name} {why}"))?;
            }
        }
        let nulls: Vec<_> = values.map(text).collect::<Option<_>>().ok_or_else(usage)?;
        let is_ratio =
            |text: &String| text.parse().is_ok_and(|ratio: f64| ratio > 0.0 && ratio < 1.0);
        if has_thresholds
            && arguments.len() - nulls.len() < 3
            && nulls.first().is_some_and(is_ratio)
        {
            return Err(plan_datafusion_err!("write alpha and beta as numbers, with no quotes"));
        }
        if let Some(path) = nulls.iter().find(|null| is_like_a_log(null)) {
            return Err(plan_datafusion_err!(
                "{:?} stands where a null text is expected; write several files as a list, ['a.csv', 'b.csv']",
                without_password(path)
            ));
        }
        Ok(Self { kind, log, texts, nulls, functions })
    }

    /// Its schema, unless that depends on the log.
    pub(super) fn fixed_schema(&self) -> Result<Option<SchemaRef>> {
        Ok(Some(match self.kind {
            Kind::Stats => columns_batch(&[])?.schema(),
            Kind::Rules => rules_batch(&[])?.schema(),
            Kind::Instances => Arc::clone(&INSTANCES),
            Kind::Discovery => discovery_batch(&self.log, &[], &[])?.schema(),
            Kind::Evaluation => RuleQuality::batch(&[])?.schema(),
            Kind::Analysis(table) => table.batch(None)?.schema(),
            Kind::Labels => return Ok(None),
        }))
    }

    /// It opens files, and runs no query.
    pub(super) async fn labelled_schema(
        &self,
        state: &SessionState,
    ) -> unbraid_log::Result<SchemaRef> {
        let log =
            self.open(state, &EmbeddedRunner::default(), &WorkDir::default(), Some(0)).await?;
        self.texts.first().map(|rule| log.rule(rule)).transpose()?;
        Ok(crate::label::labelled_schema(&log))
    }

    /// A folder for one execution.
    pub(super) fn work_dir(&self) -> unbraid_log::Result<WorkDir> {
        self.functions.work_dir.child()
    }

    pub(super) async fn run(
        &self,
        state: &SessionState,
        work: &WorkDir,
        schema: &SchemaRef,
    ) -> unbraid_log::Result<BoxStream<'static, Result<RecordBatch>>> {
        let (finder, options) = (&self.functions.finder, self.functions.recipe.options());
        let log = self.open(state, finder.runner.as_ref(), work, None).await?;
        self.functions.tell(log.notes(), &[]);
        let batch = match self.kind {
            Kind::Stats => columns_batch(&finder.describe(&log).await?),
            Kind::Rules => rules_batch(&finder.find(&log).await?.rules),
            Kind::Discovery => {
                let rules = self.discover(&log).await?.rules;
                discovery_batch(&self.shown(), &self.nulls, &rules)
            }
            Kind::Evaluation => {
                let evaluation = match &self.texts[..] {
                    [truth, rule] => {
                        finder.evaluate(&log, truth, &[log.rule(rule)?], &options).await?
                    }
                    texts => finder.evaluate_discovered(&log, &texts[0], &options).await?,
                };
                self.functions.tell(&evaluation.notes, &evaluation.warnings);
                RuleQuality::batch(&evaluation.rules)
            }
            Kind::Analysis(table) => {
                let rule = self.texts.first().map(|rule| log.rule(rule)).transpose()?;
                let (summary, analysis) = finder.analyze(&log, rule.as_ref(), &options).await?;
                self.functions.tell(&summary.notes, &summary.warnings);
                table.batch(Some(&analysis))
            }
            Kind::Instances => {
                let members = finder.run(&log, Instances::Return).await?.members;
                return Ok(stream::iter(instance_batches(members)).boxed());
            }
            Kind::Labels => {
                let (rule, log) = match self.texts.first() {
                    Some(rule) => (log.rule(rule)?, log),
                    None => self.discover(&log).await?.first(log)?,
                };
                let (summary, batches) = finder.label(&log, &rule, &options).await?;
                self.functions.tell(&summary.notes, &summary.warnings);
                if batches.schema() != *schema {
                    let log = self.shown().join(", ");
                    return Err(external(format!(
                        "the columns of {log:?} have changed since the query was planned"
                    ))
                    .into());
                }
                return Ok(batches.boxed());
            }
        };
        Ok(stream::iter([batch]).boxed())
    }

    /// Its log, with no password.
    fn shown(&self) -> Vec<String> {
        self.log.iter().map(|input| without_password(input)).collect()
    }

    async fn discover(&self, log: &Log) -> unbraid_log::Result<Discovery> {
        let discovery =
            self.functions.finder.discover(log, &self.functions.recipe.options()).await?;
        self.functions.tell(&discovery.notes, &discovery.warnings);
        Ok(discovery)
    }

    /// A table or a view of that name, up to `limit` rows, or else files.
    async fn open(
        &self,
        state: &SessionState,
        runner: &dyn Runner,
        work: &WorkDir,
        limit: Option<usize>,
    ) -> unbraid_log::Result<Log> {
        let (name, context) = (&self.log[0], SessionContext::new_with_state(state.clone()));
        let (is_alone, recipe) = (self.log.len() == 1, &self.functions.recipe);
        let mut names =
            [TableReference::bare(name.as_str()), TableReference::from(name)].into_iter();
        let log = match names
            .find(|name| is_alone && context.table_exist(name.clone()).unwrap_or(false))
        {
            Some(table) => {
                let frame = context.table(table).await?;
                let frame = if limit.is_some() { frame.limit(0, limit)? } else { frame };
                Log::from_dataframe_in(frame, runner, work).await
            }
            None => {
                Log::open_in(&self.log, &recipe.read, work).await.map_err(|error| match error {
                    Error::Read(unbraid_formats::Error { problem: Problem::Missing, .. })
                        if is_alone =>
                    {
                        external(format!("there is no table, view, file or folder {name:?}")).into()
                    }
                    error => error,
                })
            }
        };
        let log = recipe.shape(log?).await?;
        self.nulls.iter().try_fold(log, |log, marker| log.with_null_marker(marker))
    }
}

/// A text, or those of a list that is not empty.
fn texts_of(value: &ScalarValue) -> Option<Vec<String>> {
    let text = |value: &ScalarValue| Some(value.try_as_str()??.to_owned());
    let ScalarValue::List(list) = value else { return Some(vec![text(value)?]) };
    let items = ScalarValue::convert_array_to_scalar_vec(&**list).ok()?.pop()??;
    items.iter().map(text).collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty())
}

/// Whether a text names files rather than a null, as `.` and `N/A` do.
fn is_like_a_log(text: &str) -> bool {
    let path = Path::new(text);
    let is_folder = text.trim_end_matches('*').ends_with('/') || path.is_dir();
    !text.contains('=')
        && text.contains(char::is_alphanumeric)
        && (is_folder || text.contains("://") || path.extension().is_some_and(is_log_extension))
}
