//! Several files as one sequence, in the order of their times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Source;
use crate::Result;
use crate::run::Run;

/// A file.
pub(crate) struct Input {
    /// Opens it at its start, as often as it is called.
    pub(super) open: Box<dyn Fn() -> Result<Source> + Send>,
    pub(super) reverses_ties: bool,
}

/// At equal times the earlier input goes first.
pub(crate) fn merge(inputs: &[Input], run: &mut Run) -> Result<()> {
    if !run.options.sorts() {
        return interleave(inputs, run);
    }
    // All events wait until the end, so the files can take turns.
    for input in inputs {
        if run.is_stopping() {
            break;
        }
        run.mapper.start_series(input.reverses_ties);
        interleave(std::slice::from_ref(input), run)?;
    }
    run.mapper.start_series(false);
    Ok(())
}

/// A file is open only from its first event to its last, so there may be thousands.
fn interleave(inputs: &[Input], run: &mut Run) -> Result<()> {
    let mut queue = BinaryHeap::new();
    for (at, Input { open, .. }) in inputs.iter().enumerate() {
        queue.push(Reverse((if inputs.len() > 1 { open()?.peek()? } else { None }, at)));
    }
    let mut sources: Vec<Option<Source>> = inputs.iter().map(|_| None).collect();
    while let Some(Reverse((_, at))) = queue.pop() {
        let (mut source, mut has_more) = match sources[at].take() {
            Some(source) => (source, true),
            None => {
                let mut source = (inputs[at].open)()?;
                let has_more = source.advance(run)?;
                (source, has_more)
            }
        };
        while has_more && queue.peek().is_none_or(|next| (source.time(), at) < next.0) {
            if run.is_stopping() {
                return Ok(());
            }
            source.hand_over(run)?;
            has_more = source.advance(run)?;
        }
        if has_more {
            queue.push(Reverse((source.time(), at)));
            sources[at] = Some(source);
        } else {
            run.reach_end(&source.cursor, &source.name)?;
        }
    }
    Ok(())
}
