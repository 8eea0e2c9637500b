//! From the cells of a rule to edges between events.

use super::scatter::BOTH;
use super::shuffle_file::{Kind, ShuffleReader, ShuffleWriter, number};
use super::{CaseTally, Purpose, Receipt, SplitLayout, Store, Task};
use crate::texts::{Text, TextReader, TextWriter};
use crate::values::{Interner, ValueId};
use crate::{Error, Result};

/// The cells are not kept, so a value may be in any number of them. If they have sides, a first reading finds the values that are on both.
/// The events of a value become a path and not a star, which would send all their edges to one task.
pub(super) fn link(task: &Task, store: &dyn Store) -> Result<Receipt> {
    let Task { shape, inboxes: [cells, _], .. } = task;
    let (mut values, mut held) = (Interner::default(), Vec::new());
    if task.has_sides {
        read_cells(shape, cells, store, &mut values, |value, _, sides, _| {
            held.resize(held.len().max(value.index() + 1), 0u8);
            held[value.index()] |= sides as u8;
            Ok(())
        })?;
    }
    let mut last_holder = vec![u64::MAX; held.len()];
    let mut edges = ShuffleWriter::new(*shape, 0, Kind::Edges);
    read_cells(shape, cells, store, &mut values, |value, event, sides, _| {
        last_holder.resize(last_holder.len().max(value.index() + 1), u64::MAX);
        let is_shared = sides == BOTH || u64::from(held[value.index()]) == BOTH;
        let last = if is_shared { &mut last_holder[value.index()] } else { &mut { u64::MAX } };
        match std::mem::replace(last, event) {
            // A loop makes a node of an event that may get no other edge.
            u64::MAX if sides == BOTH || !is_shared && shape.purpose == Purpose::Labels => {
                edges.send(store, [event, event])
            }
            u64::MAX => Ok(()),
            last => {
                edges.send(store, [event, last]).and_then(|()| edges.send(store, [last, event]))
            }
        }
    })?;
    Ok(Receipt { shuffle_files: edges.finish(store)?, ..Receipt::default() })
}

/// Gives each event the first that holds its value.
pub(super) fn group(task: &Task, store: &dyn Store) -> Result<Receipt> {
    let Task { shape, inboxes: [cells, _], .. } = task;
    // The first event and the size of each.
    let (mut values, mut groups) = (Interner::default(), Vec::<[u64; 2]>::new());
    read_cells(shape, cells, store, &mut values, |value, event, _, _| {
        groups.resize(groups.len().max(value.index() + 1), [event, 0]);
        let [first, size] = &mut groups[value.index()];
        (*first, *size) = (event.min(*first), *size + 1);
        Ok(())
    })?;
    let (mut cases, mut tally) = (ShuffleWriter::new(*shape, 0, Kind::Cases), CaseTally::default());
    if shape.purpose != Purpose::Count {
        read_cells(shape, cells, store, &mut values, |value, event, _, _| {
            cases.send(store, [event, groups[value.index()][0]])
        })?;
    }
    tally.add_whole(groups.iter().copied(), shape.drawn);
    Ok(Receipt { shuffle_files: cases.finish(store)?, tally })
}

/// Calls `visit(value, event, sides, text)`, where the text has the number of its term in front.
pub(super) fn read_cells(
    shape: &SplitLayout,
    cells: &ShuffleReader,
    store: &dyn Store,
    values: &mut Interner,
    mut visit: impl FnMut(ValueId, u64, u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let (width, mut ids) = (shape.number_bytes(), Vec::new());
    cells.read_bytes(store, |bytes| {
        let mut reader = TextReader::new(&bytes);
        while !reader.is_done() {
            let (mut texts, mut events) = (TextWriter::with_capacity(64 << 10), Vec::new());
            while !reader.is_done() && events.len() < 1 << 12 {
                let Text { len, onwards } = reader.read()?;
                let len = len.checked_sub(width).ok_or(Error::DamagedBlock)?;
                events.push(number(onwards, width));
                texts.push_text(Text { len, onwards: &onwards[width..] });
            }
            values.intern(&texts.view(), &mut ids)?;
            (ids.iter().zip(events).zip(texts.iter()))
                .try_for_each(|((&id, event), text)| visit(id, event >> 2, event & BOTH, text))?;
        }
        Ok(())
    })
}
