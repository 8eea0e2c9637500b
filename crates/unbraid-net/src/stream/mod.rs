//! Events as they are in a log: named texts on the way in, and JSON Lines on the way out.

mod decode;
mod encode;
mod json;
mod mapper;
mod plain;

pub use self::decode::{Attribute, Decoder, Event, TimeParser};
pub use self::encode::Encoder;
pub use self::json::{Attributes, read_object};
pub use self::mapper::{Mapper, MapperState};
