//! The places in which a sample has values.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unbraid_common::time::{FormatGuess, Zone};

use crate::entry::{Entry, Place, Value};
use crate::extract::{Extractor, Matcher};
use crate::grammar::Cue;
use crate::header::{Role, is_number};
use crate::token::{is_path, prefix};

/// A random id may start like a prefix, but not so many different ones.
const PREFIXED_VALUES: usize = 3;
/// So many texts show the format of a run's times.
const TIMES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Site<'a> {
    /// The number of a template, and the position in that.
    Hole(usize, usize),
    Cue(Cue, &'a str),
}

/// A value in an entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// The place of the entry in the order of time.
    pub(super) entry: u32,
    /// The number of its text, without the prefix of its slot.
    pub(super) value: u32,
}

#[derive(Debug)]
pub(super) struct Slot<'a> {
    pub(super) site: Site<'a>,
    /// The word before it, and the one before that if it is a hole.
    pub(super) word: &'a str,
    pub(super) earlier_word: &'a str,
    /// Of a hole with no word before it, all that does stand there.
    pub(super) lead: Option<String>,
    /// What nearly all its values start with, or else empty.
    pub(super) prefix: &'a str,
    /// In the order of their entries.
    pub(super) cells: Vec<Cell>,
    /// Its values, ascending.
    pub(super) values: Vec<u32>,
    pub(super) sort: Sort,
    /// The column that the grammar gives it already.
    pub(super) column: Option<usize>,
    /// Of a hole in a new template, the column that its values had while they fitted none.
    pub(super) cued: Option<usize>,
}

/// What most values of a slot are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Sort {
    /// An integer, which any count may equal.
    Number,
    /// Letters and digits that do not come twice by chance.
    Code,
    Address,
    Word,
    /// An amount, a time, a path or a sentence.
    Other,
}

impl Sort {
    fn of(text: &str) -> Self {
        let digits = text.trim_start_matches('-');
        let has = |wanted: fn(&u8) -> bool| text.as_bytes().iter().any(wanted);
        let number = digits.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
        let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
        // `1370276.001` is a job.
        let is_amount = number.len() + 3 >= digits.len()
            && whole.len() < 6
            && is_number(whole)
            && is_number(fraction);
        let is_hex = digits.len() > 5 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        match digits.len() {
            ..12 if is_number(digits) => Self::Number,
            _ if is_amount && !is_hex
                || text.contains(' ')
                || text.contains(['/', '\\']) && is_path(text)
                || crate::timestamp::length(text).is_some() =>
            {
                Self::Other
            }
            _ if text.parse::<std::net::IpAddr>().is_ok()
                || text.parse::<std::net::SocketAddr>().is_ok() =>
            {
                Self::Address
            }
            _ if has(u8::is_ascii_digit) || is_hex => Self::Code,
            _ => Self::Word,
        }
    }
}

#[derive(Debug)]
pub(super) struct Slots<'a> {
    /// In the order of their sites.
    pub(super) all: Vec<Slot<'a>>,
    /// Each value by its number.
    pub(super) texts: Vec<&'a str>,
    /// How many entries the sample has.
    pub(super) entries: usize,
}

/// A value as it is found.
struct Found<'a> {
    entry: usize,
    value: Value<'a>,
    template: Option<usize>,
}

impl<'a> Slots<'a> {
    /// The first so many templates were `known` before.
    pub(super) fn new(extractor: &'a Extractor, runs: &[Vec<&'a str>], known: usize) -> Self {
        let (mut entry, mut matcher, mut found, mut times) =
            (Entry::default(), Matcher::default(), Vec::new(), Vec::new());
        for text in runs.iter().flatten() {
            entry.open(text);
            entry.tokenize();
            let (template, _) = matcher.find(extractor, &entry);
            let is_hole =
                |at| template.is_some_and(|template| extractor.templates[template].0.is_hole(at));
            entry
                .values(is_hole, |value| found.push(Found { entry: times.len(), value, template }));
            times.push(entry.header.get(Role::Time));
        }
        let (prefixes, places) = (common_prefixes(&found), places(runs, &times));
        let mut by_site = HashMap::<_, Vec<_>>::default();
        for found in &found {
            site(found, &prefixes)
                .into_iter()
                .for_each(|site| by_site.entry(site).or_default().push(found));
        }
        let (mut numbers, mut texts) = (HashMap::default(), Vec::new());
        let slot = |(site, mut own): (Site<'a>, Vec<&Found<'a>>)| {
            own.dedup_by_key(|found| found.entry);
            let prefix = commonest(own.iter().map(|found| prefix(found.value.text)), 9)
                .filter(|prefix| {
                    prefixes.contains(prefix) || own.len() < PREFIXED_VALUES || prefix.len() > 2
                })
                .unwrap_or_default();
            let cores = || {
                own.iter()
                    .map(|found| found.value.text.strip_prefix(prefix).unwrap_or(found.value.text))
            };
            let mut number = |text| {
                *numbers.entry(text).or_insert_with(|| {
                    texts.push(text);
                    texts.len() as u32 - 1
                })
            };
            let cells = own
                .iter()
                .zip(cores())
                .map(|(found, core)| Cell { entry: places[found.entry], value: number(core) });
            let cells = Vec::from_iter(cells.sorted_unstable_by_key(|cell| cell.entry));
            let Found { value, template, .. } = *own[0];
            let sort = commonest(cores().step_by(own.len().div_ceil(TIMES)).map(Sort::of), 0)
                .unwrap_or(Sort::Other);
            let may_be_cued = template >= Some(known) && ![Sort::Word, Sort::Other].contains(&sort);
            Slot {
                site,
                word: value.word,
                earlier_word: template.zip(hole(site)).map_or("", |(template, at)| {
                    extractor.templates[template].0.words_before(at).nth(1).unwrap_or_default()
                }),
                lead: template
                    .zip(hole(site))
                    .and_then(|(template, at)| extractor.templates[template].0.lead(at)),
                prefix,
                values: cells.iter().map(|cell| cell.value).sorted_unstable().dedup().collect(),
                cells,
                sort,
                column: extractor.column(value, template),
                cued: extractor.column(value, None).filter(|_| may_be_cued),
            }
        };
        let all = by_site.into_iter().sorted_unstable_by_key(|(site, _)| *site).map(slot).collect();
        Self { all, texts, entries: times.len() }
    }
}

fn hole(site: Site<'_>) -> Option<usize> {
    if let Site::Hole(_, at) = site { Some(at) } else { None }
}

/// It mirrors how an [`Extractor`] finds a value's column.
fn site<'a>(found: &Found<'a>, prefixes: &HashSet<&str>) -> Option<Site<'a>> {
    let Value { text, place, word } = found.value;
    let (cue, text) = match (place, found.template) {
        (Place::Key(key), _) => (Cue::Key, key),
        (Place::Hole(at), Some(template)) => return Some(Site::Hole(template, at)),
        _ if prefixes.contains(prefix(text)) => (Cue::Prefix, prefix(text)),
        (Place::Segment, _) => (Cue::Segment, word),
        (Place::Context(position), _) if word.is_empty() => (Cue::Position, position),
        (Place::Context(_), _) => (Cue::Word, word),
        (Place::Hole(_) | Place::Beyond, _) => return None,
    };
    (!text.is_empty()).then_some(Site::Cue(cue, text))
}

fn common_prefixes<'a>(found: &[Found<'a>]) -> HashSet<&'a str> {
    let mut values = HashMap::<_, Vec<_>>::default();
    for text in found.iter().map(|found| found.value.text).filter(|text| !prefix(text).is_empty()) {
        let own = values.entry(prefix(text)).or_default();
        own.extend((own.len() < PREFIXED_VALUES && !own.contains(&text)).then_some(text));
    }
    values
        .into_iter()
        .filter(|(_, own)| own.len() == PREFIXED_VALUES)
        .map(|(prefix, _)| prefix)
        .collect()
}

/// The commonest of some items, if more than so many `tenths` are that.
fn commonest<T: Ord + Copy>(items: impl Iterator<Item = T>, tenths: usize) -> Option<T> {
    let counts = Vec::from_iter(items.sorted_unstable().dedup_with_count());
    let all: usize = counts.iter().map(|(count, _)| count).sum();
    counts.into_iter().max().filter(|(count, _)| 10 * count > tenths * all).map(|(_, item)| item)
}

/// The place of each entry in the order of time, so that two files can be compared. One with no time follows the last.
fn places(runs: &[Vec<&str>], mut times: &[&str]) -> Vec<u32> {
    let (mut moments, mut last) = (Vec::new(), i64::MIN);
    for run in runs {
        let own = times.split_off(..run.len()).unwrap_or_default();
        let guess = FormatGuess::new(&Vec::from_iter(
            own.iter().copied().filter(|time| !time.is_empty()).take(TIMES),
        ));
        for text in own {
            let time = guess
                .as_ref()
                .and_then(|guess| guess.formats[0].parse(text, None, &Zone::default()));
            last = time.map_or(last, |time| time.timestamp_micros());
            moments.push(last);
        }
    }
    let mut places = vec![0; moments.len()];
    (0..moments.len())
        .sorted_by_key(|&entry| moments[entry])
        .zip(0..)
        .for_each(|(entry, place)| places[entry] = place);
    places
}
