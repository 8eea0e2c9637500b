//! Progress, on standard error.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
#[cfg(feature = "cluster")]
use unbraid_cluster::JobProgress;
use unbraid_engine::{Job, Progress};

use super::{counted, say};

/// Hears what is being done, how many of its parts are done, and how many it has.
pub type Observer = Arc<dyn Fn(&str, usize, usize) + Send + Sync>;

/// They are drawn only on a terminal.
pub(super) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

/// It clears its line when it is dropped.
fn shown(style: ProgressStyle) -> ProgressBar {
    BARS.add(ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear))
}

/// An observer that draws the share of a job that is done.
pub(crate) fn bar() -> impl Fn(Progress) + Send + Sync {
    let bar = shown(style("{spinner} {msg:<21} {wide_bar} {percent:>3}% {elapsed}"));
    move |progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(doing(progress));
    }
}

pub(crate) fn doing(Progress { job, done, total, .. }: Progress) -> &'static str {
    match job {
        Job::Filter => "1/2 counting values",
        Job::Count => "1/2 counting events",
        Job::Survey => "checking quotes",
        Job::Placeholders => "looking for placeholders",
        Job::Spellings => "comparing spellings",
        Job::Times => "checking times",
        Job::Scatter => "splitting a rule",
        Job::Round => "contracting a rule",
        Job::Cases if done < total => "reading events",
        Job::Cases => "making cases",
        Job::Discover if done < total => "2/2 reading events",
        Job::Discover => "2/2 scoring rules",
        _ if done < total => "2/2 routing columns",
        _ => "2/2 finding instances",
    }
}

/// For work of unknown size: `verifying: 1,200 states, 3s`, until it is dropped.
pub(crate) fn counter(
    doing: &'static str,
    noun: &'static str,
    read: impl Fn() -> u64 + Clone + Send + Sync + 'static,
) -> ProgressBar {
    let done = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{doing}: {}", counted(read(), noun));
    };
    let bar = shown(style("{spinner} {done}, {elapsed}").with_key("done", done));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// An observer that prints a line when a job on a cluster is submitted, and as its tasks end.
#[cfg(feature = "cluster")]
pub(crate) fn jobs() -> impl Fn(JobProgress) + Send + Sync {
    let last = Mutex::new(None);
    move |JobProgress { job, stage, stages, tasks_done, tasks, .. }| {
        // At most five lines for a stage.
        let step = Some((job.clone(), stage, 4 * tasks_done / tasks.max(1)));
        if std::mem::replace(
            &mut *last.lock().unwrap_or_else(PoisonError::into_inner),
            step.clone(),
        ) == step
        {
            return;
        }
        say(&match stage {
            0 => format!("job {job}: submitted"),
            _ => {
                format!("job {job}: stage {stage} of {stages}, {tasks_done} of {tasks} tasks done")
            }
        });
    }
}
