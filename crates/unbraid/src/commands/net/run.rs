//! `unbraid net run`.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use unbraid_engine::Log;
use unbraid_engine::TimeColumns;
use unbraid_engine::net::{MAX_FIRINGS, NetOptions, NetOutput, NetRun, NetSummary, Role, Time};
use unbraid_intake::Inlet;
use unbraid_intake::amqp::{Publisher, Queue};
use unbraid_intake::http::Access;

use super::Definition;
use crate::flags::values::{duration, instant, now, stored};
use crate::flags::{Intake, Layout, Roles, Staging};
use crate::live::{Destination, Tasks};
use crate::process::{Failure, Interruption, report_panics, start_log};
use crate::terminal::{count, counted, note, notify, progress, say, warn, wrote};

/// Run a net on logs or on live events, and write what it derives as JSON Lines
///
/// An event goes to the input that its type names, at its own time. Files are merged by time. Standard
/// input, HTTP and queues are live: if their events keep up with the wall clock, time also passes while they
/// are quiet. A run that takes messages keeps a checkpoint, and goes on from it when it is started again.
#[derive(clap::Args)]
#[command(
    override_usage = "unbraid net run <NET> [OPTIONS]",
    after_help = "Examples:
  unbraid net run outages.net --input alarms.csv --out outages.jsonl
  tail -n +1 -F raw.jsonl | unbraid net run physical.net \\
    | unbraid net run impact.net
  unbraid net run outages.net --listen --out live.jsonl"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    definition: Definition,

    /// Files, folders or glob patterns in any format, local or s3:// [default: standard input]
    #[arg(long, short, value_name = "LOG", num_args = 1..)]
    input: Vec<PathBuf>,

    /// Take events by POST /api/events, after any input
    #[arg(long)]
    listen: bool,

    /// The file to write [default: standard output]
    #[arg(long, short, alias = "output", value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,

    /// Send each derived event to this AMQP queue instead
    #[arg(
        long,
        value_name = "NAME",
        requires = "amqp",
        conflicts_with = "out",
        help_heading = "Output"
    )]
    publish: Option<String>,

    /// Send this many before waiting for the broker; more is faster, but a full queue may then reorder them [default: 1]
    #[arg(long, value_name = "N", requires = "publish", help_heading = "Output")]
    publish_window: Option<NonZeroUsize>,

    /// Give each derived event a list of the input events that caused it
    #[arg(long, help_heading = "Output")]
    causes: bool,

    /// The column that names an event in that list [default: its source and line]
    #[arg(long, value_name = "COL", requires = "causes", help_heading = "Output")]
    id: Option<String>,

    /// Where to list late and ill-typed events [default: the output's or the net's name, with .rejects]
    #[arg(long, value_name = "FILE", value_parser = stored(), help_heading = "Output")]
    rejects: Option<PathBuf>,

    /// Also list events there whose type is no input of the net
    #[arg(long, help_heading = "Output")]
    reject_unknown: bool,

    /// Accept an event that is up to this much older than one before it, such as 30s
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration, help_heading = "Clock")]
    lateness: Duration,

    /// Read all events into memory, and sort them by time
    #[arg(long, conflicts_with_all = ["lateness", "listen", "queue", "bind_host", "bind_port"], help_heading = "Clock")]
    sort: bool,

    /// How a file with the newest first lists events that have one time [default: detected]
    #[arg(long, value_name = "ORDER", value_parser = Log::ROW_ORDERS, help_heading = "Clock")]
    order: Option<String>,

    /// Let time pass once live input has been quiet for this long, however old its events are, or "never"
    ///
    /// By default time passes after a second, and only if the events keep up with the wall clock.
    #[arg(long, value_name = "DURATION", value_parser = duration_or_never, help_heading = "Clock")]
    idle: Option<Duration>,

    /// Start the clock at this time, or "now" [default: that of the first event]
    #[arg(long, value_name = "TIME", value_parser = instant, help_heading = "Clock")]
    start: Option<Time>,

    /// At the end of the input, leave timers running for a later run instead of firing them
    #[arg(long, help_heading = "Clock")]
    keep_waiting: bool,

    /// Stop a net that fires more often than this at one instant
    #[arg(long, value_name = "N", default_value_t = MAX_FIRINGS,
        value_parser = clap::value_parser!(u64).range(10..), help_heading = "Clock")]
    max_firings: u64,

    /// Keep the state of the run in this file, and go on from it if it is there
    ///
    /// With --listen or --queue the default is the output's or the net's name, with .checkpoint added. Remove the
    /// file to start afresh.
    #[arg(long, value_name = "FILE", value_parser = stored(), help_heading = "Checkpoint")]
    checkpoint: Option<PathBuf>,

    /// How often to write it [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration, help_heading = "Checkpoint")]
    checkpoint_every: Option<Duration>,

    /// Take messages with no checkpoint, so that a restart forgets their tokens
    #[arg(long, conflicts_with_all = ["checkpoint", "checkpoint_every"], help_heading = "Checkpoint")]
    no_checkpoint: bool,

    #[command(flatten)]
    intake: Intake,

    #[command(flatten)]
    roles: Roles,

    #[command(flatten)]
    layout: Layout,

    #[command(flatten)]
    staging: Staging,
}

fn duration_or_never(text: &str) -> Result<Duration, &'static str> {
    if text == "never" { Ok(Duration::MAX) } else { duration(text) }
}

/// Where events come from once the input has ended.
struct Server {
    http: Option<(TcpListener, Access)>,
    queues: Vec<Queue>,
}

impl Arguments {
    pub(super) async fn run(self) -> Result<(), Failure> {
        let access =
            (self.listen || self.intake.has_address()).then(|| self.intake.access()).transpose()?;
        let (queues, file) = (self.intake.queues()?, self.definition.open().await?);
        let has_inputs = file
            .net()
            .places()
            .any(|(_, place)| place.role == Role::Input && place.is_fed_from_outside());
        let is_server = access.is_some() || !queues.is_empty();
        // Timers and polled tables are enough to drive a net.
        let runs_alone =
            !has_inputs && !is_server && self.input.is_empty() && io::stdin().is_terminal();
        let input = if self.input.is_empty() && !is_server && !runs_alone {
            vec!["-".into()]
        } else {
            self.input.clone()
        };
        if input.iter().any(|path| path.as_os_str() == "-") && io::stdin().is_terminal() {
            return Err(Failure::Misuse(
                "give the net events: by --input, --listen or --queue, or through a pipe"
                    .to_owned(),
            ));
        }
        let options = self.options(runs_alone, is_server)?;
        let (work, counter) = (options.work.clone(), options.counter.clone());
        start_log("warn,lapin=off,tokio_postgres=off,unbraid_intake=info")?;
        let http = match access {
            Some(access) => Some((self.intake.bind().await?, access)),
            None => None,
        };
        let server = (is_server || runs_alone).then_some(Server { http, queues });
        let stop = CancellationToken::new();
        let run = NetRun::start(file, options, self.output(stop.clone()).await?, notify).await?;

        let mut interruption = Interruption::catch()?;
        let feeding = async {
            if !input.is_empty() {
                // It would be drawn among events that go to the terminal, or to the next net.
                let _progress = self
                    .file()
                    .map(|_| progress::counter("running", "event", move || counter.get()));
                run.read(&input).await?;
            }
            match server {
                Some(server) => server.run(&run).await,
                None => Ok(()),
            }?;
            Ok(run.end().await?)
        };
        let outcome = match interruption.guard(None, feeding).await {
            Err(signal @ Failure::Signal(_)) => {
                stop.cancel();
                let stopped = interruption.guard(None, async { Ok(run.stop().await?) }).await;
                stopped.map(|summary| summarize(&summary)).and(if is_server || runs_alone {
                    Ok(())
                } else {
                    Err(signal)
                })
            }
            ended => ended.map(|summary| summarize(&summary)),
        };
        work.clean_up().await?;
        outcome.map(|()| self.file().into_iter().for_each(wrote))
    }

    fn options(&self, runs_alone: bool, is_server: bool) -> Result<NetOptions, Failure> {
        let mut options = NetOptions::default();
        options.work = self.staging.work_dir()?.unwrap_or_default();
        options.roles = self.roles.options_for(None)?;
        let mut recipe = self.roles.over(self.layout.recipe()?);
        recipe.order = self.order.clone().or(recipe.order);
        options = options.with_recipe(recipe);
        options.lateness = if self.sort { Duration::MAX } else { self.lateness };
        options.idle = self.idle.or(options.idle).filter(|idle| *idle != Duration::MAX);
        (options.is_always_live, options.start) = (self.idle.is_some(), self.start);
        if runs_alone || options.roles.time == TimeColumns::None {
            options.is_always_live = true;
            (options.idle, options.start) =
                (options.idle.and(Some(Duration::ZERO)), self.start.or(Some(now())));
        }
        (options.keeps_waiting, options.max_firings) = (self.keep_waiting, self.max_firings);
        (options.has_causes, options.id) = (self.causes, self.id.clone());
        (options.rejects, options.rejects_unknown) = (self.rejects.clone(), self.reject_unknown);
        (options.checkpoint, options.takes_messages) = (self.checkpoint(is_server)?, is_server);
        options.checkpoint_every = self.checkpoint_every.unwrap_or(options.checkpoint_every);
        options.waits_for_space = self.intake.has_queues();
        Ok(options)
    }

    /// A sender does not repeat what has been acknowledged, so a server needs one unless it is told otherwise.
    fn checkpoint(&self, is_server: bool) -> Result<Option<PathBuf>, Failure> {
        // Nothing is put beside a device, a pipe, or a link such as /dev/stdout.
        let is_special = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|own| !own.is_file());
        let output = self.file().filter(|path| !is_special(path));
        let net = Path::new(self.definition.net.file_name().unwrap_or_default());
        let default = output.map_or(net, PathBuf::as_path).with_added_extension("checkpoint");
        let is_default = is_server && self.checkpoint.is_none() && !self.no_checkpoint;
        if is_default {
            note(format!(
                "keeping the state of the run in {}; remove it to start afresh (see --checkpoint and --no-checkpoint)",
                default.display()
            ));
            return Ok(Some(default));
        }
        let given = self.checkpoint.as_ref().and_then(|path| path.canonicalize().ok());
        if let (Some(output), Ok(kept)) = (output, default.canonicalize())
            && given != Some(kept)
        {
            return Err(Failure::Misuse(format!(
                "{} belongs to the run whose state is in {}; name that by --checkpoint, remove it, or name another output",
                output.display(),
                default.display()
            )));
        }
        if self.checkpoint.is_none() && self.checkpoint_every.is_some() {
            return Err(Failure::Misuse("--checkpoint-every needs --checkpoint".to_owned()));
        }
        Ok(self.checkpoint.clone())
    }

    async fn output(&self, stop: CancellationToken) -> Result<NetOutput, Failure> {
        if let Some(name) = &self.publish {
            let mut publisher = Publisher::connect(self.intake.queue_named(name)?)
                .await
                .map_err(io::Error::other)?
                .with_window(self.publish_window.unwrap_or(NonZeroUsize::MIN))
                .with_stop(stop);
            let runtime = tokio::runtime::Handle::current();
            return Ok(NetOutput::Messages(Box::new(move |messages| {
                runtime.block_on(publisher.send(&messages)).map_err(io::Error::other)
            })));
        }
        Ok(self
            .file()
            .cloned()
            .map_or_else(|| NetOutput::Stream(Box::new(io::stdout())), NetOutput::File))
    }

    fn file(&self) -> Option<&PathBuf> {
        self.out.as_ref().filter(|path| path.as_os_str() != "-")
    }
}

impl Server {
    async fn run(self, run: &NetRun) -> Result<(), Failure> {
        report_panics();
        let mut tasks = Tasks::default();
        let inlet = Inlet::new(Destination::Net(Box::new(run.clone())));
        if let Some((listener, access)) = self.http {
            say(&format!("taking events at http://{}/api/events", listener.local_addr()?));
            tasks.serve(listener, access, unbraid_intake::http::routes(Some(inlet.clone())));
        }
        tasks.consume(self.queues, &inlet);
        tokio::select! {
            ended = tasks.first_end() => ended,
            error = run.keep_time() => Err(error.into()),
        }
    }
}

fn summarize(summary: &NetSummary) {
    let &NetSummary { taken, derived, derived_after_end, passed_over, rejected, late, .. } =
        summary;
    if rejected > 0 {
        warn(format!(
            "rejected {}; {} says why",
            counted(rejected, "event"),
            summary.rejects.display()
        ));
    }
    if late > 0 {
        let enough = summary.most_lateness.as_micros().div_ceil(1_000_000);
        warn(format!(
            "{} came late; --lateness {enough}s would wait for them, and --sort for any",
            counted(late, "event")
        ));
    }
    let others = if passed_over > 0 {
        format!("; passed over {} of other types", count(passed_over))
    } else {
        String::new()
    };
    let at_end = if derived_after_end > 0 {
        format!(" ({} by timers that ran out after the input's end)", count(derived_after_end))
    } else {
        String::new()
    };
    say(&format!(
        "took {} and derived {}{at_end}{others}",
        counted(taken, "event"),
        count(derived)
    ));
}
