//! What became of each column.

use serde::Serialize;
use unbraid_core::{AttributeId, quote_name};
use unbraid_discover::{Key, LONG, can_be_key};

use super::answer::rounded;
use super::run::Run;
use super::words;

/// A column, and its part in the ranking.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnUse {
    /// Its name.
    pub column: String,
    /// Its cells that are neither null nor a placeholder; for a list, its items.
    pub non_null: u64,
    /// The distinct values of those.
    pub distinct: u64,
    /// Whether it is in a convincing rule.
    pub used: bool,
    /// Its score as the whole rule, if it was tried as one.
    pub score: Option<f64>,
    /// What it is used for, or why it was rejected.
    pub why: String,
}

impl ColumnUse {
    pub(super) fn all(run: &Run<'_>) -> Vec<Self> {
        let column = |id: AttributeId| {
            let (non_null, distinct) = counts(run, id);
            let convincing = run.found.views.iter().filter(|view| view.doubt.is_none());
            Self {
                column: run.name(id).to_owned(),
                non_null,
                distinct,
                used: convincing.flat_map(|view| &view.columns).any(|&column| column == id),
                score: key(run, id).map(|key| rounded(key.score)),
                why: why(run, id),
            }
        };
        ids(run).map(column).collect()
    }
}

pub(super) fn ids(run: &Run<'_>) -> impl Iterator<Item = AttributeId> + Clone + use<> {
    (0..run.log.selected.len() as u32).map(AttributeId)
}

/// The cells and the distinct values of a column, without its placeholders.
pub(super) fn counts(run: &Run<'_>, id: AttributeId) -> (u64, u64) {
    let counts = run.profile.attributes()[id.index()];
    let placeholders =
        run.found.placeholders.iter().filter(|placeholder| placeholder.attribute == id);
    placeholders.fold((counts.occurrences, counts.distinct), |(cells, distinct), placeholder| {
        (cells.saturating_sub(placeholder.cells), distinct.saturating_sub(1))
    })
}

fn key<'a>(run: &'a Run<'_>, id: AttributeId) -> Option<&'a Key> {
    run.found.keys.iter().find(|key| key.column == id)
}

fn is_unread(run: &Run<'_>, id: AttributeId) -> bool {
    can_be_key(&run.profile.attributes()[id.index()])
        && !run.spec.attributes().any(|attribute| attribute == id)
}

/// The columns that were left out only because there are too many.
pub(super) fn unread(run: &Run<'_>) -> usize {
    ids(run).filter(|&id| is_unread(run, id)).count()
}

fn why(run: &Run<'_>, id: AttributeId) -> String {
    let (at, (cells, distinct), found) = (run.positions[id.index()], counts(run, id), &run.found);
    let convincing = (1..).zip(&found.views).filter(|(_, view)| view.doubt.is_none());
    let ranks = convincing.clone().filter(|(_, view)| view.columns.contains(&id));
    let ranks: Vec<_> = ranks.map(|(rank, _)| format!("{rank}")).collect();
    let mut twin = convincing.filter(|(_, view)| {
        view.same.iter().flat_map(|rule| rule.attributes()).any(|&column| column == id)
    });
    // A key may pass every check by itself, and still be in doubt beside a better rule.
    let listed = found.views.iter().find(|view| view.columns == [id] && view.gap.is_none());
    let key =
        key(run, id).map(|key| Key { doubt: listed.map_or(key.doubt, |view| view.doubt), ..*key });

    let mut why = match (key, twin.next()) {
        _ if !ranks.is_empty() => {
            format!("In rule{} {}.", if ranks.len() > 1 { "s" } else { "" }, words::listed(&ranks))
        }
        _ if run.time.contains(&at) => return "The time.".to_owned(),
        _ if run.roles.activity == Some(at) => return "The activity.".to_owned(),
        _ if run.roles.order == Some(at) => return "The order.".to_owned(),
        (_, Some((rank, _))) => format!("In a rule that gives the same cases as rule {rank}."),
        _ if cells == 0 => "It is empty.".to_owned(),
        _ if distinct == 1 => "It has one value.".to_owned(),
        _ if cells == distinct => "No value repeats.".to_owned(),
        _ if is_unread(run, id) => "Not searched, because the log has too many columns.".to_owned(),
        (Some(Key { doubt: Some(doubt), evidence, .. }), _) => {
            format!("Not a case: {}.", words::doubt(doubt, &evidence, found.by_activity))
        }
        (Some(_), _) => "It could be a case, but better rules take its place.".to_owned(),
        _ if 2 * distinct > cells && !can_be_key(&run.profile.attributes()[id.index()]) => {
            "Hardly any value repeats.".to_owned()
        }
        _ if distinct == 2 || cells > LONG * distinct => {
            "It has too few values to tell cases apart.".to_owned()
        }
        _ => "It was tried only as a part of longer rules.".to_owned(),
    };
    let partners =
        found.by_chance.iter().filter(|rule| rule.attributes().any(|attribute| attribute == id));
    let partners =
        partners.flat_map(|partner| partner.attributes()).filter(|&column| column != id).take(3);
    let partners: Vec<_> = partners.map(|partner| quote_name(run.name(partner))).collect();
    if !partners.is_empty() {
        why += &format!(" Its numbers overlap those of {} by chance.", words::listed(&partners));
    }
    why
}
