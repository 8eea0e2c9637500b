//! Holds the files of a net to the order that labelling gives their events.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use tokio::runtime::Handle;
use unbraid_log::infer::RowOrder;
use unbraid_log::live::RepeatedHour;
use unbraid_log::{Clock, Log};

use super::Opener;
use super::open::{Opened, SAMPLE_BYTES};
use crate::Result;
use crate::reading::Reading;

/// So many lines show when a file ends.
const LAST_LINES: usize = 64;

/// It blocks.
pub(super) type HourCheck = Arc<dyn Fn() -> Result<()> + Send + Sync>;

impl Opener {
    /// Gives `reading` what the times of the file show, if that is needed now.
    pub(super) async fn row_order(
        &self,
        file: &Opened,
        reading: &mut Reading,
        is_alone: bool,
    ) -> Result<RowOrder> {
        let (clock, mut order) = (reading.clock_for(file.log()), RowOrder::default());
        let has_zone = clock.as_ref().is_some_and(Clock::has_zone);
        if !is_alone || has_zone || self.options.sorts() {
            order = self.order_of(file.log(), reading).await?;
            if let Opened::Lines(path, _) = file
                && let Some(end) = self.last_lines(path).await
            {
                order = order.until(&self.order_of(&end, reading).await?);
            }
        }
        if has_zone {
            reading.start_of_hour = self.hour(file, reading, &order).await?;
        }
        Ok(order)
    }

    async fn order_of(&self, log: &Log, reading: &Reading) -> Result<RowOrder> {
        let clock = reading.clock_for(log);
        Ok(RowOrder::by_names(log, clock.as_ref(), &reading.types, &[], &self.options.roles)
            .await?)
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

    pub(super) fn hour_check(
        &self,
        file: Opened,
        reading: Arc<Reading>,
        order: RowOrder,
    ) -> HourCheck {
        let (opener, runtime) = (self.clone(), Handle::current());
        Arc::new(move || runtime.block_on(opener.hour(&file, &reading, &order)).map(drop))
    }

    async fn hour(
        &self,
        file: &Opened,
        reading: &Reading,
        order: &RowOrder,
    ) -> Result<RepeatedHour> {
        let log = match file {
            Opened::Lines(path, _) => {
                &Log::open_in(&[path], &self.read_options(), &self.options.work).await?
            }
            Opened::Rows(log, _) => log,
        };
        let Some(clock) = reading.clock_for(log) else { return Ok(RepeatedHour::default()) };
        let (hour, warning) = order.hour(log, clock).await?;
        warning.into_iter().for_each(|warning| self.notifier.warn_once(warning));
        Ok(hour)
    }
}
