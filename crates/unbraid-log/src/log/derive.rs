//! Derived columns and filters.

use std::collections::BTreeSet;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{SchemaError, plan_datafusion_err};
use datafusion::error::DataFusionError;
use unbraid_formats::text::{TextColumn, leaves, plain_type};

use super::expression::Expression;
use super::{Log, LogColumn, Origin, Sample};
use crate::{Error, Result};

/// The SQL of a column that only stands in for one that a log lacks.
const NO_VALUE: &str = "CAST(NULL AS TEXT)";

impl Log {
    /// Adds a column that a SQL expression computes, in which the columns of files are trimmed text.
    /// It takes the place of any column of that name, except in a labelled log.
    pub async fn derive(mut self, name: &str, sql: &str) -> Result<Self> {
        let (expression, data_type) = self.expression(sql).await?;
        let [leaf] = &leaves(&vec![Field::new(name, data_type.clone(), true)].into())[..] else {
            return Err(
                plan_datafusion_err!("it must give a value or a list, not {data_type}").into()
            );
        };
        let shape = TextColumn { name: name.trim().to_owned(), ..leaf.column.clone() };
        self.selected.retain(|&at| self.columns[at].shape.name != shape.name);
        self.selected.push(self.columns.len());
        let column = LogColumn::new(shape, Origin::Derived(expression));
        self.columns.push(LogColumn { sql_type: Some(data_type), ..column });
        Ok(self)
    }

    /// Adds a column of nulls for each name in a SQL expression that is no column, and that it `may_lack`.
    pub(crate) fn with_columns_for(
        mut self,
        sql: &str,
        may_lack: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        while let Err(Error::UnknownColumn { name, .. }) = self.parse(sql) {
            if self.position(&name).is_ok() || !may_lack(&name) {
                break;
            }
            self = self.with_empty_column(name)?;
        }
        Ok(self)
    }

    pub(crate) fn with_empty_column(mut self, name: String) -> Result<Self> {
        let (nothing, _) = self.parse(NO_VALUE)?;
        self.columns.push(LogColumn::new(TextColumn::plain(name), Origin::Derived(nothing)));
        Ok(self)
    }

    /// Keeps only the events for which a SQL condition is true, and numbers them anew.
    pub async fn filter(mut self, sql: &str) -> Result<Self> {
        match self.expression(sql).await? {
            (expression, DataType::Boolean) => self.filters.push(expression),
            _ => return Err(plan_datafusion_err!("it must be a condition, such as x = 'a'").into()),
        }
        Ok(self)
    }

    /// An expression is evaluated before any pass has seen a whole column, so a sample decides which of
    /// its columns are integers that were written with `.0`.
    async fn expression(&mut self, sql: &str) -> Result<(Expression, DataType)> {
        let (expression, data_type) = self.parse(sql)?;
        let stored = self.files.columns.len();
        for &(at, _) in expression.inputs.iter().filter(|(at, _)| *at < stored) {
            let sample = Sample::with_values(self, &[at]).await;
            let is_integer =
                |text: &&str| text.strip_suffix(".0").unwrap_or(text).parse::<i128>().is_ok();
            let values = sample.values(at);
            let is_float_id =
                values.iter().all(is_integer) && values.iter().any(|value| value.ends_with(".0"));
            self.columns[at].sql_drops_point_zero |= is_float_id;
        }
        Ok((expression, data_type))
    }

    fn parse(&self, sql: &str) -> Result<(Expression, DataType)> {
        let field = |(at, LogColumn { shape, sql_type, .. }): (usize, &LogColumn)| {
            let data_type = sql_type.clone().unwrap_or_else(|| plain_type(shape.is_list));
            (at, Field::new(&shape.name, data_type, true))
        };
        Expression::new(sql, self.visible().map(field).collect()).map_err(|error| {
            match error.find_root() {
                DataFusionError::SchemaError(cause, _) => match &**cause {
                    SchemaError::FieldNotFound { field, .. } => self.unknown(&field.flat_name()),
                    _ => error.into(),
                },
                _ => error.into(),
            }
        })
    }

    /// The name and the SQL of each derived column, in order.
    #[doc(hidden)]
    pub fn derivations(&self) -> impl Iterator<Item = (&str, &str)> {
        self.columns.iter().filter_map(|column| match &column.origin {
            Origin::Derived(Expression { sql, .. }) if sql != NO_VALUE => {
                Some((column.shape.name.as_str(), sql.as_str()))
            }
            _ => None,
        })
    }

    /// The log with a derived column that was meant for another. `None` if it has no column that `sql`
    /// reads, or has a column `name` that `sql` does not read.
    #[doc(hidden)]
    pub async fn derive_if_fitting(&self, name: &str, sql: &str) -> Option<Self> {
        let padded = self.clone().with_columns_for(sql, |_| true).ok()?;
        let (expression, _) = padded.parse(sql).ok()?;
        let own: Vec<_> =
            expression.inputs.iter().filter(|(at, _)| *at < self.columns.len()).collect();
        let hides_column =
            self.position(name).is_ok() && own.iter().all(|(_, input)| input != name);
        if own.is_empty() || hides_column { None } else { padded.derive(name, sql).await.ok() }
    }

    /// The SQL of its filters.
    #[doc(hidden)]
    pub fn conditions(&self) -> BTreeSet<String> {
        self.filters.iter().map(|filter| filter.sql.trim().to_owned()).collect()
    }

    /// The name and the SQL of each derived column that its filters depend on.
    #[doc(hidden)]
    pub fn derivations_in_filters(&self) -> BTreeSet<(String, String)> {
        let mut derived = BTreeSet::new();
        let mut inputs: Vec<_> = self.filters.iter().flat_map(|filter| &filter.inputs).collect();
        while let Some((at, name)) = inputs.pop() {
            if let Origin::Derived(expression) = &self.columns[*at].origin
                && expression.sql != NO_VALUE
            {
                derived.insert((name.clone(), expression.sql.trim().to_owned()));
                inputs.extend(&expression.inputs);
            }
        }
        derived
    }

    /// Whether its own files give a condition that was meant for another log all that it reads.
    #[doc(hidden)]
    pub fn can_filter(&self, sql: &str) -> bool {
        self.parse(sql)
            .is_ok_and(|(condition, _)| condition.inputs.iter().all(|&(at, _)| self.has_values(at)))
    }

    /// Whether a column is in its own files, or is computed from one that is.
    pub(crate) fn has_values(&self, at: usize) -> bool {
        match &self.columns[at].origin {
            Origin::Derived(expression) => {
                expression.inputs.iter().any(|&(at, _)| self.has_values(at))
            }
            Origin::Embedded(member) => self.has_values(member.column),
            _ => self.has_own(&self.columns[at].shape.name),
        }
    }

    /// Applies filters in which a column that the log lacks is null, as in one part of a stream.
    #[doc(hidden)]
    pub async fn with_conditions(mut self, conditions: &BTreeSet<String>) -> Result<Self> {
        for sql in conditions {
            self = self.with_columns_for(sql, |_| true)?.filter(sql).await?;
        }
        Ok(self)
    }

    /// All rows of its files, with no derived column.
    #[doc(hidden)]
    pub fn as_stored(&self) -> Self {
        let (files, columns) = (self.files.clone(), self.columns[..=self.source()].to_vec());
        Self {
            files,
            columns,
            selected: Vec::new(),
            max_gap: None,
            filters: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether a filter or a derived column reads the column at this position.
    #[doc(hidden)]
    pub fn is_input(&self, position: usize) -> bool {
        let derived = self.columns.iter().filter_map(|column| match &column.origin {
            Origin::Derived(expression) => Some(expression),
            _ => None,
        });
        derived
            .chain(&self.filters)
            .flat_map(|expression| &expression.inputs)
            .any(|(at, _)| *at == position)
    }
}
