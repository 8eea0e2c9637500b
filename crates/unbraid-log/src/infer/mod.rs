//! Settles the time, the activity and the order, from what the user said and from a sample.

mod differing;
mod elsewhere;
mod era;
mod guess;
mod names;
mod peers;
mod row_order;
mod settled;
mod spelling;
pub mod tables;
mod tally;
mod texts;
mod time;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use self::elsewhere::activities_in_other_rows;
pub use self::guess::activity_with_values;
pub use self::names::{
    ACTIVITY_NAMES, TIME_NAMES, is_named_activity, is_named_id, is_named_time, is_usual,
};
pub use self::peers::Peers;
pub use self::row_order::{RowOrder, reversal_note};
pub use self::settled::settled_times;
pub use self::spelling::{Histories, HistoryReader, Respelled, ValueCounter, respell};
pub use self::tally::{SerialCounter, TimeCounter, check_times, hour_warning};
pub use self::texts::TimeTexts;
use crate::log::{Clock, Sample, Ties};
use crate::{Error, LabelOptions, Log, Result, TimeColumns};

/// What the columns of a log are for, as far as a run needs to know.
#[derive(Default)]
pub struct Roles {
    /// Reads the time, if the log has one.
    pub clock: Option<Clock>,
    /// The position of the column of the activity.
    pub activity: Option<usize>,
    /// The columns that stand in for it, in turn, in events that lack it.
    pub stand_ins: Vec<usize>,
    /// The files that use any of those, each with its columns. The first that an event has is its activity.
    pub activities_by_file: BTreeMap<String, Vec<usize>>,
    /// The position of the column that orders events.
    pub order: Option<usize>,
    /// What was guessed.
    pub notes: Vec<String>,
    /// What may be wrong.
    pub warnings: Vec<String>,
    /// Whether a recipe has given the activity, so that nothing is guessed about it.
    pub is_activity_settled: bool,
    /// The same for the time.
    is_time_settled: bool,
    /// How rows with one time lie in a file with the newest first, if the user has said so.
    given_ties: Option<Ties>,
}

impl Roles {
    /// `for_mining` is whether the output has a time and an activity of its own. The columns of
    /// `rule` are unlikely to be either.
    pub async fn new(
        log: &Log,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
        for_mining: bool,
        rule: &[usize],
    ) -> Result<Self> {
        Self::among(&mut Peers::default(), log, counter, options, for_mining, rule).await
    }

    /// The same for a file that is one of `peers`.
    pub async fn among(
        peers: &mut Peers,
        log: &Log,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
        for_mining: bool,
        rule: &[usize],
    ) -> Result<Self> {
        let named = |name: &Option<String>, role| {
            name.as_ref().map(|name| log.position_of_single(name, role))
        };
        let given_ties = row_order::given_ties(log, options);
        let mut roles = Self {
            given_ties,
            activity: named(&options.activity, "the activity").transpose()?,
            order: named(&options.order, "the order")
                .filter(|_| given_ties.is_none())
                .transpose()?,
            ..Self::default()
        };
        roles.settle(log, counter, options).await?;
        let time_matters = for_mining || options.max_gap.is_some();
        let names = match &options.time {
            TimeColumns::One(time) => vec![time],
            TimeColumns::DateAndTime(date, time) => vec![date, time],
            TimeColumns::Guess | TimeColumns::None => Vec::new(),
        };
        let time = names.into_iter().map(|name| log.position_of_single(name, "the time"));
        let mut time = match &roles.clock {
            Some(clock) => clock.columns(),
            None => time.collect::<Result<Vec<_>>>()?,
        };

        let guess_time =
            options.time == TimeColumns::Guess && time_matters && !roles.is_time_settled;
        let guess_activity = for_mining && !roles.is_activity_settled;
        let (mut has_events, mut other_times) = (true, Vec::new());
        if guess_time || guess_activity {
            let (sample, columns) = sampled(log).await;
            has_events = sample.rows() > 0;
            if guess_time {
                time = guess::time(log, &sample, &columns, rule);
                roles.notes.extend(guessed(log, &time, "time"));
                other_times = elsewhere::times_in_other_rows(log, &sample, &columns, &time);
            }
            if guess_activity {
                roles.guess_activity(log, &sample, columns, &[&time, rule].concat());
            }
        }
        match &time[..] {
            [] if options.max_gap.is_some() && has_events => return Err(Error::NoTime),
            [] => {}
            _ if roles.is_time_settled => {}
            _ => {
                let mut clock =
                    roles.clock(log, counter, peers, &time, options, time_matters).await?;
                for time in other_times {
                    match roles.other_clock(log, counter, &time, options).await {
                        // Those events then have no time, which a warning says.
                        Err(error) if error.is_about_times() => {}
                        other => clock.others.push(other?),
                    }
                }
                roles.clock = Some(clock);
            }
        }
        Ok(roles)
    }

    /// Among the `columns` that are not `taken`, finds the activity if that is open, and what stands in for it.
    fn guess_activity(
        &mut self,
        log: &Log,
        sample: &Sample<'_>,
        mut columns: Vec<usize>,
        taken: &[usize],
    ) {
        columns.retain(|at| !taken.contains(at) && self.order != Some(*at));
        if self.activity.is_none() {
            self.activity = guess::activity(log, sample, &columns);
            self.notes.extend(guessed(log, self.activity.as_slice(), "activity"));
        }
        self.stand_ins = activities_in_other_rows(log, sample, &columns, self.activity);
    }

    /// Takes another column as the activity, unless `options` name it.
    pub fn guess_again(&mut self, log: &Log, activity: Option<usize>, options: &LabelOptions) {
        if options.activity.is_some() || self.is_activity_settled {
            return;
        }
        self.unsay(guessed(log, self.activity.as_slice(), "activity"));
        self.notes.extend(guessed(log, activity.as_slice(), "activity"));
        self.activity = activity;
    }

    /// Drops the note that the columns of `clock` were guessed.
    pub fn take_for_granted(&mut self, log: &Log, clock: &Clock) {
        self.unsay(guessed(log, &Vec::from_iter(clock.own_columns()), "time"));
    }

    fn unsay(&mut self, note: Option<String>) {
        self.notes.retain(|said| Some(said) != note.as_ref());
    }
}

/// The columns of which the first that an event has is its activity, starting with any that is `known`. Those of
/// `rule` are unlikely to be among them.
pub async fn activity_columns(
    log: &Log,
    known: Option<&str>,
    rule: &[usize],
) -> Result<Vec<usize>> {
    let activity = known.map(|name| log.position_of_single(name, "the activity")).transpose()?;
    let (mut roles, (sample, columns)) =
        (Roles { activity, ..Roles::default() }, sampled(log).await);
    let taken = [&guess::time(log, &sample, &columns, rule), rule].concat();
    roles.guess_activity(log, &sample, columns, &taken);
    let mut all = Vec::from_iter(roles.activity);
    if roles.activity.is_some() {
        all.extend(
            roles.activity_elsewhere(log).await.into_iter().filter(|&at| at != log.source()),
        );
    }
    Ok(all)
}

/// The columns that can have a role, and a sample of them.
async fn sampled(log: &Log) -> (Sample<'_>, Vec<usize>) {
    let mut columns = log.selected.clone();
    columns.retain(|&at| !log.columns[at].shape.is_list);
    (Sample::with_values(log, &columns).await, columns)
}

/// For a run that goes on without the times that `error` is about.
pub fn time_warning(error: &Error) -> String {
    format!("{error} (see --time-format and --time)")
}

fn guessed(log: &Log, columns: &[usize], role: &str) -> Option<String> {
    (!columns.is_empty())
        .then(|| format!("took {} as the {role} (see --{role})", listed(log, columns)))
}

fn listed(log: &Log, columns: &[usize]) -> String {
    columns.iter().map(|&at| format!("{:?}", log.columns[at].shape.name)).join(" and ")
}
