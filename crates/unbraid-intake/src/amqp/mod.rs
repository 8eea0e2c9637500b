//! Messages from and to a queue of an AMQP 0-9-1 broker, such as RabbitMQ.

mod publish;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesOrdered;
use lapin::options::QueueDeclareOptions;
use lapin::{Channel, Connection, ConnectionProperties, Consumer};
use tracing::{info, warn};
use url::Url;

pub use self::publish::Publisher;
use crate::{Adapter, Error, Inlet, Message};

/// The broker sends no more than so many messages that have not been acknowledged.
const PREFETCH: u16 = 1000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

/// `amqp://USER:PASSWORD@HOST:PORT/VHOST`, or `amqps://`. It is shown as its host and port.
#[derive(Clone)]
pub struct Broker(Url);

impl FromStr for Broker {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_broker = |url: &Url| ["amqp", "amqps"].contains(&url.scheme()) && url.has_host();
        let mut url =
            text.parse().ok().filter(is_broker).ok_or("expected amqp://USER:PASSWORD@HOST:PORT")?;
        // By the specification that is a host with no name, but people mean the default one.
        if url.path() == "/" {
            url.set_path("");
        }
        Ok(Self(url))
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usual = if self.0.scheme() == "amqps" { 5671 } else { 5672 };
        write!(f, "{}:{}", self.0.host_str().unwrap_or_default(), self.0.port().unwrap_or(usual))
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A consumer of one queue, which is made as a durable one if the broker lacks it.
///
/// It fails if the first connection does. After that it connects again for as long as it takes, and the
/// broker sends again what was not acknowledged.
#[derive(Debug)]
#[non_exhaustive]
pub struct Queue {
    /// Where it is.
    pub broker: Broker,
    /// Its name.
    pub name: String,
}

#[async_trait]
impl Adapter for Queue {
    async fn run(self: Box<Self>, inlet: Inlet) -> Error {
        let mut reported = None;
        loop {
            let cause = match self.connect(|it| self.subscribe(it)).await {
                Ok((connection, consumer)) => {
                    info!("reading the queue {:?} at {}", self.name, self.broker);
                    let cause = self.consume(consumer, &inlet).await;
                    let _ = connection.close(200, "starting again".into()).await;
                    reported = Some(String::new());
                    cause
                }
                Err(cause) if reported.is_none() => return self.error(cause),
                Err(cause) => cause,
            };
            if reported.replace(cause.clone()).as_ref() != Some(&cause) {
                warn!("{}; trying again", self.error(cause));
            }
            tokio::time::sleep(RETRY).await;
        }
    }
}

impl Queue {
    /// Nothing connects until it is run.
    pub fn new(broker: Broker, name: impl Into<String>) -> Self {
        Self { broker, name: name.into() }
    }

    fn error(&self, cause: String) -> Error {
        Error::Queue { broker: self.broker.to_string(), queue: self.name.clone(), cause }
    }

    /// `prepare` gets a channel, once the queue is there.
    async fn connect<T, F: Future<Output = lapin::Result<T>>>(
        &self,
        prepare: impl FnOnce(Channel) -> F,
    ) -> Result<(Connection, T), String> {
        // With two providers built in, rustls needs to be told which. One may have been chosen already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        if !(1..=255).contains(&self.name.len()) {
            return Err("its name must have 1 to 255 bytes".to_owned());
        }
        let name = || self.name.as_str().into();
        let connecting = async {
            let connection =
                Connection::connect(self.broker.0.as_str(), ConnectionProperties::default())
                    .await?;
            let mut channel = connection.create_channel().await?;
            // Declaring a queue that exists fails unless all its settings are repeated.
            let existing = QueueDeclareOptions { passive: true, ..Default::default() };
            if channel.queue_declare(name(), existing, Default::default()).await.is_err() {
                channel = connection.create_channel().await?;
                let durable = QueueDeclareOptions { durable: true, ..Default::default() };
                channel.queue_declare(name(), durable, Default::default()).await?;
            }
            Ok::<_, lapin::Error>((connection, prepare(channel).await?))
        };
        let outcome = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
        outcome.map_err(|_| "it does not answer")?.map_err(|it| it.to_string())
    }

    async fn subscribe(&self, channel: Channel) -> lapin::Result<Consumer> {
        channel.basic_qos(PREFETCH, Default::default()).await?;
        let (name, tag) = (self.name.as_str().into(), "unbraid".into());
        channel.basic_consume(name, tag, Default::default(), Default::default()).await
    }

    /// Returns why it stopped.
    async fn consume(&self, mut consumer: Consumer, inlet: &Inlet) -> String {
        let mut storing = FuturesOrdered::new();
        loop {
            tokio::select! {
                biased;
                Some(outcome) = storing.next() => {
                    let (acker, receipt): (lapin::Acker, Result<_, Error>) = outcome;
                    let acknowledged = match receipt {
                        Ok(_) => acker.ack(Default::default()).await.map_err(|it| it.to_string()),
                        Err(error) => Err(error.to_string()),
                    };
                    if let Err(cause) = acknowledged {
                        return cause;
                    }
                }
                delivery = consumer.next() => {
                    let delivery = match delivery {
                        Some(Ok(delivery)) => delivery,
                        Some(Err(error)) => return error.to_string(),
                        None => return "the broker ended the subscription".to_owned(),
                    };
                    let room = inlet.room(delivery.data.len()).await;
                    let key = delivery.properties.message_id().as_ref().map(ToString::to_string);
                    let receipt = room.send(Message { key, ..Message::new(format!("queue {}", self.name), delivery.data) });
                    storing.push_back(async move { (delivery.acker, receipt.await) });
                }
            }
        }
    }
}
