//! From files, folders and patterns to an ordered list of files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::location::split_url;
use crate::omission::{HIDDEN, NOT_A_LOG, is_bookkeeping, is_named_like_a_log};
use crate::table_format::{DELTA_LOG, is_delta_table};
use crate::{Location, Problem, Result, TableGuard, is_database_url, is_hidden, is_marker};

/// The file that marks a folder as a result of unbraid. Such a folder is not part of the log
/// that it lies in.
pub const RESULT_MANIFEST: &str = "_unbraid.json";

/// The same for the state of earlier runs.
pub const STATE_MANIFEST: &str = "_unbraid_state.json";

/// The input that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// The files of a log.
#[derive(Debug, Default)]
pub struct Located {
    /// In the order in which their events are numbered.
    pub files: Vec<PathBuf>,
    /// Those of them that are the folders of Delta tables.
    pub tables: HashSet<PathBuf>,
    /// What the user should know about the choice.
    pub notes: Vec<String>,
}

/// Expands each of `inputs`, which is a file, a folder or a glob pattern, local or on S3, or a pipe.
///
/// Inputs keep their order. The files of a folder, at any depth, and the matches of a pattern
/// are ordered by name. What is left out gets a note, unless it is known to hold no events of the log.
/// A Delta table counts as one file. A file of any table such as that is [refused](Problem::TableFormat).
pub async fn locate(inputs: &[impl AsRef<Path>]) -> Result<Located> {
    let mut located = expand_all(inputs).await?;
    if let Some(&twice) = given_twice(&located.files).first() {
        let twice = located.files[twice].display();
        located.notes.push(format!("{twice}: given twice, so its events count twice"));
    }
    Ok(located)
}

/// Like [`locate`], but gives a file once however often it is named.
pub async fn locate_once(inputs: &[impl AsRef<Path>]) -> Result<Located> {
    let mut located = expand_all(inputs).await?;
    given_twice(&located.files).into_iter().rev().for_each(|at| _ = located.files.remove(at));
    Ok(located)
}

async fn expand_all(inputs: &[impl AsRef<Path>]) -> Result<Located> {
    let (mut located, mut guard) = (Located::default(), TableGuard::default());
    let inputs: Vec<&Path> = inputs.iter().map(AsRef::as_ref).collect();
    for &input in &inputs {
        // The shell's `*` matches what Spark leaves beside its output.
        if inputs.len() > 1 && is_bookkeeping(input) {
            continue;
        }
        let before = located.files.len();
        if is_stream(input) {
            located.files.push(input.to_owned());
        } else if split_url(input).map_err(|problem| problem.in_file("a log"))?.is_some() {
            located.add_remote(&input.to_string_lossy(), &mut guard).await?;
        } else {
            for path in located.expand(input).map_err(|problem| problem.in_file(input.display()))? {
                located.add(&path, &mut Vec::new())?;
            }
            guard.check(&located.files[before..]).await?;
        }
        if located.files.len() == before {
            return Err(Problem::NoFiles.in_file(input.display()));
        }
    }
    Ok(located)
}

/// The positions of the files whose real path an earlier one has. A folder of thousands is resolved
/// once.
fn given_twice(files: &[PathBuf]) -> Vec<usize> {
    let (mut seen, mut folders) = (HashSet::new(), HashMap::new());
    let repeats = (0..files.len()).filter(|&at| {
        let file = &files[at];
        let in_folder = file.parent().zip(file.file_name()).filter(|_| !file.is_symlink());
        let real = in_folder.and_then(|(folder, name)| {
            Some(
                folders
                    .entry(folder)
                    .or_insert_with(|| folder.canonicalize().ok())
                    .as_ref()?
                    .join(name),
            )
        });
        real.or_else(|| file.canonicalize().ok()).is_some_and(|real| !seen.insert(real))
    });
    repeats.collect()
}

/// Whether this is standard input, a pipe or a database server, which can be read only once.
pub fn is_stream(input: &Path) -> bool {
    input == Path::new(STANDARD_INPUT)
        || input.to_str().is_some_and(is_database_url)
        || input.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

impl Located {
    /// For a reader that knows only files.
    pub fn without_tables(self) -> Result<Self> {
        match self.files.iter().find(|file| self.tables.contains(*file)) {
            Some(table) => {
                Err(Problem::DeltaFiles.in_file(table.display().to_string().trim_end_matches('/')))
            }
            None => Ok(self),
        }
    }

    /// The path itself if it exists, else what it matches as a pattern.
    fn expand(&mut self, input: &Path) -> Result<Vec<PathBuf>, Problem> {
        let pattern =
            input.to_str().filter(|text| text.contains(['*', '?', '[']) && !input.exists());
        let Some(pattern) = pattern else {
            return Ok(vec![input.to_owned()]);
        };
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        // To the `glob` crate a final `**` means folders only.
        let pattern =
            if pattern.ends_with("**") { format!("{pattern}/*") } else { pattern.to_owned() };
        let is_matched = |path: &&Path| {
            path.file_name().is_some_and(|name| input.iter().all(|part| part != name))
        };
        let (mut paths, mut folders) = (Vec::new(), HashSet::<PathBuf>::new());
        for path in glob::glob_with(&pattern, options)? {
            let path = path.map_err(std::io::Error::from)?;
            // `**/*` matches a folder and also its files.
            if path.ancestors().any(|folder| folders.contains(folder))
                || path.ancestors().filter(is_matched).any(holds_no_events)
            {
                continue;
            }
            if path.is_dir() {
                folders.insert(path.clone());
                paths.push(path);
            } else if is_marker(&path) && is_matched(&&*path) {
                self.leave_out(&path, NOT_A_LOG);
            } else {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// Adds an object, the objects below a prefix, or those that a pattern matches.
    async fn add_remote(&mut self, url: &str, guard: &mut TableGuard) -> Result<()> {
        let failed = |problem: Problem| problem.in_file(url);
        let location = |url: &str| Location::parse(Path::new(url)).map_err(failed);
        // A refusal shows its cause better when it is listed, below.
        if !url.ends_with('/') && location(url)?.is_file().await.unwrap_or(false) {
            self.files.push(url.into());
            return guard.check(&[url.into()]).await;
        }
        let url = url.trim_end_matches('/');
        let wildcard = url.find(['*', '?', '[']);
        let (folder, pattern) = match wildcard.and_then(|at| url[..at].rfind('/')) {
            Some(slash) => (&url[..slash], Some(glob::Pattern::new(&url[slash + 1..]))),
            None => (url, None),
        };
        let pattern = pattern.transpose().map_err(|error| failed(error.into()))?;
        let objects = location(folder)?.list().await.map_err(failed)?;
        if objects.is_empty() && pattern.is_none() {
            self.files.push(url.into());
        }

        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let matches = |name: &Path| {
            pattern.as_ref().is_some_and(|pattern| pattern.matches_path_with(name, options))
        };
        let is_result = |name: &Path| {
            let has = |file| objects.contains_key(&format!("{}/{file}", name.display()));
            has(RESULT_MANIFEST) || has(STATE_MANIFEST)
        };
        let logs = objects.keys().flat_map(|name| Path::new(name).ancestors().skip(1));
        let tables: HashSet<_> =
            logs.filter(|folder| folder.ends_with(DELTA_LOG)).filter_map(Path::parent).collect();
        let whole = |name: &Path| PathBuf::from(format!("{folder}/{}", name.display()));
        // A console marks a folder by an empty object, whose final slash a listing has lost.
        let is_folder = |name: &str, size| {
            let inside = format!("{name}/");
            let next = objects.range(inside.clone()..).next();
            size == 0
                && (!name.contains('.') || next.is_some_and(|(next, _)| next.starts_with(&inside)))
        };
        let files = objects.iter().filter(|(name, meta)| !is_folder(name, meta.size));
        let (mut names, mut taken): (Vec<_>, _) =
            (files.map(|(name, _)| Path::new(name)).collect(), Vec::new());
        names.sort();
        let mut last_table = None;
        for &name in &names {
            let is_wanted = |name: &Path| {
                pattern.is_none()
                    || name.ancestors().take_while(|part| part.file_name().is_some()).any(matches)
            };
            let table = name.ancestors().filter(|part| tables.contains(part)).last();
            let table = table.filter(|root| is_wanted(root));
            let name = table.unwrap_or(name);
            if !is_wanted(name)
                || name.ancestors().any(|part| is_bookkeeping(part) || is_result(part))
            {
                continue;
            }
            if let Some(hidden) = name.ancestors().filter(|part| is_hidden(part)).last() {
                self.leave_out(&whole(hidden), HIDDEN);
            } else if table.is_some() {
                // The objects of one table follow each other.
                if last_table.replace(name) != Some(name) {
                    let root = PathBuf::from(whole(name).to_string_lossy().trim_end_matches('/'));
                    self.files.push(root.clone());
                    self.tables.insert(root);
                }
            } else if is_named_like_a_log(name) || (matches(name) && !is_marker(name)) {
                self.files.push(whole(name));
                taken.push(name);
            } else {
                self.leave_out(&whole(name), NOT_A_LOG);
            }
        }
        guard.check_below(folder, &names, &taken).await
    }

    /// The objects of one hidden folder follow each other, and get one note.
    fn leave_out(&mut self, path: &Path, why: &str) {
        let note = format!("{}: {why}", path.display());
        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }

    /// Adds a file or a folder. `above` has the real paths of the folders that led here.
    fn add(&mut self, path: &Path, above: &mut Vec<PathBuf>) -> Result<()> {
        let failed = |error: std::io::Error| Problem::from(error).in_file(path.display());
        let metadata = path.metadata().map_err(failed)?;
        if metadata.is_file() {
            match above.is_empty() || is_named_like_a_log(path) {
                true => self.files.push(path.to_owned()),
                false => self.leave_out(path, NOT_A_LOG),
            }
            return Ok(());
        } else if !metadata.is_dir() {
            return Err(Problem::NotRegular.in_file(path.display()));
        } else if is_delta_table(path) {
            self.files.push(path.components().collect());
            self.tables.insert(path.components().collect());
            return Ok(());
        }

        let real = path.canonicalize().map_err(failed)?;
        if above.contains(&real) {
            return Ok(());
        }
        let entries = path.read_dir().map_err(failed)?.map(|entry| entry.map(|entry| entry.path()));
        let mut entries = entries.collect::<Result<Vec<_>, _>>().map_err(failed)?;
        entries.sort();
        above.push(real);
        for entry in entries.iter().filter(|entry| !holds_no_events(entry)) {
            match is_hidden(entry) {
                true => self.leave_out(entry, HIDDEN),
                false => self.add(entry, above)?,
            }
        }
        above.pop();
        Ok(())
    }
}

/// Whether this is another program's bookkeeping, or a result, a state or an index of ours.
fn holds_no_events(path: &Path) -> bool {
    let is_index =
        || ["index.json", "events", "writer.lock"].iter().all(|name| path.join(name).exists());
    let has_manifest =
        [RESULT_MANIFEST, STATE_MANIFEST].iter().any(|name| path.join(name).exists());
    is_bookkeeping(path) || has_manifest || is_index()
}
