//! Messages to a queue.

use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, Channel, Confirmation, Connection};
use tracing::warn;

use super::{Queue, RETRY};
use crate::Error;

/// The delivery mode of a message that outlives a restart of the broker.
const PERSISTENT: u8 = 2;

/// Sends JSON to a [`Queue`], which is made as a durable one if the broker lacks it.
#[derive(Debug)]
pub struct Publisher {
    queue: Queue,
    link: Option<(Connection, Channel)>,
}

impl Publisher {
    /// It fails if the broker cannot be reached now.
    pub async fn connect(queue: Queue) -> Result<Self, Error> {
        let link = queue.connect(confirming).await.map_err(|it| queue.error(it))?;
        Ok(Self { queue, link: Some(link) })
    }

    /// Sends messages, each with its id, and returns once the broker has confirmed them all. Until then it
    /// connects and sends them again, for as long as it takes.
    pub async fn send(&mut self, messages: &[(String, Vec<u8>)]) {
        let mut reported = None;
        while let Err(cause) = self.try_send(messages).await {
            if reported.replace(cause.clone()).as_ref() != Some(&cause) {
                warn!("{}; trying again", self.queue.error(cause));
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn try_send(&mut self, messages: &[(String, Vec<u8>)]) -> Result<(), String> {
        let link = match self.link.take() {
            Some(link) => link,
            None => self.queue.connect(confirming).await?,
        };
        let (mut confirmations, mandatory) =
            (Vec::new(), BasicPublishOptions { mandatory: true, ..Default::default() });
        for (id, body) in messages {
            let properties = BasicProperties::default()
                .with_message_id(id.as_str().into())
                .with_content_type("application/json".into())
                .with_delivery_mode(PERSISTENT);
            let sent = link.1.basic_publish(
                "".into(),
                self.queue.name.as_str().into(),
                mandatory,
                body,
                properties,
            );
            confirmations.push(sent.await.map_err(|it| it.to_string())?);
        }
        for confirmation in confirmations {
            if !matches!(confirmation.await.map_err(|it| it.to_string())?, Confirmation::Ack(None))
            {
                return Err("the broker did not take a message".to_owned());
            }
        }
        self.link = Some(link);
        Ok(())
    }
}

async fn confirming(channel: Channel) -> lapin::Result<Channel> {
    channel.confirm_select(Default::default()).await?;
    Ok(channel)
}
