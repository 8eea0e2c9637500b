//! What a net needs from the world while it is compiled.

use std::sync::Arc;

use crate::{Column, Source, Type, Value};

/// Computes a value from arguments, or says why it cannot. The same arguments give the same result.
pub type Kernel = Arc<dyn Fn(&[Value]) -> Result<Value, String> + Send + Sync>;

/// An argument of a call, as far as it is known before the net runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// Its type.
    pub kind: Type,
    /// Its value, if it is a constant.
    pub constant: Option<Value>,
}

/// Where the rows of a table come from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// What follows `FROM`: a path or a URL.
    pub location: String,
    /// The name of the source that says so.
    pub source: String,
    /// The table or query in a database.
    pub relation: String,
    /// How often to look for changes, in microseconds.
    pub poll: Option<i64>,
}

/// Gives the compiler imports, the columns of tables, parameters and further functions. Each error is
/// shown at the place that asked.
pub trait Host {
    /// The file that `IMPORT 'path'` means in the source named `from`.
    fn import(&mut self, path: &str, from: &str) -> Result<Source, String> {
        Err(format!("{from} cannot import {path}, since there are no files here"))
    }

    /// The columns of a table that declares none.
    fn columns(&mut self, origin: &Origin) -> Result<Vec<Column>, String> {
        Err(format!("declare the columns of {}, since it cannot be read here", origin.location))
    }

    /// The text that replaces the default of a parameter.
    fn parameter(&mut self, _name: &str) -> Option<String> {
        None
    }

    /// The type and the kernel of a function that is not built in.
    fn function(&mut self, name: &str, _arguments: &[Argument]) -> Result<(Type, Kernel), String> {
        Err(format!("there is no function {name}"))
    }
}

/// For a net that is one file, and declares all its columns.
impl Host for () {}
