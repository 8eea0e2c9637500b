//! Settles the time, the activity and the order, from what the user said and from a sample.

mod elsewhere;
mod guess;

use itertools::Itertools;
use unbraid_formats::time::{FormatGuess, TimeFormat};

pub(crate) use self::guess::{is_named_activity, is_named_id, is_named_time};
use crate::jobs::Jobs;
use crate::log::{Clock, Sample};
use crate::plan::{Question, Scan};
use crate::{Error, Job, LabelOptions, Log, Result, TimeColumns};

/// What the columns of a log are for, as far as a run needs to know.
#[derive(Default)]
pub(crate) struct Roles {
    pub(crate) clock: Option<Clock>,
    pub(crate) activity: Option<usize>,
    /// The columns that stand in for it, in turn, in files that lack it.
    pub(crate) stand_ins: Vec<usize>,
    pub(crate) order: Option<usize>,
    /// What was guessed.
    pub(crate) notes: Vec<String>,
}

impl Roles {
    /// `for_mining` is whether the output has a time and an activity of its own. The columns of
    /// `rule` are unlikely to be either.
    pub(crate) async fn new(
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

        let guess_time = options.time == TimeColumns::Guess && time_matters;
        let guess_activity = for_mining && roles.activity.is_none();
        let mut has_events = true;
        if guess_time || guess_activity {
            let mut columns = log.selected.clone();
            columns.retain(|&at| !log.columns[at].shape.is_list);
            let sample = Sample::with_values(log, &columns).await;
            has_events = sample.rows() > 0;
            if guess_time {
                time = guess::time(log, &sample, &columns, rule);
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

    /// Takes another column as the activity, unless `options` name it.
    pub(crate) fn guess_again(
        &mut self,
        log: &Log,
        activity: Option<usize>,
        options: &LabelOptions,
    ) {
        if options.activity.is_some() {
            return;
        }
        self.unsay(guessed(log, self.activity.as_slice(), "activity"));
        self.notes.extend(guessed(log, activity.as_slice(), "activity"));
        self.activity = activity;
    }

    /// Drops the note that the columns of `clock` were guessed.
    pub(crate) fn take_for_granted(&mut self, log: &Log, clock: &Clock) {
        self.unsay(guessed(log, &clock.columns(), "time"));
    }

    fn unsay(&mut self, note: Option<String>) {
        self.notes.retain(|it| Some(it) != note.as_ref());
    }

    async fn clock(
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
        // Where systems differ, a format that was given is for those whose times it reads.
        let misfits = |it: &TimeFormat| FormatGuess::with_format(it.clone(), &values).share < 0.5;
        let mut options = options.clone();
        options.time_format.take_if(|it| elsewhere::files_differ(log) && misfits(it));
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

fn guessed(log: &Log, columns: &[usize], role: &str) -> Option<String> {
    (!columns.is_empty())
        .then(|| format!("took {} as the {role} (see --{role})", listed(log, columns)))
}

fn listed(log: &Log, columns: &[usize]) -> String {
    columns.iter().map(|&at| format!("{:?}", log.columns[at].shape.name)).join(" and ")
}
