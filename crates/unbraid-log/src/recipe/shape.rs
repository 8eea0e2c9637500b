//! Applies a recipe to a log.

use super::Recipe;
use crate::{Error, Log, Result};

impl Recipe {
    /// Gives a log its derived columns, filters, selection and nulls. It fails with [`Error::Misfit`] if
    /// a file has lost a column that the recipe uses.
    pub async fn shape(&self, log: Log) -> Result<Log> {
        self.shape_with(log, |_| true).await
    }

    /// The same for the files of one of many runs. They may lack whole tables, and the events in a file with no header may
    /// happen to lack a column.
    pub(crate) async fn shape_batch(&self, mut log: Log) -> Result<Log> {
        if !self.tables.is_empty() {
            log = log.with_tables_of(&self.tables)?;
        }
        let known = |name: &String| self.sources.iter().flatten().any(|known| known == name);
        let is_checked = |file: &Log| {
            file.files.files[0].1.layout().is_some()
                || !file.has_text() && !file.file_columns().iter().all(known)
        };
        self.shape_with(log, is_checked).await
    }

    async fn shape_with(&self, log: Log, is_checked: impl Fn(&Log) -> bool) -> Result<Log> {
        // Another kind of file has it, and the log may be only a part of what the recipe was made for.
        let is_elsewhere = |name: &str| self.sources.iter().flatten().any(|known| known == name);
        let mut log = self.computed(log, is_elsewhere).await?;
        self.check_files(&log, is_checked)?;
        if !self.tables.is_empty() {
            log.schema = Some(self.tables.as_slice().into());
        }

        let is_absent = |log: &Log, name: &str| is_elsewhere(name) && log.position(name).is_err();
        for name in self.rule_columns(&log) {
            if is_absent(&log, &name) {
                log = log.with_empty_column(name)?;
            }
        }
        self.check_roles(&log, is_elsewhere)?;
        let present =
            |lists| Vec::from_iter(names(&log, lists).filter(|name| !is_absent(&log, name)));
        let (kept, ignored) = (present(&self.columns), present(&self.ignore));
        if !kept.is_empty() {
            log = log.select(&kept).map_err(blame("columns"))?;
        }
        if !ignored.is_empty() {
            log = log.ignore(&ignored).map_err(blame("ignore"))?;
        }
        for marker in &self.nulls {
            if !marker.split_once('=').is_some_and(|(name, _)| is_absent(&log, name)) {
                log = log.with_null_marker(marker).map_err(blame("null"))?;
            }
        }
        if let Some(all) = &self.respell {
            let present: Vec<_> =
                all.iter().filter(|(name, _)| !is_absent(&log, name)).cloned().collect();
            log = log.with_spellings(&present).map_err(blame("respell"))?;
        }
        Ok(log)
    }

    /// The same for a part of a stream, which has only the columns that its own events have. It leaves the
    /// nulls and the spellings to whoever takes those events.
    pub async fn shape_part(&self, log: Log) -> Result<Log> {
        let mut log = self.computed(log, |_| true).await?;
        if log.files.files.iter().all(|(_, file)| file.layout().is_some()) {
            self.check_files(&log, |_| true)?;
        }
        let is_present = |name: &&str| log.clone().select(&[name]).is_ok();
        let kept: Vec<_> = names(&log, &self.columns).filter(is_present).collect();
        let ignored: Vec<_> = names(&log, &self.ignore).collect();
        log = log.clone().select(&kept).unwrap_or(log);
        Ok(ignored.iter().fold(log, |log, name| log.clone().ignore(&[name]).unwrap_or(log)))
    }

    /// With the derived columns and the filters. A column that the log `may_lack` is null for them.
    async fn computed(&self, mut log: Log, may_lack: impl Fn(&str) -> bool) -> Result<Log> {
        for (name, sql) in &self.derive {
            let padded = log.with_columns_for(sql, &may_lack)?;
            log = padded.derive(name, sql).await.map_err(blame("derive"))?;
        }
        for sql in &self.filters {
            log =
                log.with_columns_for(sql, &may_lack)?.filter(sql).await.map_err(blame("where"))?;
        }
        Ok(log)
    }

    /// Fails for a time, an activity or an order that neither the log has, nor another kind of file.
    fn check_roles(&self, log: &Log, is_elsewhere: impl Fn(&str) -> bool) -> Result<()> {
        let times = self.time.iter().flatten().flat_map(|time| time.columns());
        let activities = self.activity.iter().flatten();
        let roles =
            times.map(|name| ("time", name)).chain(activities.map(|name| ("activity", name)));
        let roles = roles.chain(
            self.order.iter().filter(|name| !log.means_rows(name)).map(|name| ("order", name)),
        );
        for (key, name) in roles.filter(|(_, name)| !is_elsewhere(name)) {
            log.position(name).map_err(blame(key))?;
        }
        Ok(())
    }
}

fn blame(key: &'static str) -> impl Fn(Error) -> Error {
    move |cause| Error::Setting { key, cause: Box::new(cause) }
}

/// The names in lists that commas separate. A list that is the name of a column is that name.
fn names<'a>(log: &Log, lists: &'a [String]) -> impl Iterator<Item = &'a str> {
    lists.iter().flat_map(|list| {
        let most = if log.columns().any(|name| name == list) { 1 } else { usize::MAX };
        list.splitn(most, ',').filter(|name| !name.trim().is_empty())
    })
}
