//! The hours of the week in which an activity happens.

const HOUR: i64 = 3_600_000_000;
const HOURS: usize = 7 * 24;
/// A quiet hour has at most one in so many of the events of an average one.
const QUIET: u64 = 20;
/// A run of quiet hours is no chance if average ones would have so many events.
const EXPECTED: u64 = 8;

/// The events in each hour of the week.
#[derive(Clone)]
pub(crate) struct Week([u64; HOURS]);

impl Default for Week {
    fn default() -> Self {
        Self([0; HOURS])
    }
}

impl Week {
    pub(crate) fn add(&mut self, micros: i64) {
        self.0[micros.div_euclid(HOUR).rem_euclid(HOURS as i64) as usize] += 1;
    }

    /// `None` if no hours are closed.
    pub(crate) fn calendar(&self) -> Option<Calendar> {
        let events: u64 = self.0.iter().sum();
        let is_quiet = |hour: usize| QUIET * HOURS as u64 * self.0[hour % HOURS] <= events;
        let is_closed = |hour: usize| {
            let before = (1..HOURS).take_while(|back| is_quiet(HOURS + hour - back)).count();
            let run = before + (0..HOURS).take_while(|on| is_quiet(hour + on)).count();
            is_quiet(hour) && run as u64 * events >= EXPECTED * HOURS as u64
        };
        let mut open = [0; HOURS + 1];
        (0..HOURS).for_each(|hour| open[hour + 1] = open[hour] + u8::from(!is_closed(hour)));
        (usize::from(open[HOURS]) < HOURS).then_some(Calendar { open })
    }
}

/// Open and closed hours, the same in each week.
pub(crate) struct Calendar {
    /// The open hours before each hour of the week, and then all.
    open: [u8; HOURS + 1],
}

impl Calendar {
    /// The microseconds from one time to a later one, without the closed hours.
    pub(crate) fn wait(&self, from: i64, to: i64) -> u64 {
        self.clock(to).abs_diff(self.clock(from))
    }

    /// Half of an average day's open time. What has waited through closed hours is taken up within it.
    pub(crate) fn morning(&self) -> u64 {
        u64::from(self.open[HOURS]) * HOUR as u64 / 14
    }

    /// One that stands still in closed hours.
    fn clock(&self, micros: i64) -> i64 {
        let hours = micros.div_euclid(HOUR);
        let hour = hours.rem_euclid(HOURS as i64) as usize;
        let [before, after, week] = [hour, hour + 1, HOURS].map(|at| i64::from(self.open[at]));
        (hours.div_euclid(HOURS as i64) * week + before) * HOUR
            + (after - before) * micros.rem_euclid(HOUR)
    }
}
