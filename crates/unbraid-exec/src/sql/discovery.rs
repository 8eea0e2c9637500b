//! The rows of `discover_cases`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use datafusion::error::Result;
use itertools::Itertools;

use crate::RankedRule;
use crate::rows::Rows;

/// `log` and `nulls` are the arguments of the call.
pub(super) fn discovery_batch(
    log: &[String],
    nulls: &[String],
    rules: &[RankedRule],
) -> Result<RecordBatch> {
    let literal = |text: &String| format!("'{}'", text.replace('\'', "''"));
    let log = match log {
        [one] => literal(one),
        several => format!("[{}]", several.iter().map(literal).join(", ")),
    };
    let query = |ranked: &RankedRule| {
        // No argument gives a gap, but discovery finds that of the first rule again.
        if ranked.max_gap.is_some() {
            let is_first = std::ptr::eq(ranked, &rules[0]) && nulls.is_empty();
            return if is_first {
                format!("SELECT * FROM label_cases({log})")
            } else {
                String::new()
            };
        }
        let mut texts = [&ranked.rule].into_iter().chain(nulls).chain(&ranked.nulls).map(literal);
        format!("SELECT * FROM label_cases({log}, {})", texts.join(", "))
    };
    let rows = Rows(rules);
    Ok(RecordBatch::try_from_iter([
        ("rank", Arc::new(Int64Array::from_iter_values(1..=rules.len() as i64)) as ArrayRef),
        ("rule", rows.text(|row| &row.rule)),
        ("score", rows.ratio(|row| row.score)),
        ("convincing", Arc::new(BooleanArray::from_iter(rules.iter().map(|rule| rule.convincing)))),
        ("cases", rows.count(|row| row.cases)),
        ("coverage", rows.ratio(|row| row.coverage)),
        ("min_size", rows.count(|row| row.min_size)),
        ("median_size", rows.count(|row| row.median_size)),
        ("max_size", rows.count(|row| row.max_size)),
        ("sequence", rows.text(|row| row.sequence.join(" → "))),
        ("why", rows.text(|row| &row.why)),
        ("query", rows.text(query)),
    ])?)
}
