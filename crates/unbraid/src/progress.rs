//! The progress bar.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use unbraid_engine::{Job, Progress};

/// An observer that draws on standard error, if that is a terminal, and clears its line when it
/// is dropped.
pub(crate) fn bar() -> impl Fn(Progress) + Send + Sync {
    let style =
        ProgressStyle::with_template("{spinner} {msg:<21} {wide_bar} {percent:>3}% {elapsed}");
    let bar = ProgressBar::new(1)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    move |Progress { job, done, total, .. }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(match job {
            Job::Filter => "1/2 counting values",
            _ if done < total => "2/2 routing columns",
            _ => "2/2 finding instances",
        });
    }
}
