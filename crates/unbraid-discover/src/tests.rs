//! Small logs, each with one trap.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray};
use arrow::datatypes::Int32Type;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unbraid_core::cases::{CaseBuffer, NO_TIME, Position, Times, pack_events};
use unbraid_core::filter::{Profile, ValueTable, shard_values};
use unbraid_core::{Column, Normalizer, Receiver};

use super::distributed::tests::across_tasks;
use super::*;
use unbraid_core::random::Random;

type Row = BTreeMap<&'static str, String>;
type Texts = DictionaryArray<Int32Type>;

fn columns<'a>(arrays: &'a [ArrayRef], normalizer: &'a Normalizer) -> Vec<Column<'a>> {
    let column =
        |(id, array): (_, &'a ArrayRef)| Column::new(AttributeId(id), array, normalizer).unwrap();
    (0..).zip(arrays).map(column).collect()
}

fn absorbing<R: Receiver>(blocks: impl Iterator<Item = Vec<u8>>) -> R {
    let mut receiver = R::default();
    blocks.for_each(|block| receiver.absorb(&block).unwrap());
    receiver
}

/// Events with the second at which each happens. The column `step` is the activity.
struct Log {
    rows: Vec<(usize, Row)>,
    random: Random,
    /// Whether those seconds are known, and not only the order of the rows.
    has_times: bool,
}

const STEPS: [&str; 4] = ["open", "check", "send", "close"];

impl Log {
    fn new(seed: u64) -> Self {
        Self { rows: Vec::new(), random: Random::new(seed), has_times: false }
    }

    /// Adds cases that overlap in time. `cells` is given a case and a step of it.
    fn with(
        mut self,
        cases: usize,
        steps: &[&str],
        mut cells: impl FnMut(usize, usize) -> Vec<(&'static str, String)>,
    ) -> Self {
        for case in 0..cases {
            let mut time = 100 * case;
            for (at, step) in steps.iter().enumerate() {
                time += 1 + self.random.below(400);
                let row = cells(case, at).into_iter().chain([("step", (*step).to_owned())]);
                self.rows.push((time, row.collect()));
            }
        }
        self.rows.sort_by_key(|row| row.0);
        self
    }

    /// Adds a column of so many random values.
    fn with_noise(mut self, column: &'static str, prefix: &str, values: usize) -> Self {
        for (_, row) in &mut self.rows {
            row.insert(column, format!("{prefix}{}", 1 + self.random.below(values)));
        }
        self
    }

    fn with_row_numbers(mut self) -> Self {
        (1..).zip(&mut self.rows).for_each(|(n, row)| drop(row.1.insert("row", n.to_string())));
        self
    }

    fn without(mut self, column: &str) -> Self {
        self.rows.iter_mut().for_each(|row| drop(row.1.remove(column)));
        self
    }

    fn shuffled(mut self) -> Self {
        let places: Vec<_> = (0..self.rows.len() as u32).collect();
        self.random.shuffle(&mut self.rows, &places);
        self
    }

    fn names(&self) -> Vec<&'static str> {
        self.rows.iter().flat_map(|row| row.1.keys().copied()).unique().sorted().collect()
    }

    fn arrays(&self) -> Vec<ArrayRef> {
        let column = |name| {
            let cells = self.rows.iter().map(|(_, row)| row.get(name).map_or("", |cell| cell));
            Arc::new(Texts::from_iter(cells)) as ArrayRef
        };
        self.names().into_iter().map(column).collect()
    }

    /// An event at the second 0 has no time.
    fn micros(&self) -> Vec<i64> {
        let seconds = self.rows.iter().filter(|_| self.has_times).map(|row| row.0 as i64);
        seconds.map(|second| if second == 0 { NO_TIME } else { second * 1_000_000 }).collect()
    }

    fn spec(&self) -> SearchSpec {
        let (all, names, normalizer) = (self.arrays(), self.names(), Normalizer::default());
        let shards = shard_values(0, self.rows.len(), &columns(&all, &normalizer), 1).unwrap();
        let mut table: ValueTable = absorbing(shards.into_iter().map(|(_, block)| block));
        let profile = Profile::new(names.len(), vec![table.finish().unwrap()]).unwrap();
        let mut spec = SearchSpec::new(&profile, &vec![Hint::default(); names.len()]);
        let step = names.iter().position(|&name| name == "step");
        if let Some(at) = step {
            spec.activity = ActivityChoice::Given(AttributeId(at as u32));
        }
        spec
    }

    /// The events arrive in blocks of so many, last first.
    fn search(&self, spec: &SearchSpec, block: usize) -> Discovered {
        let (all, micros, normalizer) = (self.arrays(), self.micros(), Normalizer::default());
        let blocks = self.rows.chunks(block).enumerate().rev().map(|(split, rows)| {
            let first = Position { split: split as u32, row: 0 };
            let arrays = Vec::from_iter(all.iter().map(|it| it.slice(split * block, rows.len())));
            let micros = micros.chunks(block).nth(split).unwrap_or_default().to_vec();
            let times = Times { micros, ..Times::default() };
            pack_events(first, rows.len(), &columns(&arrays, &normalizer), times).unwrap()
        });
        discover(&mut absorbing::<CaseBuffer>(blocks).finish(None).unwrap(), spec).unwrap()
    }

    /// What one task finds, which many tasks must find too.
    fn discover(&self, block: usize) -> (Discovered, Vec<&'static str>) {
        let (spec, names) = (self.spec(), self.names());
        let found = self.search(&spec, block);
        assert_eq!(across_tasks(&self.arrays(), &self.micros(), &spec).unwrap().discovered, found);
        (found, names)
    }

    /// The rules that convince, each with its cases and the ranks of those that it nests inside.
    fn views(&self) -> Vec<String> {
        let (found, names) = self.discover(1000);
        let show = |view: &View| {
            let inside: String = view.inside.iter().map(|at| format!(" in {}", at + 1)).collect();
            format!(
                "{}: {}{inside}",
                view.rule.map(|id| names[id.index()].to_owned()),
                view.sizes.cases
            )
        };
        found.views.iter().filter(|view| view.doubt.is_none()).map(show).collect()
    }
}

fn id(column: &'static str, number: usize) -> (&'static str, String) {
    (column, format!("{column}-{number}"))
}

fn number(column: &'static str, number: usize) -> (&'static str, String) {
    (column, (number + 1).to_string())
}

fn keyed(cases: usize, steps: &[&str]) -> Log {
    Log::new(1).with(cases, steps, |case, _| vec![id("key", case)])
}

#[test]
fn a_column_that_gives_the_activity_away_is_no_case() {
    let cells =
        |case: usize, step: usize| vec![id("key", case), id("message", 100 * step + case % 30)];
    let log = Log::new(1).with(300, &STEPS, cells);
    assert_eq!(log.views(), ["key: 300"]);
    assert_eq!(log.without("key").views(), [""; 0]);
}

#[test]
fn which_cells_are_filled_is_no_case() {
    let mut random = Random::new(2);
    let cells = |_, step| Vec::from_iter((step < 2).then(|| id("early", random.below(150))));
    assert_eq!(Log::new(1).with(300, &STEPS, cells).views(), [""; 0]);
}

#[test]
fn handed_on_ids_are_not_glued_through_customers_or_numbers() {
    let cells = |case, step| match step {
        0 => vec![id("quote", case), id("customer", case / 3)],
        1 => vec![id("quote", case), id("order", case), id("customer", case / 3)],
        2 => vec![id("order", case), number("invoice", case)],
        _ => vec![number("paid", case)],
    };
    let log = Log::new(1).with(300, &STEPS, cells).with_row_numbers().with_noise("size", "", 300);
    assert_eq!(log.views()[0], "invoice = paid OR order OR quote: 300 in 2");
}

#[test]
fn an_order_ranks_above_its_customer_and_its_parcels() {
    let steps = ["order", "approve", "pack", "ship", "sign", "pack", "ship", "sign", "bill"];
    let cells = |case, step: usize| {
        let parcel = (2..8).contains(&step).then(|| id("parcel", 2 * case + step / 5));
        let order = (step < 3 || step % 3 == 2).then(|| id("order", case));
        parcel.into_iter().chain(order).collect()
    };
    let views = Log::new(1).with(200, &steps, cells).views();
    assert_eq!(views, ["order OR parcel: 200", "parcel: 400 in 1"]);

    let cells = |case, _| vec![id("order", case), id("customer", case % 100)];
    assert_eq!(Log::new(1).with(300, &STEPS, cells).discover(1000).0.views[0].inside, [1]);
}

#[test]
fn reused_ids_are_qualified() {
    let twice = |case, _| vec![number("pid", case / 5), id("host", case % 5)];
    assert_eq!(Log::new(1).with(400, &STEPS, twice).views()[0], "pid AND host: 400 in 2");
    let thrice =
        |case, _| vec![number("n", case % 30), id("host", case / 30 % 4), id("year", case / 120)];
    assert!(
        Log::new(1).with(360, &STEPS, thrice).views()[0].starts_with("n AND host AND year: 360")
    );
    let spans = |case: usize, step: usize| {
        let span = 4 * (case / 5) + step;
        let parent = (step > 0).then(|| id("span", span - 1).1).map(|span_id| ("parent", span_id));
        [id("span", span), id("host", case % 5)].into_iter().chain(parent).collect()
    };
    assert!(
        Log::new(1).with(400, &STEPS, spans).views()[0]
            .starts_with("(parent, host) = (span, host): 400")
    );
}

#[test]
fn the_services_of_a_request_are_one_case() {
    let steps = ["receive", "query", "reply"].repeat(3);
    let cells =
        |case: usize, step: usize| vec![id("request", case), id("service", (case + step / 3) % 8)];
    assert_eq!(Log::new(1).with(600, &steps, cells).views()[0], "request: 600");
}

#[test]
fn the_items_of_a_document_are_cases() {
    let cells = |case: usize, _| {
        vec![id("document", case / 3), number("item", case % 3 * (1 + case / 3 % 4))]
    };
    assert!(Log::new(1).with(900, &STEPS, cells).views()[0].starts_with("document AND item: 900"));
}

#[test]
fn an_owner_ranks_below_its_cases_without_an_activity() {
    let mut random = Random::new(2);
    let users: Vec<_> = (0..600).map(|_| random.below(200)).collect();
    let cells = |case: usize, step| {
        [id("user", users[case])].into_iter().chain((step > 0).then(|| id("visit", case))).collect()
    };
    assert_eq!(Log::new(1).with(600, &STEPS, cells).without("step").views()[0], "visit: 600 in 2");
}

#[test]
fn start_and_complete_do_not_halve_a_case() {
    let steps = STEPS.map(|step| [step; 2]).concat();
    let cells = |case, step: usize| {
        vec![id("key", case), ("phase", ["start", "complete"][step % 2].into())]
    };
    assert_eq!(Log::new(1).with(200, &steps, cells).views(), ["key: 200"]);
}

#[test]
fn two_processes_are_offered_together_and_apart() {
    let log = Log::new(1).with(300, &STEPS, |case, _| vec![number("order", case)]);
    let log = log.with(300, &["ask", "answer"], |case, _| vec![number("ticket", case)]);
    assert_eq!(log.views(), ["order OR ticket: 600", "order: 300", "ticket: 300"]);
}

#[test]
fn rules_with_the_same_cases_are_one_and_an_id_stands_for_them() {
    let cells = |case: usize, _| vec![("amount", format!("{case}.50")), id("key", case)];
    let (found, _) = Log::new(1).with(100, &STEPS, cells).discover(1000);
    assert_eq!(found.views[0].rule, CaseRule::key(AttributeId(1)));
    assert_eq!(found.views[0].same, [CaseRule::key(AttributeId(0))]);
}

#[test]
fn cases_of_two_to_a_thousand_events_are_found() {
    assert_eq!(keyed(200, &STEPS[..2]).views(), ["key: 200"]);
    let cycle: Vec<_> = STEPS.into_iter().cycle().take(1000).collect();
    assert_eq!(keyed(8, &[&["start"], &cycle[..], &["stop"]].concat()).views(), ["key: 8"]);
    // With no start or end of its own, it may as well be a customer with one order after another.
    assert_eq!(keyed(8, &cycle).views(), [""; 0]);
    assert_eq!(
        keyed(20, &[&["open"][..], &["work"; 998], &["close"]].concat()).views(),
        ["key: 20"]
    );
}

#[test]
fn cases_that_are_too_long_for_a_sample_are_found() {
    let steps = [&["start"][..], &["read", "write"].repeat(12_000), &["stop"]].concat();
    assert_eq!(keyed(8, &steps).views(), ["key: 8"]);
}

#[test]
fn attributes_that_single_out_cases_are_no_id() {
    let mut random = Random::new(2);
    let drawn = Vec::from_iter((0..600).map(|_| [random.below(150), random.below(40)]));
    let cells =
        |case: usize, _| vec![id("customer", drawn[case][0]), id("product", drawn[case][1])];
    let (found, _) = Log::new(1).with(600, &STEPS, cells).discover(1000);
    assert_eq!(
        (found.views[0].shape, found.views[0].doubt),
        (Shape::Conjunction, Some(Doubt::Coincidence))
    );
}

#[test]
fn cases_are_found_with_no_order_or_no_activity() {
    assert_eq!(keyed(200, &STEPS).shuffled().views(), ["key: 200"]);
    let log = keyed(200, &STEPS).without("step").with_noise("user", "u", 20);
    assert_eq!((log.views(), log.discover(1000).0.by_activity), (vec!["key: 200".into()], false));
    let cells = |case: usize, step: usize| {
        let parent = (step > 0).then(|| ("parent", id("span", 4 * case).1));
        [id("span", 4 * case + step)].into_iter().chain(parent).collect()
    };
    let log = Log::new(1).with(200, &STEPS, cells).without("step").shuffled();
    assert_eq!(log.views(), ["parent = span: 200"]);
}

#[test]
fn the_activity_is_the_column_with_an_order() {
    let cells = |case, step| vec![id("key", case), id("state", step), number("count", step)];
    let log = Log::new(1).with(200, &STEPS, cells).without("step").with_noise("colour", "", 16);
    let (found, names) = log.discover(1000);
    assert_eq!(names[found.activity.unwrap().index()], "state");

    // Nor is it an id that counts up on each host.
    let cells = |case, _| vec![number("pid", case / 12), id("host", case % 12)];
    assert!(Log::new(1).with(400, &STEPS[..2], cells).views()[0].starts_with("pid AND host: 400"));
}

#[test]
fn a_sampled_result_does_not_depend_on_the_blocks() {
    let cells =
        |case, _| vec![number("pid", case / 5), id("host", case % 5), id("user", case % 77)];
    let log = Log::new(1).with(8000, &STEPS, cells).with_row_numbers();
    let (found, _) = log.discover(32_000);
    assert_eq!(found.views[0].commonest.as_ref().unwrap().cases, 8000);
    assert_eq!(found, log.discover(777).0);
}

#[test]
fn an_excerpt_is_a_small_part_of_a_long_log() {
    let cells = |case: usize, step: usize| {
        let order = if case % 50 == 7 { ("order", "NULL".into()) } else { id("order", case) };
        let parent = (step > 0).then(|| ("parent", id("span", 4 * case).1));
        [order, id("span", 4 * case + step)].into_iter().chain(parent).collect()
    };
    let log = Log { has_times: true, ..Log::new(1) }.with(100_000, &STEPS, cells).shuffled();
    let spec = log.spec();
    let outcome = across_tasks(&log.arrays(), &log.micros(), &spec).unwrap();
    assert_eq!(outcome.discovered, log.search(&spec, 50_000));
    assert_eq!(outcome.discovered.views[0].commonest.as_ref().unwrap().cases, 100_000);
    assert!(outcome.excerpt < 100_000, "{}", outcome.excerpt);
}

#[test]
fn a_giant_has_its_sequence_across_tasks() {
    let steps = [&["start"][..], &["read", "write"].repeat(110_000), &["stop"]].concat();
    let (found, _) = keyed(3, &steps).discover(50_000);
    let commonest = found.views[0].commonest.as_ref().unwrap();
    assert_eq!((commonest.cases, commonest.events), (3, 220_002));
}

/// Each of so many `cases` has a minute to itself, and the `cells` of its number.
fn in_turn(seed: u64, cases: usize, cells: impl Fn(usize, &mut Random) -> Row) -> Log {
    let mut log = Log { has_times: true, ..Log::new(seed) };
    for case in 0..cases {
        let (cells, start) = (cells(case, &mut log.random), 1 + 60 * case);
        for (at, step) in STEPS.into_iter().enumerate() {
            let row = cells.clone().into_iter().chain([("step", step.to_owned())]).collect();
            log.rows.push((start + 20 * at + log.random.below(9), row));
        }
    }
    log
}

#[test]
fn a_gap_is_found_across_tasks() {
    let mut log = in_turn(1, 12_000, |case, _| [id("pid", case % 400)].into());
    // These have no time.
    log.rows.iter_mut().skip(2).step_by(404).for_each(|row| row.0 = 0);
    let (found, _) = log.discover(1000);
    assert!(found.views[0].gap.is_some());
    assert_eq!(found.views[0].sizes.cases, 12_000);
}

#[test]
fn an_id_beats_a_gap_that_only_comes_near_it() {
    for seed in 0..8 {
        let cells = |case, random: &mut Random| {
            [id("session", case), id("user", random.below(4000))].into()
        };
        let log = in_turn(seed, 20_000, cells);
        let found = log.search(&log.spec(), 10_000);
        assert_eq!((found.views[0].gap, found.views[0].sizes.cases), (None, 20_000), "{seed}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_log_has_finite_scores_in_order(
        rows in proptest::collection::vec(["[a-c]?", "[0-9]?", "[0-9]?", "(x[0-9]{1,2})?", "(x[0-9])?"], 1..120),
    ) {
        let row = |cells: [String; 5]| (0, ["step", "a", "b", "c", "d"].into_iter().zip(cells).collect());
        let log = Log { rows: rows.into_iter().map(row).collect(), ..Log::new(1) };
        let views = log.discover(50).0.views;
        prop_assert!(views.iter().all(|view| view.score.is_finite() && view.score >= 0.0));
        prop_assert!(views.is_sorted_by_key(|view| view.doubt.is_some()));
    }

    /// With placeholders, ties, missing times, a file that is read backwards, and an activity in two columns.
    #[test]
    fn many_tasks_find_what_one_does(
        rows in proptest::collection::vec(
            (0..4usize, ["[a-c]?", "[d-e]?", "[0-9]{0,2}", "[0-9]{1,2}|NULL", "(x[0-9]{1,2})?", "x[0-9]|-"]),
            2..300,
        ),
        is_reversed: bool,
    ) {
        let names = ["step", "text", "a", "b", "c", "d"];
        let row = |(time, cells): (_, [String; 6])| (time, names.into_iter().zip(cells).collect());
        let log = Log { rows: rows.into_iter().map(row).collect(), has_times: true, ..Log::new(1) };
        let (mut spec, events) = (log.spec(), log.rows.len() as u32);
        spec.files = vec![(events / 2..events, is_reversed), (0..events / 2, false)];
        spec.stand_ins = vec![AttributeId(5)];
        let outcome = across_tasks(&log.arrays(), &log.micros(), &spec).unwrap();
        prop_assert_eq!(outcome.discovered, log.search(&spec, 50));
    }

    #[test]
    fn random_columns_give_no_case(seed: u64, events in 2..400usize, values in [2..400usize, 2..400]) {
        let log = Log::new(seed).with(events, &["x"], |_, _| Vec::new()).with_row_numbers();
        let log = log.with_noise("step", "s", 6).with_noise("a", "", values[0]).with_noise("b", "", values[1]);
        let log = log.with_noise("c", "v", values[0]).with_noise("d", "v", values[1]);
        prop_assert_eq!(log.views(), [""; 0]);
    }
}

/// The times at which a counter gives out its numbers, about so many seconds apart.
fn ticks(random: &mut Random, count: usize, first: usize, pace: usize) -> Vec<usize> {
    let tick = |now: &mut usize, _| {
        *now += random.below(2 * pace + 1);
        Some(*now)
    };
    (0..count).scan(first, tick).collect()
}

/// Whether a number is found to be a case. It has two events from each of its two `times`, in one of these `columns` each.
fn is_joined((columns, has_times): Sides, times: [&[usize]; 2], customers: usize) -> bool {
    let mut log = Log { has_times, ..Log::new(1) };
    for (case, (first, second)) in times[0].iter().zip(times[1]).enumerate() {
        let customer = id("customer", log.random.below(customers));
        for (at, step) in STEPS.into_iter().enumerate() {
            let row = [number(columns[at / 2], case), ("step", step.to_owned()), customer.clone()];
            log.rows.push(([first, second][at / 2] + at, row.into()));
        }
    }
    log.rows.sort_by_key(|row| row.0);
    let joins = |view: &String| view.contains('=') || view.starts_with("id:");
    log.views().first().is_some_and(joins)
}

/// The columns of two sides, and whether the log has times.
type Sides = ([&'static str; 2], bool);
const SIDES: [Sides; 4] = [
    (["id", "id"], false),
    (["order", "trip"], false),
    (["id", "id"], true),
    (["order", "trip"], true),
];

#[test]
fn counters_stay_apart_at_any_pace_though_their_numbers_are_used_late() {
    for (seed, columns) in (0..8).zip(SIDES.into_iter().cycle()) {
        for (first, pace) in [(0, 100), (0, 103), (5000, 100), (20_000, 100), (3000, 150)] {
            let random = &mut Random::new(seed);
            let [own, other] = [(0, 100), (first, pace)].map(|(first, pace)| {
                let given = ticks(random, 2000, first, pace);
                Vec::from_iter(given.into_iter().map(|time| time + random.below(200)))
            });
            assert!(!is_joined(columns, [&own, &other], 1), "{seed}: from {first} at {pace}");
        }
    }
}

#[test]
fn counters_stay_apart_though_one_day_drives_both() {
    let in_day = |time: usize| {
        let phase = (time as f64 / 20_000.0 * std::f64::consts::TAU).sin();
        (time as f64 + 2800.0 * phase) as usize
    };
    let with_nights = |time: usize| time + time / 10_000 * 20_000;
    for (seed, columns) in (0..8).zip(SIDES.into_iter().cycle()) {
        for clock in [in_day, with_nights] {
            let random = &mut Random::new(seed);
            let [own, other] = [0, 3000].map(|first| {
                Vec::from_iter(ticks(random, 5000, first, 100).into_iter().map(clock))
            });
            assert!(!is_joined(columns, [&own, &other], 1), "{seed}");
        }
    }
}

#[test]
fn two_timers_stay_apart_though_they_start_together() {
    let timer =
        |first: usize, period: usize| Vec::from_iter((0..2000).map(|tick| first + tick * period));
    for columns in SIDES {
        assert!(!is_joined(columns, [&timer(0, 1000), &timer(50, 1005)], 1), "{columns:?}");
    }
}

#[test]
fn numbers_that_only_one_counter_has_reached_hide_no_drift() {
    let (mut log, random) = (Log::new(1), &mut Random::new(1));
    for (steps, count, pace) in [(&STEPS[..2], 2000, 100), (&STEPS[2..], 400, 150)] {
        for (case, time) in ticks(random, count, 0, pace).into_iter().enumerate() {
            let row = |step: &str| Row::from([number("id", case), ("step", step.to_owned())]);
            log.rows.extend(steps.iter().zip(time..).map(|(step, time)| (time, row(step))));
        }
    }
    log.rows.sort_by_key(|row| row.0);
    assert_eq!(log.views(), [""; 0]);
}

#[test]
fn a_process_whose_lag_wanders_is_no_counter() {
    let random = &mut Random::new(1);
    let starts = ticks(random, 2000, 0, 100);
    let batched = |period: usize, delay: usize| {
        Vec::from_iter(starts.iter().map(|start| (start / period + 1) * period + delay))
    };
    let mut queued = |service: usize| {
        let serve = |free: &mut usize, &start: &usize| {
            *free = start.max(*free) + 2 + random.below(2 * service);
            Some(*free)
        };
        Vec::from_iter(starts.iter().scan(0, serve))
    };
    let (busy, overrun) = (queued(93), queued(120));
    let mut faulty = busy.clone();
    faulty[1000] = starts[1000] - 5;
    let slower = |(case, start): (usize, &usize)| start + 5000 + 6 * case + random.below(400);
    let slower = Vec::from_iter(starts.iter().enumerate().map(slower));
    for columns in SIDES {
        assert!(is_joined(columns, [&starts, &slower], 1), "{columns:?}");
        assert!(is_joined(columns, [&starts, &batched(5000, 3000)], 1), "{columns:?}");
        assert!(is_joined(columns, [&starts, &busy], 1), "{columns:?}");
        assert!(is_joined(columns, [&starts, &faulty], 1), "{columns:?}");
        // A queue that never catches up has a pace of its own, so only its customers tell.
        assert!(!is_joined(columns, [&starts, &overrun], 1), "{columns:?}");
        assert!(is_joined(columns, [&starts, &overrun], 50), "{columns:?}");
    }
}
