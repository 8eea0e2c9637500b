//! The flags of a server that takes live events, and its tasks.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use unbraid_engine::Envelope;
use unbraid_intake::amqp::{Broker, Queue};
use unbraid_intake::http::Access;
use unbraid_intake::{Adapter, Error, Inlet, Message, Receipt, Rejection, Service};
use unbraid_search::Fate;

use crate::failure::Failure;

const DEFAULT_PORT: u16 = 7878;

#[derive(clap::Args)]
#[command(next_help_heading = "Server and queues")]
pub(crate) struct Intake {
    /// The address to listen on; any but loopback needs a token [default: 127.0.0.1]
    #[arg(long, value_name = "H", value_parser = host)]
    bind_host: Option<IpAddr>,

    /// The port to listen on; 0 takes any free one [default: 7878]
    #[arg(long, value_name = "P")]
    bind_port: Option<u16>,

    /// A secret that every request must carry; other users of a machine can see a flag
    #[arg(long, env = "UNBRAID_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// Take the JSON or XML messages of this AMQP queue; may be repeated
    #[arg(long, value_name = "NAME", requires = "amqp")]
    queue: Vec<String>,

    /// The broker of queues, amqp://USER:PASSWORD@HOST:PORT/VHOST or amqps://
    #[arg(long, value_name = "URL", env = "UNBRAID_AMQP_URL", hide_env_values = true)]
    amqp: Option<String>,
}

fn host(text: &str) -> Result<IpAddr, &'static str> {
    match text {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => text.parse().map_err(|_| "must be an IP address, such as 127.0.0.1 or 0.0.0.0"),
    }
}

/// Each runs until something is wrong that waiting will not mend.
#[derive(Default)]
pub(crate) struct Tasks(JoinSet<io::Result<()>>);

impl Intake {
    pub(crate) fn has_address(&self) -> bool {
        self.bind_host.is_some() || self.bind_port.is_some()
    }

    pub(crate) fn token(&self) -> Option<&str> {
        self.token.as_deref().filter(|it| !it.is_empty())
    }

    fn address(&self) -> SocketAddr {
        SocketAddr::new(
            self.bind_host.unwrap_or(Ipv4Addr::LOCALHOST.into()),
            self.bind_port.unwrap_or(DEFAULT_PORT),
        )
    }

    pub(crate) fn access(&self) -> Result<Access, Failure> {
        Access::new(self.address().ip(), self.token()).map_err(Failure::Misuse)
    }

    /// Those to read.
    pub(crate) fn queues(&self) -> Result<Vec<Queue>, Failure> {
        self.queue.iter().map(|it| self.queue_named(it)).collect()
    }

    pub(crate) fn queue_named(&self, name: &str) -> Result<Queue, Failure> {
        // Clap would print a URL that it refuses, password and all.
        let broker = self.amqp.as_deref().unwrap_or_default().parse::<Broker>();
        Ok(Queue {
            broker: broker.map_err(|why| Failure::Misuse(format!("--amqp: {why}")))?,
            name: name.to_owned(),
        })
    }

    pub(crate) async fn bind(&self) -> io::Result<TcpListener> {
        let address = self.address();
        TcpListener::bind(address).await.map_err(|error| {
            io::Error::other(format!(
                "cannot listen on {address}: {error}; see --bind-host and --bind-port"
            ))
        })
    }
}

impl Tasks {
    pub(crate) fn serve(&mut self, listener: TcpListener, access: Access, routes: Router) {
        let routes = routes.method_not_allowed_fallback(unbraid_intake::http::wrong_method);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        self.0.spawn(async move { axum::serve(listener, access.guard(routes)).await });
    }

    pub(crate) fn consume(&mut self, queues: Vec<Queue>, inlet: &Inlet) {
        for queue in queues {
            let running = Box::new(queue).run(inlet.clone());
            self.0.spawn(async move { Err(io::Error::other(running.await)) });
        }
    }

    /// Waits for the first to end.
    pub(crate) async fn first_end(&mut self) -> Result<(), Failure> {
        match self.0.join_next().await {
            Some(ended) => Ok(ended.map_err(io::Error::other)??),
            None => std::future::pending().await,
        }
    }
}

type Fates = Vec<Vec<(u64, Fate)>>;

/// An inlet to a function that stores messages, and tells for each what became of its events.
pub(crate) fn inlet(
    store: impl FnMut(&[Envelope<'_>]) -> unbraid_engine::Result<Fates> + Send + 'static,
) -> Inlet {
    Inlet::new(Storing(store))
}

struct Storing<F>(F);

impl<F: FnMut(&[Envelope<'_>]) -> unbraid_engine::Result<Fates> + Send + 'static> Service
    for Storing<F>
{
    fn store(&mut self, messages: &[Message]) -> Result<Vec<Receipt>, Error> {
        let envelopes = messages.iter().map(|it| Envelope {
            source: &it.source,
            key: it.key.as_deref(),
            body: &it.body,
        });
        let outcomes =
            self.0(&envelopes.collect::<Vec<_>>()).map_err(|it| Error::Service(it.to_string()))?;
        Ok(outcomes.into_iter().map(receipt).collect())
    }
}

fn receipt(fates: Vec<(u64, Fate)>) -> Receipt {
    let mut receipt = Receipt::default();
    for (position, (line, fate)) in (0..).zip(fates) {
        match fate {
            Fate::Stored => receipt.stored += 1,
            Fate::Duplicate => receipt.duplicates += 1,
            Fate::Rejected(reason) => receipt.rejected.push(Rejection { position, line, reason }),
        }
    }
    receipt
}
