//! What several crates of unbraid must do alike.

mod disposition;
pub mod durable;
pub mod lags;
pub mod names;
pub mod private;
mod similar;
pub mod spelling;
pub mod swap;
pub mod time;
mod time_attribute;

pub use self::disposition::{Disposition, Reject};
pub use self::similar::similar;
pub use self::time_attribute::TimeAttribute;
