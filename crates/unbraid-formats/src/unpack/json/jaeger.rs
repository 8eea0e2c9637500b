//! Traces as Jaeger's API and its download button give them. A span is an event, with its own fields and
//! those of its process.

use super::flatten::{Nesting, RowWriter};
use super::value::{Object, items};
use crate::Result;

/// Returns whether the document is Jaeger's: one trace, or a list of them under `data`.
pub(super) fn read(document: &Object<'_>, out: &mut RowWriter<'_, '_>) -> Result<bool> {
    let Some(list) =
        document.get(&["data", "spans"]).filter(|list| list.get().contains("\"spanID\""))
    else {
        return Ok(false);
    };
    let listed = document.get(&["data"]).and_then(|_| out.objects(Some(list)).ok());
    let traces = listed.as_deref().unwrap_or(std::slice::from_ref(document));
    let has_spans = |trace: &Object<'_>| {
        let first =
            trace.get(&["spans"]).and_then(items).and_then(|spans| Object::of(spans.first()?));
        first.is_some_and(|span| span.get(&["spanID"]).and(span.get(&["operationName"])).is_some())
    };
    if !traces.iter().any(has_spans) {
        return Ok(false);
    }
    out.pair_lists = &["tags", "fields"];
    for trace in traces {
        let processes = trace.get(&["processes"]).and_then(Object::of).unwrap_or_default();
        for span in out.objects(trace.get(&["spans"]))? {
            for (key, value) in &span.0 {
                // A label such as `p1` means another process in each trace.
                let label = (key == "processID").then(|| out.text(value)).transpose()?;
                match label.and_then(|label| processes.get(&[&label])) {
                    Some(process) => out.member("process", process, Nesting::default())?,
                    None if key == "process" && value.get() == "null" => {}
                    None => out.member(key, value, Nesting::default())?,
                }
            }
            if let (None, Some(id)) = (span.get(&["traceID"]), trace.get(&["traceID"])) {
                out.member("traceID", id, Nesting::default())?;
            }
            out.end_event()?;
        }
    }
    out.pair_lists = &[];
    Ok(true)
}
