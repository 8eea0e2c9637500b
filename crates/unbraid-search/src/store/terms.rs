//! The terms under which an event is listed.
//!
//! In tantivy, a term is an attribute's folded name, a zero byte, and folded text. So the terms of one attribute lie
//! together, and a phrase cannot run from one attribute into another.

use tantivy::TantivyDocument;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::Event;
use crate::event::TYPE_FIELD;
use crate::text::{MAX_SLOP, MAX_WORD_BYTES, inner_words, is_one_word, push_folded, words};

pub(super) const TOKENIZER: &str = "terms";
/// Ends each term in the text that tantivy is given. Folded text has no control characters.
const END: char = '\u{1f}';
/// The positions between two values, which no phrase may span.
pub(super) const GAP: usize = 1 + MAX_SLOP as usize;

/// A field of the tantivy index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TermField {
    /// Values that are one word. Most are, and take this one term with no position.
    Single,
    /// The other values, whole, if they are short.
    Whole,
    /// The words of those other values.
    Words,
}

impl TermField {
    pub(super) const ALL: [Self; 3] = [Self::Single, Self::Whole, Self::Words];

    pub(super) fn field(self) -> Field {
        Field::from_field_id(self as u32)
    }
}

pub(super) fn schema() -> Schema {
    let mut schema = Schema::builder();
    for (name, record) in [
        ("single", IndexRecordOption::Basic),
        ("whole", IndexRecordOption::Basic),
        ("words", IndexRecordOption::WithFreqsAndPositions),
    ] {
        let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER);
        let indexing = indexing.set_index_option(record).set_fieldnorms(false);
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing));
    }
    schema.build()
}

/// Sets `key` to what all terms of the attribute with this folded name start with.
pub(crate) fn key_prefix(name: &str, key: &mut String) {
    key.clear();
    key.extend([name, "\0"]);
}

/// The values of an event that are searched, each with its attribute.
pub(super) fn texts_of(event: &Event) -> impl Iterator<Item = (&str, &str)> {
    [(TYPE_FIELD, &*event.kind)]
        .into_iter()
        .chain(event.filled().map(|cell| (cell.name, cell.text.trim())))
}

/// Gives `visit` the terms of a value, not yet folded.
#[inline]
pub(super) fn terms_of(text: &str, mut visit: impl FnMut(TermField, &str)) {
    if is_one_word(text) {
        visit(TermField::Single, text);
    } else {
        if text.len() <= MAX_WORD_BYTES {
            visit(TermField::Whole, text);
        }
        words(text).for_each(|(_, word)| visit(TermField::Words, word));
    }
    inner_words(text).for_each(|(_, word)| visit(TermField::Words, word));
}

/// Turns events into documents.
#[derive(Default)]
pub(super) struct Documents([String; 3]);

impl Documents {
    pub(super) fn of(&mut self, event: &Event) -> TantivyDocument {
        self.0.iter_mut().for_each(String::clear);
        texts_of(event).for_each(|(name, text)| self.add(name, text));
        let mut document =
            TantivyDocument::with_capacity(self.0.iter().map(|text| text.len() + 8).sum());
        for (term_field, text) in
            TermField::ALL.iter().zip(&self.0).filter(|(_, text)| !text.is_empty())
        {
            document.add_text(term_field.field(), text);
        }
        document
    }

    fn add(&mut self, name: &str, text: &str) {
        let before = self.0[TermField::Words as usize].len();
        terms_of(text, |term_field, text| self.push(term_field, name, text));
        let words = &mut self.0[TermField::Words as usize];
        words.extend((words.len() > before).then_some(END));
    }

    fn push(&mut self, term_field: TermField, name: &str, text: &str) {
        let out = &mut self.0[term_field as usize];
        push_folded(name, out);
        out.push('\0');
        push_folded(text, out);
        out.push(END);
    }
}

/// Hands tantivy the terms that [`Documents`] wrote. An empty one is the gap after a value.
#[derive(Clone, Default)]
pub(super) struct Terms(Token);

pub(super) struct TermStream<'a> {
    rest: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for Terms {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        self.0.reset();
        TermStream { rest: text, token: &mut self.0 }
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        while let Some((term, rest)) = self.rest.split_once(END) {
            self.rest = rest;
            let step = if term.is_empty() { GAP } else { 1 };
            self.token.position = self.token.position.wrapping_add(step);
            if !term.is_empty() {
                term.clone_into(&mut self.token.text);
                return true;
            }
        }
        false
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
