//! Every number that decides how a rule ranks or whether it convinces. The limits of the search, which only save
//! time, stand beside the steps that they limit.

/// A rule must save so many bits more than it costs. Chance saves that many once in 128 logs.
pub(crate) const SURE: f64 = 7.0;
/// Fewer events than this leave too few swaps within one activity to show an order. If their cases are single runs, the
/// test then takes their chain against that of events that are all shuffled.
pub(crate) const FEW_EVENTS: usize = 100;
/// So many standard deviations are taken off a saving that was measured against shuffled cases.
pub(crate) const DEVIATIONS: f64 = 2.0;
/// Of the pairs of events that a rule joins, this share must be shown to be of one run. With no pair missed, that is
/// an F1 of 0.82.
pub const PRECISE: f64 = 0.7;
/// What counts of that share if only the times show it. A batch is as brief as a case, so this is the weaker sign.
pub(crate) const BY_TIME_ALONE: f64 = 0.5;
/// Such a rule must also save so many bits on each of its events. The drift of a batch's activities saves less.
pub(crate) const REGULAR: f64 = 0.15;
/// With no activity, the events of a case must be closer than by chance by so many bits, which is eight times.
pub(crate) const CLOSE: f64 = 3.0;
/// What agreement in another column, or a pointer to another event, saves at most on a step of a case. With more, a
/// column with many values would outweigh all else.
pub(crate) const LINK: f64 = 2.0;
/// The first rule must give this share of the events a partner. Fewer are a detail of the log, and not its cases.
pub(crate) const COVERAGE: f64 = 1.0 / 3.0;
/// What counts of the score of times, amounts and sentences. They often all but name a case, beside the id that does.
pub(crate) const NOT_AN_ID: f64 = 0.8;
/// A longer rule must score so many times as much as its part. Two samples of one rule differ by about that.
pub(crate) const MARGIN: f64 = 1.03;
/// Another column replaces the likeliest activity if it says so many times as much. Any column that follows the
/// activity and has more values says somewhat more.
pub(crate) const BETTER_ACTIVITY: f64 = 3.0;
/// A share of the events or of the steps that is this small may be noise, such as a missing id or a late row.
pub(crate) const NOISE: f64 = 0.05;
