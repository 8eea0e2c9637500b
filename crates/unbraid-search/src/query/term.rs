//! The leaves of a query, and which parts of a value they match.

use std::ops::Range;
use std::sync::LazyLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};
use tantivy_fst::{Automaton, Regex};

use super::Bounds;
use super::scan::{Letter, text_of};
use crate::event::TYPE_FIELD;
use crate::text::{MAX_WORD_BYTES, folded, inner_words, is_one_word, words};

/// The field of an event's time.
pub(super) const TIME_FIELD: &str = "_time";

#[derive(Debug)]
pub(crate) struct Term {
    /// The folded name of an attribute, or `None` for any.
    pub(crate) field: Option<String>,
    pub(crate) written_field: Option<String>,
    pub(crate) test: Test,
    /// Whether having it speaks for a hit. Under NOT it does not.
    pub(crate) is_wanted: bool,
    pub(crate) weight: f32,
}

/// All text in it is folded.
#[derive(Debug, PartialEq)]
pub(crate) enum Test {
    Word(String),
    /// Words in this order, with at most so many others between them in all.
    Phrase(Vec<String>, u32),
    /// A whole value that has no words.
    Signs(String),
    Pattern(Pattern),
    Range(Bounds),
}

impl Test {
    /// Text of several words is a phrase with quotes or without, so `T-17` does not match every `T`.
    pub(super) fn of_text(text: &str, slop: u32) -> Self {
        let mut words: Vec<_> = words(text).map(|(_, word)| folded(word)).collect();
        match words.len() {
            0 => Self::Signs(folded(text.trim())),
            1 => Self::Word(words.remove(0)),
            _ => Self::Phrase(words, slop),
        }
    }

    pub(super) fn fuzzy(text: &str, edits: u32) -> Self {
        static BUILDERS: [LazyLock<LevenshteinAutomatonBuilder>; 2] = [
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true)),
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true)),
        ];
        let Some(builder) = edits.checked_sub(1).and_then(|at| BUILDERS.get(at as usize)) else {
            return Self::of_text(text, 0);
        };
        let (machine, source) =
            (Machine::Near(builder.build_dfa(&folded(text))), format!("{}~{edits}", folded(text)));
        Self::Pattern(Pattern { machine, source, spans_words: !is_one_word(text) })
    }

    pub(super) fn wildcard(letters: &[Letter]) -> Result<Self, String> {
        let (mut source, mut spans_words) = (String::new(), false);
        for run in letters.chunk_by(|a, b| matches!((a, b), (Letter::Plain(_), Letter::Plain(_)))) {
            match run[0] {
                Letter::Any if source.ends_with('*') => {}
                Letter::Any => source.push_str(".*"),
                Letter::One => source.push('.'),
                Letter::Plain(_) => {
                    for c in folded(&text_of(run)).chars() {
                        spans_words |= !c.is_alphanumeric();
                        source.push_str(&format!("\\x{{{:x}}}", u32::from(c)));
                    }
                }
            }
        }
        let regex = Regex::new(&source).map_err(|_| "this term has too many wildcards")?;
        let spans_words = spans_words || source == ".*";
        Ok(Self::Pattern(Pattern { machine: Machine::Wild(regex), source, spans_words }))
    }
}

/// A wildcard or a fuzzy term.
pub(crate) struct Pattern {
    machine: Machine,
    source: String,
    /// Whether it is tried on whole values too, as `order-1*` must be.
    pub(crate) spans_words: bool,
}

enum Machine {
    Wild(Regex),
    Near(DFA),
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.fmt(f)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

/// `None` is the state from which nothing matches.
impl Automaton for Pattern {
    type State = Option<usize>;

    fn start(&self) -> Self::State {
        match &self.machine {
            Machine::Wild(regex) => regex.start(),
            Machine::Near(dfa) => Some(dfa.initial_state() as usize),
        }
    }

    fn is_match(&self, state: &Self::State) -> bool {
        match &self.machine {
            Machine::Wild(regex) => regex.is_match(state),
            Machine::Near(dfa) => {
                state.is_some_and(|state| matches!(dfa.distance(state as u32), Distance::Exact(_)))
            }
        }
    }

    fn can_match(&self, state: &Self::State) -> bool {
        state.is_some()
    }

    #[inline]
    fn accept(&self, state: &Self::State, byte: u8) -> Self::State {
        match &self.machine {
            Machine::Wild(regex) => regex.accept(state, byte),
            Machine::Near(dfa) => {
                let next = dfa.transition((*state)? as u32, byte);
                (next != SINK_STATE).then_some(next as usize)
            }
        }
    }
}

impl Pattern {
    pub(crate) fn matches(&self, text: &str) -> bool {
        let step =
            |state, byte| Some(self.accept(&state, byte)).filter(|next| self.can_match(next));
        text.bytes().try_fold(self.start(), step).is_some_and(|state| self.is_match(&state))
    }
}

impl Term {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.field, &self.test) == (&other.field, &other.test)
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.is_wanted |= other.is_wanted;
        self.weight = self.weight.max(other.weight);
    }

    pub(crate) fn is_on_time(&self) -> bool {
        self.field.as_deref() == Some(TIME_FIELD)
    }

    /// Whether it applies to the attribute with this folded name.
    pub(crate) fn applies_to(&self, name: &str) -> bool {
        self.field.as_ref().map_or(name != TYPE_FIELD, |field| field == name)
    }

    /// The bytes of `text` that it matches.
    pub(crate) fn marks(&self, text: &str) -> Vec<Range<usize>> {
        let start = text.len() - text.trim_start().len();
        let whole = start..start + text.trim().len();
        let value = (whole.len() <= MAX_WORD_BYTES).then(|| folded(text.trim()));
        let words =
            || words(text).chain(inner_words(text)).map(|(place, word)| (place, folded(word)));
        match &self.test {
            Test::Signs(signs) if value.as_ref() == Some(signs) => vec![whole],
            Test::Range(bounds) if value.as_ref().is_some_and(|value| bounds.hold(value)) => {
                vec![whole]
            }
            Test::Pattern(it)
                if it.spans_words && value.is_some_and(|value| it.matches(&value)) =>
            {
                vec![whole]
            }
            Test::Signs(_) | Test::Range(_) => Vec::new(),
            Test::Word(word) => {
                words().filter(|(_, own)| *own == *word).map(|(range, _)| range).collect()
            }
            Test::Pattern(pattern) => {
                words().filter(|(_, word)| pattern.matches(word)).map(|(range, _)| range).collect()
            }
            Test::Phrase(phrase, slop) => {
                let all: Vec<_> = words().collect();
                let places = |word: &String| {
                    (0..)
                        .zip(&all)
                        .filter(|numbered| numbered.1.1 == *word)
                        .map(|(position, _)| position)
                        .collect()
                };
                let places: Vec<_> = phrase.iter().map(places).collect();
                let found = Self::phrases(&places, *slop);
                found
                    .map(|(first, last)| all[first as usize].0.start..all[last as usize].0.end)
                    .filter(|mark| !mark.is_empty())
                    .collect()
            }
        }
    }

    /// The first and the last position of each occurrence of a phrase, given those of each word.
    pub(crate) fn phrases(places: &[Vec<u32>], slop: u32) -> impl Iterator<Item = (u32, u32)> {
        places[0].iter().filter_map(move |&first| {
            let next = |before: u32, own: &Vec<u32>| {
                own.get(own.partition_point(|&position| position <= before)).copied()
            };
            let last = places[1..].iter().try_fold(first, next)?;
            (last - first < places.len() as u32 + slop).then_some((first, last))
        })
    }
}
