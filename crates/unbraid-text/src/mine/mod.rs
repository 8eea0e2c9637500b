//! Makes a grammar from a sample of entries.
//!
//! First come the templates (`cluster`). Each hole of those, each key and each prefix is then a *slot* (`slots`). Slots
//! that hold the same values are one column (`merge`), which is named after what stands before them (`names`).

mod cluster;
mod merge;
mod names;
mod slots;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use self::merge::Group;
use self::slots::{Site, Slots};
use crate::entry::Entry;
use crate::extract::{Extractor, Matcher};
use crate::grammar::{Cue, Field, Grammar, MESSAGE, SOURCE_LINE};
use crate::header::Role;

/// A sample of about so many entries is enough.
pub const SAMPLE_ENTRIES: usize = 40_000;
/// A grammar lists no more templates than this. Any others are made from each entry alone.
const MAX_TEMPLATES: usize = 2000;
/// And it has no more fields.
const MAX_FIELDS: usize = 64;

/// What a grammar is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A log that is all there.
    Log,
    /// A log of which more is to come, so that a value may be an id although it is the only one so far.
    Stream,
    /// A column of a table. It gets only fields that may be ids, and no header.
    Column,
}

/// Adds to what is `known` the templates and the fields that some entries show. Each of the `runs` has entries that
/// follow each other in one file. Every known column stays, with all that leads to it.
///
/// The error says what is wrong with the known grammar.
pub fn mine(known: &Grammar, runs: &[Vec<&str>], purpose: Purpose) -> Result<Grammar, String> {
    let (mut grammar, entries) = (known.clone(), runs.concat());
    let extractor = Extractor::new(&grammar)?;

    let (mut entry, mut matcher) = (Entry::default(), Matcher::default());
    let (mut clusters, mut with_role) = (cluster::Clusters::default(), [0; Role::ALL.len()]);
    for (number, text) in entries.iter().enumerate() {
        entry.open(text);
        entry.tokenize();
        Role::ALL
            .into_iter()
            .for_each(|role| with_role[role as usize] += usize::from(entry.header.has(role)));
        // An entry that has a template of its own may yet show that a wider one is needed for others.
        if matcher.find(&extractor, &entry).1 == entry.own_template() {
            clusters.add(number, &mut entry);
        }
    }
    let is_free = |role: &Role| known.fields.iter().all(|field| field.name != role.name());
    let is_common = |role: &Role| {
        200 * with_role[*role as usize] > entries.len() || *role == Role::Time && with_role[0] > 0
    };
    grammar.header.extend(
        Role::ALL
            .into_iter()
            .filter(is_common)
            .filter(is_free)
            .filter(|_| purpose != Purpose::Column),
    );
    let room = MAX_TEMPLATES.saturating_sub(grammar.templates.len());
    let listed = HashSet::from_iter(extractor.templates.iter().map(|(template, _)| &template.text));
    let found = clusters.templates(purpose != Purpose::Stream && listed.is_empty());
    grammar.templates.extend(found.into_iter().filter(|text| !listed.contains(text)).take(room));

    let extractor = Extractor::new(&grammar)?;
    let slots = Slots::new(&extractor, runs, known.templates.len());
    let mut groups = merge::groups(&slots);
    groups.retain(|group| group.column.is_some() || group.is_worth_a_column(&slots, purpose));
    groups.sort_by_key(|group| {
        (group.column.is_none(), !group.may_be_id(&slots), std::cmp::Reverse(group.cells()))
    });
    let new = groups.iter().filter(|group| group.column.is_none()).count();
    groups.truncate(groups.len() - new + new.min(MAX_FIELDS.saturating_sub(known.fields.len())));
    add_fields(&mut grammar, &extractor, &slots, &groups);
    Ok(grammar)
}

/// Names the `groups`, and lets the grammar lead to them.
fn add_fields(grammar: &mut Grammar, extractor: &Extractor, slots: &Slots<'_>, groups: &[Group]) {
    let mut taken = Vec::from_iter(
        extractor.columns().iter().cloned().chain([MESSAGE, SOURCE_LINE].map(String::from)),
    );
    let mut names = vec![String::new(); groups.len()];
    // A name that the log itself gives goes first.
    for (at, group) in
        groups.iter().enumerate().sorted_by_key(|(_, group)| group.key(slots).is_none())
    {
        names[at] = match group.column {
            Some(column) => extractor.columns()[column].clone(),
            None => names::unused(&names::name(group, slots), &mut taken),
        };
    }
    let (mut holes, mut cues) = (HashMap::default(), BTreeMap::<_, BTreeMap<&str, usize>>::new());
    let mut name_of = vec![""; slots.all.len()];
    for (group, name) in groups.iter().zip(&names) {
        group.slots.iter().for_each(|&at| name_of[at] = name);
    }
    for (slot, &name) in slots.all.iter().zip(&name_of) {
        let mut vote = |cue, text, votes: usize| {
            *cues.entry((cue, text)).or_default().entry(name).or_default() += votes
        };
        match slot.site {
            Site::Cue(cue, text) => vote(cue, text, usize::MAX >> 8),
            Site::Hole(template, at) => {
                holes.extend((!name.is_empty()).then_some(((template, at), name)));
                // These lead to the values of entries that fit no template.
                match slot.prefix {
                    "" if names::is_telling(slot.word) => {
                        vote(Cue::Word, slot.word, slot.cells.len())
                    }
                    "" => {}
                    prefix => vote(Cue::Prefix, prefix, slot.cells.len()),
                }
            }
        }
    }
    for (group, name) in groups.iter().zip(&names) {
        let leads_here = |(&(cue, text), votes): (&(Cue, &str), &BTreeMap<&str, usize>)| {
            let own = votes.get(&**name).copied().unwrap_or(0);
            let is_clear = own / 10 >= votes.values().sum::<usize>() - own && own > 0;
            (is_clear && extractor.cue(cue, text).is_none()).then(|| cue.source(text))
        };
        let strip = group.stripped(slots).map(String::from).into_iter().collect();
        let cues = Vec::from_iter(cues.iter().filter_map(leads_here));
        match grammar.fields.iter_mut().find(|field| field.name == *name) {
            // What its values lose must not change, since some may have been stored.
            Some(field) => field.cues.extend(cues),
            None => grammar.fields.push(Field { name: name.clone(), cues, strip }),
        }
    }
    let named = extractor.templates.iter().enumerate().map(|(number, (template, columns))| {
        let known = |at: usize| Some(&*extractor.columns()[columns[at]?]);
        template.named(|at| known(at).or(holes.get(&(number, at)).copied()))
    });
    grammar.templates = named.collect();
}
