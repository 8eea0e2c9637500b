//! The folder of a state, as the driver sees it.
//!
//! A run writes its tables, notes the output that it is about to put in place, does that, and then replaces the manifest.
//! If it is stopped before that last step, the state is as it was, and the same run replaces that output.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use object_store::ObjectStoreExt;
use unbraid_common::durable;
use unbraid_formats::{Location, Problem, STATE_MANIFEST};

use crate::inputs::{Selection, Source, Task};
use crate::lock::{LOCK, Lock};
use crate::manifest::{Manifest, Run};
use crate::spellings::Twins;
use crate::table::{StoredFile, TABLES};
use crate::{Error, Fit, Ledger, Result, Update};

/// The table that users read.
const MERGES: &str = "merges.parquet";
/// On a file system, the name of a file until it is whole.
const DRAFT: &str = "_draft";

/// A state that this process holds.
#[derive(Debug)]
pub struct StateFolder {
    folder: Location,
    manifest: Manifest,
    lock: Lock,
}

impl StateFolder {
    /// Takes a local path or an S3 URL, which must be new, empty or a state.
    pub async fn open(path: &Path) -> Result<Self> {
        // What is not a valid URL may hold a password.
        let folder = Location::parse(path).map_err(|problem| problem.in_file("the state"))?;
        // No lock is left in a folder that is not ours.
        read_manifest(&folder).await?;
        let mut state =
            Self { lock: Lock::take(&folder).await?, folder, manifest: Manifest::default() };
        let read = async {
            match read_manifest(&state.folder).await? {
                Some(manifest) => Ok(manifest),
                None => state.store(&Manifest::default()).await.map(|()| Manifest::default()),
            }
        };
        match read.await {
            Ok(manifest) => Ok(Self { manifest, ..state }),
            Err(error) => state.close().await.and(Err(error)),
        }
    }

    /// Lets other runs in. On S3 they must otherwise wait until they see that this one has gone.
    pub async fn close(&mut self) -> Result<()> {
        self.lock.release().await
    }

    /// The figures of its runs, in order.
    pub fn fits(&self) -> Vec<Fit> {
        self.manifest.runs.iter().map(|run| run.fit.clone()).collect()
    }

    /// What tells it from other states, once it has a run.
    pub fn id<'a>(&'a self, first: Option<&'a Update>) -> Option<&'a str> {
        let tables = self.manifest.runs.first().map(|run| &run.tables);
        Some(tables.or(first.map(|update| &update.tables))?.cases.name.trim_end_matches(".parquet"))
    }

    /// Whether a run was stopped while it put this output in place.
    pub fn was_writing(&self, output: &Location) -> bool {
        self.manifest.writing == Some(output.to_string())
    }

    /// The text of the recipe as a run left it, or else the last. `None` if it has no run.
    pub async fn recipe(&self, run: Option<u32>) -> Result<Option<String>> {
        let runs = &self.manifest.runs;
        let Some(run) = run.map_or(runs.last(), |run| runs.get(run as usize - 1)) else {
            return Ok(None);
        };
        Ok(Some(String::from_utf8_lossy(&run.recipe.read(&self.folder).await?).into_owned()))
    }

    /// Decides which of the `sources` a run reads that writes to `output`.
    pub async fn select(
        &self,
        sources: Vec<Source>,
        output: Option<&Location>,
        skips_changes: bool,
    ) -> Result<Selection> {
        let output = output.map(ToString::to_string);
        if let Some(other) =
            self.manifest.writing.as_ref().filter(|it| Some(*it) != output.as_ref())
            && exists(other).await.map_err(Error::at(other))?
        {
            return Err(Error::Unfinished(other.clone()));
        }
        let selection =
            Selection::new(&self.manifest, sources, output.as_deref(), skips_changes).await?;
        match selection.task {
            Task::Repeat(run)
                if self.manifest.live_after(run as usize - 1).start
                    < self.manifest.first_kept() =>
            {
                Err(Error::Retired(run))
            }
            _ => Ok(selection),
        }
    }

    /// The state as the task of a run is to see it.
    pub fn ledger(&self, task: Task) -> Ledger {
        let Manifest { runs, merges, .. } = &self.manifest;
        let before = if let Task::Repeat(run) = task { run as usize - 1 } else { runs.len() };
        Ledger {
            folder: self.folder.clone(),
            run: before as u32 + 1,
            earlier: runs[self.manifest.live_after(before)]
                .iter()
                .map(|run| run.tables.clone())
                .collect(),
            merges: merges.clone(),
            next_case: runs[..before].last().map_or(0, |last| last.next_case),
            retire_after: None,
            is_repeat: task != Task::Continue,
        }
    }

    /// Fails if a later run has ids that may be known ones in another spelling. Those of a run that is committed without
    /// this check are accepted as different, and so are their like from then on.
    pub fn check_spellings(&self, update: &mut Update) -> Result<()> {
        let Manifest { runs, kept_apart, .. } = &self.manifest;
        let is_new = |twins: &Twins| !runs.is_empty() && !kept_apart.contains(&twins.kind);
        let twins = update.twins.drain(..).find(is_new);
        twins.map_or(Ok(()), |Twins { kind, example }| Err(Error::OtherSpelling { kind, example }))
    }

    /// Has an `output` put in place by `publish`, and commits the run with it. Unless that is a repeat, it has an update, its
    /// figures, and the text of its recipe.
    pub async fn commit<E: From<Error>>(
        &mut self,
        selection: Selection,
        run: Option<(Update, Fit, String)>,
        output: Option<&Location>,
        publish: impl Future<Output = Result<(), E>>,
    ) -> Result<(), E> {
        let (output, mut next) = (output.map(ToString::to_string), self.manifest.clone());
        if let Some((update, fit, recipe)) = run {
            let Update { tables, merges, next_case, retired_runs, twins, .. } = update;
            next.kept_apart.extend(twins.into_iter().map(|twins| twins.kind));
            selection.check().await?;
            let recipe = StoredFile::write(&self.folder, ("recipe", "toml"), recipe.into()).await?;
            self.make_durable(Vec::from_iter(tables.files().chain([&merges, &recipe]))).await?;
            let retired_runs = next.live_after(next.runs.len()).start + retired_runs;
            let (inputs, output) = (selection.inputs, output.clone());
            next.runs.push(Run { fit, inputs, output, recipe, next_case, retired_runs, tables });
            next.merges = Some(merges);
        }
        (next.places, next.writing) = (selection.places, None);
        let merges = async {
            Ok::<_, Error>(match &next.merges {
                Some(merges) => Some(merges.read(&self.folder).await?),
                None => None,
            })
        };
        let merges = merges.await?;

        self.store(&Manifest { writing: output, ..self.manifest.clone() }).await?;
        if let Err(error) = publish.await {
            // The first error is the one that matters.
            let _ = self.store(&self.manifest).await;
            return Err(error);
        }
        if let Some(merges) = merges {
            self.replace(MERGES, merges.into()).await?;
        }
        self.store(&next).await?;
        self.manifest = next;
        // What cannot be removed now is removed by the next run.
        let _ = self.tidy().await;
        Ok(())
    }

    /// A task has written these, perhaps on another machine.
    async fn make_durable(&self, files: Vec<&StoredFile>) -> Result<()> {
        for file in files {
            let place = file.place(&self.folder);
            if !place.is_file().await.map_err(Error::at(&place))? {
                let why = "an executor has written it elsewhere; a state must be on S3, or on storage that the client and all executors mount at the same path";
                return Err(Error::damaged(&place, why));
            } else if place.is_local() {
                let path = PathBuf::from(place.to_string());
                durable::sync(&path)
                    .and_then(|()| durable::sync_parent(&path))
                    .map_err(Error::at(&place))?;
            }
        }
        Ok(())
    }

    async fn store(&self, manifest: &Manifest) -> Result<()> {
        let text = serde_json::to_string_pretty(manifest).map_err(io::Error::from);
        self.replace(STATE_MANIFEST, (text.map_err(Error::at(&self.folder))? + "\n").into()).await
    }

    async fn replace(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.lock.confirm().await?;
        let place = self.folder.join(name);
        if !place.is_local() {
            return place.write(bytes).await.map_err(Error::at(&place));
        }
        let path = PathBuf::from(place.to_string());
        durable::replace(&path, &path.with_file_name(DRAFT), &[&bytes]).map_err(Error::at(&place))
    }

    /// Removes the tables that the manifest does not need: those of retired runs, and of runs that failed.
    pub async fn tidy(&self) -> Result<()> {
        self.lock.confirm().await?;
        let needed = HashSet::from_iter(self.manifest.needed().map(|file| &*file.name));
        let tables = self.folder.join(TABLES);
        let remove = async {
            for name in names_in(&tables).await?.iter().filter(|name| !needed.contains(&***name)) {
                match tables.is_local() {
                    // The store hides a file that it was still writing, and refuses its name.
                    true => std::fs::remove_file(Path::new(&tables.to_string()).join(name))?,
                    false => tables.store()?.delete(&tables.join(name).path()).await?,
                }
            }
            Ok::<_, Problem>(())
        };
        remove.await.map_err(Error::at(&tables))
    }
}

/// `None` if the folder is new or empty.
async fn read_manifest(folder: &Location) -> Result<Option<Manifest>> {
    let (names, place) =
        (names_in(folder).await.map_err(Error::at(folder))?, folder.join(STATE_MANIFEST));
    if names.iter().any(|name| name == STATE_MANIFEST) {
        let text = place.read().await.map_err(Error::at(&place))?;
        return Manifest::parse(&text).map(Some).map_err(|why| Error::damaged(folder, why));
    }
    // A volume of its own has the last.
    match names.iter().find(|name| ![LOCK, DRAFT, "lost+found"].contains(&name.as_str())) {
        Some(name) => Err(Error::damaged(
            folder,
            format!("it holds {name:?} and no {STATE_MANIFEST}; name a new folder for a new state"),
        )),
        None => Ok(None),
    }
}

async fn names_in(folder: &Location) -> Result<Vec<String>, Problem> {
    if !folder.is_local() {
        return Ok(folder.list().await?.into_keys().collect());
    }
    let entries = match std::fs::read_dir(folder.to_string()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

async fn exists(output: &str) -> Result<bool, Problem> {
    let place = Location::parse(Path::new(output))?;
    Ok(place.is_file().await? || !names_in(&place).await?.is_empty())
}
