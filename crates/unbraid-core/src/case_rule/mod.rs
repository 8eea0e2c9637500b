//! Rules as users write them, with AND, OR, tuples and attachments.

mod parse;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::parse::{MAX_TERMS, RuleError};
use crate::{AttributeId, Rule, quote_name};

/// What makes events one case: any of its terms. `A` is how it names an attribute.
///
/// ```
/// use unbraid_core::CaseRule;
///
/// let rule: CaseRule = "host and (span = parent or \"Trace ID\")".parse()?;
/// assert_eq!(rule.to_string(), "(host, span) = (host, parent) OR (host AND \"Trace ID\")");
/// # Ok::<(), unbraid_core::RuleError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseRule<A = String> {
    terms: Vec<Term<A>>,
    /// Whether its one term is the key of one attribute, each of whose values is a case of its own.
    is_each: bool,
    /// In turn, each gives the events that have no case those of the events that it correlates with them.
    attached: Vec<Term<A>>,
}

/// Correlates x and y if, in every pair, x's value of the first attribute is y's of the second.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Term<A>(pub Vec<[A; 2]>);

impl<A: PartialEq> Term<A> {
    /// Whether both sides are the same attributes.
    pub fn is_key(&self) -> bool {
        self.0.iter().all(|[left, right]| left == right)
    }

    /// The tuple on side 0 or 1.
    pub fn side(&self, side: usize) -> impl Iterator<Item = &A> {
        self.0.iter().map(move |pair| &pair[side])
    }

    /// The key of each side.
    #[doc(hidden)]
    pub fn keys(&self) -> [Self; 2]
    where
        A: Copy,
    {
        [0, 1].map(|side| Self(self.side(side).map(|&attribute| [attribute; 2]).collect()))
    }
}

impl From<Rule> for CaseRule<AttributeId> {
    fn from(rule: Rule) -> Self {
        Self::any_of(vec![Term(vec![[rule.left(), rule.right()]])])
    }
}

impl<A> CaseRule<A> {
    /// The key rule of one attribute.
    pub fn key(attribute: A) -> Self
    where
        A: Clone,
    {
        Self::any_of(vec![Term(vec![[attribute.clone(), attribute]])])
    }

    /// The rule that joins these terms by OR.
    #[doc(hidden)]
    pub fn any_of(terms: Vec<Term<A>>) -> Self {
        Self { terms, is_each: false, attached: Vec::new() }
    }

    /// The rule with a case for each value of an attribute, which shares the events that have several.
    #[doc(hidden)]
    pub fn each(attribute: A) -> Self
    where
        A: Clone,
    {
        Self { is_each: true, ..Self::key(attribute) }
    }

    /// The same rule, which then attaches events by these terms.
    #[doc(hidden)]
    pub fn attaching(mut self, terms: impl IntoIterator<Item = Term<A>>) -> Self {
        self.attached.extend(terms);
        self
    }

    /// The attribute of a rule that was made by [`Self::each`].
    #[doc(hidden)]
    pub fn leader(&self) -> Option<&A> {
        self.attributes().next().filter(|_| self.is_each)
    }

    /// The terms by which it attaches events, in turn.
    #[doc(hidden)]
    pub fn attached(&self) -> &[Term<A>] {
        &self.attached
    }

    /// The same, after the term by which an event with several values of its leader is attached.
    #[doc(hidden)]
    pub fn attaching_terms(&self) -> impl Iterator<Item = &Term<A>> {
        self.terms.iter().filter(|_| self.is_each).chain(&self.attached)
    }

    /// Whether several of its cases may share an event.
    pub fn attaches(&self) -> bool {
        self.is_each || !self.attached.is_empty()
    }

    /// The terms that it joins by OR, and then those by which it attaches.
    #[doc(hidden)]
    pub fn all_terms(&self) -> impl Iterator<Item = &Term<A>> {
        self.terms.iter().chain(&self.attached)
    }

    /// The terms that it joins by OR.
    #[doc(hidden)]
    pub fn terms(&self) -> &[Term<A>] {
        &self.terms
    }

    /// Each part that OR joins, as a rule of its own and as the two tuples that it compares. Those of
    /// a key are the same.
    #[doc(hidden)]
    pub fn parts(&self) -> impl Iterator<Item = (Self, [Vec<&A>; 2])>
    where
        A: Clone + PartialEq,
    {
        let sides = |term| [0, 1].map(|side| Term::side(term, side).collect());
        self.terms.iter().map(move |term| (Self::any_of(vec![term.clone()]), sides(term)))
    }

    /// Every mention of an attribute.
    pub fn attributes(&self) -> impl Iterator<Item = &A> {
        self.all_terms().flat_map(|term| term.0.as_flattened())
    }

    /// Every mention of an attribute inside a tuple.
    #[doc(hidden)]
    pub fn attributes_in_tuples(&self) -> impl Iterator<Item = &A> {
        self.all_terms().filter(|term| term.0.len() > 1).flat_map(|term| term.0.as_flattened())
    }

    /// The same rule, with its attributes named another way.
    pub fn map<B>(&self, mut rename: impl FnMut(&A) -> B) -> CaseRule<B> {
        let mut term = |term: &Term<A>| {
            Term(term.0.iter().map(|pair| pair.each_ref().map(&mut rename)).collect())
        };
        let [terms, attached] =
            [&self.terms, &self.attached].map(|terms| terms.iter().map(&mut term).collect());
        CaseRule { terms, is_each: self.is_each, attached }
    }
}

/// The text parses back to the same rule.
impl fmt::Display for CaseRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |term: &Term<String>| {
            let side = |side, between| {
                term.side(side).map(|name| quote_name(name)).collect::<Vec<_>>().join(between)
            };
            match (term.is_key(), term.0.len()) {
                (true, 2..) if self.terms.len() > 1 => format!("({})", side(0, " AND ")),
                (true, _) => side(0, " AND "),
                (false, 1) => format!("{} = {}", side(0, ""), side(1, "")),
                (false, _) => format!("({}) = ({})", side(0, ", "), side(1, ", ")),
            }
        };
        f.write_str(if self.is_each { "EACH " } else { "" })?;
        f.write_str(&self.terms.iter().map(text).collect::<Vec<_>>().join(" OR "))?;
        self.attached.iter().try_for_each(|term| write!(f, " ATTACH {}", text(term)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn and_binds_tighter_and_distributes() {
        for (text, normal) in [
            ("a OR b AND c", "a OR (b AND c)"),
            ("(a or b) and c", "(a AND c) OR (b AND c)"),
            ("a=b AND c = d", "(a, c) = (b, d)"),
            ("(a, b)", "a AND b"),
            ("each a attach b or c = d", "EACH a ATTACH b ATTACH c = d"),
            ("each OR attach ATTACH each", "\"each\" OR \"attach\" ATTACH \"each\""),
            ("a AND 'it''s' = b", "(a, 'it''s') = (a, b)"),
            ("((a)) = a OR a AND a", "a"),
            ("order-id OR \"or\" OR \"5\"\" disk\"", "\"order-id\" OR \"or\" OR \"5\"\" disk\""),
        ] {
            assert_eq!(text.parse::<CaseRule>().unwrap().to_string(), normal);
        }
    }

    #[test]
    fn an_error_points_at_the_place() {
        let many = ["(a OR b)"; 11].join(" AND ");
        for (text, message) in [
            ("", "expected a column at the end"),
            ("a OR AND b", "expected a column at \"AND b\""),
            ("Case ID", "put a name with spaces in double quotes at \"ID\""),
            ("EACH a OR b", "EACH takes one column"),
            ("a ATTACH", "expected a column at the end"),
            ("(a OR b", "expected ) at the end"),
            ("a = \"b", "the quote is never closed at \"\\\"b\""),
            ("(a, b) = c OR d", "the same length at \"= c OR d\""),
            ("(a OR b) = c", "the same length at \"= c\""),
            (&"(".repeat(99), "nested too deeply"),
            (&many, "more than 1024"),
        ] {
            let error = text.parse::<CaseRule>().unwrap_err().to_string();
            assert!(error.contains(message), "{text}: {error}");
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_printed_rule_parses_back(terms in vec(vec(["(?i)or|each|attach|[aé\"' (),=]{0,3}"; 2], 1..4), 1..5), joined in 1..4_usize) {
            let mut terms = terms.into_iter().map(Term);
            let rule = CaseRule::any_of(terms.by_ref().take(joined).collect()).attaching(terms).without_repeats();
            prop_assert_eq!(rule.to_string().parse::<CaseRule>().unwrap(), rule);
        }
    }
}
