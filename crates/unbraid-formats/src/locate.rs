//! From files, folders and patterns to an ordered list of files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::location::split_url;
use crate::{Location, Problem, Result};

/// The file that marks a folder as a result of unbraid. Such a folder is not part of the log
/// that it lies in.
pub const RESULT_MANIFEST: &str = "_unbraid.json";

/// The input that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// Files in a folder with these extensions, or with none, are taken to be logs. Those in formats
/// that cannot be read are among them, so that they are refused and not passed over.
const LOG_EXTENSIONS: &str = "csv tsv tab psv txt dat log parquet parq pq \
    gz zst bz2 xz zip json jsonl ndjson jsonocel xes xml xls xlsx xlsm arrow arrows feather ipc \
    avro orc";

/// The files of a log.
#[derive(Debug, Default)]
pub struct Located {
    /// In the order in which their events are numbered.
    pub files: Vec<PathBuf>,
    /// What the user should know about the choice.
    pub notes: Vec<String>,
}

/// Expands each of `inputs`, which is a file, a folder or a glob pattern, local or on S3, or a pipe.
///
/// Inputs keep their order. The files of a folder, at any depth, and the matches of a pattern
/// are ordered by name, and those whose name starts with `_` or `.` are left out.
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
    let mut located = Located::default();
    let inputs: Vec<&Path> = inputs.iter().map(AsRef::as_ref).collect();
    for &input in &inputs {
        // The shell's `*` matches the marker that Spark leaves beside its output.
        if inputs.len() > 1 && input.ends_with("_SUCCESS") {
            continue;
        }
        let before = located.files.len();
        let failed = |problem: Problem| problem.in_file(input.display());
        if is_stream(input) {
            located.files.push(input.to_owned());
        } else if split_url(input).map_err(|problem| problem.in_file("a log"))?.is_some() {
            located.add_remote(&input.to_string_lossy()).await.map_err(failed)?;
        } else {
            for path in expand(input).map_err(failed)? {
                located.add(&path, &mut Vec::new())?;
            }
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

/// Whether this is standard input or a pipe, which can be read only once.
pub fn is_stream(input: &Path) -> bool {
    input == Path::new(STANDARD_INPUT)
        || input.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// The path itself if it exists, else what it matches as a pattern.
fn expand(input: &Path) -> Result<Vec<PathBuf>, Problem> {
    let pattern = input.to_str().filter(|it| it.contains(['*', '?', '[']) && !input.exists());
    let Some(pattern) = pattern else {
        return Ok(vec![input.to_owned()]);
    };
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    // To the `glob` crate a final `**` means folders only.
    let pattern = if pattern.ends_with("**") { format!("{pattern}/*") } else { pattern.to_owned() };
    let is_spelled =
        |path: &Path| path.file_name().is_some_and(|name| input.iter().any(|it| it == name));
    let (mut paths, mut folders) = (Vec::new(), HashSet::<PathBuf>::new());
    for path in glob::glob_with(&pattern, options)? {
        let path = path.map_err(std::io::Error::from)?;
        let mut matched = path.ancestors().filter(|it| it.file_name().is_some() && !is_spelled(it));
        // `**/*` matches a folder and also its files.
        if !matched.any(is_passed_over) && !path.ancestors().any(|it| folders.contains(it)) {
            folders.extend(path.is_dir().then(|| path.clone()));
            paths.push(path);
        }
    }
    Ok(paths)
}

impl Located {
    /// Adds an object, the objects below a prefix, or those that a pattern matches.
    async fn add_remote(&mut self, url: &str) -> Result<(), Problem> {
        // A refusal shows its cause better when it is listed, below.
        if !url.ends_with('/') && Location::parse(Path::new(url))?.is_file().await.unwrap_or(false)
        {
            self.files.push(url.into());
            return Ok(());
        }
        let url = url.trim_end_matches('/');
        let wildcard = url.find(['*', '?', '[']);
        let (folder, pattern) = match wildcard.and_then(|at| url[..at].rfind('/')) {
            Some(slash) => (&url[..slash], Some(glob::Pattern::new(&url[slash + 1..])?)),
            None => (url, None),
        };
        let objects = Location::parse(Path::new(folder))?.list().await?;
        if objects.is_empty() && pattern.is_none() {
            self.files.push(url.into());
        }

        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let is_result =
            |it: &Path| objects.contains_key(&format!("{}/{RESULT_MANIFEST}", it.display()));
        let mut names: Vec<_> = objects.keys().map(Path::new).collect();
        names.sort();
        for name in names {
            let matches = |it: &Path| {
                pattern.as_ref().is_some_and(|pattern| pattern.matches_path_with(it, options))
            };
            let wanted = pattern.is_none()
                || name.ancestors().take_while(|it| it.file_name().is_some()).any(matches);
            if wanted && !name.ancestors().any(|it| is_hidden(it) || is_result(it)) {
                self.add_file(format!("{folder}/{}", name.display()).into(), !matches(name));
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf, in_folder: bool) {
        if in_folder && !is_named_like_a_log(&path) {
            self.notes.push(format!("{}: left out, as it is not named like a log", path.display()));
        } else {
            self.files.push(path);
        }
    }

    /// Adds a file or a folder. `above` has the real paths of the folders that led here.
    fn add(&mut self, path: &Path, above: &mut Vec<PathBuf>) -> Result<()> {
        let failed = |error: std::io::Error| Problem::from(error).in_file(path.display());
        let metadata = path.metadata().map_err(failed)?;
        if metadata.is_file() {
            self.add_file(path.to_owned(), !above.is_empty());
            return Ok(());
        } else if !metadata.is_dir() {
            return Err(Problem::NotRegular.in_file(path.display()));
        }

        let real = path.canonicalize().map_err(failed)?;
        if above.contains(&real) {
            return Ok(());
        }
        let entries = path.read_dir().map_err(failed)?.map(|entry| entry.map(|it| it.path()));
        let mut entries = entries.collect::<Result<Vec<_>, _>>().map_err(failed)?;
        entries.sort();
        above.push(real);
        for entry in entries.iter().filter(|entry| !is_passed_over(entry)) {
            self.add(entry, above)?;
        }
        above.pop();
        Ok(())
    }
}

/// Whether a file or a folder is left out of the folder that it is in: one of Spark's, a dot file, or
/// Excel's lock file. A partition's column may start with `_`.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        name => name.starts_with(b".") || name.starts_with(b"~$"),
    })
}

fn is_passed_over(path: &Path) -> bool {
    let is_index =
        || ["index.json", "events", "writer.lock"].iter().all(|it| path.join(it).exists());
    is_hidden(path) || path.join(RESULT_MANIFEST).exists() || is_index()
}

pub(crate) fn is_named_like_a_log(path: &Path) -> bool {
    let is_prose = |stem: &OsStr| {
        ["readme", "license", "licence"].iter().any(|it| stem.eq_ignore_ascii_case(it))
    };
    !path.file_stem().is_some_and(is_prose)
        && path.extension().is_none_or(|extension| {
            // A rotated log ends in a number.
            extension.as_encoded_bytes().iter().all(u8::is_ascii_digit)
                || is_log_extension(extension)
        })
}

/// Whether logs are named with this extension.
pub fn is_log_extension(extension: &OsStr) -> bool {
    LOG_EXTENSIONS.split_whitespace().any(|it| extension.eq_ignore_ascii_case(it))
}
