use std::cell::RefCell;
use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::cases::{CaseBuffer, NO_CASE, Position, Quality, Times, pack_events};
use crate::testing::{Batch, absorbing, rule, seeded};
use crate::{AttributeId, CaseRule, Threshold};

#[derive(Default)]
struct Files(RefCell<(usize, HashMap<String, Vec<u8>>)>);

impl Store for Files {
    fn put(&self, bytes: Vec<u8>) -> io::Result<String> {
        let (count, files) = &mut *self.0.borrow_mut();
        *count += 1;
        files.insert(count.to_string(), bytes);
        Ok(count.to_string())
    }

    fn get(&self, name: &str, range: Range<u64>) -> io::Result<Vec<u8>> {
        Ok(self.0.borrow().1[name][range.start as usize..range.end as usize].to_vec())
    }
}

/// Columns are named by their numbers.
fn parsed(rule: &str) -> CaseRule<AttributeId> {
    rule.parse::<CaseRule>().unwrap().map(|name| AttributeId(name[1..].parse().unwrap()))
}

/// Also returns the number of rounds.
fn split(batch: &Batch, rule: &str, memory: u64, purpose: Purpose) -> (Contraction, Files, usize) {
    let (columns, store) = (batch.columns(), Files::default());
    let events = columns[0].rows();
    let shape = SplitLayout::new(events as u64, events as u64, 0, memory, purpose);
    let shape = SplitLayout { shuffle_file_bytes: 3 * events, ..shape };
    let (mut scatter, mut contraction) =
        (Scatter::new(shape, parsed(rule)), Contraction::new(shape));
    scatter.send(&store, 0, events, &columns).unwrap();
    contraction.receive(scatter.finish(&store).unwrap());
    let mut rounds = 0;
    while let Some(Round { tasks, spent, .. }) = contraction.next_round() {
        tasks.iter().for_each(|task| contraction.receive(task.run(&store).unwrap()));
        spent.iter().for_each(|name| drop(store.0.borrow_mut().1.remove(name).unwrap()));
        rounds += 1;
    }
    (contraction, store, rounds)
}

fn logs() -> impl Strategy<Value = Vec<Vec<String>>> {
    (1..200usize, 2..300u32).prop_flat_map(|(events, values)| {
        let cell =
            prop_oneof![1 => Just(String::new()), 4 => (0..values).prop_map(|value| value.to_string())];
        let flag = "[xy]?".prop_map(String::from);
        (vec(vec(cell, events), 3), vec(flag, events))
            .prop_map(|(ids, flags)| [ids, vec![flags]].concat())
    })
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_cases_are_those_of_one_task(
        log in logs(),
        memory in 0..3000u64,
        rule in prop::sample::select(&["c0", "c0 AND c3", "c0 = c1", "c0 OR c1 = c2", "c0 AND c3 OR c2", "(c0, c3) = (c1, c3)"][..]),
    ) {
        let (batch, events) = (Batch::new(&log), log[0].len());
        let block = pack_events(Position { split: 0, row: 0 }, events, &batch.columns(), Times::default());
        let whole = absorbing::<CaseBuffer>([block.unwrap()]).finish(None).unwrap();
        let expected = whole.cases(&parsed(rule), None).unwrap();

        let (mut contraction, store, _) = split(&batch, rule, memory, Purpose::Labels);
        let found = contraction.deliveries().flat_map(|delivery| delivery.read(&store).unwrap());
        let found: Vec<_> = found.map(|case| case.min(NO_CASE.into()) as u32).collect();
        prop_assert_eq!(&found, &expected.0);
        prop_assert_eq!(contraction.tally().sizes(), expected.sizes());

        let (truth, true_store, _) = split(&batch, "c1", memory, Purpose::Labels);
        for (own, other) in Vec::from_iter(contraction.deliveries().zip(truth.deliveries())) {
            contraction.receive(own.cross(&other.read(&true_store).unwrap(), &store).unwrap());
        }
        let pairs = contraction.table_shares().map(|share| share.pairs(&store).unwrap()).sum();
        let quality = Quality::new(&expected, &whole.cases(&parsed("c1"), None).unwrap());
        prop_assert_eq!(contraction.tally().quality(truth.tally(), events as u64, pairs), quality);
    }

    #[test]
    fn the_instances_are_those_of_one_task(log in logs(), memory in 0..3000u64) {
        let (batch, rules) = (Batch::new(&log), [rule(0, 1)]);
        let expected = batch.c2mb(&rules).verify(&rules, Threshold::new(1.0).ok()).unwrap().remove(0);
        for purpose in [Purpose::Count, Purpose::Members] {
            let (contraction, ..) = split(&batch, "c0 = c1", memory, purpose);
            let (sizes, figures) = (contraction.tally().sizes(), expected.figures);
            prop_assert_eq!(sizes.cases, figures.instances);
            prop_assert_eq!(sizes.events, figures.correlated);
            prop_assert_eq!(contraction.tally().non_null, figures.non_null);
        }
    }
}

/// In order, in reverse and scattered, with tasks of one size.
#[test]
fn the_rounds_for_a_chain_grow_with_the_logarithm() {
    for stride in [1, 7919, 79_999] {
        let rounds = [5_000, 20_000, 80_000].map(|events: usize| {
            let ids = (0..events).map(|row| row * stride % events);
            let column =
                |step: usize| ids.clone().map(|id| (id + step).to_string()).collect::<Vec<_>>();
            let batch = Batch::new(&[column(0), column(1)]);
            let (contraction, _, rounds) = split(&batch, "c0 = c1", 60_000, Purpose::Count);
            assert_eq!(contraction.tally().sizes().max, events as u64);
            rounds
        });
        // A level takes two rounds, and about halves a chain.
        assert!(rounds[0] <= 8 && rounds[1] <= 14 && rounds[2] <= 18, "{stride}: {rounds:?}");
    }
}
