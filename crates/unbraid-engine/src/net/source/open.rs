//! Finds out how each file or stream is read.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Either;
use tokio::runtime::Handle;
use unbraid_formats::time::TimeFormat;
use unbraid_formats::{Chunk, Problem, Tail, locate_once};
use unbraid_net::Net;
use unbraid_net::stream::{Attributes, read_object};

use super::lines::Lines;
use super::{Flaws, Input, Rows, Source};
use crate::incoming::{EventClock, TIME_NAMES, time_attribute, type_note};
use crate::jobs::Jobs;
use crate::log::{Clock, Sample, Style};
use crate::net::NetOptions;
use crate::net::reading::{Reading, find};
use crate::net::summary::Voice;
use crate::roles::{Peers, Roles, TimeTexts, is_named_time};
use crate::{Error, LabelOptions, Log, ReadOptions, Result, RuleFinder, TimeColumns};

const SAMPLE_BYTES: u64 = 256 << 10;
const SAMPLE_LINES: usize = 512;
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub(in crate::net) struct Opener {
    pub(in crate::net) net: Arc<Net>,
    pub(in crate::net) options: Arc<NetOptions>,
    pub(in crate::net) voice: Voice,
}

impl Opener {
    pub(in crate::net) fn read_options(&self) -> ReadOptions {
        let mut options = self.options.read.clone();
        options.keeps_everything = true;
        options
    }

    /// The files that `paths` stand for.
    pub(in crate::net) async fn locate(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
        let located = locate_once(paths).await?;
        located.notes.into_iter().for_each(|it| self.voice.note(it));
        Ok(located.files)
    }

    /// A file may be an archive of several, and the rows that its reader set aside are an input of their own.
    pub(in crate::net) async fn files(&self, paths: Vec<PathBuf>) -> Result<Vec<Input>> {
        let (mut opened, are_several) = (Vec::new(), paths.len() > 1);
        for path in paths {
            opened.extend(self.file(path, are_several).await?);
        }
        let logs = opened.iter().filter_map(|it| it.as_ref().right()).flat_map(Log::sources);
        let mut peers = Peers::new(logs, opened.iter().filter(|it| it.is_left()).count());
        let mut inputs = Vec::new();
        for file in opened {
            match file {
                Either::Left(lines) => inputs.push(lines),
                Either::Right(log) => inputs.extend(self.rows(log, &mut peers).await?),
            }
        }
        Ok(inputs)
    }

    pub(in crate::net) async fn log(&self, log: Log) -> Result<Vec<Input>> {
        let mut peers = Peers::new(log.sources(), 0);
        self.rows(log, &mut peers).await
    }

    /// Plain JSON Lines are ready to be read.
    async fn file(&self, path: PathBuf, has_peers: bool) -> Result<Option<Either<Input, Log>>> {
        let (name, may_grow) = (path.display().to_string(), self.options.keeps_waiting);
        let reading = self.sample(&path).and_then(|it| self.for_lines(&name, &it.bytes, has_peers));
        if let Some(reading) = reading.map(Arc::new) {
            return Ok(Some(Either::Left(Box::new(move || {
                let file = File::open(&path).map_err(|it| Problem::from(it).in_file(&name))?;
                let lines =
                    Lines::new(&name, BufReader::with_capacity(BUFFER_BYTES, file), 0, may_grow);
                Ok(Source::new(&name, &reading, lines))
            }))));
        }
        match Log::open_in(&[&path], &self.read_options(), &self.options.work).await {
            // A quiet day leaves an empty file, and so does a net that derives nothing.
            Err(error) if is_empty(&error) => {
                self.voice.note(format!("{name} has no events"));
                Ok(None)
            }
            log => Ok(Some(Either::Right(log?))),
        }
    }

    async fn rows(&self, log: Log, peers: &mut Peers) -> Result<Vec<Input>> {
        log.notes().iter().for_each(|it| self.voice.note(it.clone()));
        let mut inputs = Vec::<Input>::new();
        for flawed in log.files.flawed.chunk_by(|a, b| a.0 == b.0) {
            let (name, flawed) =
                (flawed[0].0.clone(), flawed.iter().map(|it| it.1.clone()).collect::<Vec<_>>());
            let reading = Arc::new(Reading::new(&self.net, &self.options, &name));
            inputs.push(Box::new(move || {
                Ok(Source::new(&name, &reading, Flaws::new(flawed.clone(), 0)))
            }));
        }
        for source in log.sources() {
            let (name, runtime) = (source.source_name().to_owned(), Handle::current());
            let reading = Arc::new(self.for_rows(&name, &source, peers).await?);
            inputs.push(Box::new(move || {
                Ok(Source::new(&name, &reading, Rows::new(source.clone(), runtime.clone())))
            }));
        }
        Ok(inputs)
    }

    /// The first lines of a local file of plain JSON Lines. One line alone may be a document that wraps the events.
    fn sample(&self, path: &Path) -> Option<Chunk> {
        let (mut head, mut tail) = (Vec::new(), Tail::new(self.read_options()));
        path.is_file()
            .then(|| File::open(path).ok()?.take(SAMPLE_BYTES).read_to_end(&mut head).ok())??;
        tail.push(&head);
        let is_wrapper = |text: &[u8]| !text.trim_ascii().contains(&b'\n') && text.contains(&b'[');
        tail.take(false).filter(|it| self.is_plain(it) && !is_wrapper(&it.bytes))
    }

    pub(super) fn is_plain(&self, chunk: &Chunk) -> bool {
        chunk.is_json_lines()
            && self.options.read.encoding.is_none()
            && self.options.read.records.is_none()
    }

    /// `None` unless the time of these lines has a usual or a given name, and one evident format.
    pub(super) fn for_lines(&self, name: &str, text: &[u8], has_peers: bool) -> Option<Reading> {
        let (text, roles) = (String::from_utf8_lossy(text), &self.options.roles);
        let object = |line| {
            let mut attributes = Attributes::new();
            read_object(line, true, &mut attributes).then_some(attributes)
        };
        let sample: Vec<_> = text
            .trim_start_matches('\u{feff}')
            .lines()
            .take(SAMPLE_LINES)
            .filter_map(object)
            .collect();
        let lacks = |name: &String| sample.iter().all(|it| find(it, name).is_none());
        if has_peers && roles.activity.as_ref().is_some_and(lacks) {
            return None;
        }
        let mut reading = Reading::new(&self.net, &self.options, name);
        if let Some(mut clock) = reading.clock().cloned() {
            let has = |name: &&&str| sample.iter().any(|it| find(it, name).is_some());
            if roles.time == TimeColumns::Guess {
                clock.attribute.name = TIME_NAMES.iter().find(has)?.to_string();
            }
            let values: Vec<_> =
                sample.iter().filter_map(|it| find(it, &clock.attribute.name)).collect();
            let texts = Some(TimeTexts::from(values)).filter(|it| !it.is_empty())?;
            let guess = match &roles.time_format {
                Some(format) if has_peers && !texts.are_in(format) => return None,
                Some(format) => texts.read_as(format),
                None => texts.guess().filter(|it| it.formats.len() == 1)?,
            };
            // What is not ISO 8601 with a zone needs a word of explanation, which the general reader gives.
            let is_evident =
                guess.formats[0] == TimeFormat::YearFirst && !guess.is_date && !guess.lacks_year;
            if !is_evident && roles.time_format.is_none() {
                if !matches!(guess.formats[0], TimeFormat::Epoch(_)) {
                    return None;
                }
                self.voice.note(format!(
                    "read times such as \"{:.60}\" {} (see --time-format)",
                    texts.example(),
                    guess.formats[0].meaning()
                ));
            }
            clock.format = Some(guess.formats[0].clone());
            reading.set_clock(clock);
        }
        self.learn_type(
            name,
            roles,
            &mut reading,
            sample.iter().flatten().map(|it| (&*it.0, &*it.1)),
        );
        Some(reading)
    }

    pub(super) async fn for_rows(
        &self,
        name: &str,
        log: &Log,
        peers: &mut Peers,
    ) -> Result<Reading> {
        // A flag names a column of the files that have it, and the others are guessed.
        let mut options = NetOptions::clone(&self.options);
        let is_for_others = |name: &String| !log.has_own(name) && peers.may_have(name);
        options.roles.activity.take_if(|it| is_for_others(it));
        if let TimeColumns::One(name) | TimeColumns::DateAndTime(name, _) = &options.roles.time
            && is_for_others(name)
        {
            options.roles.time = TimeColumns::Guess;
        }
        let sample = Sample::with_values(log, &log.selected).await;
        let (mut reading, given) = (Reading::new(&self.net, &options, name), &options.roles);
        if let Some(Err(error)) = given.activity.as_ref().map(|it| log.position(it))
            && sample.rows() > 0
        {
            return Err(Error::NetUsage(format!("--activity: {name}: {error}")));
        }
        if given.time != TimeColumns::None && sample.rows() > 0 {
            reading.set_clock(self.clock(name, log, &sample, given, peers).await?);
        }
        let values = |&at: &usize| {
            sample.values(at).into_iter().map(move |it| (&*log.columns[at].shape.name, it))
        };
        self.learn_type(name, given, &mut reading, log.selected.iter().flat_map(values));
        Ok(reading)
    }

    async fn clock(
        &self,
        name: &str,
        log: &Log,
        sample: &Sample<'_>,
        given: &LabelOptions,
        peers: &mut Peers,
    ) -> Result<EventClock> {
        let (finder, options) =
            (RuleFinder::new(), LabelOptions { activity: None, ..given.clone() });
        let mut roles =
            match Roles::among(peers, &mut Jobs::new(&finder, log).await?, &options, true, &[])
                .await
            {
                Err(error @ Error::UnknownColumn { .. }) => {
                    Err(Error::NetUsage(format!("--time: {name}: {error}")))
                }
                roles => roles,
            }?;
        roles.guess_again(log, None, &options);
        // Among several files, the events of one with an empty column of times are rejected.
        let is_blank = |&&at: &&usize| {
            is_named_time(&log.columns[at].shape.name) && sample.values(at).is_empty()
        };
        let blank = log.selected.iter().find(is_blank).filter(|_| peers.are_several());
        let unread = |&at| Clock::new(log, &[at], Style::new(TimeFormat::YearFirst), None);
        let advice = "name its column by --time, or give --time none for the time of arrival";
        let clock =
            roles.clock.take().or_else(|| blank.map(unread)).ok_or_else(|| {
                Error::NetUsage(format!("{name} seems to have no time; {advice}"))
            })?;
        let attribute = time_attribute(log, &clock, given.timezone.clone().map(String::from));
        if attribute.time_of_day.is_none() && TIME_NAMES.contains(&&*attribute.name) {
            roles.take_for_granted(log, &clock);
        }
        roles.notes.into_iter().for_each(|it| self.voice.note(it));
        roles.warnings.into_iter().for_each(|it| self.voice.warn_once(it));
        EventClock::new(&attribute)
    }

    fn learn_type<'a>(
        &self,
        source: &str,
        given: &LabelOptions,
        reading: &mut Reading,
        mut sample: impl Iterator<Item = (&'a str, &'a str)>,
    ) {
        match &given.activity {
            None => {
                reading.learn_type(sample).into_iter().for_each(|it| self.voice.note(type_note(it)))
            }
            Some(name) if !sample.any(|it| it.0 == name) => self
                .voice
                .warn(format!("--activity: the first events of {source} have no {name:?}")),
            Some(_) => {}
        }
    }
}

pub(super) fn is_empty(error: &Error) -> bool {
    matches!(error, Error::Read(it) if matches!(it.problem, Problem::Empty | Problem::NoEvents))
}
