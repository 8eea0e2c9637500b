//! The sender of each job.

use std::fmt;
use std::sync::Arc;

use unbraid_core::filter::shard_values;
use unbraid_core::placement::Placement;
use unbraid_core::verify::route_messages;
use unbraid_core::{Column, Result};

use super::scan::Position;
use super::send::Sender;

/// Sends each value to the shard that its hash names.
#[derive(Debug)]
pub(super) struct ValueShard {
    pub(super) shards: usize,
}

impl Sender for ValueShard {
    const NAME: &'static str = "ValueShardExec";

    fn destinations(&self) -> usize {
        self.shards
    }

    fn send(&self, first: Position, columns: &[Column<'_>]) -> Result<Vec<(usize, Vec<u8>)>> {
        shard_values(first.split, columns, self.shards)
    }
}

impl fmt::Display for ValueShard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shards={}", self.shards)
    }
}

/// Sends each column to the parts on which its rules were placed.
#[derive(Debug)]
pub(super) struct MetisRoute {
    pub(super) placement: Arc<Placement>,
    /// The number of the first event of each split.
    pub(super) first_events: Vec<u64>,
}

impl Sender for MetisRoute {
    const NAME: &'static str = "MetisRouteExec";

    fn destinations(&self) -> usize {
        self.placement.parts.len()
    }

    fn send(&self, first: Position, columns: &[Column<'_>]) -> Result<Vec<(usize, Vec<u8>)>> {
        let first_event = self.first_events[first.split as usize] + u64::from(first.row);
        route_messages(first_event, columns, &self.placement)
    }
}

impl fmt::Display for MetisRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = &self.placement.parts;
        let columns = self.placement.attributes().len();
        let sent: usize = parts.iter().map(|part| part.attributes.len()).sum();
        write!(f, "parts={}, columns={columns}, replicas={}", parts.len(), sent - columns)
    }
}
