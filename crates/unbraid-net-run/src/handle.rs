//! A run that several tasks share.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use unbraid_common::Disposition;
use unbraid_formats::entries::{Grammars, Learner};
use unbraid_formats::{Problem, STANDARD_INPUT, is_stream};
use unbraid_log::live::{Envelope, FlushPolicy, Pipe};
use unbraid_log::task::spawned_blocking;
use unbraid_log::{Log, Notice};
use unbraid_net::stream::Encoder;
use unbraid_net::{PlaceId, Role, Row};

use crate::live::IdleClock;
use crate::message::receive;
use crate::outlet::{OutputWriter, Written};
use crate::reading::Reading;
use crate::run::Run;
use crate::source::{Input, Opener, Stream, merge};
use crate::summary::Notifier;
use crate::table::Table;
use crate::written::{check_apart, check_log_name};
use crate::{Error, NetFile, NetOptions, NetOutput, NetSummary, Result};

/// How often a live run looks at the wall.
const TICK: Duration = Duration::from_millis(20);
const FLUSH_POLICY: FlushPolicy = FlushPolicy {
    wait: Duration::from_millis(5),
    silence: Duration::from_millis(1),
    bytes: 1 << 20,
};

/// One run of a net. Clones share it.
#[derive(Clone)]
pub struct NetRun {
    state: Arc<Mutex<State>>,
    file: NetFile,
    opener: Opener,
    /// The files that it writes.
    written: Vec<PathBuf>,
    is_stopping: Arc<AtomicBool>,
}

type Beginning = (Vec<(PlaceId, Vec<Row>)>, Written);

struct State {
    run: Run,
    idle_clock: IdleClock,
    /// What it begins with. Until then no file is changed.
    beginning: Option<Beginning>,
    /// After a failure the net may be in the middle of an instant, so it takes nothing more.
    has_failed: bool,
    /// Each later caller gets it too.
    failure: Option<Error>,
}

impl std::fmt::Debug for NetRun {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NetRun").field("net", &self.file.paths[0]).finish_non_exhaustive()
    }
}

impl NetRun {
    /// Reads the tables and the checkpoint. `report` gets notes and warnings as they come.
    pub async fn start(
        file: NetFile,
        options: NetOptions,
        output: NetOutput,
        report: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self> {
        let (options, notifier, is_stopping) =
            (Arc::new(options), Notifier::new(report), Arc::<AtomicBool>::default());
        let output_path =
            if let NetOutput::File(path) = &output { Some(path.clone()) } else { None };
        let named_after = output_path
            .clone()
            .unwrap_or_else(|| file.paths[0].file_name().unwrap_or_default().into());
        let rejects =
            options.rejects.clone().unwrap_or_else(|| named_after.with_extension("rejects"));
        let written: Vec<_> =
            output_path.iter().chain([&rejects]).chain(&options.checkpoint).cloned().collect();
        check_output(&file, &options, output_path.as_deref())?;
        if options.takes_messages && options.recipe.has_sql() {
            let why = "the recipe has `derive` or `where`, which cannot be applied to messages";
            return Err(Error::Usage(why.to_owned()));
        }
        file.check_spared(&written)?;

        let file = file.with_timezone(options.roles.timezone.clone());
        let mut tables = Vec::new();
        for mut table in file.tables() {
            tables.push((table.place, table.read().await?));
        }

        let opener = Opener {
            net: Arc::clone(&file.net),
            options: Arc::clone(&options),
            notifier: notifier.clone(),
        };
        if options.takes_messages {
            opener.check_nulls(&[])?;
        }
        let outlet = OutputWriter::new(&file.net, output, rejects, &options, notifier.clone());
        let (own, flag) = (file.clone(), Arc::clone(&is_stopping));
        let open = move || Run::open(&own, options, outlet, notifier, flag);
        let (run, kept) = spawned_blocking(open).await??;
        let state = State {
            idle_clock: IdleClock::new(),
            run,
            beginning: Some((tables, kept)),
            has_failed: false,
            failure: None,
        };
        Ok(Self { state: Arc::new(Mutex::new(state)), file, opener, written, is_stopping })
    }

    /// Runs the net on files, folders or patterns in any format, merged by time. A pipe, or `-` for standard input,
    /// is read as a [stream](Self::read_stream) if it is the only one.
    pub async fn read(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        if let [only] = paths
            && is_stream(only.as_ref())
        {
            return self.read_pipe(only.as_ref().to_owned()).await;
        }
        let paths = self.opener.locate(paths).await?;
        paths.iter().try_for_each(|path| check_apart(&self.written, [&**path]))?;
        self.merge(self.opener.files(paths).await?).await
    }

    async fn read_pipe(&self, path: PathBuf) -> Result<()> {
        if path == Path::new(STANDARD_INPUT) {
            check_apart(&self.written, [Path::new("/dev/stdin")])?;
            return self.read_stream("standard input", std::io::stdin()).await;
        }
        let name = path.display().to_string();
        let file = tokio::fs::File::open(path)
            .await
            .map_err(|error| Problem::from(error).in_file(&name))?;
        self.read_stream(&name, file.into_std().await).await
    }

    /// Runs the net on a stream as it comes, and [keeps time](Self::keep_time), until that ends. Any format but
    /// delimited text and JSON Lines is read at its end.
    pub async fn read_stream(&self, name: &str, reader: impl Read + Send + 'static) -> Result<()> {
        tokio::select! {
            biased;
            outcome = self.follow(name, reader) => outcome,
            error = self.keep_time() => Err(error),
        }
    }

    async fn follow(&self, name: &str, reader: impl Read + Send + 'static) -> Result<()> {
        let (mut options, mut stream) =
            (self.opener.read_options(), Stream::new(self.opener.clone(), name));
        options.learner = Some(Learner::new(Grammars::default(), true));
        let mut pipe = Pipe::new(name, reader, options.clone());
        while let Some(chunk) = pipe.next(FLUSH_POLICY).await? {
            let sources = stream.open(chunk).await?;
            let feed = move |run: &mut Run, _: &mut IdleClock| {
                stream.feed(sources, run).and_then(|()| run.flush()).map(|()| stream)
            };
            stream = self.spawn(feed).await?;
        }
        self.spawn(move |run, _| stream.end(run)).await?;
        let Some(rest) = pipe.into_rest() else { return Ok(()) };
        let log = Log::from_reader(name, rest, &options, &self.opener.options.work).await?;
        self.merge(self.opener.log(log).await?).await
    }

    async fn merge(&self, inputs: Vec<Input>) -> Result<()> {
        self.spawn(move |run, _| merge(&inputs, run)).await
    }

    /// Runs the net on the events of messages, and writes the checkpoint. For each message it returns what
    /// became of each of its events, with its line. It blocks. After an error [`Self::keep_time`] fails too.
    pub fn store(&self, messages: &[Envelope<'_>]) -> Result<Vec<Vec<(u64, Disposition)>>> {
        let reading = Reading::new(&self.file.net, &self.opener.options, "");
        let store = |run: &mut Run, idle_clock: &mut IdleClock| {
            let dispositions = messages
                .iter()
                .map(|message| receive(run, &reading, message))
                .collect::<Result<_>>()?;
            idle_clock.listen(run);
            run.save().map(|()| dispositions)
        };
        self.with(store)
    }

    /// The [bookmark](Envelope::bookmark) of the last message from `source` that it has taken. It blocks.
    pub fn bookmark(&self, source: &str) -> Result<Option<String>> {
        self.with(|run, _| Ok(run.ledger.bookmarks.get(source).cloned()))
    }

    /// Lets time pass while live input is quiet, and polls tables, until something fails.
    pub async fn keep_time(&self) -> Error {
        let ticking = async {
            loop {
                tokio::time::sleep(TICK).await;
                if let Err(error) = self.spawn(|run, idle_clock| idle_clock.tick(run)).await {
                    return error;
                }
            }
        };
        let polls = self
            .file
            .tables()
            .into_iter()
            .map(|table| Box::pin(self.poll(table)) as futures::future::BoxFuture<'_, Error>);
        futures::future::select_all(polls.chain([Box::pin(ticking) as _])).await.0
    }

    /// While a table cannot be read, it keeps its rows.
    async fn poll(&self, mut table: Table) -> Error {
        let (place, mut trouble) = (table.place, None);
        let Some(period) = self.file.net[place].origin.as_ref().and_then(|origin| origin.poll)
        else {
            return std::future::pending().await;
        };
        loop {
            tokio::time::sleep(Duration::from_micros(period.unsigned_abs())).await;
            let checked = table.read().await;
            let before =
                std::mem::replace(&mut trouble, checked.as_ref().err().map(Error::to_string));
            if let Some(why) = trouble.as_ref().filter(|_| before != trouble) {
                self.opener.notifier.warn(format!("{why}; it keeps its rows until it can be read"));
            }
            let Ok(rows) = checked else { continue };
            if let Err(error) =
                self.spawn(move |run, idle_clock| idle_clock.poll(run, place, rows)).await
            {
                return error;
            }
        }
    }

    /// No more events will come, so all waits run out, unless it [keeps waiting](NetOptions::keeps_waiting).
    pub async fn end(&self) -> Result<NetSummary> {
        self.spawn(|run, _| run.end().map(|()| run.outlet.summary.clone())).await
    }

    /// Stops reading, and leaves the checkpoint from which a later run goes on.
    pub async fn stop(&self) -> Result<NetSummary> {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.spawn(|run, _| run.stop().map(|()| run.outlet.summary.clone())).await
    }

    async fn spawn<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Run, &mut IdleClock) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        spawned_blocking(move || this.with(step)).await?
    }

    fn with<T>(&self, step: impl FnOnce(&mut Run, &mut IdleClock) -> Result<T>) -> Result<T> {
        let State { run, idle_clock, beginning, has_failed, failure } =
            &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(has_failed, true) {
            return Err(failure
                .as_ref()
                .map_or_else(|| Error::Stopped("the run has failed".to_owned()), again));
        }
        let begun =
            beginning.take().map_or(Ok(()), |(tables, written)| run.begin(tables, &written));
        let outcome = begun.and_then(|()| step(run, idle_clock));
        *has_failed = outcome.is_err();
        // What was derived before a failure is right.
        outcome.inspect_err(|error| {
            drop(run.flush());
            *failure = Some(again(error));
        })
    }
}

/// A copy that says the same.
fn again(error: &Error) -> Error {
    match error {
        Error::Log(unbraid_log::Error::Write { path, cause }) => {
            Error::write(path, std::io::Error::new(cause.kind(), cause.to_string()))
        }
        other => Error::Stopped(other.to_string()),
    }
}

fn check_output(file: &NetFile, options: &NetOptions, path: Option<&Path>) -> Result<()> {
    path.map_or(Ok(()), check_log_name)?;
    let mut outputs = file
        .net
        .places()
        .map(|(_, place)| place)
        .filter(|place| place.role == Role::Output && options.has_causes);
    match outputs.find(|output| output.columns.iter().any(|column| column.name == Encoder::CAUSES))
    {
        Some(it) => Err(Error::Usage(format!(
            "{} has a column {}, so it cannot list its causes",
            it.name,
            Encoder::CAUSES
        ))),
        None => Ok(()),
    }
}
