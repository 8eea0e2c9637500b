//! Texts that may need `--null`, for the commands that do not find them by themselves.

use unbraid_engine::{LikelyNull, Log};

use crate::terminal::{shell, warn};

pub(super) async fn warn_of_nulls(log: &Log) {
    null_warnings(log).await.into_iter().for_each(warn);
}

/// One for each text that looks like a null marker, and is read as a value.
pub async fn null_warnings(log: &Log) -> Vec<String> {
    log.likely_nulls().await.iter().map(null_warning).collect()
}

/// The same while `work` starts, so that no core waits for it.
pub(super) async fn while_warning_of_nulls<T>(log: &Log, work: impl Future<Output = T>) -> T {
    let log = log.clone();
    let warning = tokio::spawn(async move { warn_of_nulls(&log).await });
    tokio::join!(warning, work).1
}

fn null_warning(LikelyNull { text, columns, .. }: &LikelyNull) -> String {
    let word = shell::word(text);
    format!(
        "{text} looks like a null marker in {} columns, such as {:?}, but is read as a value; \
         if it means none, pass --null {word}",
        columns.len(),
        columns[0],
    )
}
