use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, DictionaryArray, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Field, Int32Type};
use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::bits::BitSet;
use crate::cases::{CaseBuffer, NO_CASE, Position, Quality, Times, pack_events};
use crate::testing::{Batch, absorbing, rule, seeded};
use crate::{AttributeId, CaseRule, Column, Normalizer, Threshold};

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
    scatter.send(&store, 0, events, &columns, None).unwrap();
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
    #![proptest_config(seeded(192))]

    #[test]
    fn the_cases_are_those_of_one_task(
        log in logs(),
        memory in 0..3000u64,
        rule in prop::sample::select(&[
            "c0", "c0 AND c3", "c0 = c1", "c0 OR c1 = c2", "c0 AND c3 OR c2", "(c0, c3) = (c1, c3)",
            "c0 = c1 OR c0", "c1 OR c0 = c1 OR c0", "c0 = c1 OR c0 OR c1 OR c1 = c2", "c0 = c1 OR c1 = c2 OR c0 OR c1 OR c2",
            "(c0, c3) = (c1, c3) OR c0 AND c3 OR c1 AND c3", "(c0, c3) = (c1, c3) OR c0 OR c1",
        ][..]),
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

#[test]
fn a_reference_with_its_keys_sends_each_cell_once() {
    let batch = Batch::new(&[["a", "b", "c", "d"], ["", "a", "x", "x"]]);
    let (contraction, ..) = split(&batch, "c0 = c1 OR c0 OR c1", 1000, Purpose::Labels);
    assert_eq!((contraction.tally().cells, contraction.tally().sizes().cases), (7, 2));
}

/// One list has a value more often than a record can count.
#[test]
fn counts_add_up_to_the_cells_of_each_value() {
    let long = "a text that is too long for a slot";
    let items: DictionaryArray<Int32Type> =
        [vec!["a"; 1000], vec![long, " "]].concat().into_iter().collect();
    let field = Field::new_list_field(items.data_type().clone(), true);
    let ends = OffsetBuffer::from_lengths([999, 3]);
    let lists = ListArray::new(field.into(), ends, Arc::new(items), None);
    let (normalizer, store) = (Normalizer::default(), Files::default());
    let shape = SplitLayout::new(2, 2, 0, 1000, Purpose::Labels);
    let mut scatter = Scatter::new(shape, parsed("c0"));
    scatter
        .send_counts(&store, &[Column::new(AttributeId(0), &lists, &normalizer).unwrap()])
        .unwrap();

    let mut cells = [0; 2];
    let count = |cell: ShardCell<'_>| {
        cells[cell.value as usize] += cell.count();
        Ok(())
    };
    let shards = Exchange::new(shape, [scatter.finish(&store).unwrap()]).shards();
    let texts = shards[0].for_each(&store, count).unwrap().texts(&BitSet::new(2, 0..2)).unwrap();
    assert_eq!([(&*texts[&0], cells[0]), (&*texts[&1], cells[1])], [("a", 1000), (long, 1)]);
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
