//! SQL expressions over the columns of a log.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator, Volatility, cast};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::prelude::SessionConfig;
use serde::{Deserialize, Serialize};

/// The longest expression. DataFusion walks a deep one by recursion.
const MAX_BYTES: usize = 64 << 10;

static SESSION: LazyLock<SessionState> = LazyLock::new(|| {
    let config =
        SessionConfig::new().set_bool("datafusion.sql_parser.enable_ident_normalization", false);
    SessionStateBuilder::new().with_default_features().with_config(config).build()
});

/// It travels as its text, and is compiled where it is first evaluated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Expression {
    pub(super) sql: String,
    /// The positions in the log of the columns that it reads, with their names.
    pub(super) inputs: Vec<(usize, String)>,
    #[serde(skip)]
    compiled: OnceLock<Arc<dyn PhysicalExpr>>,
}

impl Expression {
    /// Checks `sql` against columns that are given by position, and returns its type too.
    pub(super) fn new(sql: &str, columns: Vec<(usize, Field)>) -> Result<(Self, DataType)> {
        if sql.len() > MAX_BYTES {
            return plan_err!("it is longer than {} KiB", MAX_BYTES >> 10);
        }
        let (positions, fields): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let position_of: HashMap<_, _> =
            fields.iter().map(|it| it.name().clone()).zip(positions).collect();
        let schema = DFSchema::try_from(Schema::new(fields))?;
        let data_type = compile(sql, &schema)?.data_type(schema.as_arrow())?;
        let parsed = SESSION.create_logical_expr(sql, &schema)?;
        let read =
            parsed.column_refs().into_iter().filter_map(|it| position_of.get_key_value(&it.name));
        let mut inputs: Vec<_> = read.map(|(name, &at)| (at, name.clone())).collect();
        inputs.sort_unstable();
        Ok((Self { sql: sql.to_owned(), inputs, compiled: OnceLock::new() }, data_type))
    }

    /// Its value in each of so many rows, given an array for each input.
    pub(super) fn evaluate(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        let field = |((_, name), array): (&(_, String), &ArrayRef)| {
            Field::new(name, array.data_type().clone(), true)
        };
        let schema =
            Arc::new(Schema::new(self.inputs.iter().zip(&arrays).map(field).collect::<Vec<_>>()));
        let compiled = match self.compiled.get() {
            Some(compiled) => compiled,
            None => {
                let compiled = compile(&self.sql, &Arc::clone(&schema).try_into()?)?;
                self.compiled.get_or_init(|| compiled)
            }
        };
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        compiled
            .evaluate(&RecordBatch::try_new_with_options(schema, arrays, &options)?)?
            .into_array(rows)
    }
}

fn compile(sql: &str, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    let parsed = SESSION.create_logical_expr(sql, schema)?;
    let checked = parsed.transform_up(|expr| match expr {
        Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Immutable => {
            plan_err!("{}() would differ between two passes over the log", call.name())
        }
        Expr::BinaryExpr(binary) => text_as_number(binary, schema).map(Transformed::yes),
        other => Ok(Transformed::no(other)),
    });
    let context = SimplifyContext::builder().with_schema(Arc::new(schema.clone())).build();
    let simplifier = ExprSimplifier::new(context);
    let simple = simplifier.simplify(simplifier.coerce(checked.data()?, schema)?)?;
    SESSION.create_physical_expr(simple, schema)
}

/// Every column is text, which DataFusion would refuse in `amount * 2`, and would read as an integer
/// in `amount > 100`. Equality is left alone, since a float loses the digits of a long id.
fn text_as_number(binary: BinaryExpr, schema: &DFSchema) -> Result<Expr> {
    let BinaryExpr { left, op, right } = binary;
    let types = [left.get_type(schema)?, right.get_type(schema)?];
    let is_order = matches!(op, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq);
    let numeric = is_order && types.iter().any(DataType::is_numeric)
        || op.is_numerical_operators() && types.iter().all(|it| it.is_numeric() || it.is_string());
    let side = |expr: Box<Expr>, data_type: &DataType| {
        if numeric && data_type.is_string() {
            Box::new(cast(*expr, DataType::Float64))
        } else {
            expr
        }
    };
    Ok(Expr::BinaryExpr(BinaryExpr::new(side(left, &types[0]), op, side(right, &types[1]))))
}
