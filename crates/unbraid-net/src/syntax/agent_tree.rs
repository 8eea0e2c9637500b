//! An agent, as it is written. Its expressions stay tokens, which the templates of `expand` repeat.

use super::{Expr, Fragment, Name, Schedule};
use crate::source::Span;

#[derive(Clone, Debug)]
pub(crate) struct Agent {
    pub(crate) priority: Option<i64>,
    pub(crate) context: Option<Context>,
    pub(crate) pattern: Pattern,
    pub(crate) operands: Vec<Operand>,
    pub(crate) body: Body,
    pub(crate) policy: Policy,
}

/// Events of one type, under a name.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub(crate) place: Name,
    pub(crate) alias: Name,
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    /// Each event by itself: a filter, or a transformation with no state.
    Each(&'static str),
    Compose,
    Aggregate,
    All,
    Any,
    Sequence,
    Absence,
    /// A comparison of an aggregate, such as `count`, with a bound.
    Threshold {
        fold: &'static str,
        of: Option<Fragment>,
        comparison: &'static str,
        bound: Fragment,
    },
    Ranked {
        is_highest: bool,
        count: Fragment,
        by: Fragment,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub(crate) lookups: Fragment,
    pub(crate) filter: Option<Fragment>,
    pub(crate) keys: Option<Fragment>,
    pub(crate) having: Option<Fragment>,
    pub(crate) emits: Fragment,
    pub(crate) otherwise: Option<(Span, Fragment)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// What events share with the others of their segment or region, and its name.
    pub(crate) keys: Vec<(Fragment, Name)>,
    /// The table of regions, and the condition that an event is in one.
    pub(crate) region: Option<(Operand, Fragment)>,
    pub(crate) state: Option<Fragment>,
    pub(crate) window: Option<Window>,
}

#[derive(Clone, Debug)]
pub(crate) enum Window {
    Every {
        schedule: Schedule,
        length: Option<Expr>,
    },
    Between(Expr, Expr),
    Sliding(Expr),
    SlidingCount(Expr),
    /// With no opener, any event opens it.
    Events {
        opener: Option<(Operand, Option<Fragment>)>,
        overlaps: bool,
        closers: Vec<Closer>,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Closer {
    After(Fragment),
    At(Fragment),
    /// So many events of one type, or of the pattern's, that meet a condition.
    Count {
        count: Option<Expr>,
        of: Option<Name>,
        filter: Option<Fragment>,
    },
}

/// Each that is stated, with where.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    pub(crate) is_deferred: Option<(bool, Span)>,
    /// The most matches in a window, if there is a most.
    pub(crate) cardinality: Option<(Option<i64>, Span)>,
    pub(crate) repeated: Option<(Repeated, Span)>,
    pub(crate) consumes: Option<(bool, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repeated {
    First,
    Last,
    Override,
    Every,
}

impl Pattern {
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::Each(word) | Self::Threshold { fold: word, .. } => word,
            Self::Compose => "compose",
            Self::Aggregate => "aggregate",
            Self::All => "all",
            Self::Any => "any",
            Self::Sequence => "sequence",
            Self::Absence => "absence",
            Self::Ranked { is_highest: true, .. } => "highest",
            Self::Ranked { .. } => "lowest",
        }
    }
}
