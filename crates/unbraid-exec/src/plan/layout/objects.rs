//! Rows and events as the objects and events of OCEL.
//!
//! In related tables an object is a row, and its relations are its foreign keys. In a log of events the objects are the
//! values that a rule compares, and those of any list. Either way each case is an object too.

use chrono::{DateTime, SecondsFormat};
use datafusion::arrow::array::ArrayRef;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unbraid_core::{AttributeId, CaseRule};
use unbraid_formats::text::{Kind, TextView};
use unbraid_formats::write::Item;
use unbraid_formats::{ColumnRequest, Problem, TextBatch};
use unbraid_log::infer::tables::Tables;
use unbraid_log::{Log, Origin, Reference};

use super::event::{Event, Id};
use super::tables::RowEvents;
use crate::plan::Labels;

const CASE: &str = "case";

/// For each table, or for all events of a log that has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Objects(Vec<OfTable>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct OfTable {
    /// Set if its rows are objects, and not only events.
    own: Option<Relation>,
    /// The other keys by which those are named.
    aliases: Vec<Relation>,
    relations: Vec<Relation>,
    /// Whether the objects that it names are in no table, so that naming them makes them.
    makes_objects: bool,
    /// Each output of the reader, with its name and its type.
    attributes: Vec<(usize, String, Kind)>,
}

/// How a row names objects.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Relation {
    /// Their type,
    kind: String,
    /// and what their ids start with.
    prefix: String,
    id: Id,
    qualifier: String,
    /// Set if it holds only where these columns have this text.
    when: Option<(Id, String)>,
}

impl Objects {
    pub(super) fn of_tables(
        log: &Log,
        tables: &Tables,
        rows: &RowEvents,
        wants: &mut Vec<ColumnRequest>,
    ) -> Self {
        let mut all = Vec::new();
        for (own, events) in tables.all.iter().map(|read| &read.table).zip(&rows.tables) {
            let attributes = attributes(log, wants, events.attributes.iter().cloned());
            let mut id = |names: &[String]| {
                Id::new(log, names.iter().filter_map(|name| log.position(name).ok()), wants)
            };
            // A reference to other columns than the key goes by an alias.
            let mut relation = |columns: &[String],
                                table: &str,
                                to: &[String],
                                when: &Option<(String, String)>| {
                let is_key =
                    tables.position(table).is_some_and(|at| tables.all[at].table.key == to);
                Relation {
                    kind: table.to_owned(),
                    prefix: if is_key {
                        format!("{table}:")
                    } else {
                        format!("{table}.{}:", to.join("/"))
                    },
                    id: id(columns),
                    qualifier: columns.join("/"),
                    when: when
                        .as_ref()
                        .map(|(column, text)| (id(std::slice::from_ref(column)), text.clone())),
                }
            };
            let references = tables.all.iter().flat_map(|other| &other.table.references);
            let named = Vec::from_iter(
                references.filter(|read| read.table == own.name).map(|read| &read.to).unique(),
            );
            let is_only_event =
                named.is_empty() && own.events.len() == 1 && own.time_of().is_none();
            let itself = Relation {
                qualifier: own.name.clone(),
                ..relation(&own.key, &own.name, &own.key, &None)
            };
            all.push(OfTable {
                own: (!is_only_event).then_some(itself),
                aliases: named
                    .into_iter()
                    .filter(|to| **to != own.key)
                    .map(|to| relation(to, &own.name, to, &None))
                    .collect(),
                relations: own
                    .references
                    .iter()
                    .map(|Reference { columns, table, to, when, .. }| {
                        relation(columns, table, to, when)
                    })
                    .collect(),
                makes_objects: false,
                attributes,
            });
        }
        Self(all)
    }

    /// `cells` are the outputs of the reader that events may have as attributes, each with its name.
    pub(super) fn of_log(
        log: &Log,
        rule: &CaseRule<AttributeId>,
        cells: Vec<(usize, String)>,
        wants: &mut Vec<ColumnRequest>,
    ) -> Self {
        let name = |at: usize| &*log.columns[at].shape.name;
        let has_own_ids = log.position("ocel:activity").is_ok();
        let is_value = |&at: &usize| !matches!(log.columns[at].origin, Origin::Literal(_));
        let side = |term, side| {
            Vec::from_iter(
                unbraid_core::Term::<AttributeId>::side(term, side)
                    .map(|id| id.index())
                    .filter(is_value),
            )
        };
        // The two sides of a reference name objects of one type, which is called after the first.
        let compared = rule
            .all_terms()
            .sorted_by_key(|term| term.is_key())
            .flat_map(|term| [0, 1].map(|at| (side(term, at), side(term, 0))));
        let lists = log
            .visible()
            .filter(|(_, column)| column.shape.is_list)
            .map(|(at, _)| (vec![at], vec![at]));
        let named = Vec::from_iter(compared.chain(lists).unique_by(|(columns, _)| columns.clone()));
        let is_attribute = |(output, _): &(usize, String)| {
            named.iter().all(|(columns, _)| *columns != [wants[*output].column()])
        };
        let attributes = attributes(log, wants, cells.into_iter().filter(is_attribute));
        let relation = |(columns, first): (Vec<usize>, Vec<usize>)| {
            let kind = first.iter().map(|&at| name(at).trim_start_matches("ocel:type:")).join("/");
            Relation {
                prefix: if has_own_ids && first.iter().all(|&at| log.columns[at].shape.is_list) {
                    String::new()
                } else {
                    format!("{kind}:")
                },
                qualifier: columns
                    .iter()
                    .map(|&at| name(at).trim_start_matches("ocel:type:"))
                    .join("/"),
                id: Id::new(log, columns, wants),
                when: None,
                kind,
            }
        };
        let relations = named.into_iter().map(relation).collect();
        Self(vec![OfTable { relations, makes_objects: true, attributes, ..OfTable::default() }])
    }

    /// The part for some `rows` of one table, which give these `events` with these `activities`.
    pub(super) fn part(
        &self,
        table: usize,
        read: &TextBatch,
        rows: &[Event],
        (mut events, activities): (&[Event], &ArrayRef),
        labels: &Labels,
    ) -> Result<Vec<u8>, Problem> {
        let (own, mut part, mut activities) =
            (&self.0[table], Vec::new(), (0..).map(|at| TextView::new(activities).get(at)));
        let views = Vec::from_iter(
            own.attributes
                .iter()
                .map(|(at, name, kind)| (&**name, *kind, TextView::new(&read.columns[*at]))),
        );
        for row in rows {
            let at = row.row as usize;
            let cells = views
                .iter()
                .filter_map(|(name, kind, view)| Some((*name, *kind, view.get(at)?.trim())));
            let mut attributes = Vec::from_iter(cells.filter(|(.., text)| !text.is_empty()));
            let mut relations = Vec::new();
            for relation in &own.relations {
                for id in relation.ids(read, at) {
                    if own.makes_objects {
                        Item { id: id.clone(), kind: (&*relation.kind).into(), ..Item::default() }
                            .write(&mut part)?;
                    }
                    relations.push((id, &*relation.qualifier));
                }
            }
            if let Some(itself) = &own.own {
                let id = itself
                    .ids(read, at)
                    .pop()
                    .unwrap_or_else(|| format!("{}#{}", itself.kind, row.number));
                let aliases = own.aliases.iter().flat_map(|alias| alias.ids(read, at)).collect();
                let (kind, attributes) = ((&*itself.kind).into(), std::mem::take(&mut attributes));
                Item {
                    id: id.clone(),
                    kind,
                    time: None,
                    attributes,
                    relations: relations.clone(),
                    aliases,
                }
                .write(&mut part)?;
                relations.insert(0, (id, &itself.qualifier));
            }
            let own_events = events
                .split_off(..events.partition_point(|event| event.row == row.row))
                .unwrap_or_default();
            let cases =
                row.has_case.then_some(row.trace).into_iter().chain(labels.shared_by(row.number));
            for case in cases.filter(|_| !own_events.is_empty()) {
                let mut id = String::new();
                labels.write_id(case, &mut id);
                Item { id: id.clone(), kind: CASE.into(), ..Item::default() }.write(&mut part)?;
                relations.push((id, CASE));
            }
            for (event, activity) in own_events.iter().zip(&mut activities) {
                let time = event.time.map_or(DateTime::UNIX_EPOCH, |time| time.to_utc());
                let item = Item {
                    id: format!("event-{}-{}", event.number, event.kind),
                    kind: activity.unwrap_or("(none)").into(),
                    // pandas needs one precision and one offset in a column.
                    time: Some(time.to_rfc3339_opts(SecondsFormat::Micros, true)),
                    attributes: attributes.clone(),
                    relations: relations.clone(),
                    aliases: Vec::new(),
                };
                item.write(&mut part)?;
            }
        }
        Ok(part)
    }
}

impl Relation {
    fn ids(&self, read: &TextBatch, row: usize) -> Vec<String> {
        let holds = self
            .when
            .as_ref()
            .is_none_or(|(column, text)| column.of(read, row).as_ref() == Some(text));
        self.id
            .all(read, row)
            .into_iter()
            .filter(|_| holds)
            .map(|id| format!("{}{id}", self.prefix))
            .collect()
    }
}

/// Readers keep the names that start with `ocel:` for themselves.
fn attributes(
    log: &Log,
    wants: &[ColumnRequest],
    cells: impl Iterator<Item = (usize, String)>,
) -> Vec<(usize, String, Kind)> {
    let attribute = |(at, name): (usize, String)| {
        let name = if name.starts_with("ocel:") { format!("original:{name}") } else { name };
        (at, name, log.columns[wants[at].column()].shape.kind)
    };
    cells.map(attribute).collect()
}
