//! Looks at each column, and takes its placeholders out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use prefetch_index::prefetch_index;
use rayon::prelude::*;
use unbraid_core::bits::AHEAD;
use unbraid_core::cases::{EventColumn, Events};
use unbraid_core::{AttributeId, Result, trim_point_zero};

use crate::form::{Form, Spread, share};
use crate::placeholder::{Frequencies, Known, is_word, may_be_odd, may_be_word, usual_texts};
use crate::{Hint, Placeholder, SearchSpec};

/// A column with more distinct values is not the activity.
pub(crate) const MOST_ACTIVITIES: usize = 2000;

/// So many of a column's commonest values may be placeholders.
const COMMONEST: usize = 8;
/// So many of its values show its form.
const EXAMPLES: usize = 200;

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

    pub(crate) fn is_unique(&self) -> bool {
        20 * self.distinct >= 19 * self.cells
    }
}

/// Each value of a column with its count, in the order of first use. `scratch` is zeros before
/// and after.
fn count(track: &EventColumn, scratch: &mut [u32]) -> Vec<(u32, u32)> {
    let (values, mut counts) = (track.values(), Vec::new());
    for (at, &value) in values.iter().enumerate() {
        values.get(at + AHEAD).inspect(|&&later| prefetch_index(&*scratch, later as usize));
        if scratch[value as usize] == 0 {
            counts.push((value, 0));
        }
        scratch[value as usize] += 1;
    }
    counts.iter_mut().for_each(|(value, n)| *n = std::mem::take(&mut scratch[*value as usize]));
    counts
}

/// The few values of a column whose texts are needed.
struct ValueCounts {
    suspects: Vec<(u32, u32)>,
    examples: Vec<u32>,
    percentiles: [u32; 2],
    distinct: usize,
    /// How many of its values may be words.
    words: usize,
    /// Whether it has the numbers that follow 0.
    counts_from_zero: bool,
}

/// The values of a log that say something about placeholders, whatever their counts.
struct Notable {
    all: FixedBitSet,
    /// The usual placeholders.
    usual: HashSet<u32>,
    /// 1, 2 and 3.
    after_zero: Vec<u32>,
    words: FixedBitSet,
}

impl Notable {
    fn new(events: &mut Events) -> Result<Self> {
        let mut after_zero =
            events.values_of(["1", "2", "3"].map(String::from).into_iter().chain(usual_texts()))?;
        let usual = HashSet::from_iter(after_zero.split_off(3));
        let mut words = FixedBitSet::with_capacity(events.distinct());
        words.extend(events.values_where(may_be_word).map(|value| value as usize));
        let mut all = words.clone();
        all.extend(usual.iter().chain(&after_zero).map(|&value| value as usize));
        Ok(Self { all, usual, after_zero, words })
    }
}

impl ValueCounts {
    fn new(counts: &[(u32, u32)], notable: &Notable) -> Self {
        let mut suspects = Vec::<(u32, u32)>::new();
        for &(value, count) in counts {
            if suspects.get(COMMONEST - 1).is_none_or(|least| least.1 < count) {
                suspects.push((value, count));
                suspects.sort_by_key(|suspect| Reverse(suspect.1));
                suspects.truncate(COMMONEST);
            }
        }
        let Notable { all, usual, after_zero, words } = notable;
        let notable =
            Vec::from_iter(counts.iter().filter(|(value, _)| all.contains(*value as usize)));
        let is_word = |value: u32| words.contains(value as usize);
        let own_words = notable.iter().filter(|(value, _)| is_word(*value)).count();
        let is_suspect =
            |value: u32| own_words <= COMMONEST && is_word(value) || usual.contains(&value);
        let is_rarer = |counted: &&(u32, u32)| {
            (counted.1 > 1 && is_suspect(counted.0) || usual.contains(&counted.0))
                && !suspects.contains(counted)
        };
        suspects.extend(notable.iter().copied().filter(is_rarer).copied().collect::<Vec<_>>());
        let some = |most: usize| counts.iter().step_by(counts.len().div_ceil(most).max(1));
        let mut sizes: Vec<_> = some(50 * EXAMPLES).map(|counted| counted.1).collect();
        sizes.sort_unstable();
        let percentile = |at: usize| sizes.get(sizes.len() * at / 100).copied().unwrap_or(0);
        Self {
            suspects,
            examples: some(EXAMPLES).map(|counted| counted.0).collect(),
            percentiles: [90, 99].map(percentile),
            distinct: counts.len(),
            words: own_words,
            counts_from_zero: notable
                .iter()
                .filter(|(value, _)| after_zero.contains(value))
                .count()
                == after_zero.len(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) columns: BTreeMap<AttributeId, Traits>,
    /// The values that the events have lost.
    pub(crate) placeholders: Vec<Placeholder>,
    /// As they were, the columns that have lost some and may be the activity. An activity that is
    /// common and has no digit looks like a placeholder.
    pub(crate) whole: BTreeMap<AttributeId, EventColumn>,
}

/// A column's few values that need a text, and which of them are placeholders.
struct Judged {
    counts: ValueCounts,
    placeholders: Vec<u32>,
}

/// Each of these columns by itself, with the texts of its values.
fn judge(
    events: &mut Events,
    attributes: &[AttributeId],
    known: Known,
) -> Result<(Vec<Judged>, HashMap<u32, String>)> {
    let notable = Notable::new(events)?;
    let counts =
        |scratch: &mut Vec<u32>, &id| ValueCounts::new(&count(events.track(id), scratch), &notable);
    let all_counts: Vec<_> =
        attributes.par_iter().map_init(|| vec![0; events.distinct()], counts).collect();
    let texts = events.texts(all_counts.iter().flat_map(|counts| {
        counts.suspects.iter().map(|suspect| suspect.0).chain(counts.examples.iter().copied())
    }));
    let judge = |counts: ValueCounts| {
        let commonest = counts.suspects.first().map(|suspect| suspect.0);
        let frequencies = Frequencies {
            suspects: counts
                .suspects
                .iter()
                .map(|suspect| (texts[&suspect.0].as_str(), suspect.1))
                .collect(),
            examples: &texts_of(&texts, &counts.examples, commonest.as_slice()),
            percentiles: counts.percentiles,
            distinct: counts.distinct,
            words: counts.words,
            counts_from_zero: counts.counts_from_zero,
            known,
        };
        let placeholders =
            frequencies.placeholders().into_iter().map(|at| counts.suspects[at].0).collect();
        Judged { counts, placeholders }
    };
    Ok((all_counts.into_iter().map(judge).collect(), texts))
}

fn texts_of<'a>(texts: &'a HashMap<u32, String>, values: &[u32], but: &[u32]) -> Vec<&'a str> {
    values.iter().filter(|value| !but.contains(value)).map(|value| texts[value].as_str()).collect()
}

/// Those values with their counts, where the `others` of their column are real.
fn described(
    attribute: AttributeId,
    found: &[(u32, u32)],
    others: &[&str],
    texts: &HashMap<u32, String>,
) -> Vec<Placeholder> {
    // Other files may have the same column without `.0`.
    let is_float = |text: &str| trim_point_zero(text) != text;
    let are_floats = others.iter().any(|text| is_float(text))
        && others.iter().all(|text| is_float(text) || text.parse::<i128>().is_ok());
    let placeholder = |(value, cells): &(u32, u32)| Placeholder {
        attribute,
        text: texts[value].clone(),
        cells: u64::from(*cells),
        hides_integers: are_floats && !is_float(&texts[value]),
    };
    found.iter().map(placeholder).collect()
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
    let ((judged, texts), mut all) = (judge(events, &attributes, known)?, Vec::new());
    for (&attribute, Judged { mut counts, placeholders }) in attributes.iter().zip(judged) {
        if !placeholders.is_empty() {
            events.forget(attribute, &placeholders);
            counts.suspects.retain(|(value, _)| placeholders.contains(value));
            let others = texts_of(&texts, &counts.examples, &placeholders);
            all.extend(described(attribute, &counts.suspects, &others, &texts));
        }
    }
    Ok(all)
}

pub(crate) fn survey(events: &mut Events, spec: &SearchSpec) -> Result<Survey> {
    let hints = &spec.columns;
    let (judged, texts) = judge(events, &Vec::from_iter(hints.keys().copied()), Known::Nothing)?;
    // A column of few values cannot show its placeholder, but a word that is one in two others is.
    let is_known = |value: u32| {
        is_word(&texts[&value])
            && judged.iter().filter(|column| column.placeholders.contains(&value)).count() >= 2
    };

    let mut survey = Survey::default();
    for ((&attribute, &hint), Judged { counts, placeholders: judged }) in hints.iter().zip(&judged)
    {
        let mut found = counts.suspects.clone();
        found.retain(|&(value, count)| {
            let is_common = count > counts.percentiles[0] || counts.distinct <= COMMONEST;
            judged.contains(&value) || is_common && is_known(value)
        });
        found.retain(|_| !spec.keeps_all.contains(&attribute) && spec.order != Some(attribute));
        let nulls: Vec<_> = found.iter().map(|placeholder| placeholder.0).collect();
        if !nulls.is_empty() {
            let whole = events.forget(attribute, &nulls);
            if counts.distinct <= MOST_ACTIVITIES || spec.activity.attribute() == Some(attribute) {
                survey.whole.insert(attribute, whole);
            }
        }
        let examples = texts_of(&texts, &counts.examples, &nulls);
        survey.placeholders.extend(described(attribute, &found, &examples, &texts));
        let column = Traits {
            hint,
            form: if hint.form == Form::Time { Form::Time } else { Form::of(&examples) },
            cells: events.track(attribute).values().len() as u64,
            distinct: (counts.distinct - nulls.len()) as u64,
            spread: Spread::of(&examples),
            is_words: share(&examples, is_word) > 0.5,
            is_short: share(&examples, |text| text.len() <= 2) > 0.5,
        };
        survey.columns.insert(attribute, column);
    }
    Ok(survey)
}
