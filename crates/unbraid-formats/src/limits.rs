//! The sizes past which a file is refused.

/// The most columns that a log may have.
pub const MAX_COLUMNS: usize = 20_000;
/// The longest row, value or XML tag.
pub(crate) const MAX_ROW_BYTES: u64 = 64 << 20;
/// The most objects, lists and attributes that may lie around a value.
pub const MAX_NESTING: usize = 64;
/// The objects in the cells of a file give no more columns than this. Their keys may be data, such as ids.
pub const MAX_EMBEDDED_COLUMNS: usize = 500;
/// The most compressions and archives that may lie around a log.
pub(crate) const MAX_LAYERS: usize = 4;
/// A file may expand to this much,
pub(crate) const EXPANSION_FLOOR: u64 = 256 << 20;
/// and this many times its own size more. Logs seldom reach 100, and a bomb has 1,000 or more.
pub(crate) const MAX_EXPANSION: u64 = 400;
