//! Every number that decides how a rule ranks or whether it convinces. Those that decide which rules are tried at all
//! stand beside the steps that propose them.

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
/// A rule of times, amounts or sentences stands for the id only if its activities show this share.
pub(crate) const AS_AN_ID: f64 = 0.9;
/// The least precision that a score is given, so that near misses still have an order.
pub(crate) const LEAST_PRECISION: f64 = 0.05;
/// If only the times show its precision, a rule must also save so many bits on each of its events. The drift of a batch's activities saves less.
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
/// A longer rule must score so many times as much as its part, and one with a gap as much as one with none. Two samples of one rule differ by about that.
pub(crate) const MARGIN: f64 = 1.03;
/// Another column replaces the likeliest activity if it says so many times as much. Any column that follows the
/// activity and has more values says somewhat more.
pub(crate) const BETTER_ACTIVITY: f64 = 3.0;
/// A case is a giant if it has most of the links, and is so many times as large as the median case. A sample may well
/// miss it.
pub(crate) const GIANT: f64 = 100.0;
/// Cases are slices of the log if this share of their steps are between neighbours in it. Some rows are always late.
pub(crate) const SLICED: f64 = 0.95;
/// Two counters give their numbers in order, apart from this share of late rows.
pub(crate) const OVERTAKEN: f64 = 0.05;
/// Lags that wander between neighbours may still keep coming back, as after each batch. Over so many stretches a random walk seems to
/// once in a thousand times, by the Cramér–von Mises distribution.
pub(crate) const STRETCHES: usize = 60;
/// For each pause that a gap cuts, at most this many lie within twice or half its length. A customer comes back at any
/// time, but an id is not given out again while it may be in use.
pub(crate) const CLEAR_GAP: f64 = 0.01;
/// A piece of a better rule's cases is a view of its own if it has this share of that rule's score, and a rule that cuts
/// across those if it has the second. Below that, it says little that the better rule does not.
pub(crate) const OWN_VIEW: (f64, f64) = (0.05, 0.5);
/// Two views are rivals if the better has this share of the other's events. With fewer, each tells of its own process.
pub(crate) const SAME_EVENTS: f64 = 0.8;
/// A view is a variation of a better one if it meets this share of that one's cases, one to one.
pub(crate) const SAME_CASES: f64 = 0.9;
/// Cases hold several of another view's if they join so many more each. Missing ids join fewer.
pub(crate) const SEVERAL: f64 = 0.05;
/// They are inside those of another view if at most this share meet two. Placeholders and typing errors cause as many.
pub(crate) const STRAYS: f64 = 0.02;
/// A reference loses its keys if it scores so many times as much without them, which is well over [`MARGIN`].
pub(crate) const WITHOUT_KEYS: f64 = 1.1;
/// Of two columns whose savings as the activity are within this factor, the one that is likelier by its values is taken.
pub(crate) const LIKE_ACTIVITY: f64 = 1.25;
/// An activity may lack so many repeats by luck, times the logarithm of the number of activities that repeat. With
/// that, luck alone stays below [`PRECISE`].
pub(crate) const LUCK: f64 = 1.2;
/// A row has fewer parts than this on average, as an order has items. With more it is a batch of them.
pub(crate) const FEW_PARTS: f64 = 10.0;
/// If those run side by side, such a row is the case if it keeps this share of the score of its parts. Their steps interleave, which halves the
/// saving, and they repeat each other's activities, which halves the precision.
pub(crate) const WHOLE_ROW: f64 = 0.2;
/// Rows are periods if the pause from the last part of one to the first of the next is at most so many times that between
/// two of its own. By chance it is twice as long, and a night makes it longer.
pub(crate) const PERIOD: u64 = 8;
/// A column that is named after a table speaks for a foreign key to it by so many bits, which is enough by itself.
pub(crate) const NAMED: f64 = 16.0;
/// Where other foreign keys are named so, one that is not needs so many bits more.
pub(crate) const UNNAMED: f64 = 6.0;
/// Of two tables that both have a column's values, the smaller is likelier, as if by so many values drawn at random.
/// More would be too sure, since the newest rows of a table are seldom named yet.
pub(crate) const COMPARED_VALUES: usize = 50;
