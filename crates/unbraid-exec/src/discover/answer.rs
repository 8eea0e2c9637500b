//! What discovery returns.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use unbraid_analysis::Analysis;
use unbraid_common::spelling::Spelling;
use unbraid_core::{AttributeId, CaseRule};
use unbraid_discover::{Depth, Evidence, View};
use unbraid_log::{Error, LabelOptions, Log, Recipe, Result, Settled, Table};

use super::run::Run;
use super::{ColumnUse, Excerpt, Graph, TableUse, words};

/// The rules that give a log's best cases. It serialises to the JSON that `unbraid discover` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Discovery {
    /// The events in the log.
    pub events: u64,
    /// Whether the first rule is a convincing case.
    pub found: bool,
    /// How far the first rule can be relied on.
    pub verdict: Verdict,
    /// The distinct views, best first. Those that convince come before the near misses.
    pub rules: Vec<RankedRule>,
    /// The column of the activity.
    pub activity: Option<String>,
    /// Whether the order of events chose it over the guess that labelling would make.
    #[serde(skip)]
    #[doc(hidden)]
    pub is_activity_revised: bool,
    /// The columns of the time: one, or a date and a time of day, and then those of other files.
    pub time: Vec<String>,
    /// Whether the scores had to do without an activity.
    pub weak: bool,
    /// How often the search scored a rule that it had linked on the whole log. Related tables have no such count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<u64>,
    /// The values that link nothing.
    pub placeholders: Vec<Placeholder>,
    /// The columns whose ids were respelled, since files spell them differently.
    #[serde(skip)]
    pub spellings: Vec<(String, Spelling)>,
    /// What became of each column.
    pub columns: Vec<ColumnUse>,
    /// What was guessed.
    pub notes: Vec<String>,
    /// What makes the ranking less sure.
    pub warnings: Vec<String>,
    /// The correlation graph, if detail was asked for.
    #[serde(skip)]
    pub graph: Option<Graph>,
    /// If the files are related tables: each of those, with its part in the first rule.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<TableUse>,
    /// The same as a recipe has them.
    #[serde(skip)]
    pub(crate) schema: Vec<Table>,
    /// The time and the activity in full, or why the time is in doubt.
    #[serde(skip)]
    settled: Result<Settled, Arc<Error>>,
}

/// How far the first rule of a [`Discovery`] can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It convinces, and no other rule does that divides its events differently.
    Clear,
    /// It convinces, and so does another view of its events, as with an order and its items.
    Several,
    /// The evidence for any rule is too thin.
    Thin,
}

/// A rule with its cases. Every count is exact.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RankedRule {
    /// The rule as it is written.
    pub rule: String,
    /// The longest pause within a case, if the rule's ids are reused and its cases are split at longer ones.
    #[serde(serialize_with = "in_words")]
    pub max_gap: Option<Duration>,
    /// Bits saved for each event of the log, less for what speaks against the rule. It compares the
    /// rules of one log.
    pub score: f64,
    /// Whether it is a convincing case, and not a near miss.
    pub convincing: bool,
    /// Its cases.
    pub cases: u64,
    /// The share of the events that have a case.
    pub coverage: f64,
    /// The cases of one event.
    pub single_event_cases: u64,
    /// The events of the smallest case.
    pub min_size: u64,
    /// The events of the middle case.
    pub median_size: u64,
    /// The events of the largest case.
    pub max_size: u64,
    /// The commonest sequence of activities, up to its fortieth.
    pub sequence: Vec<String>,
    /// The cases that have that sequence.
    pub sequence_cases: u64,
    /// The reason, in plain words.
    pub why: String,
    /// What the score rests on.
    pub savings: Savings,
    /// In related tables, those of which a row is a case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<String>,
    /// The listed rules that it nests inside: each case of theirs holds several of its cases, whole.
    pub inside: Vec<String>,
    /// Other rules that give the same cases.
    pub same_cases: Vec<String>,
    /// What must be read as null to get these cases, each as `COL=TEXT`.
    pub nulls: Vec<String>,
    /// How to get these cases. It is empty until the caller, who knows how the log was named, fills it.
    pub command: String,
    /// Its waits, variants and deviations, if detail was asked for and this is a leading rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Analysis>,
    /// What a report shows of that.
    #[serde(skip)]
    #[doc(hidden)]
    pub excerpt: Excerpt,
    /// Its columns.
    #[serde(skip)]
    #[doc(hidden)]
    pub columns: Vec<String>,
    /// All the events of the commonest sequence.
    #[serde(skip)]
    #[doc(hidden)]
    pub sequence_events: u64,
    #[serde(skip)]
    #[doc(hidden)]
    pub parsed: CaseRule,
    #[serde(skip)]
    #[doc(hidden)]
    pub placeholders: Vec<Placeholder>,
}

/// The bits that knowing the cases saves for each event that has a partner, by what is saved on.
/// With an activity the score uses the first two, and else the others.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Savings {
    /// The order of activities.
    pub order: f64,
    /// Activities that repeat less than by chance.
    pub mix: f64,
    /// Events that are close together.
    pub closeness: f64,
    /// Agreement in another column.
    pub agreement: f64,
    /// One column that names the rows of another.
    pub pointer: f64,
}

/// A value that stands for a missing one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Placeholder {
    /// Its column.
    pub column: String,
    /// Its text.
    pub text: String,
    /// The cells that hold it.
    pub cells: u64,
    /// The text as files write it, if they end the column's integers with `.0`.
    #[serde(skip)]
    with_ending: Option<String>,
}

impl Placeholder {
    /// `has_ending` is whether files end the integers of its column with `.0`.
    pub(super) fn new(
        column: String,
        found: &unbraid_discover::Placeholder,
        has_ending: bool,
    ) -> Self {
        let with_ending = has_ending.then(|| format!("{}.0", found.text));
        Self { column, text: found.text.clone(), cells: found.cells, with_ending }
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.text].into_iter().chain(&self.with_ending)
    }

    pub(crate) fn apply(placeholders: &[Self], mut log: Log) -> Result<Log> {
        for placeholder in placeholders {
            for text in placeholder.texts() {
                log = log.with_null_in(&placeholder.column, text)?;
            }
        }
        Ok(log)
    }
}

impl Discovery {
    /// `early` has the placeholders that the log of the run already read as null.
    pub(super) fn new(run: Run<'_>, early: Vec<Placeholder>) -> Result<Self> {
        let placeholders = [early, run.placeholders(|_, _| true)].concat();
        let name = |&at: &usize| run.log.columns[at].shape.name.clone();
        let views = Vec::from_iter(&run.found.views);
        let rule = |view: &&View| {
            let why = words::why(&words::link(&run, view), view, run.found.by_activity);
            let mut rule = RankedRule::new(
                view,
                &views,
                &|id| run.name(id).to_owned(),
                run.profile.events(),
                why,
            );
            let matters = |placeholder: &&Placeholder| {
                let is_input =
                    run.log.position(&placeholder.column).is_ok_and(|at| run.log.is_input(at));
                is_input || rule.columns.contains(&placeholder.column)
            };
            rule.set_placeholders(placeholders.iter().filter(matters).cloned().collect());
            rule
        };
        let plain =
            Self::of(views.iter().map(rule).collect(), &views, placeholders, run.profile.events());
        Ok(Self {
            activity: run.roles.activity.as_ref().map(name),
            is_activity_revised: run.roles.activity != run.first_activity,
            time: run.time.iter().map(name).collect(),
            weak: !run.found.by_activity,
            trials: Some(run.found.trials),
            spellings: run.log.spellings(),
            columns: ColumnUse::all(&run),
            notes: run.roles.notes.iter().chain(&plain.notes).cloned().collect(),
            warnings: run.warnings.iter().cloned().chain(words::warnings(&run)).collect(),
            graph: (run.spec.depth == Depth::Report).then(|| Graph::new(&run)).transpose()?,
            settled: run.time_doubt.clone().map_or_else(|| Ok(run.roles.settled(run.log)), Err),
            ..plain
        })
    }

    /// With only what follows from its `rules`, which are made of these `views`.
    pub(super) fn of(
        rules: Vec<RankedRule>,
        views: &[&View],
        placeholders: Vec<Placeholder>,
        events: u64,
    ) -> Self {
        let found = rules.first().is_some_and(|rule| rule.convincing);
        let verdict = match views.iter().any(|view| view.is_rival) {
            _ if !found => Verdict::Thin,
            true => Verdict::Several,
            false => Verdict::Clear,
        };
        Self {
            events,
            found,
            verdict,
            activity: None,
            is_activity_revised: false,
            time: Vec::new(),
            weak: false,
            trials: None,
            spellings: Vec::new(),
            columns: Vec::new(),
            notes: words::null_notes(&placeholders, &rules),
            warnings: Vec::new(),
            graph: None,
            tables: Vec::new(),
            schema: Vec::new(),
            settled: Ok(Settled::default()),
            rules,
            placeholders,
        }
    }

    /// Adds what was found to the recipe that shaped `log`: how its files are read, the time, the activity,
    /// and the first rule with its placeholders, if that convinces. It fails if the time could not be read.
    pub fn recipe(&self, log: &Log, mut recipe: Recipe) -> Result<Recipe> {
        let settled = self.settled.clone().map_err(Error::NoRecipe)?;
        let first = self.rules.first().filter(|_| self.found);
        recipe.rule = first.map(|first| first.rule.clone());
        recipe.max_gap = first.and_then(|first| first.max_gap);
        recipe.nulls.extend(first.into_iter().flat_map(|first| first.nulls.clone()));
        // One that was given may be for a column of other files.
        recipe.respell.get_or_insert_with(|| self.spellings.clone());
        match &self.schema[..] {
            [] => recipe.record(log, settled),
            tables => recipe.record_tables(log, tables.to_vec()),
        }
        Ok(recipe)
    }

    /// The first rule, and the log that was searched with its spellings, any gap, and its placeholders read as null: together
    /// they give the first rule's cases. Fails with [`Error::NoCase`] if none was found.
    pub fn first(&self, log: Log) -> Result<(CaseRule, Log)> {
        match self.rules.first() {
            Some(first) if self.found => Ok((first.parsed.clone(), self.log_for(first, log)?)),
            first => Err(Error::NoCase {
                nearest: first.map(|rule| (rule.rule.clone(), rule.why.clone())),
                events: self.events,
            }),
        }
    }

    /// The log that was searched, as one of its rules needs it.
    pub(crate) fn log_for(&self, rule: &RankedRule, log: Log) -> Result<Log> {
        let mut log = log.with_found_spellings(&self.spellings)?;
        log.max_gap = rule.max_gap;
        log.schema = (!self.schema.is_empty()).then(|| self.schema.as_slice().into());
        Placeholder::apply(&rule.placeholders, log)
    }

    /// The options of the search, as labelling such a log needs them.
    pub(crate) fn options(&self, options: &LabelOptions) -> LabelOptions {
        let mut options = options.clone();
        options.keep_placeholders = true;
        if options.settled.activities.is_none() {
            options.activity.clone_from(&self.activity);
        }
        options
    }
}

impl RankedRule {
    /// Whether `other` is among the rules that it is [`inside`](Self::inside).
    pub fn nests_in(&self, other: &Self) -> bool {
        // A rule may be listed twice, with a gap and without.
        self.inside.contains(&other.rule) && (other.max_gap.is_none() || other.cases < self.cases)
    }

    /// Those that its cases need to be read as null.
    pub(super) fn set_placeholders(&mut self, placeholders: Vec<Placeholder>) {
        let nulls = placeholders.iter().flat_map(|placeholder| {
            placeholder.texts().map(|text| format!("{}={text}", placeholder.column))
        });
        (self.nulls, self.placeholders) = (nulls.collect(), placeholders.clone());
    }

    /// For one of the `views` of a log with so many `events`. `name` gives that of an attribute.
    pub(super) fn new(
        view: &View,
        views: &[&View],
        name: &dyn Fn(AttributeId) -> String,
        events: u64,
        why: String,
    ) -> Self {
        let named = |rule: &CaseRule<_>| rule.map(|&id| name(id));
        let columns = view.columns.iter().map(|&id| name(id)).collect();
        let Evidence { order, mix, closeness, agreement, pointer, .. } = view.evidence;
        let [order, mix, closeness, agreement, pointer] =
            [order, mix, closeness, agreement, pointer].map(rounded);
        let (sizes, commonest) = (view.sizes, view.commonest.as_ref());
        Self {
            rule: named(&view.rule).to_string(),
            max_gap: view.gap,
            score: rounded(view.score),
            convincing: view.doubt.is_none(),
            cases: sizes.cases,
            coverage: sizes.events as f64 / events as f64,
            single_event_cases: sizes.single,
            min_size: sizes.min,
            median_size: sizes.median,
            max_size: sizes.max,
            sequence: commonest.map(|variant| variant.activities.clone()).unwrap_or_default(),
            sequence_cases: commonest.map_or(0, |variant| variant.cases),
            why,
            roots: Vec::new(),
            savings: Savings { order, mix, closeness, agreement, pointer },
            inside: view.inside.iter().map(|&at| named(&views[at].rule).to_string()).collect(),
            same_cases: view.same.iter().map(|rule| named(rule).to_string()).collect(),
            nulls: Vec::new(),
            command: String::new(),
            parsed: named(&view.rule),
            placeholders: Vec::new(),
            analysis: None,
            excerpt: Excerpt::default(),
            sequence_events: commonest.map_or(0, |variant| variant.events),
            columns,
        }
    }
}

/// A sample is good for no more digits, and the last ones would differ between platforms.
pub(super) fn rounded(bits: f64) -> f64 {
    (bits * 1e4).round() / 1e4
}

fn in_words<S: serde::Serializer>(gap: &Option<Duration>, out: S) -> Result<S::Ok, S::Error> {
    gap.map(|gap| humantime::format_duration(gap).to_string()).serialize(out)
}
