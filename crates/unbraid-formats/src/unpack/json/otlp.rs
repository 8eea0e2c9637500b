//! OpenTelemetry's OTLP in JSON. A span or a log record is an event, with its own fields and those
//! of its `resource` and `scope`.

use super::flatten::{Nesting, RowWriter};
use super::value::Object;
use crate::Result;

/// Each level under its names in the protocol's two spellings, its old versions and Tempo.
const RESOURCES: &[&str] =
    &["resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "batches"];
const SCOPES: &[&str] =
    &["scopeSpans", "scope_spans", "scopeLogs", "scope_logs", "instrumentationLibrarySpans"];
const RECORDS: &[&str] = &["spans", "logRecords", "log_records"];

/// Returns whether the document is OTLP.
pub(super) fn read(document: &Object<'_>, out: &mut RowWriter<'_, '_>) -> Result<bool> {
    let resources = out.objects(document.get(RESOURCES)).unwrap_or_default();
    let is_empty_batch = document.0.len() == 1 && document.get(&RESOURCES[..4]).is_some();
    if !is_empty_batch && resources.iter().all(|resource| resource.get(SCOPES).is_none()) {
        return Ok(false);
    }
    (out.is_otlp, out.pair_lists) = (true, &["attributes"]);
    for resource in out.objects(document.get(RESOURCES))? {
        for scope in out.objects(resource.get(SCOPES))? {
            let context = [
                ("resource", resource.get(&["resource"])),
                ("scope", scope.get(&["scope", "instrumentationLibrary"])),
            ];
            for record in out.objects(scope.get(RECORDS))? {
                out.members(&record, Nesting::default())?;
                for (key, value) in context {
                    value.map_or(Ok(()), |value| out.member(key, value, Nesting::default()))?;
                }
                out.end_event()?;
            }
        }
    }
    (out.is_otlp, out.pair_lists) = (false, &[]);
    Ok(true)
}
