//! How the process ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use super::Failure;
use crate::terminal::say;

/// Runs a command, and reports its failure in one line.
pub(crate) fn exit_code(command: impl FnOnce() -> Result<(), Failure>) -> u8 {
    // The Parquet reader panics at some damaged files, which is caught and reported as the file's
    // fault. So a panic is printed only if it gets this far, unless a backtrace is asked for.
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|panic| {
            if let Ok(mut last) = LAST_PANIC.lock() {
                *last = panic.to_string();
            }
        }));
    }

    let (code, message) = match catch_unwind(AssertUnwindSafe(command)) {
        Ok(Ok(())) => return 0,
        Ok(Err(failure)) if failure.is_closed_pipe() => return 0,
        Ok(Err(failure)) => (failure.code(), failure.to_string()),
        Err(_) => {
            let panic = LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default();
            (1, format!("this is a bug in unbraid: {panic}"))
        }
    };
    format!("error: {message}").lines().for_each(say);
    code
}

/// Prints each panic again. A server outlives the panic of a task, and its log should show it.
pub(crate) fn report_panics() {
    drop(std::panic::take_hook());
}
