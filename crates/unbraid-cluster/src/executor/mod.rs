//! The executor.

mod control;
mod membership;
mod metrics;
mod runtimes;

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpcServer;
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::ExecutorHealth;
use tonic::service::Routes;
use unbraid_engine::remote::temporary_folder;

use self::control::Control;
use self::membership::Member;
use self::runtimes::Runtimes;
use crate::link::Link;
use crate::serve::checks;
use crate::session::MAX_MESSAGE;
use crate::{Bind, Error, Result, SchedulerUrl};

/// The settings of an executor.
#[derive(Clone)]
#[non_exhaustive]
pub struct ExecutorOptions {
    /// The scheduler that it works for.
    pub scheduler: SchedulerUrl,
    /// Where it listens. Its main port serves shuffled data.
    pub bind: Bind,
    /// The port on which the scheduler cancels tasks.
    pub grpc_port: u16,
    /// The host by which the others reach it. The default is the address that it listens on, or
    /// the one from which it reaches the scheduler.
    pub advertise_host: Option<String>,
    /// How many tasks it runs side by side.
    pub cores: NonZeroUsize,
    /// Where it makes a folder for shuffled and spilled data, which it removes when it stops.
    pub shuffle_dir: PathBuf,
    /// The bytes that its tasks may hold together.
    pub memory_limit: Option<u64>,
}

impl ExecutorOptions {
    /// With all cores, the system's temporary folder, and no memory limit.
    pub fn new(scheduler: SchedulerUrl, bind: Bind) -> Self {
        Self {
            scheduler,
            bind,
            grpc_port: 0,
            advertise_host: None,
            cores: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            shuffle_dir: std::env::temp_dir(),
            memory_limit: None,
        }
    }
}

/// Runs an executor until `stop`. It waits for its scheduler, and outlives it.
pub async fn run_executor(options: ExecutorOptions, stop: impl Future<Output = ()>) -> Result<()> {
    let ExecutorOptions { bind, shuffle_dir, .. } = &options;
    let data = bind.listen(bind.port, "executor").await?;
    let orders = bind.listen(options.grpc_port, "executor control").await?;
    let folder = temporary_folder(shuffle_dir, "unbraid-shuffle-").map_err(|error| {
        Error::Server(format!("cannot make a folder for shuffled data: {error}"))
    })?;
    let member = Member {
        link: Link::new(options.scheduler.clone(), bind.security.clone())?,
        ports: (data.port, orders.port),
        folder: folder.path().display().to_string(),
        runtimes: Runtimes::new(folder.path(), options.memory_limit)?,
        control: Arc::new(Control::default()),
        health: ExecutorHealth::new(),
        options: options.clone(),
    };
    metrics::register(Arc::clone(&member.control))?;

    let health = member.health.clone();
    let checks = checks(move || health.is_ready());
    let flight = FlightServiceServer::new(BallistaFlightService::new(member.folder.clone()));
    let flight = Routes::new(flight.max_encoding_message_size(MAX_MESSAGE)).into_axum_router();
    let control = Routes::new(ExecutorGrpcServer::from_arc(Arc::clone(&member.control)));
    let outcome = tokio::select! {
        error = bind.health(checks.clone()).await? => Err(error),
        error = data.serve(bind.security.clone(), flight.merge(checks)) => Err(error),
        error = orders.serve(bind.security.clone(), control.into_axum_router()) => Err(error),
        error = member.work() => Err(error),
        () = stop => Ok(()),
    };
    member.leave("it was asked to stop").await;
    // A task would make the folder again.
    member.runtimes.released().await;
    outcome
}

impl ExecutorOptions {
    /// The host as it stands in a URL.
    async fn host(&self) -> std::io::Result<String> {
        let mut address = self.bind.host;
        if let Some(host) = &self.advertise_host {
            let Ok(parsed) = host.parse() else { return Ok(host.clone()) };
            address = parsed;
        } else if address.is_unspecified() {
            // Connecting a UDP socket chooses a route, and sends nothing.
            let socket = tokio::net::UdpSocket::bind(SocketAddr::new(address, 0)).await?;
            socket.connect(format!("{}:{}", self.scheduler.host, self.scheduler.port)).await?;
            address = socket.local_addr()?.ip();
        }
        Ok(match address {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        })
    }
}
