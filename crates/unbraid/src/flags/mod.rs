//! The flags that several commands take, so that each has one name, one help and one meaning.

mod input;
mod intake;
mod layout;
mod listening;
mod place;
mod printing;
mod staging;
mod timing;
mod tls;
pub(crate) mod values;

pub(crate) use self::input::{Input, column};
pub(crate) use self::intake::Intake;
pub(crate) use self::layout::Layout;
pub(crate) use self::listening::Listening;
pub(crate) use self::place::Where;
pub(crate) use self::printing::{Format, Printing};
pub(crate) use self::staging::Staging;
pub(crate) use self::timing::{Roles, Timing};
