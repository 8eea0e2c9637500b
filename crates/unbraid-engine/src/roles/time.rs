//! Settles the format of the times, in which files may differ.

use itertools::Itertools;
use unbraid_formats::time::TimeFormat;

use super::differing::{File, differing_files};
use super::formats::{compact_times_of_day, fits, format_of, has_other_unit};
use super::{Peers, Roles};
use crate::jobs::Jobs;
use crate::log::{Clock, Sample, Style};
use crate::plan::{Question, Scan};
use crate::{Error, Job, LabelOptions, Result};

impl Roles {
    /// Reads `columns` in one way, or file by file if none fits them all.
    pub(super) async fn clock(
        &mut self,
        jobs: &mut Jobs<'_>,
        peers: &mut Peers,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let log = jobs.scan.log;
        let files = differing_files(log, columns, options.time_format.as_ref()).await;
        if files.is_empty() {
            return self.common_clock(jobs, peers, columns, options, matters).await;
        }
        let (mut peers, mut styles) = (Peers::new(log.sources(), 0), Vec::new());
        for File { log, columns: own, .. } in &files {
            let jobs = &mut Jobs::new(jobs.finder, log).await?;
            let style = self.common_clock(jobs, &mut peers, own, options, matters).await?.style;
            styles.push(Style { lacks_date: own.len() < columns.len(), ..style });
        }
        let usual = Style { lacks_date: false, ..styles[0].clone() };
        let mut clock = Clock::new(log, columns, usual, options.timezone.clone());
        files.iter().zip(styles).for_each(|(file, style)| clock.set_style_of(&file.log, style));
        for said in [&mut self.notes, &mut self.warnings] {
            *said = said.drain(..).unique().collect();
        }
        Ok(clock)
    }

    /// With one style for all files of the log of `jobs`.
    async fn common_clock(
        &mut self,
        jobs: &mut Jobs<'_>,
        peers: &mut Peers,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let log = jobs.scan.log;
        let sample = Sample::with_values(log, columns).await;
        let (column, values) =
            (log.columns[columns[0]].shape.name.clone(), sample.values(columns[0]));
        let example = format!("{:.60}", values.first().unwrap_or(&""));
        let mut given = options.time_format.clone();
        if let Some(format) =
            given.clone().filter(|_| log.source_count() > 1 || peers.are_several())
        {
            if !fits(&format, &values)
                || has_other_unit(&format, &values) && peers.show(&column, &format).await
            {
                given = None;
            } else if let Some(other) =
                peers.order(log, &column, &values).await.filter(|it| *it != format)
            {
                self.warnings.push(format!(
                    "dates that can be read in two ways are read as --time-format {format} says, \
                     though other files have them {}",
                    other.meaning()
                ));
            }
        }
        let Some(guess) = format_of(&values, given.as_ref()) else {
            return Err(Error::UnknownTimeFormat { column, example });
        };
        let mut style = Style::new(guess.formats[0].clone());
        let compact = compact_times_of_day(&sample, columns);
        if let Some(example) = compact.first().filter(|_| compact.iter().all(|it| it.len() <= 4))
            && !matches!(style.format, TimeFormat::Pattern(_))
        {
            style.lacks_seconds = true;
            self.notes.push(format!(
                "read times of day such as {example:?} as hours and minutes (see --time-format)"
            ));
        }
        let mut clock = Clock::new(log, columns, style, options.timezone.clone());

        if guess.formats.len() > 1 {
            let mut tallies = Vec::new();
            for format in guess.formats {
                clock.style.format = format.clone();
                let plan = |scan: &Scan<'_>| {
                    crate::plan::cases(scan, Some(clock.clone()), Question::Times, None)
                };
                tallies.push((
                    format,
                    crate::plan::report(&jobs.run(Job::Times, Vec::new(), plan).await?)?.times,
                ));
            }
            let most = tallies.iter().map(|(_, it)| it.parsed).max();
            tallies.retain(|(_, it)| Some(it.parsed) == most);
            if matters && tallies.iter().any(|(_, it)| *it != tallies[0].1) {
                let shown = peers.order(log, &column, &values).await;
                let Some(at) = tallies.iter().position(|it| Some(&it.0) == shown.as_ref()) else {
                    let formats = tallies.into_iter().map(|(format, _)| format).collect();
                    let file = peers.are_several().then(|| log.source_name().to_owned());
                    return Err(Error::AmbiguousDates { formats, column, example, file });
                };
                tallies.swap(0, at);
            }
            clock.style.format = tallies.swap_remove(0).0;
        }
        let is_evident =
            clock.style.format == TimeFormat::YearFirst && example.parse::<f64>().is_err();
        if given.is_none() && !is_evident {
            let example = peers.example_of(&clock.style.format, example);
            self.notes.push(format!(
                "read times such as {example:?} {} (see --time-format)",
                clock.style.format.meaning()
            ));
        }
        if matters && guess.lacks_year {
            self.notes
                .push("the times have no year, so all are put in 2000 (see --derive)".to_owned());
        }
        if matters && guess.is_local && options.timezone.is_none() {
            self.notes.push("took times with no zone as UTC (see --timezone)".to_owned());
        }
        Ok(clock)
    }
}
