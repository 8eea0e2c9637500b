//! The constant part of a message, with holes for the rest.

use crate::entry::is_route;
use crate::token::{HOLE, Kind, Syntax, Token, tokenize};

#[derive(Clone, Debug)]
pub(crate) struct Template {
    /// With no names in its holes.
    pub(crate) text: String,
    pub(crate) parts: Vec<Part>,
    /// The positions of the parts that only some values fit.
    literals: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Text(String),
    /// Any word or value, with the name of its column or else with none.
    Hole(String),
}

impl Template {
    pub(crate) fn parse(source: &str) -> Self {
        let (source, mut tokens) = (source.trim_ascii(), Vec::new());
        tokenize(source, if is_route(source) { Syntax::Route } else { Syntax::Prose }, &mut tokens);
        let mut template = Self { text: String::new(), parts: Vec::new(), literals: Vec::new() };
        for (at, token) in tokens.iter().enumerate() {
            let name = token.text.strip_prefix("<*").and_then(|rest| rest.strip_suffix('>'));
            template.text += if token.is_spaced { " " } else { "" };
            template.text += name.map_or(token.text, |_| HOLE);
            template.literals.extend((name.is_none() && token.is_variable()).then_some(at));
            template.parts.push(
                name.map_or_else(|| Part::Text(token.text.into()), |name| Part::Hole(name.into())),
            );
        }
        template
    }

    /// Its source, with the name that each hole is given by its position.
    pub(crate) fn named<'a>(&self, name_of: impl Fn(usize) -> Option<&'a str>) -> String {
        let holes = (0..self.parts.len()).filter(|&at| self.is_hole(at));
        let mut pieces = self.text.split(HOLE);
        let mut source = pieces.next().unwrap_or_default().to_owned();
        for (at, piece) in holes.zip(pieces) {
            source += &format!("<*{}>{piece}", name_of(at).unwrap_or_default());
        }
        source
    }

    #[inline]
    pub(crate) fn is_hole(&self, at: usize) -> bool {
        matches!(self.parts.get(at), Some(Part::Hole(_)))
    }

    /// The words before a position, from the nearest on.
    pub(crate) fn words_before(&self, at: usize) -> impl Iterator<Item = &str> {
        let texts = self.parts[..at]
            .iter()
            .rev()
            .map_while(|part| if let Part::Text(text) = part { Some(&**text) } else { None });
        texts.filter(|text| text.starts_with(char::is_alphabetic))
    }

    /// All that stands before a position, if that has no word.
    pub(crate) fn lead(&self, at: usize) -> Option<String> {
        let texts = self.parts[..at]
            .iter()
            .map(|part| if let Part::Text(text) = part { &**text } else { HOLE });
        Some(String::from_iter(texts)).filter(|lead| !lead.contains(char::is_alphabetic))
    }

    /// The names in its holes, each with its position.
    pub(crate) fn names(&self) -> impl Iterator<Item = (usize, &str)> {
        self.parts.iter().enumerate().filter_map(|(at, part)| match part {
            Part::Hole(name) if !name.is_empty() => Some((at, &**name)),
            _ => None,
        })
    }

    /// Whether it fits these tokens, if they have the [values](Self::has_values) that it asks for.
    pub(crate) fn has_shape(&self, tokens: &[Token<'_>]) -> bool {
        let fits = |(at, (part, token)): (usize, (&Part, &Token<'_>))| match part {
            Part::Hole(_) => token.kind != Kind::Mark,
            Part::Text(_) if token.is_variable() => self.literals.contains(&at),
            Part::Text(text) => text == token.text,
        };
        self.parts.len() == tokens.len() && self.parts.iter().zip(tokens).enumerate().all(fits)
    }

    #[inline]
    pub(crate) fn has_values(&self, tokens: &[Token<'_>]) -> bool {
        self.literals.iter().all(|&at| matches!(&self.parts[at], Part::Text(text) if tokens.get(at).is_some_and(|token| text == token.text)))
    }

    pub(crate) fn holes(&self) -> usize {
        self.parts.iter().filter(|part| matches!(part, Part::Hole(_))).count()
    }
}
