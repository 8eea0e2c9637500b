//! Holds the files of a net to the order that labelling gives their events.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use tokio::runtime::Handle;
use unbraid_log::Log;
use unbraid_log::infer::{RowOrder, SerialCounter, TimeCounter, check_hour};

use super::Opener;
use super::open::{Opened, SAMPLE_BYTES};
use crate::Result;
use crate::reading::Reading;

/// So many lines show when a file ends.
const LAST_LINES: usize = 64;

/// It blocks.
pub(super) type HourCheck = Arc<dyn Fn() -> Result<()> + Send + Sync>;

impl Opener {
    pub(super) async fn row_order(&self, file: &Opened, reading: &Reading) -> RowOrder {
        let of = async |log: &Log| {
            let clock = reading.clock_for(log);
            RowOrder::by_names(log, clock.as_ref(), &reading.types, &[], &self.options.roles).await
        };
        let start = of(file.log()).await;
        let Opened::Lines(path, _) = file else { return start };
        match self.last_lines(path).await {
            Some(end) => start.until(of(&end).await),
            None => start,
        }
    }

    /// What cannot be read is passed over: the run will report it.
    async fn last_lines(&self, path: &Path) -> Option<Log> {
        let (mut file, mut end) = (File::open(path).ok()?, Vec::new());
        let start = file.metadata().ok()?.len().saturating_sub(SAMPLE_BYTES);
        file.seek(SeekFrom::Start(start)).ok()?;
        file.take(SAMPLE_BYTES).read_to_end(&mut end).ok()?;
        let lines = end.split_inclusive(|&byte| byte == b'\n').skip(usize::from(start > 0));
        let lines = Vec::from_iter(lines);
        let chunk = self.plain_lines(&lines[lines.len().saturating_sub(LAST_LINES)..].concat())?;
        self.first_lines(&path.display().to_string(), &chunk).await.ok()?
    }

    pub(super) fn hour_check(&self, file: Opened, reading: Arc<Reading>) -> HourCheck {
        let (opener, runtime) = (self.clone(), Handle::current());
        Arc::new(move || runtime.block_on(opener.check_hour(&file, &reading)))
    }

    async fn check_hour(&self, file: &Opened, reading: &Reading) -> Result<()> {
        let log = match file {
            Opened::Lines(path, _) => {
                &Log::open_in(&[path], &self.read_options(), &self.options.work).await?
            }
            Opened::Rows(log, _) => log,
        };
        let Some(clock) = reading.clock_for(log) else { return Ok(()) };
        Ok(check_hour(log, &clock, &SerialCounter.tally(log, &clock).await?)?)
    }
}
