//! The net language, as it is written. Expressions are SQL, and sqlparser reads those.

mod agent;
mod agent_tree;
mod lex;
mod parser;
mod sql;
mod statement;
mod study;
mod transition;
mod tree;

pub(crate) use self::agent_tree::{Agent, Closer, Context, Operand, Pattern, Repeated, Window};
pub(crate) use self::lex::{Fragment, internal, is_internal, lex, lex_template, shown};
pub(crate) use self::statement::parse;
pub(crate) use self::transition::parse_transition;
pub(crate) use self::tree::*;
