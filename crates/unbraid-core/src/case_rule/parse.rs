//! ```text
//! rule  = ( "EACH" name | any ) { "ATTACH" any }
//! any   = all { OR all }
//! all   = link { AND link }
//! link  = group [ "=" group ]
//! group = name | "(" any { "," any } ")"
//! ```
//!
//! A text in single quotes is a name too, with its quotes. `EACH` and `ATTACH` are names wherever they can be.

use std::collections::HashSet;
use std::str::FromStr;

use super::{CaseRule, Term};
use crate::rule::literal_length;

/// The most alternatives that a rule may have, once AND has been distributed over OR.
pub const MAX_TERMS: usize = 1024;
const MAX_TUPLE: usize = 64;
const MAX_DEPTH: usize = 32;

/// Why a text is not a rule.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem} at {}", if .rest.is_empty() { "the end".to_owned() } else { format!("{:?}", .rest) })]
pub struct RuleError {
    problem: String,
    /// The start of the text that follows the place.
    rest: String,
}

type Terms = Vec<Term<String>>;
type Result<T> = std::result::Result<T, RuleError>;

impl FromStr for CaseRule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text.trim(), depth: 0 };
        let mut rule = match parser.leader() {
            Some(name) => Self::each(name),
            None => Self::any_of(parser.any()?),
        };
        while parser.take("ATTACH") {
            rule = rule.attaching(parser.any()?);
            parser.limit(rule.all_terms().count())?;
        }
        match parser.rest {
            "" => Ok(rule.without_repeats()),
            _ if rule.is_each && rule.attached.is_empty() => parser.fail("EACH takes one column"),
            _ => parser
                .fail("expected AND, OR, ATTACH or =; put a name with spaces in double quotes"),
        }
    }
}

impl CaseRule {
    pub(super) fn without_repeats(mut self) -> Self {
        for Term(pairs) in self.terms.iter_mut().chain(&mut self.attached) {
            let mut seen = HashSet::new();
            pairs.retain(|pair| seen.insert(pair.clone()));
        }
        let mut seen = HashSet::new();
        self.terms.retain(|term| seen.insert(term.0.clone()));
        self
    }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    /// Never starts with a space.
    rest: &'a str,
    depth: usize,
}

impl Parser<'_> {
    /// The name after `EACH`.
    fn leader(&mut self) -> Option<String> {
        let mut ahead = *self;
        let name = ahead.take("EACH").then(|| ahead.name().ok())??;
        *self = ahead;
        Some(name)
    }

    fn any(&mut self) -> Result<Terms> {
        let mut terms = self.all()?;
        while self.take("OR") {
            terms.extend(self.all()?);
            self.limit(terms.len())?;
        }
        Ok(terms)
    }

    fn all(&mut self) -> Result<Terms> {
        let mut terms = self.link()?;
        while self.take("AND") {
            let more = self.link()?;
            terms = self.both(&terms, &more)?;
        }
        Ok(terms)
    }

    fn link(&mut self) -> Result<Terms> {
        let (left, at_sign) = (self.group()?, *self);
        if !self.take("=") {
            return Ok(left);
        }
        match (&left[..], &self.group()?[..]) {
            ([a], [b]) if a.is_key() && b.is_key() && a.0.len() == b.0.len() => {
                let pairs = a.side(0).zip(b.side(0)).map(|(a, b)| [a.clone(), b.clone()]);
                Ok(vec![Term(pairs.collect())])
            }
            _ => at_sign.fail("= needs two columns, or two tuples of the same length"),
        }
    }

    fn group(&mut self) -> Result<Terms> {
        if !self.take("(") {
            return Ok(CaseRule::key(self.name()?).terms);
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return self.fail("parentheses are nested too deeply");
        }
        let mut terms = self.any()?;
        while self.take(",") {
            let more = self.any()?;
            terms = self.both(&terms, &more)?;
        }
        self.depth -= 1;
        if self.take(")") { Ok(terms) } else { self.fail("expected )") }
    }

    fn name(&mut self) -> Result<String> {
        if let Some(mut rest) = self.rest.strip_prefix('"') {
            let mut name = String::new();
            while let Some((text, after)) = rest.split_once('"') {
                name.push_str(text);
                let Some(more) = after.strip_prefix('"') else {
                    self.rest = after.trim_start();
                    return Ok(name);
                };
                name.push('"');
                rest = more;
            }
            return self.fail("the quote is never closed");
        }
        if let Some(length) = literal_length(self.rest) {
            let (literal, rest) = self.rest.split_at(length);
            self.rest = rest.trim_start();
            return Ok(literal.to_owned());
        }
        let token = self.token().to_owned();
        let reserved = ["", "(", ")", ",", "=", "AND", "OR"];
        if reserved.iter().any(|word| word.eq_ignore_ascii_case(&token)) {
            return self.fail("expected a column");
        }
        self.take(&token);
        Ok(token)
    }

    fn both(&self, a: &Terms, b: &Terms) -> Result<Terms> {
        self.limit(a.len() * b.len())?;
        let join = |a: &Term<String>, b: &Term<String>| match [&a.0[..], &b.0[..]].concat() {
            pairs if pairs.len() <= MAX_TUPLE => Ok(Term(pairs)),
            _ => self.fail(format!("a tuple has more than {MAX_TUPLE} columns")),
        };
        a.iter().flat_map(|a| b.iter().map(move |b| join(a, b))).collect()
    }

    fn limit(&self, terms: usize) -> Result<()> {
        if terms <= MAX_TERMS {
            return Ok(());
        }
        self.fail(format!("the rule has more than {MAX_TERMS} alternatives"))
    }

    /// The sign or the bare word that comes next.
    fn token(&self) -> &str {
        match self.rest.find(|c: char| c.is_whitespace() || "(),=\"".contains(c)) {
            Some(end) => &self.rest[..end.max(1)],
            None => self.rest,
        }
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.token().eq_ignore_ascii_case(token);
        if found {
            self.rest = self.rest[token.len()..].trim_start();
        }
        found
    }

    fn fail<T>(&self, problem: impl Into<String>) -> Result<T> {
        Err(RuleError { problem: problem.into(), rest: self.rest.chars().take(40).collect() })
    }
}
