//! Runs a job on threads of its own, while the caller's thread attends to Python.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use tokio::sync::oneshot;
use unbraid_cli::embedded::{Failure, Observer};
use unbraid_engine::Cancellation;

use crate::failure::raised;

/// How often the caller looks for signals and reports progress.
const INTERVAL: Duration = Duration::from_millis(50);
/// How long an interrupted job gets to stop and clean up, before its caller goes on without it.
const PATIENCE: Duration = Duration::from_secs(3);

/// What a job is given.
pub(crate) struct Job {
    /// Passes progress on to the caller.
    pub(crate) observer: Observer,
    interrupted: oneshot::Receiver<()>,
}

impl Job {
    /// Runs `work`, and drops it if the caller is interrupted.
    pub(crate) async fn guard<T>(
        &mut self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            // Work that has ended may have put a result in place.
            biased;
            outcome = work => outcome,
            _ = &mut self.interrupted => Err(Failure::Signal(2)),
        }
    }
}

/// Waits for `work` with the GIL released. Meanwhile it calls `progress` with what is being done, the parts that are done,
/// and all parts. If that or a signal's handler raises, as at Ctrl-C, the work is stopped.
pub(crate) fn run<T: Send + 'static>(
    progress: &Bound<'_, PyAny>,
    work: impl AsyncFnOnce(&mut Job) -> Result<T, Failure> + Send + 'static,
) -> PyResult<T> {
    refuse_fork()?;
    let (py, cancellation) = (progress.py(), Cancellation::default());
    let latest = Arc::new(Mutex::new(None));
    let (heard, watched) = (Arc::clone(&latest), cancellation.clone());
    let observer: Observer = Arc::new(move |doing, done, total| {
        *heard.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((doing.to_owned(), done, total));
    });
    let ((interrupt, interrupted), (finish, finished)) = (oneshot::channel(), mpsc::channel());
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .on_thread_start(move || watched.watch())
        .build()?;
    // As large a stack as the command's main thread has.
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
        let outcome = runtime.block_on(work(&mut Job { observer, interrupted }));
        runtime.shutdown_timeout(if outcome.is_ok() { Duration::ZERO } else { PATIENCE });
        // The caller may have gone.
        let _ = finish.send(outcome);
    })?;

    let mut finished = Exclusive(finished);
    loop {
        match finished.wait(py, INTERVAL) {
            Ok(outcome) => return outcome.map_err(raised),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(raised(Failure::Other(
                    "this is a bug in unbraid; standard error has its place".to_owned(),
                )));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let step = latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let step = step.unwrap_or_else(|| ("opening the log".to_owned(), 0, 0));
        if let Err(error) = py.check_signals().and_then(|()| progress.call1(step)) {
            cancellation.cancel();
            drop(interrupt);
            drop(finished.wait(py, PATIENCE));
            return Err(error);
        }
    }
}

/// A receiver, which only one thread may use at a time.
struct Exclusive<T>(mpsc::Receiver<T>);

impl<T: Send> Exclusive<T> {
    fn wait(&mut self, py: Python<'_>, most: Duration) -> Result<T, RecvTimeoutError> {
        let receiver = &mut self.0;
        py.detach(move || receiver.recv_timeout(most))
    }
}

/// A forked process has none of the threads of its parent's pool, and would wait for those for ever.
fn refuse_fork() -> PyResult<()> {
    static PROCESS: OnceLock<u32> = OnceLock::new();
    if *PROCESS.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    let advice = "start it by multiprocessing's method \"spawn\" or \"forkserver\"";
    Err(raised(Failure::Other(format!(
        "this process was forked from one that had run unbraid; {advice}"
    ))))
}
