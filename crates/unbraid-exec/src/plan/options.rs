//! The settings that travel with a job.

use std::any::Any;

use datafusion::common::config_err;
use datafusion::config::{ConfigEntry, ConfigExtension, ConfigField, ExtensionOptions};
use datafusion::error::Result;

const LIMITS_OWN_MEMORY: &str = "limits_own_memory";
const SHUFFLE_BYTES: &str = "shuffle_bytes";

/// What a process must know of a job beyond its plan. A server adds the defaults to its settings, so that
/// those of a job can be applied on top.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JobOptions {
    /// Whether the job keeps to a memory limit by itself, and must not use DataFusion's pool.
    pub limits_own_memory: bool,
    /// The bytes that a task may buffer for a shuffle.
    pub shuffle_bytes: Option<usize>,
    /// What the job does, for a person who watches a cluster. It does not travel by itself.
    pub name: Option<String>,
}

impl ConfigExtension for JobOptions {
    const PREFIX: &'static str = "unbraid";
}

/// The entries of `extensions_options!` lack their prefix, so another process could not apply them.
impl ExtensionOptions for JobOptions {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn cloned(&self) -> Box<dyn ExtensionOptions> {
        Box::new(self.clone())
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            LIMITS_OWN_MEMORY => self.limits_own_memory.set("", value),
            SHUFFLE_BYTES => self.shuffle_bytes.set("", value),
            _ => config_err!("there is no setting {}.{key}", Self::PREFIX),
        }
    }

    fn entries(&self) -> Vec<ConfigEntry> {
        let entry = |name, value, description| ConfigEntry {
            key: format!("{}.{name}", Self::PREFIX),
            value,
            description,
        };
        vec![
            entry(
                LIMITS_OWN_MEMORY,
                Some(self.limits_own_memory.to_string()),
                "Whether the job keeps to a memory limit by itself",
            ),
            entry(
                SHUFFLE_BYTES,
                self.shuffle_bytes.map(|bytes| bytes.to_string()),
                "The bytes that a task may buffer for a shuffle",
            ),
        ]
    }
}
