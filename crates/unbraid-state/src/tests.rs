//! Runs on the batches of a random log give the cases of one run on all of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, ArrayRef, AsArray, ListBuilder, StringDictionaryBuilder};
use arrow::datatypes::Int32Type;
use itertools::Itertools;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tokio::runtime::Runtime;
use unbraid_core::cases::{Attached, CaseBuffer, Events, Naming, Position, Times, pack_events};
use unbraid_core::{AttributeId, CaseRule, Column, Normalizer, Receiver};
use unbraid_formats::Location;

use crate::{Continuation, Continued, Ledger, NewEvents};

/// The last has lists.
const COLUMNS: [&str; 5] = ["a", "b", "c", "d", "l"];
const RULES: [&str; 13] = [
    "a",
    "l",
    "a OR b OR c",
    "a AND b",
    "a = b",
    "a = l OR c",
    "(a, b) = (c, d)",
    "a = b OR a = c OR (c AND d)",
    "a ATTACH b",
    "a ATTACH b = c ATTACH c = d",
    "a = b ATTACH c ATTACH (c, d) = (d, c) ATTACH l",
    "EACH l",
    "EACH l ATTACH a ATTACH b = c",
];

#[derive(Clone, Debug)]
struct Event {
    cells: [Option<u8>; 4],
    list: Vec<u8>,
    time: i64,
    batch: usize,
}

fn event() -> impl Strategy<Value = Event> {
    let cell = || prop::option::weighted(0.4, 0..9u8);
    let list = prop_oneof![Just(Vec::new()), vec(0..9u8, 1..3)];
    ([cell(), cell(), cell(), cell()], list, 0..60i64, 0..5usize)
        .prop_map(|(cells, list, time, batch)| Event { cells, list, time, batch })
}

fn events(log: &[&Event]) -> Events {
    let texts = StringDictionaryBuilder::<Int32Type>::new;
    let single = |at: usize| {
        let mut cells = texts();
        log.iter().for_each(|it| cells.append_option(it.cells[at].map(|it| it.to_string())));
        Arc::new(cells.finish()) as ArrayRef
    };
    let mut lists = ListBuilder::new(texts());
    log.iter().for_each(|it| lists.append_value(it.list.iter().map(|it| Some(it.to_string()))));
    let arrays = Vec::from_iter((0..4).map(single).chain([Arc::new(lists.finish()) as _]));
    let (normalizer, mut buffer) = (Normalizer::default(), CaseBuffer::default());
    let columns = (0..).zip(&arrays).map(|(id, it)| Column::new(AttributeId(id), it, &normalizer));
    let columns = Vec::from_iter(columns.map(Result::unwrap));
    let times = Times { micros: log.iter().map(|it| it.time).collect(), ..Times::default() };
    if !log.is_empty() {
        let block = pack_events(Position { split: 0, row: 0 }, log.len(), &columns, times).unwrap();
        buffer.absorb(&block).unwrap();
    }
    buffer.finish(None).unwrap()
}

struct Runs {
    ledger: Ledger,
    rule: CaseRule<AttributeId>,
    max_gap: Option<Duration>,
    runtime: Runtime,
    _folder: tempfile::TempDir,
}

impl Runs {
    fn new(rule: &str, max_gap: Option<u64>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let position = |name: &String| COLUMNS.iter().position(|it| it == name).unwrap() as u32;
        Self {
            ledger: Ledger {
                folder: Location::parse(folder.path()).unwrap(),
                run: 1,
                earlier: Vec::new(),
                merges: None,
                next_case: 0,
                retire_after: None,
                is_repeat: false,
            },
            rule: rule.parse::<CaseRule>().unwrap().map(|name| AttributeId(position(name))),
            max_gap: max_gap.map(Duration::from_micros),
            runtime: Runtime::new().unwrap(),
            _folder: folder,
        }
    }

    fn run(&mut self, batch: &[&Event]) -> Continued {
        let columns = (0..).map(AttributeId).zip(COLUMNS.map(String::from)).collect();
        let (events, run) = (&events(batch), u64::from(self.ledger.run));
        let new = NewEvents {
            events,
            rule: &self.rule,
            max_gap: self.max_gap,
            naming: &Naming { columns, with_times: self.max_gap.is_some() },
            mark: &|event| run << 32 | u64::from(event),
            times: [events.micros(); 2],
        };
        let continued =
            Continuation::new(&self.ledger, self.runtime.handle()).finish(&new).unwrap();
        let (update, ledger) = (continued.update.clone().unwrap(), &mut self.ledger);
        ledger.earlier.drain(..update.retired_runs);
        ledger.earlier.push(update.tables);
        (ledger.merges, ledger.next_case, ledger.run) =
            (Some(update.merges), update.next_case, ledger.run + 1);
        continued
    }

    fn merges(&self) -> BTreeMap<String, Vec<String>> {
        let file = self.ledger.merges.as_ref().unwrap().read(&self.ledger.folder);
        let reader = ParquetRecordBatchReader::try_new(self.runtime.block_on(file).unwrap(), 1000);
        let mut merges = BTreeMap::<_, Vec<_>>::new();
        for batch in reader.unwrap().map(Result::unwrap) {
            let [old, new] = [0, 1].map(|at| batch.column(at).as_string::<i32>());
            for row in 0..old.len() {
                merges
                    .entry(old.value(row).to_owned())
                    .or_default()
                    .push(new.value(row).to_owned());
            }
        }
        merges
    }
}

/// The ids of each event's cases, and its id as an attached event.
fn labels(continued: &Continued) -> impl Iterator<Item = (Vec<String>, Option<String>)> {
    (0..continued.attached.cases.0.len() as u32).map(|event| {
        let cases = continued.attached.cases_of(event).map(|case| continued.names[&case].clone());
        (cases.collect(), continued.attached_ids.get(&event).cloned())
    })
}

/// The events of each case.
fn members<T: Ord>(cases: impl Iterator<Item = Vec<T>>) -> BTreeSet<BTreeSet<usize>> {
    let mut members = BTreeMap::<T, BTreeSet<_>>::new();
    for (event, own) in cases.enumerate() {
        own.into_iter().for_each(|case| _ = members.entry(case).or_default().insert(event));
    }
    members.into_values().collect()
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn batches_with_their_merges_give_the_cases_of_one_run(
        log in vec(event(), 0..40),
        rule in select(&RULES[..]),
        max_gap in prop::option::weighted(0.4, 0..20u64),
    ) {
        let (log, mut runs) = (Vec::from_iter(log.iter().sorted_by_key(|it| it.batch)), Runs::new(rule, max_gap));
        let mut written = Vec::new();
        for batch in 0..5 {
            let continued = runs.run(&Vec::from_iter(log.iter().copied().filter(|it| it.batch == batch)));
            let merges = runs.merges();
            prop_assert!(labels(&continued).flat_map(|it| it.0).all(|id| !merges.contains_key(&id)));
            written.extend(labels(&continued));

            let now = |id: &String| merges.get(id).cloned().unwrap_or(vec![id.clone()]);
            let current = written.iter().map(|(cases, own)| {
                let moved = own.as_ref().and_then(|own| merges.get(own).cloned());
                moved.unwrap_or(cases.iter().flat_map(now).collect())
            });
            let whole: Attached = events(&log[..written.len()]).attached(&runs.rule, runs.max_gap).unwrap();
            let expected = (0..written.len() as u32).map(|event| Vec::from_iter(whole.cases_of(event)));
            prop_assert_eq!(members(current), members(expected));
        }
    }
}

fn one(a: Option<u8>, b: Option<u8>, time: i64) -> Event {
    Event { cells: [a, b, None, None], list: Vec::new(), time, batch: 0 }
}

#[test]
fn the_older_id_survives_each_merge() {
    let mut runs = Runs::new("a OR b", None);
    runs.run(&[&one(None, Some(9), 0)]);
    runs.run(&[&one(Some(2), None, 2), &one(Some(1), None, 1)]);
    runs.run(&[&one(Some(1), Some(5), 3), &one(Some(2), Some(5), 3)]);
    assert_eq!(runs.merges(), [("a=2".to_owned(), vec!["a=1".to_owned()])].into());
    runs.run(&[&one(Some(2), Some(9), 4)]);
    assert_eq!(
        runs.merges(),
        ["a=1", "a=2"].map(|old| (old.to_owned(), vec!["b=9".to_owned()])).into()
    );
}

#[test]
fn a_case_is_retired_by_its_last_event_and_not_by_its_first() {
    let mut runs = Runs::new("a OR b", None);
    runs.ledger.retire_after = Some(Duration::from_micros(25));
    runs.run(&[&one(Some(1), Some(1), 0), &one(Some(2), Some(2), 0)]);
    for day in 1..20 {
        // One run has only dates that are far too late.
        let time = if day == 9 { 9999 } else { 10 * day };
        runs.run(&[&one(None, Some(1), time), &one(None, Some(day as u8 + 100), time)]);
        assert!(runs.ledger.earlier.len() <= 6);
    }
    let batch = [one(Some(1), None, 200), one(None, Some(2), 200), one(Some(7), Some(118), 200)];
    let ids = Vec::from_iter(labels(&runs.run(&Vec::from_iter(&batch))).flat_map(|it| it.0));
    assert_eq!(ids, ["a=1", "b=2", "b=118"]);
}

#[test]
fn an_id_that_comes_back_leaves_the_merges_of_its_retired_case_alone() {
    let mut runs = Runs::new("a OR b", None);
    runs.ledger.retire_after = Some(Duration::from_micros(25));
    runs.run(&[&one(Some(1), Some(1), 0), &one(Some(2), Some(2), 0)]);
    runs.run(&[&one(Some(1), Some(2), 1)]);
    for day in 10..13 {
        runs.run(&[&one(Some(day), None, 10 * i64::from(day))]);
    }
    let again = labels(&runs.run(&[&one(Some(2), Some(4), 130)])).next().unwrap().0.remove(0);
    runs.run(&[&one(Some(12), Some(4), 131)]);
    let row = |old: &str, new: &str| (old.to_owned(), vec![new.to_owned()]);
    assert!(again.starts_with("a=2~"), "{again}");
    assert_eq!(runs.merges(), [row("a=2", "a=1"), row(&again, "a=12")].into());
}
