//! How a file is read, if an earlier run has said so for a file with the same columns.
//!
//! An index holds the logs of several systems, so the separator or the encoding of one must not be
//! applied to another. A file is therefore opened in each remembered way, and a way fits if it gives the
//! columns that it gave before.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Cursor;
use std::path::Path;

use itertools::Itertools;
use unbraid_formats::{is_stream, locate_once};
use unbraid_log::{Log, ReadOptions, WorkDir};
use unbraid_search::{FileLayout, Index, Reading};

use crate::grammars;

/// The oldest are forgotten. The files of one JSON log may each have other columns.
const MAX_LAYOUTS: usize = 64;
/// So much of a growing file is tried.
const SAMPLE_BYTES: usize = 256 << 10;

type Settings = BTreeMap<String, String>;

/// Opens files as [`Log::open_in`] does. Where `options` leave it open, each is read with the separator,
/// encoding or the like that the index in `folder` was given for a file with the same columns. The texts
/// are notes that say so.
pub async fn open_as_before(
    folder: &Path,
    inputs: &[impl AsRef<Path>],
    options: &ReadOptions,
    work: &WorkDir,
) -> unbraid_log::Result<(Log, Vec<String>)> {
    let reading = Index::model_in(folder).map(|model| model.reading).unwrap_or_default();
    let (options, layouts) = (&grammars::learning(options, &reading, false), reading.layouts);
    let (mut own, mut notes) = (HashMap::new(), Vec::new());
    if !layouts.is_empty() {
        // A pipe can be read only once.
        for path in locate_once(inputs).await?.files.into_iter().filter(|path| !is_stream(path)) {
            if let Some(chosen) = choose(&layouts, options, Trial::File(&path), work).await {
                notes.extend(note(&chosen, options));
                own.insert(path, chosen);
            }
        }
    }
    Ok((Log::open_each(inputs, options, &own, work).await?, notes.into_iter().unique().collect()))
}

/// What the remembered ways are tried on.
#[derive(Clone, Copy)]
pub(crate) enum Trial<'a> {
    File(&'a Path),
    /// The bytes that a growing file has so far.
    Start(&'a [u8]),
}

impl Trial<'_> {
    async fn open(self, options: &ReadOptions, work: &WorkDir) -> Option<Log> {
        let (work, options) = (work.child().ok()?, &mut options.clone());
        // A wrong way must teach the index nothing.
        options.learner = None;
        match self {
            Self::File(path) => Log::open_in(&[path], options, &work).await.ok(),
            Self::Start(bytes) => {
                let bytes = &bytes[..bytes.len().min(SAMPLE_BYTES)];
                let lines = &bytes[..bytes.iter().rposition(|&byte| byte == b'\n')? + 1];
                Log::from_reader("", Cursor::new(lines.to_vec()), options, &work).await.ok()
            }
        }
    }
}

/// The `given` options, completed by the latest of `layouts` that fits.
pub(crate) async fn choose(
    layouts: &[FileLayout],
    given: &ReadOptions,
    trial: Trial<'_>,
    work: &WorkDir,
) -> Option<ReadOptions> {
    let given_settings = settings_of(given);
    for settings in layouts.iter().rev().map(|layout| &layout.settings).unique() {
        let mut all = settings.iter().chain(&given_settings);
        let options =
            all.try_fold(given.clone(), |all, (key, value)| all.with_setting(key, value))?;
        let fits = |log: &Log| {
            log.sources().all(|file| layouts.contains(&layout(&file, settings.clone())))
        };

        // Equal names say nothing about the encoding, and a wrong one would garble UTF-8 in silence. A file
        // that has only ASCII so far may yet need it.
        let is_undecided = matches!(trial, Trial::Start(bytes) if bytes.is_ascii());
        if given.encoding.is_none() && options.extends_ascii() && !is_undecided {
            let mut as_utf8 = options.clone();
            as_utf8.encoding = None;
            let log = trial.open(&as_utf8, work).await;
            if log.is_some_and(|log| fits(&log) && !log.files.has_rows_in_other_encoding()) {
                return Some(as_utf8);
            }
        }
        if trial.open(&options, work).await.is_some_and(|log| fits(&log)) {
            return Some(options);
        }
    }
    None
}

/// Names what `chosen` has beyond the `given` options, if anything.
pub(crate) fn note(chosen: &ReadOptions, given: &ReadOptions) -> Option<String> {
    let added = chosen.settings().filter(|setting| !given.settings().contains(setting));
    let flags =
        added.map(|(key, value)| format!("--{} {value:?}", key.replace('_', "-"))).join(" ");
    (!flags.is_empty()).then(|| format!("read files with known columns as before, with {flags}"))
}

/// Keeps the options that were `given` for the files of `log`.
pub(crate) fn remember(reading: &mut Reading, log: &Log, given: &ReadOptions) {
    let (settings, known) = (settings_of(given), &mut reading.layouts);
    // With no header, the names of the columns say nothing about a file.
    if settings.is_empty() || given.header_line == Some(0) {
        return;
    }
    // The columns of a text log are no sign of it, and its content is.
    for alone in log
        .sources()
        .filter(|file| !file.has_text() || given.encoding.is_some())
        .map(|file| layout(&file, settings.clone()))
    {
        // They may have been enough, or have only completed an earlier layout.
        let mut completed = known.iter().rfind(|old| old.columns == alone.columns).cloned();
        completed.iter_mut().for_each(|old| old.settings.extend(settings.clone()));
        for new in [alone].into_iter().chain(completed) {
            known.retain(|old| *old != new);
            known.push(new);
        }
    }
    known.drain(..known.len().saturating_sub(MAX_LAYOUTS));
}

fn settings_of(options: &ReadOptions) -> Settings {
    options.settings().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn layout(file: &Log, settings: Settings) -> FileLayout {
    FileLayout { columns: BTreeSet::from_iter(file.file_columns()), settings }
}
