//! The life of the process: its memory, the signals that stop it, and its exit status.

mod advice;
pub(crate) mod allocator;
mod exit;
mod failure;
mod interruption;
mod log;
mod memory;

pub(crate) use self::exit::{exit_code, report_panics};
pub use self::failure::Failure;
pub(crate) use self::interruption::Interruption;
pub(crate) use self::log::start_log;
