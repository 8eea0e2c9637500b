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
mod tally;
mod texts;
mod time;

use itertools::Itertools;

pub use self::guess::activity_with_values;
pub use self::names::{
    ACTIVITY_NAMES, TIME_NAMES, is_named_activity, is_named_id, is_named_time, is_usual,
};
pub use self::peers::Peers;
pub use self::settled::settled_times;
pub use self::spelling::{Histories, HistoryReader, Respelled, ValueCounter, respell};
pub use self::tally::{SerialCounter, TimeCounter, check_times};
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
    /// The columns that stand in for it, in turn, in files that lack it.
    pub stand_ins: Vec<usize>,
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
        let of_rows = options.order.as_ref().filter(|order| log.means_rows(order));
        let given_ties =
            of_rows.map(|order| if order == "rows" { Ties::Kept } else { Ties::Reversed });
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
        let guess_activity = for_mining && roles.activity.is_none() && !roles.is_activity_settled;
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
            _ if roles.is_time_settled => {}
            _ => {
                roles.clock =
                    Some(roles.clock(log, counter, peers, &time, options, time_matters).await?)
            }
        }
        Ok(roles)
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
        self.unsay(guessed(log, &clock.columns(), "time"));
    }

    fn unsay(&mut self, note: Option<String>) {
        self.notes.retain(|said| Some(said) != note.as_ref());
    }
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
