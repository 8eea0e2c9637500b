//! Texts for the server, and from it.

use std::error::Error as _;

/// An error in words.
pub fn explain(error: tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => format!("PostgreSQL says: {}", refusal.message()),
        (_, Some(cause)) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}

/// A name, as SQL writes any.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
