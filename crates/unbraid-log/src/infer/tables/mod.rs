//! How related tables are read: which of their times are events, and which of their columns may be ids. Their keys are
//! left to discovery.

mod profile;
mod time_names;
mod times;

use itertools::Itertools;
use unbraid_common::names::words_of;
use unbraid_core::cases::TimeCount;
use unbraid_formats::time::TimeFormat;

use self::profile::{TableProfile, counters, may_be_tables};
pub(crate) use self::profile::{are_related_sheets, has_activity};
use self::time_names::telling_words;
use super::{Roles, TimeCounter};
use crate::log::{Clock, RowClocks, TableFiles};
use crate::schema::{Table, TableEvent};
use crate::{Error, LabelOptions, Log, Result, Settled, TimeColumns};

/// The tables of a log.
pub struct Tables {
    /// In the order of the log's schema, or else of its files.
    pub all: Vec<ReadTable>,
    /// Reads their times.
    pub clocks: RowClocks,
    /// The position of each column in which a table numbers its rows, once for each such table.
    pub counters: Vec<usize>,
    /// What was guessed.
    pub notes: Vec<String>,
}

/// One of them.
pub struct ReadTable {
    /// Its files.
    pub files: TableFiles,
    /// All that is known of it. With no schema, that is its own events and what a database declares.
    pub table: Table,
    /// Its name, without its schema and what all tables have in theirs.
    pub short_name: String,
    /// The positions of the columns that may have ids, each with its values if those are a few words.
    pub ids: Vec<(usize, Vec<String>)>,
    /// The column that may say what happened, and whether that is sure.
    pub activity: Option<(usize, bool)>,
    /// The times that are no events, each with what it is.
    pub other_times: Vec<(String, &'static str)>,
}

impl Tables {
    /// `None` if the files are one log of events, which the `options` may say by naming its time or its activity. They
    /// are tables in any case if that `is_implied`.
    pub async fn new(
        log: &Log,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
        is_implied: bool,
    ) -> Result<Option<Self>> {
        let is_flat = options.time != TimeColumns::Guess
            || options.activity.is_some()
            || options.settled.times.is_some()
            || options.settled.activities.is_some();
        if log.tables.is_empty() || is_flat && log.are_tables.is_none() {
            return Ok(None);
        }
        let (mut all, mut numbered) = (Vec::new(), Vec::new());
        if let Some(schema) = &log.schema {
            all = given(log, schema)?;
        } else {
            let profiles = TableProfile::all(log, options.time_format.as_ref()).await;
            if !is_implied && !log.is_known_as_tables() && !may_be_tables(&profiles) {
                return Ok(None);
            }
            all.extend(profiles.iter().map(|profile| ReadTable::guess(log, profile)));
            numbered = counters(&profiles);
        }
        let (clocks, mut notes) = clocks(log, counter, options, &mut all).await?;
        let others = all.iter().flat_map(|own| {
            own.other_times
                .iter()
                .map(|(column, what)| (*what, format!("{}.{column}", own.table.name)))
        });
        for (what, columns) in others.into_group_map().into_iter().sorted() {
            let more = if columns.len() > 3 {
                format!(" and {} more", columns.len() - 3)
            } else {
                String::new()
            };
            notes.push(format!(
                "no event comes from {what}: {}{more} (see --save)",
                columns.iter().take(3).join(", ")
            ));
        }
        let unlisted = all.iter().filter(|own| {
            log.schema
                .as_ref()
                .is_some_and(|schema| schema.iter().all(|known| known.name != own.table.name))
        });
        notes.extend(unlisted.map(|own| {
            format!("the recipe has no table {:?}, so that gives no events", own.table.name)
        }));
        let clocks = RowClocks::new(log, all.iter().map(|own| &own.files).zip(clocks).collect());
        Ok(Some(Self { all, clocks, counters: numbered, notes }))
    }

    /// The position of the table of this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.all.iter().position(|own| own.table.name == name)
    }

    /// Fails if over 1% of any column's times cannot be read, and otherwise gives a warning for each that has some.
    /// `counts` has those of each table.
    pub async fn check_times(
        &self,
        log: &Log,
        counter: &dyn TimeCounter,
        counts: &[Vec<TimeCount>],
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for (at, (own, counts)) in self.all.iter().zip(counts).enumerate() {
            let events = own.table.events.iter().zip(self.clocks.of(at)).zip(counts);
            for ((event, clock), &TimeCount { parsed, failed }) in
                events.filter(|(_, count)| count.failed > 0)
            {
                let tally = counter.tally(&log.only_sources(&own.files.files), clock).await?;
                let column =
                    format!("{}.{}", own.table.name, event.column.as_deref().unwrap_or_default());
                let error = Error::UnreadTimes {
                    column,
                    example: tally.example.clone().unwrap_or_default(),
                    failed,
                    all: parsed + failed,
                };
                if tally.has_too_many_failures() {
                    return Err(error);
                }
                warnings.push(format!("{error}, so those give no events"));
            }
        }
        Ok(warnings)
    }
}

impl ReadTable {
    fn new(log: &Log, files: &TableFiles, table: Table) -> Self {
        let (ids, activity, other_times) = Default::default();
        Self {
            short_name: short_name(log, &files.name),
            files: files.clone(),
            table,
            ids,
            activity,
            other_times,
        }
    }

    fn guess(log: &Log, profile: &TableProfile) -> Self {
        let (declared, name) =
            (profile.files.declared.as_deref().cloned().unwrap_or_default(), |at: usize| {
                log.columns[at].shape.name.clone()
            });
        let table = Table {
            name: profile.files.name.clone(),
            key: declared.key,
            references: declared.references,
            ..Table::default()
        };
        let mut own = Self::new(log, &profile.files, table);
        let words = |column: &str| telling_words(column, &own.short_name).join(" ");
        for time in profile.events() {
            let column = name(time.columns[0]);
            // `date1` and `date2` have no words to tell them apart.
            let is_distinct = profile
                .events()
                .filter(|other| words(&name(other.columns[0])) == words(&column))
                .count()
                == 1;
            let what = if is_distinct { words(&column) } else { column.clone() };
            own.table.events.push(TableEvent {
                activity: format!("{} {what}", own.short_name).trim_end().to_owned(),
                column: Some(column),
                time_of_day: time.columns.get(1).map(|&at| name(at)),
                ..TableEvent::default()
            });
        }
        own.other_times = profile
            .times
            .iter()
            .filter_map(|time| Some((name(time.columns[0]), time.otherwise?)))
            .collect();
        Self { ids: profile.ids.clone(), activity: profile.activity(), ..own }
    }
}

/// The tables of a schema, and then those of the log that it does not list.
fn given(log: &Log, schema: &[Table]) -> Result<Vec<ReadTable>> {
    let mut all = Vec::new();
    for table in schema {
        let misfit =
            |change: String| Error::Misfit { file: format!("the table {:?}", table.name), change };
        let files = log.tables.iter().find(|files| files.name == table.name);
        let files = files.ok_or_else(|| misfit("it is missing".to_owned()))?;
        for name in table.columns(schema).filter(|_| !files.files.is_empty()) {
            log.position(name)
                .ok()
                .filter(|&at| log.is_in(at, files))
                .ok_or_else(|| misfit(format!("it has no column {name:?}")))?;
        }
        let activity =
            table.activity.as_ref().and_then(|name| Some((log.position(name).ok()?, true)));
        all.push(ReadTable { activity, ..ReadTable::new(log, files, table.clone()) });
    }
    let unlisted =
        log.tables.iter().filter(|files| schema.iter().all(|table| table.name != files.name));
    all.extend(unlisted.map(|files| {
        ReadTable::new(log, files, Table { name: files.name.clone(), ..Table::default() })
    }));
    Ok(all)
}

/// `orders` for `sales.orders`, if no other schema has such a table.
fn without_schema<'a>(log: &Log, name: &'a str) -> &'a str {
    let Some((_, own)) = name.rsplit_once('.') else { return name };
    let namesakes = log.tables.iter().filter(|table| table.name.rsplit('.').next() == Some(own));
    let is_name = words_of(own).iter().any(|word| word.len() > 2);
    if is_name && namesakes.count() == 1 { own } else { name }
}

/// `orders` for `shop_orders_2024`, if all tables start and end so.
fn short_name(log: &Log, name: &str) -> String {
    let names = log.tables.iter().map(|table| without_schema(log, &table.name));
    let all = Vec::from_iter(names.map(|name| Vec::from_iter(name.split(['_', '.', '-']))));
    let name = without_schema(log, name);
    let own = Vec::from_iter(name.split(['_', '.', '-']));
    let spare =
        all.iter().map(Vec::len).min().filter(|_| all.len() > 2).map_or(0, |least| least - 1);
    let start = (0..spare).take_while(|&at| all.iter().all(|parts| parts[at] == own[at])).count();
    let end = (1..=spare - start)
        .take_while(|back| {
            all.iter().all(|parts| parts[parts.len() - back] == own[own.len() - back])
        })
        .count();
    let short = own[start..own.len() - end].join("_");
    if start + end == 0 || words_of(&short).is_empty() { name.to_owned() } else { short }
}

/// Those of each table, with notes. Each event is given the format that it is read in. Dates that can be read in two
/// ways are read as the other columns show.
async fn clocks(
    log: &Log,
    counter: &dyn TimeCounter,
    options: &LabelOptions,
    all: &mut [ReadTable],
) -> Result<(Vec<Vec<Clock>>, Vec<String>)> {
    let (mut first, mut notes, mut clocks) = (Vec::new(), Vec::new(), vec![Vec::new(); all.len()]);
    let logs = Vec::from_iter(all.iter().map(|own| log.only_sources(&own.files.files)));
    let settled = Settled { times: None, activities: Some(Vec::new()) };
    let read = async |table: usize,
                      event: &TableEvent,
                      column: String,
                      time_format: Option<TimeFormat>| {
        let time = event.time_of_day.clone().map_or(TimeColumns::One(column.clone()), |clock| {
            TimeColumns::DateAndTime(column, clock)
        });
        let options = LabelOptions {
            time,
            time_format,
            activity: None,
            order: None,
            settled: settled.clone(),
            ..options.clone()
        };
        Roles::new(&logs[table], counter, &options, true, &[]).await
    };
    for (table, own) in all.iter_mut().enumerate().filter(|(_, own)| !own.files.files.is_empty()) {
        for event in &mut own.table.events {
            let Some(column) = event.column.clone() else { continue };
            let format = event.format.as_ref().map(|text| text.parse()).transpose();
            let format =
                format.map_err(|why| Error::Recipe(format!("the format of {column:?} {why}")))?;
            let roles = read(table, event, column.clone(), format).await;
            first.push((table, event, column, roles));
        }
    }
    let formats = first
        .iter()
        .filter_map(|(.., roles)| Some(roles.as_ref().ok()?.clock.as_ref()?.style.format.clone()));
    let shown = formats
        .filter(|format| matches!(format, TimeFormat::DayFirst | TimeFormat::MonthFirst))
        .all_equal_value()
        .ok();
    for (table, event, column, roles) in first {
        let mut roles = match roles {
            Err(Error::AmbiguousDates { .. })
                if shown.is_some() && options.time_format.is_none() =>
            {
                read(table, event, column, shown.clone()).await?
            }
            Err(error) if error.is_about_times() && options.time_format.is_some() => {
                read(table, event, column, options.time_format.clone()).await?
            }
            roles => roles?,
        };
        let Some(clock) = roles.clock.take() else { continue };
        let formats = logs[table].sources().map(|file| clock.style_of(&file).format.to_string());
        event.format = formats.into_iter().all_equal_value().ok();
        notes.append(&mut roles.notes);
        clocks[table].push(clock);
    }
    // One example of each format is enough.
    let notes = notes.into_iter().unique_by(|note| note.rsplit('"').next().map(String::from));
    Ok((clocks, notes.collect()))
}
