//! Why a search ends before it has seen all states.

use super::pump::Pump;
use super::set::StateId;
use super::{Finding, FindingKind, Report};

pub(super) enum Stop {
    Limit(String),
    /// With the path on which the pump lies.
    Unbounded(Vec<StateId>, Pump),
}

impl Stop {
    /// Puts it in `report`. `traced` adds to a finding the steps along a path.
    pub(super) fn explain(
        self,
        report: &mut Report,
        traced: impl FnOnce(&[StateId], Finding) -> Finding,
    ) {
        match self {
            Self::Limit(why) => report.stopped = Some(why),
            Self::Unbounded(path, Pump { from, to, places }) => {
                let message = format!("there is no bound on the tokens in {}", places.join(", "));
                let mut finding = Finding::new(FindingKind::Unbounded, places, message);
                finding.repeats_from = Some(from + 1);
                report.violations.push(traced(&path[..=to], finding));
            }
        }
    }
}
