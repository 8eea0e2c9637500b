//! The rows of `discover_cases`.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
};
use datafusion::error::Result;

use crate::RankedRule;

/// `log` and `nulls` are the arguments of the call.
pub(super) fn discovery_batch(
    log: &str,
    nulls: &[String],
    rules: &[RankedRule],
) -> Result<RecordBatch> {
    let ratio = |get: fn(&RankedRule) -> f64| -> ArrayRef {
        Arc::new(Float64Array::from_iter_values(rules.iter().map(get)))
    };
    let count = |get: fn(&RankedRule) -> u64| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(rules.iter().map(|it| get(it) as i64)))
    };
    let text = |get: &dyn Fn(&RankedRule) -> String| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(rules.iter().map(get)))
    };
    let query = |it: &RankedRule| {
        let texts =
            [log, &it.rule].into_iter().chain(nulls.iter().chain(&it.nulls).map(|it| &**it));
        let literals: Vec<_> = texts.map(|it| format!("'{}'", it.replace('\'', "''"))).collect();
        format!("SELECT * FROM label_cases({})", literals.join(", "))
    };
    Ok(RecordBatch::try_from_iter([
        ("rank", Arc::new(Int64Array::from_iter_values(1..=rules.len() as i64)) as ArrayRef),
        ("rule", text(&|it| it.rule.clone())),
        ("score", ratio(|it| it.score)),
        ("convincing", Arc::new(BooleanArray::from_iter(rules.iter().map(|it| it.convincing)))),
        ("cases", count(|it| it.cases)),
        ("coverage", ratio(|it| it.coverage)),
        ("min_size", count(|it| it.min_size)),
        ("median_size", count(|it| it.median_size)),
        ("max_size", count(|it| it.max_size)),
        ("sequence", text(&|it| it.sequence.join(" → "))),
        ("why", text(&|it| it.why.clone())),
        ("query", text(&query)),
    ])?)
}
