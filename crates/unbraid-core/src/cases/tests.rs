use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::testing::{Batch, absorbing, seeded};
use crate::{AttributeId, CaseRule, Receiver};

const NONE: u32 = NO_CASE;

/// The columns are called a, b, c and so on.
fn rule(text: &str) -> CaseRule<AttributeId> {
    text.parse::<CaseRule>().unwrap().map(|name| AttributeId((name.as_bytes()[0] - b'a').into()))
}

/// The events arrive two at a time, last first, and are spilled once.
fn events<S: AsRef<str>>(columns: &[impl AsRef<[S]>], micros: &[i64]) -> Events {
    let count = columns[0].as_ref().len();
    let block = |start: usize| {
        let rows = start..count.min(start + 2);
        let columns: Vec<_> = columns.iter().map(|column| &column.as_ref()[rows.clone()]).collect();
        let micros = micros.get(rows.clone()).unwrap_or_default().to_vec();
        let first = Position { split: start as u32 / 4 * 3, row: start as u32 % 4 };
        let times = Times { micros, ..Times::default() };
        pack_events(first, rows.len(), &Batch::new(&columns).columns(), times).unwrap()
    };
    let mut buffer: CaseBuffer = absorbing((0..count).step_by(2).rev().map(block));
    absorbing::<CaseBuffer>(buffer.spill().unwrap()).finish(Some(&[])).unwrap()
}

#[test]
fn no_partner_is_a_case_and_no_value_is_none() {
    let log = events(&[["1", "2", "3", "", "", "4"], ["root", "1.0", "root", "", "2", ""]], &[]);
    assert_eq!(log.cases(&rule("a = b"), None).unwrap().0, [0, 1, 2, NONE, 1, 5]);
    assert_eq!(log.cases(&rule("a AND b"), None).unwrap().0, [0, 1, 2, NONE, NONE, NONE]);
    assert_eq!(log.splits(), [(0, 0..4), (3, 4..6)]);
}

#[test]
fn an_attached_event_joins_no_cases() {
    // Orders 1 and 2 share the parcel x, whose lorry is k. No order is in the parcel z.
    let orders = ["1", "2", "3", "", "", "", "", ""];
    let parcels = ["x", "x", "y", "x", "y", "z", "", ""];
    let lorries = ["", "", "", "k", "", "", "k", ""];
    let log = events(&[orders, parcels, lorries], &[]);
    let Attached { cases, shared } = log.attached(&rule("a ATTACH b ATTACH c"), None).unwrap();
    assert_eq!(cases.0, [0, 1, 2, NONE, 2, 5, NONE, NONE]);
    assert_eq!(shared, [[3, 0], [3, 1], [6, 0], [6, 1]]);
}

#[test]
fn the_words_of_attachment_are_still_names_of_columns() {
    for text in ["each", "attach OR each", "each = attach", "each AND attach"] {
        let rule: CaseRule = text.parse().unwrap();
        assert!(!rule.attaches(), "{text}");
        assert_eq!(rule.to_string().parse::<CaseRule>().unwrap(), rule);
    }
}

#[test]
fn a_gap_splits_in_the_order_of_time() {
    let log = events(&[["x"; 6]], &[NO_TIME, 100, 0, NO_TIME, 10, 111]);
    let cases = log.cases(&rule("a"), Some(Duration::from_micros(10))).unwrap();
    assert_eq!(cases.0, [0, 1, 0, 0, 0, 5]);
}

#[test]
fn ranks_follow_numbers_or_else_text() {
    let log = events(&[["10", "", "9", "-1.5", "9"], ["10", "", "9", "x", "9"]], &[]);
    assert_eq!(log.ranks(AttributeId(0)), [3, 4, 1, 0, 2]);
    assert_eq!(log.ranks(AttributeId(1)), [0, 4, 1, 3, 2]);
}

#[test]
fn the_linking_values_of_the_largest_case_is_named() {
    let log = events(
        &[["1", "2", "2", "2", "3"], ["x", "y", "y", "y", "y"], ["", "", "", "k", "k"]],
        &[],
    );
    let rule = rule("(a AND b) OR c");
    let cases = log.cases(&rule, None).unwrap();
    let sizes = Sizes { cases: 2, events: 5, single: 1, min: 1, median: 1, max: 4, largest: 1 };
    assert_eq!(cases.sizes(), sizes);
    let value = |id, text: &str| (AttributeId(id), text.to_owned());
    let expected = [
        LinkingValue { value: vec![value(0, "2"), value(1, "y")], cells: 3 },
        LinkingValue { value: vec![value(2, "k")], cells: 2 },
    ];
    assert_eq!(log.linking_values(&rule, &cases, 1).unwrap()[..2], expected);
}

#[test]
fn the_accuracy_of_the_papers_figure_6_is_a_half() {
    let quality = Quality::new(&Cases(vec![0; 4]), &Cases(vec![0, 0, 2, 2]));
    let figures = [quality.accuracy(), quality.precision(), quality.recall(), quality.f1()];
    assert_eq!(figures, [0.5, 1.0 / 3.0, 1.0, 0.5]);
}

/// Holders lie several waves before and after the events that name them, and the keys of a reference come after it.
#[test]
fn a_long_log_has_the_cases_of_its_construction() {
    const COUNT: u32 = 200_003;
    // Each seven steps are a chain, in which the last names no step but shares its name with the one before.
    let step = |event: u32| (u64::from(event) * 7919 % u64::from(COUNT)) as u32;
    let column = |id: fn(u32) -> Option<u32>| {
        (0..COUNT).filter_map(move |event| Some(Cell { event, value: id(step(event))? }))
    };
    let mut log = Events::at(vec![0; COUNT as usize]).unwrap();
    log.values_of((0..COUNT).map(|value| value.to_string())).unwrap();
    log.set(AttributeId(0), column(|step| Some(step - u32::from(step % 7 == 6))));
    log.set(AttributeId(1), column(|step| (1..6).contains(&(step % 7)).then(|| step - 1)));
    log.set(AttributeId(2), column(|step| Some(step / 7 % 1000)));
    log.set(AttributeId(3), column(|step| Some(step / 7000)));

    let grouped = |group: fn(u32) -> u32| {
        let mut firsts = vec![NONE; COUNT as usize];
        let first = |event| {
            let first = &mut firsts[group(step(event)) as usize];
            *first = event.min(*first);
            *first
        };
        Vec::from_iter((0..COUNT).map(first))
    };
    let cases = |text| log.cases(&rule(text), None).unwrap().0;
    assert!(cases("a = b") == grouped(|step| if step % 7 == 6 { step } else { step / 7 * 7 }));
    for text in ["a = b OR a OR b", "a OR a = b", "c AND d", "d AND c"] {
        assert!(cases(text) == grouped(|step| step / 7), "{text}");
    }
}

/// The definition: every pair of events, until nothing changes.
fn naive(columns: &[Vec<String>], rule: &CaseRule<AttributeId>) -> Vec<u32> {
    let count = columns[0].len();
    let tuple = |term: &crate::case_rule::Term<AttributeId>, side, event: usize| {
        let cells = term.side(side).map(|id| &columns[id.index()][event]);
        cells.map(|cell| (!cell.is_empty()).then_some(cell)).collect::<Option<Vec<_>>>()
    };
    let has_value =
        |e| rule.terms().iter().any(|term| tuple(term, 0, e).or(tuple(term, 1, e)).is_some());
    let mut cases: Vec<_> =
        (0..count).map(|e| if has_value(e) { e as u32 } else { NONE }).collect();
    for (x, y) in (0..count.pow(3)).map(|n| (n % count, n / count % count)) {
        if rule
            .terms()
            .iter()
            .any(|term| tuple(term, 0, x).is_some_and(|a| Some(a) == tuple(term, 1, y)))
        {
            let first = cases[x].min(cases[y]);
            (cases[x], cases[y]) = (first, first);
        }
    }
    cases
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn cases_and_quality_follow_their_definitions(
        columns in (1..12usize).prop_flat_map(|rows| vec(vec("[1-4]?", rows), 4)),
        text in "[a-c]( = [a-c])?(( AND | OR )[a-c]( = [a-c])?){0,3}",
    ) {
        let log = events(&columns, &[]);
        let [found, truth] = [&text, "d"].map(|text| log.cases(&rule(text), None).unwrap());
        prop_assert_eq!(&found.0, &naive(&columns, &rule(&text)));

        let count = log.count();
        let together = |Cases(first): &Cases, x: usize, y: usize| x == y || (first[x] == first[y] && first[x] != NONE);
        let matrix = (0..count * count).map(|n| [&found, &truth].map(|cases| together(cases, n % count, n / count)));
        let cells = |wanted: [bool; 2]| matrix.clone().filter(|&pair| pair == wanted).count() as u64;
        let quality = Quality::new(&found, &truth);
        prop_assert_eq!(2 * quality.right_pairs + count as u64, cells([true, true]));
        prop_assert_eq!(2 * (quality.found_pairs - quality.right_pairs), cells([true, false]));
        let right = cells([true, true]) + cells([false, false]);
        prop_assert_eq!(quality.accuracy(), right as f64 / (count * count) as f64);
    }
}
