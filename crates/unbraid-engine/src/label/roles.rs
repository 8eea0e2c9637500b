//! Settles the time, the activity and the order, from what the user said and from a sample.

use unbraid_formats::time::{FormatGuess, TimeFormat};

use super::{Clock, LabelOptions, TimeColumns, guess};
use crate::jobs::Jobs;
use crate::log::Sample;
use crate::plan::{Question, Scan};
use crate::{Error, Job, Log, Result};

/// From how many places the sample is taken.
const PLACES: usize = 4;

/// What the columns of a log are for, as far as a run needs to know.
#[derive(Default)]
pub(super) struct Roles {
    pub(super) clock: Option<Clock>,
    pub(super) activity: Option<usize>,
    pub(super) order: Option<usize>,
    /// What was guessed.
    pub(super) notes: Vec<String>,
}

impl Roles {
    /// `for_mining` is whether the output has a time and an activity of its own. The columns of
    /// `rule` are not guessed to be the activity.
    pub(super) async fn new(
        jobs: &mut Jobs<'_>,
        options: &LabelOptions,
        for_mining: bool,
        rule: &[usize],
    ) -> Result<Self> {
        let log = jobs.scan.log;
        let named =
            |name: &Option<String>, role| name.as_ref().map(|it| log.position_of_single(it, role));
        let mut roles = Self {
            activity: named(&options.activity, "the activity").transpose()?,
            order: named(&options.order, "the order").transpose()?,
            ..Self::default()
        };
        let time_matters = for_mining || options.max_gap.is_some();
        let names = match &options.time {
            TimeColumns::One(time) => vec![time],
            TimeColumns::DateAndTime(date, time) => vec![date, time],
            TimeColumns::Guess | TimeColumns::None => Vec::new(),
        };
        let time = names.into_iter().map(|name| log.position_of_single(name, "the time"));
        let mut time = time.collect::<Result<Vec<_>>>()?;

        let is_ordered = roles.order.is_some() && options.max_gap.is_none();
        let guess_time = options.time == TimeColumns::Guess && time_matters && !is_ordered;
        let guess_activity = for_mining && roles.activity.is_none();
        let mut has_events = true;
        if guess_time || guess_activity {
            let mut columns = log.selected.clone();
            columns.retain(|&at| !log.columns[at].shape.is_list);
            let sample = sample(log, &columns).await;
            has_events = sample.rows() > 0;
            if guess_time {
                time = guess::time(log, &sample, &columns);
                roles.notes.extend(guessed(log, &time, "time"));
            }
            if guess_activity {
                columns.retain(|at| {
                    !time.contains(at) && !rule.contains(at) && roles.order != Some(*at)
                });
                roles.activity = guess::activity(log, &sample, &columns);
                roles.notes.extend(guessed(log, roles.activity.as_slice(), "activity"));
            }
        }
        match &time[..] {
            [] if options.max_gap.is_some() && has_events => return Err(Error::NoTime),
            [] => {}
            _ => roles.clock = Some(roles.clock(jobs, &time, options, time_matters).await?),
        }
        Ok(roles)
    }

    async fn clock(
        &mut self,
        jobs: &mut Jobs<'_>,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let (log, zone) = (jobs.scan.log, options.timezone.clone());
        let clock = |format| Clock::new(log, columns, format, zone.clone().unwrap_or_default());
        if let Some(format) = &options.time_format {
            return Ok(clock(format.clone()));
        }
        let sample = sample(log, &columns[..1]).await;
        let (column, values) =
            (log.columns[columns[0]].shape.name.clone(), sample.values(columns[0]));
        let Some(&example) = values.first() else { return Ok(clock(TimeFormat::YearFirst)) };
        let example = format!("{example:.60}");
        let guess = FormatGuess::new(&values).filter(|it| it.share >= 0.5);
        let format = match &guess {
            Some(FormatGuess { day_or_month: true, .. }) => {
                let mut tallies = Vec::new();
                for format in [TimeFormat::DayFirst, TimeFormat::MonthFirst] {
                    let plan = |scan: &Scan<'_>| {
                        crate::plan::cases(scan, Some(clock(format.clone())), Question::Times, None)
                    };
                    tallies
                        .push(super::report(&jobs.run(Job::Times, Vec::new(), plan).await?)?.times);
                }
                if matters && tallies[0].parsed == tallies[1].parsed && tallies[0] != tallies[1] {
                    return Err(Error::DayOrMonth { column, example });
                }
                if tallies[0].parsed >= tallies[1].parsed {
                    TimeFormat::DayFirst
                } else {
                    TimeFormat::MonthFirst
                }
            }
            Some(guess) => guess.format.clone(),
            // Seconds from any start, as a simulation counts them.
            None if values.iter().all(|it| it.parse::<f64>().is_ok()) => TimeFormat::Epoch(0),
            None => return Err(Error::UnknownTimeFormat { column, example }),
        };
        let meaning = match format {
            TimeFormat::DayFirst => "with the day first",
            TimeFormat::MonthFirst => "with the month first",
            TimeFormat::Epoch(0) => "as seconds since 1970",
            TimeFormat::Epoch(3) => "as milliseconds since 1970",
            TimeFormat::Epoch(6) => "as microseconds since 1970",
            TimeFormat::Epoch(_) => "as nanoseconds since 1970",
            _ if example.parse::<f64>().is_ok() => "as year, month and day",
            _ => "",
        };
        if !meaning.is_empty() {
            self.notes
                .push(format!("read times such as {example:?} {meaning} (see --time-format)"));
        }
        if matters && zone.is_none() && guess.is_some_and(|it| it.is_local) {
            self.notes.push("took times with no zone as UTC (see --timezone)".to_owned());
        }
        Ok(clock(format))
    }
}

/// From a few places or, if those have no value in these columns, from all.
async fn sample<'a>(log: &'a Log, columns: &[usize]) -> Sample<'a> {
    let few = Sample::new(log, columns, PLACES).await;
    if columns.iter().all(|&at| few.values(at).is_empty()) {
        return Sample::new(log, columns, usize::MAX).await;
    }
    few
}

fn guessed(log: &Log, columns: &[usize], role: &str) -> Option<String> {
    let names: Vec<_> =
        columns.iter().map(|&at| format!("{:?}", log.columns[at].shape.name)).collect();
    (!names.is_empty())
        .then(|| format!("took {} as the {role} (see --{role})", names.join(" and ")))
}
