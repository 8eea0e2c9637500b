//! `unbraid sql`.

mod copy;
mod print;
mod repl;
mod shell;
mod table;
mod texts;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion_cli::exec::exec_from_commands;
use datafusion_cli::functions::ParquetMetadataFunc;
use datafusion_cli::print_format::PrintFormat;
use datafusion_cli::print_options::{MaxRows, PrintOptions};
use unbraid_engine::datafusion::execution::SessionStateBuilder;
use unbraid_engine::datafusion::execution::runtime_env::RuntimeEnvBuilder;
use unbraid_engine::datafusion::prelude::{SessionConfig, SessionContext};
use unbraid_engine::sql::{
    RunnerPlanner, SqlFunctions, Stores, enable_url_tables, infer_external_tables,
};
use unbraid_engine::{Error, WorkDir};

use self::copy::GuardCsvSinks;
use self::shell::Shell;
use crate::flags::{Cluster, Format, Printing, SavedRecipe, Where};
use crate::process::{Failure, Interruption};
use crate::terminal::{has_colour, notify};

/// How long an interrupted script gets to clean up.
const PATIENCE: Duration = Duration::from_secs(5);

/// Run SQL, with unbraid's functions, in DataFusion's shell
///
/// The table functions are discover_cases(LOG), label_cases(LOG, RULE), evaluate_rule(LOG, TRUTH, RULE),
/// waiting_times(LOG, RULE), case_variants(LOG, RULE), deviating_cases(LOG, RULE),
/// attribute_stats(LOG), correlation_rules(LOG, ALPHA, BETA), correlation_instances(LOG, ALPHA, BETA) and
/// search_events(INDEX, QUERY), where LOG is a table, a view, a path or a list of paths. The aggregate c2mb(a, b)
/// gives the figures of one rule. With neither -c nor -f, SQL is read from standard input.
#[derive(clap::Args)]
#[command(after_help = "Example:
  unbraid sql -c \"SELECT rule, cases FROM discover_cases('events.csv')\"")]
pub(crate) struct Arguments {
    /// Run this SQL, after any files; may be repeated
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    command: Vec<String>,

    /// Run the SQL in this file; may be repeated
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    saved: SavedRecipe,

    #[command(flatten)]
    place: Where,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let read = |path: &PathBuf| {
            repl::read_script(path).map_err(|error| Failure::unreadable(path, error))
        };
        let mut scripts = self.file.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        scripts.extend(self.command.iter().cloned());
        if scripts.is_empty() && !std::io::stdin().is_terminal() {
            scripts.push(std::io::read_to_string(std::io::stdin())?);
        }
        let format = match self.printing.format() {
            Format::Table => PrintFormat::Table,
            Format::Json => PrintFormat::Json,
            Format::Csv(_) => PrintFormat::Csv,
        };
        let mut printing = PrintOptions {
            format,
            quiet: !scripts.is_empty() || format != PrintFormat::Table,
            maxrows: if scripts.is_empty() { MaxRows::Limited(40) } else { MaxRows::Unlimited },
            color: has_colour(&std::io::stdout()),
            instrumented_registry: Arc::default(),
        };

        let runtime = self.place.runtime()?;
        let outcome = runtime.block_on(async {
            let cluster = self.place.connect().await?;
            let work_dir = self.place.work_dir()?;
            let mut context = Shell {
                session: session(&self, cluster.as_ref(), &work_dir).await?,
                format,
                csv: self.printing.csv(),
            };
            let outcome = if scripts.is_empty() {
                let ended = repl::run(&mut context, &mut printing).await;
                ended.map_err(|error| std::io::Error::other(error).into())
            } else {
                let running = async {
                    Ok(exec_from_commands(&context, scripts, &printing)
                        .await
                        .map_err(Error::from)?)
                };
                // Printing may block, and then the signal is not seen here.
                let mut signals = Interruption::catch()?;
                tokio::spawn(async move {
                    let code = signals.next().await.code();
                    tokio::time::sleep(PATIENCE).await;
                    std::process::exit(code.into())
                });
                Interruption::catch()?.guard(self.place.memory_limit, running).await
            };
            if let Some(cluster) = cluster {
                cluster.flush().await;
            }
            let cleaned = work_dir.clean_up().await;
            outcome.and(cleaned.map_err(Failure::from))
        });
        runtime.shutdown_timeout(outcome.as_ref().err().map_or(Duration::ZERO, Failure::grace));
        outcome
    }
}

async fn session(
    arguments: &Arguments,
    cluster: Option<&Cluster>,
    work_dir: &WorkDir,
) -> Result<SessionContext, Failure> {
    let mut config = cluster.map_or_else(SessionConfig::new, Cluster::session_config);
    config = config.with_information_schema(true);
    let mut state = SessionStateBuilder::new().with_default_features();
    if let Some(cluster) = cluster {
        config = config
            .with_target_partitions(cluster.runner().parallelism().await.map_err(Error::from)?);
        state = state.with_query_planner(Arc::new(RunnerPlanner(cluster.runner())));
    }
    if arguments.printing.spreadsheet_safe {
        state = state.with_physical_optimizer_rule(Arc::new(GuardCsvSinks));
    }
    if let Some(partitions) = arguments.place.partitions {
        config = config.with_target_partitions(partitions.into());
    }
    // A cached listing would hide files that arrive while the shell is open.
    let mut runtime = RuntimeEnvBuilder::new().with_object_list_cache_limit(0);
    if let Some(bytes) = arguments.place.memory_limit {
        runtime = runtime.with_memory_limit(bytes as usize, 1.0);
        if let Some(folder) = work_dir.spill_folder()? {
            runtime = runtime.with_temp_file_path(folder);
        }
    }
    let runtime = runtime
        .with_object_store_registry(Arc::new(Stores::default()))
        .build_arc()
        .map_err(Error::from)?;
    let state = state.with_config(config).with_runtime_env(runtime).build();

    let context = SessionContext::new_with_state(state);
    enable_url_tables(&context);
    infer_external_tables(&context);
    context.register_udtf("parquet_metadata", Arc::new(ParquetMetadataFunc {}));
    SqlFunctions::new(arguments.place.finder(cluster))
        .with_recipe(arguments.saved.read()?)
        .with_work_dir(work_dir.clone())
        .on_notice(notify)
        .register(&context);
    Ok(context)
}
