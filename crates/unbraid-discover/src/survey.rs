//! Looks at each column, and takes its placeholders out.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use foldhash::HashSet;
use unbraid_core::cases::{EventColumn, Events};
use unbraid_core::{AttributeId, Result, trim_point_zero};

use crate::counts::{COMMONEST, ValueCounts, lot};
use crate::form::{Form, Spread, share};
use crate::placeholder::{Frequencies, Known, is_word, may_be_odd, may_be_word};
use crate::{Hint, Placeholder, SearchSpec};

/// A column with more distinct values is not the activity.
pub(crate) const MOST_ACTIVITIES: u64 = 2000;

/// A column, without its placeholders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    pub(crate) hint: Hint,
    pub(crate) form: Form,
    pub(crate) cells: u64,
    pub(crate) distinct: u64,
    pub(crate) spread: Option<Spread>,
    /// Most of its values have no digit.
    pub(crate) is_words: bool,
    /// Most have so few characters that another column has them too by chance.
    pub(crate) is_short: bool,
}

impl Traits {
    /// Whether it has so many of the integers in its range that another counter would meet them.
    pub(crate) fn is_counter(&self) -> bool {
        self.spread.is_some_and(|spread| spread.density(self.distinct) > 0.1)
    }

    /// Whether it can be part of a tuple.
    pub(crate) fn is_single(&self) -> bool {
        self.distinct > 1 && !self.hint.is_list
    }

    pub(crate) fn is_unique(&self) -> bool {
        20 * self.distinct >= 19 * self.cells
    }
}

/// What the counts of the values say of the columns.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) columns: BTreeMap<AttributeId, Traits>,
    pub(crate) placeholders: Vec<Placeholder>,
}

impl Survey {
    /// `all` has the counts of each column of `spec`.
    pub(crate) fn new(all: &[ValueCounts], spec: &SearchSpec) -> Self {
        let judged = Vec::from_iter(all.iter().map(|counts| placeholders(counts, Known::Nothing)));
        // A column of few values cannot show its placeholder, but a word that is one in two others is.
        let is_known = |text: &str| {
            is_word(text) && judged.iter().flatten().filter(|it| it.0 == text).count() >= 2
        };
        let mut survey = Self::default();
        for (((&attribute, &hint), counts), own) in spec.columns.iter().zip(all).zip(&judged) {
            let (mut found, [most, _]) = (counts.suspects(), counts.percentiles());
            found.retain(|&(text, cells)| {
                let is_common = cells > most || counts.distinct <= COMMONEST;
                own.contains(&(text, cells)) || is_common && is_known(text)
            });
            found.retain(|_| !spec.keeps_all.contains(&attribute) && spec.order != Some(attribute));
            survey.placeholders.extend(described(attribute, &found, counts));
            let examples = counts.examples(&found);
            let column = Traits {
                hint,
                form: if hint.form == Form::Time { Form::Time } else { Form::of(&examples) },
                cells: counts.cells - found.iter().map(|it| u64::from(it.1)).sum::<u64>(),
                distinct: (counts.distinct - found.len()) as u64,
                spread: Spread::of(&examples),
                is_words: share(&examples, is_word) > 0.5,
                is_short: share(&examples, |text| text.len() <= 2) > 0.5,
            };
            survey.columns.insert(attribute, column);
        }
        survey
    }

    /// Takes the placeholders out of `events`, and gives those columns as they were that may be the activity. An activity that is
    /// common and has no digit looks like a placeholder.
    pub(crate) fn clean(
        &self,
        events: &mut Events,
        spec: &SearchSpec,
    ) -> Result<BTreeMap<AttributeId, EventColumn>> {
        forget(events, &self.placeholders, |id| {
            self.columns[&id].distinct <= MOST_ACTIVITIES
                || spec.activity.attribute() == Some(id)
                || spec.stand_ins.contains(&id)
        })
    }
}

/// Those of a column by itself, each with its cells.
fn placeholders(counts: &ValueCounts, known: Known) -> Vec<(&str, u32)> {
    let suspects = counts.suspects();
    let frequencies = Frequencies {
        examples: &counts.examples(&suspects[..suspects.len().min(1)]),
        suspects: suspects.clone(),
        percentiles: counts.percentiles(),
        distinct: counts.distinct,
        words: counts.words,
        counts_from_zero: counts.counts_from_zero(),
        known,
    };
    frequencies.placeholders().into_iter().map(|at| suspects[at]).collect()
}

fn described(
    attribute: AttributeId,
    found: &[(&str, u32)],
    counts: &ValueCounts,
) -> Vec<Placeholder> {
    // Other files may have the same column without `.0`.
    let (is_float, others) = (|text: &str| trim_point_zero(text) != text, counts.examples(found));
    let are_floats = others.iter().any(|text| is_float(text))
        && others.iter().all(|text| is_float(text) || text.parse::<i128>().is_ok());
    let placeholder = |&(text, cells): &(&str, u32)| Placeholder {
        attribute,
        text: text.to_owned(),
        cells: cells.into(),
        hides_integers: are_floats && !is_float(text),
    };
    found.iter().map(placeholder).collect()
}

/// Reads `placeholders` as null, which come column by column. It gives the columns that are `wanted` as they were.
fn forget(
    events: &mut Events,
    placeholders: &[Placeholder],
    wanted: impl Fn(AttributeId) -> bool,
) -> Result<BTreeMap<AttributeId, EventColumn>> {
    if placeholders.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut values = events.values_of(placeholders.iter().map(|it| it.text.clone()))?.into_iter();
    let columns = placeholders.chunk_by(|a, b| a.attribute == b.attribute).map(|own| {
        let (id, nulls) = (own[0].attribute, Vec::from_iter(values.by_ref().take(own.len())));
        (id, events.forget(id, &nulls))
    });
    Ok(columns.filter(|(id, _)| wanted(*id)).collect())
}

/// Takes the placeholders out of the columns of a rule that was given.
pub fn forget_placeholders(
    events: &mut Events,
    attributes: &[AttributeId],
    known: Known,
) -> Result<Vec<Placeholder>> {
    if attributes.is_empty() {
        return Ok(Vec::new());
    }
    // Counting every value would take a third as long as labelling does, and most columns repeat no odd one.
    let odd = FixedBitSet::from_iter(events.values_where(may_be_odd).map(|value| value as usize));
    // A word need not repeat, since one is enough to keep `7.0` from being `7`.
    let words = (!odd.is_clear()).then(|| events.values_where(may_be_word));
    let words = FixedBitSet::from_iter(words.into_iter().flatten().map(|value| value as usize));
    let repeats_one = |id: &AttributeId| {
        let (values, mut seen) = (events.track(*id).values(), HashSet::default());
        !odd.is_clear()
            && values.iter().any(|&value| {
                odd.contains(value as usize)
                    && (words.contains(value as usize)
                        || known == Known::SomeIds
                        || !seen.insert(value))
            })
    };
    let attributes = Vec::from_iter(attributes.iter().copied().filter(repeats_one));
    if attributes.is_empty() {
        return Ok(Vec::new());
    }
    let all = ValueCounts::all(events, &events.map_values(lot), &attributes);
    let of_column = |(&id, counts)| described(id, &placeholders(counts, known), counts);
    let found = Vec::from_iter(attributes.iter().zip(&all).flat_map(of_column));
    forget(events, &found, |_| false).map(|_| found)
}
