//! Settles the format of the times, in which files may differ.

use itertools::Itertools;
use unbraid_formats::time::{FormatGuess, TimeFormat};

use super::Roles;
use crate::jobs::Jobs;
use crate::log::{Clock, Sample};
use crate::plan::{Question, Scan};
use crate::{Error, Job, LabelOptions, Log, Result};

/// Of more files than this, not each is sampled.
const MOST_FILES: usize = 256;

impl Roles {
    /// Reads `columns` in one format, or file by file if none fits them all.
    pub(super) async fn clock(
        &mut self,
        jobs: &mut Jobs<'_>,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let files = differing_files(jobs.scan.log, columns[0], options.time_format.as_ref()).await;
        let mut first = None::<Clock>;
        for file in &files {
            let jobs = &mut Jobs::new(jobs.finder, file).await?;
            let own = self.common_clock(jobs, columns, options, matters).await?;
            match &mut first {
                Some(clock) => clock.set_format_of(file, own.format),
                None => first = Some(own),
            }
        }
        self.notes = self.notes.drain(..).unique().collect();
        match first {
            Some(clock) => Ok(clock),
            None => self.common_clock(jobs, columns, options, matters).await,
        }
    }

    /// With one format for all files of the log of `jobs`.
    async fn common_clock(
        &mut self,
        jobs: &mut Jobs<'_>,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let log = jobs.scan.log;
        let sample = Sample::with_values(log, columns).await;
        let (column, values) =
            (log.columns[columns[0]].shape.name.clone(), sample.values(columns[0]));
        let example = format!("{:.60}", values.first().unwrap_or(&""));
        let mut options = options.clone();
        options.time_format.take_if(|it| log.has_several_sources() && !fits(it, &values));
        let Some(guess) = format_of(&values, &options) else {
            return Err(Error::UnknownTimeFormat { column, example });
        };
        let zone = options.timezone.clone().unwrap_or_default();
        let mut clock = Clock::new(log, columns, guess.formats[0].clone(), zone);
        let mut compact = columns.get(1).map(|&at| sample.values(at)).unwrap_or_default();
        compact.retain(|text| text.bytes().all(|it| it.is_ascii_digit()));
        if let Some(example) = compact.first().filter(|_| compact.iter().all(|it| it.len() <= 4))
            && !matches!(clock.format, TimeFormat::Pattern(_))
        {
            clock.lacks_seconds = true;
            self.notes.push(format!(
                "read times of day such as {example:?} as hours and minutes (see --time-format)"
            ));
        }

        if guess.formats.len() > 1 {
            let mut tallies = Vec::new();
            for format in guess.formats {
                clock.format = format.clone();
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
                let formats = tallies.into_iter().map(|(format, _)| format).collect();
                return Err(Error::AmbiguousDates { formats, column, example });
            }
            clock.format = tallies.swap_remove(0).0;
        }
        let is_evident = clock.format == TimeFormat::YearFirst && example.parse::<f64>().is_err();
        if options.time_format.is_none() && !is_evident {
            self.notes.push(format!(
                "read times such as {example:?} {} (see --time-format)",
                clock.format.meaning()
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

/// The format that was given, or else that fits the sample of a column which is known to be the time.
pub(crate) fn format_of(values: &[&str], options: &LabelOptions) -> Option<FormatGuess> {
    let known = |format| Some(FormatGuess::with_format(format, values));
    let all_within = |range: std::ops::Range<f64>| {
        values
            .iter()
            .all(|it| it.replace(',', ".").parse().is_ok_and(|number| range.contains(&number)))
    };
    match (&options.time_format, FormatGuess::new(values)) {
        (Some(format), _) => known(format.clone()),
        (_, Some(guess)) if guess.share >= 0.5 => Some(guess),
        _ if values.is_empty() => known(TimeFormat::YearFirst),
        // From 1982 to 2064.
        _ if all_within(30_000.0..60_000.0) => known(TimeFormat::Serial),
        // Seconds from any start, as a simulation counts them.
        _ if all_within(f64::MIN..f64::MAX) => known(TimeFormat::Epoch(0)),
        _ => None,
    }
}

/// Whether a format that was given reads most of `values`, and no other reads more.
fn fits(format: &TimeFormat, values: &[&str]) -> bool {
    let best = FormatGuess::new(values).map_or(0.5, |it| it.share.max(0.5));
    values.is_empty() || FormatGuess::with_format(format.clone(), values).share >= best
}

/// The files that plainly have times in `column`, unless one format fits them all.
async fn differing_files(log: &Log, column: usize, given: Option<&TimeFormat>) -> Vec<Log> {
    if !(2..=MOST_FILES).contains(&log.source_count()) {
        return Vec::new();
    }
    let (mut files, mut common) = (Vec::new(), given.map(|it| vec![it.clone()]));
    let name = &log.columns[column].shape.name;
    for file in log.sources().filter(|it| column >= log.source() || it.files.has_column(name)) {
        let sample = Sample::with_values(&file, &[column]).await;
        let values = sample.values(column);
        let own = FormatGuess::new(&values).filter(|it| it.share >= 0.5);
        match own {
            Some(own) => common.get_or_insert_with(|| own.formats.clone()).retain(|it| {
                if given.is_some() { fits(it, &values) } else { own.formats.contains(it) }
            }),
            None if given.is_some_and(|it| !values.is_empty() && fits(it, &values)) => {}
            None => continue,
        }
        files.push(file);
    }
    if common.is_some_and(|it| it.is_empty()) { files } else { Vec::new() }
}
