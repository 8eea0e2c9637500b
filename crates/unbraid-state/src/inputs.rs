//! Which files are new. A file is known by its content, so that one which was moved, copied or rotated is not labelled twice.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use object_store::{ObjectMeta, ObjectStoreExt};
use unbraid_formats::{Location, Problem, Versions};
use xxhash_rust::xxh3::xxh3_64;

use crate::digest::Digest;
use crate::manifest::{Input, Manifest, Seen};
use crate::{Error, Result};

/// So many files are looked at at a time.
const AT_ONCE: usize = 16;

/// One of the inputs of a run.
#[derive(Clone, Debug)]
pub struct Source {
    /// As the user calls it.
    pub path: PathBuf,
    /// If it is a Delta table: its id, and its latest version.
    pub table: Option<(String, u64)>,
}

/// What a run has to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// It labels new events.
    Continue,
    /// It has none, and gives the output of this run again.
    Repeat(u32),
    /// It has none, and writes an output with no event.
    Nothing,
}

/// The sources that a run reads.
#[derive(Debug)]
pub struct Selection {
    /// What it does with them.
    pub task: Task,
    /// Each with its versions, if it is a Delta table.
    pub sources: Vec<(PathBuf, Option<Versions>)>,
    /// How many others earlier runs have labelled.
    pub known: usize,
    /// Those among them that are at a new place, although they are still at their old one.
    pub copies: Vec<PathBuf>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) places: BTreeMap<String, Seen>,
}

/// A source, as it is now.
struct Found {
    source: Source,
    place: String,
    seen: Seen,
    /// As in [`Input`].
    length: Option<u64>,
    /// Its content up to each length of a labelled file.
    starts: Vec<String>,
}

impl Selection {
    /// For a run that writes to `output`. `skips_changes` is as in [`Versions`].
    pub(crate) async fn new(
        manifest: &Manifest,
        sources: Vec<Source>,
        output: Option<&str>,
        skips_changes: bool,
    ) -> Result<Self> {
        let inputs = manifest.runs.iter().flat_map(|run| &run.inputs);
        let lengths = Arc::from_iter(inputs.filter_map(|input| input.length).sorted().dedup());
        let looks =
            Vec::from_iter(sources.into_iter().map(|it| Found::new(it, manifest, &lengths)));
        let found: Vec<_> = stream::iter(looks).buffered(AT_ONCE).try_collect().await?;
        let found = Vec::from_iter(found.into_iter().flatten());
        let labelled = manifest.runs.iter().flat_map(|run| {
            run.inputs.iter().map(|input| (&*input.content, (run.fit.run, input.versions)))
        });
        let labelled = HashMap::from_iter(labelled);
        let mut places = manifest.places.clone();
        places.extend(found.iter().map(|it| (it.place.clone(), it.seen.clone())));

        let (mut new, mut copies) = (Vec::new(), Vec::new());
        let is_old = |it: &&Found| {
            manifest.places.get(&it.place).is_some_and(|old| old.content == it.seen.content)
        };
        let stayed = HashSet::from_iter(found.iter().filter(is_old).map(|it| &*it.seen.content));
        let moved =
            HashSet::from_iter(found.iter().filter(|it| !is_old(it)).map(|it| &*it.seen.content));
        for own @ Found { source, place, seen, length, starts } in &found {
            let changed = |run| Error::Changed { file: source.path.display().to_string(), run };
            let before = manifest.places.get(place).filter(|it| !moved.contains(&*it.content));
            let after = match (labelled.get(&*seen.content), &source.table) {
                (Some(&(run, Some(known))), &Some((_, latest))) if known.until > latest => {
                    return Err(changed(run));
                }
                (Some((_, Some(known))), &Some((_, latest))) if known.until < latest => {
                    Some(known.until)
                }
                (Some(_), _) => {
                    let is_copy = !is_old(&own) && stayed.contains(&*seen.content);
                    copies.extend(is_copy.then(|| source.path.clone()));
                    continue;
                }
                (None, _) => {
                    let mut earlier = before.map(|it| &it.content).into_iter().chain(starts);
                    match earlier.find_map(|content| labelled.get(&**content)) {
                        Some(&(run, _)) => return Err(changed(run)),
                        None => None,
                    }
                }
            };
            let versions =
                source.table.as_ref().map(|it| Versions { after, until: it.1, skips_changes });
            new.push((own, Input { content: seen.content.clone(), length: *length, versions }));
        }

        let known = found.len() - new.len();
        let (task, chosen) = match new.is_empty().then(|| repeated(manifest, &found, output)) {
            None => (Task::Continue, new),
            Some(Some((run, chosen))) => (Task::Repeat(run), chosen),
            Some(None) => (Task::Nothing, Vec::new()),
        };
        let source = |(own, input): &(&Found, Input)| (own.source.path.clone(), input.versions);
        let mut sources = Vec::from_iter(chosen.iter().map(source));
        // An output with no event still has the columns.
        sources.extend(
            found.last().filter(|_| sources.is_empty()).map(|it| (it.source.path.clone(), None)),
        );
        let inputs = chosen.into_iter().map(|(_, input)| input).collect();
        Ok(Self { task, sources, known, copies, inputs, places })
    }

    /// Fails if a file has changed since it was picked, so that the run may have read other events than its digest stands for.
    pub(crate) async fn check(&self) -> Result<()> {
        for (path, _) in self.sources.iter().filter(|(_, versions)| versions.is_none()) {
            let (place, meta) = head(path).await.map_err(|it| it.in_file(path.display()))?;
            if self.places.get(&place.to_string()).is_none_or(|seen| seen.stamp != stamp(&meta)) {
                return Err(Problem::Changed.in_file(path.display()).into());
            }
        }
        Ok(())
    }
}

/// The run that is being asked for again: the last that wrote to this `output`, or else one that had just these files.
/// Any other output would have events that an earlier one has too.
fn repeated<'a>(
    manifest: &Manifest,
    found: &'a [Found],
    output: Option<&str>,
) -> Option<(u32, Vec<(&'a Found, Input)>)> {
    let by_content = found.iter().into_group_map_by(|it| &*it.seen.content);
    let sources = |inputs: &[Input]| {
        let mut uses = HashMap::<_, usize>::default();
        let source = |input: &Input| {
            let (alike, used) =
                (by_content.get(&*input.content)?, uses.entry(input.content.clone()).or_default());
            *used += 1;
            Some((alike[(*used - 1) % alike.len()], input.clone()))
        };
        inputs.iter().map(source).collect::<Option<Vec<_>>>()
    };
    let has_only_files = found.iter().all(|it| it.source.table.is_none());
    let runs = manifest.runs.iter().rev();
    let last_there = runs.clone().find(|run| output.is_some() && run.output.as_deref() == output);
    let alike = runs.filter(|run| has_only_files && run.inputs.len() == found.len());
    last_there.into_iter().chain(alike).find_map(|run| Some((run.fit.run, sources(&run.inputs)?)))
}

impl Found {
    /// `None` for an empty file, which may be yet to be written.
    async fn new(
        source: Source,
        manifest: &Manifest,
        lengths: &Arc<[u64]>,
    ) -> Result<Option<Self>> {
        let (mut length, mut starts) = (None, Vec::new());
        let look = async {
            if let Some((id, _)) = &source.table {
                let seen = Seen { stamp: String::new(), content: id.clone() };
                return Ok(Some((Location::parse(&source.path)?.to_string(), seen)));
            }
            let (location, meta) = head(&source.path).await?;
            let (place, stamp) = (location.to_string(), stamp(&meta));
            let content = match manifest.places.get(&place) {
                _ if meta.size == 0 => return Ok(None),
                Some(known) if known.stamp == stamp => known.content.clone(),
                _ if location.is_local() => {
                    let (path, lengths) = (source.path.clone(), Arc::clone(lengths));
                    let read = tokio::task::spawn_blocking(move || Digest::of(&path, &lengths));
                    let digest = read.await.map_err(io::Error::from)??;
                    length = digest.has_several_lines.then_some(digest.length);
                    starts.extend(
                        digest.starts.into_iter().map(|it| with_partitions(it, &source.path)),
                    );
                    with_partitions(digest.whole, &source.path)
                }
                _ => with_partitions(stamp.clone(), &source.path),
            };
            Ok::<_, Problem>(Some((place, Seen { stamp, content })))
        };
        let found = look.await.map_err(|problem| problem.in_file(source.path.display()))?;
        Ok(found.map(|(place, seen)| Self { source, place, seen, length, starts }))
    }
}

async fn head(path: &Path) -> Result<(Location, ObjectMeta), Problem> {
    let location = Location::parse(path)?;
    match location.store()?.head(&location.path()).await {
        Err(object_store::Error::NotFound { .. }) => Err(Problem::Missing),
        meta => Ok((location, meta?)),
    }
}

/// On S3 it stands for the content.
fn stamp(meta: &ObjectMeta) -> String {
    let tag = meta.e_tag.as_ref().map(|tag| tag.trim_matches('"').to_owned());
    format!("{}-{}", meta.size, tag.unwrap_or_else(|| meta.last_modified.to_rfc3339()))
}

/// A folder such as `day=1` gives the events of a file a column, and so makes them other events.
fn with_partitions(content: String, path: &Path) -> String {
    let folders = path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy());
    match String::from_iter(folders.filter(|folder| folder.contains('='))) {
        none if none.is_empty() => content,
        some => format!("{content}-{:016x}", xxh3_64(some.as_bytes())),
    }
}
