//! A Kafka topic, each of whose partitions is an input like a pipe.

mod messages;

use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use rdkafka::client::Client;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

pub(crate) use self::messages::Messages;
use super::input::{KAFKA, Origin, Place};
use crate::read::ReadError;

/// How long the brokers may take to answer a question.
const PATIENCE: Duration = Duration::from_secs(10);
const FORM: &str =
    "write kafka://HOST:PORT/TOPIC, and after a `?` any of until=end and properties=FILE";

/// The properties that a file may change, and those without which messages could be lost.
const USUAL: [(&str, &str); 4] = [
    ("client.id", "fyke"),
    // The library needs a group's name, though it joins none and commits nothing.
    ("group.id", "fyke"),
    ("queued.max.messages.kbytes", "4096"),
    ("fetch.queue.backoff.ms", "10"),
];
const FIXED: [(&str, &str); 3] = [
    ("enable.auto.commit", "false"),
    ("enable.partition.eof", "true"),
    ("auto.offset.reset", "error"),
];

/// A topic as the user wrote it. The brokers are asked about it once.
pub(in crate::read) struct Address {
    text: String,
    topic: OnceLock<Result<Arc<Topic>, String>>,
}

pub(in crate::read) struct Topic {
    name: String,
    config: ClientConfig,
    partitions: i32,
    /// Whether to go on past the messages that are there at the start.
    follows: bool,
}

impl Address {
    pub(super) fn new(text: &str) -> Self {
        Self { text: text.into(), topic: OnceLock::new() }
    }

    /// One for each partition.
    pub(super) fn origins(self: &Arc<Self>) -> Result<Vec<Origin>, ReadError> {
        let (place, options) = self.text.split_once('?').unwrap_or((&self.text, ""));
        let topic = self.topic.get_or_init(|| Topic::open(place, options).map(Arc::new));
        let unreadable = |reason: &String| ReadError::Io {
            file: place.into(),
            cause: io::Error::other(reason.clone()),
        };
        let origin = |number| Origin {
            name: format!("{place}/{number}").into(),
            place: Place::Topic(Arc::clone(self)),
            partition: Some(number),
            format: None,
            size: None,
            warning: None,
        };
        Ok((0..topic.as_ref().map_err(unreadable)?.partitions).map(origin).collect())
    }

    fn topic(&self) -> Option<&Arc<Topic>> {
        self.topic.get()?.as_ref().ok()
    }
}

/// The properties may be secrets.
impl std::fmt::Debug for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Topic {
    fn open(place: &str, options: &str) -> Result<Self, String> {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let (brokers, name) = (place.strip_prefix(KAFKA).and_then(|rest| rest.split_once('/')))
            .filter(|(brokers, name)| !brokers.is_empty() && !name.is_empty())
            .filter(|(_, name)| name.chars().all(is_legal))
            .ok_or(FORM)?;
        let (mut properties, mut follows) = (Vec::new(), true);
        for option in options.split_terminator('&') {
            match option.split_once('=') {
                Some(("until", "end")) => follows = false,
                Some(("properties", path)) => properties.extend(read_properties(path)?),
                _ => return Err(FORM.into()),
            }
        }
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        let fixed = FIXED.into_iter().chain([("bootstrap.servers", brokers)]).map(owned);
        let config = USUAL.map(owned).into_iter().chain(properties).chain(fixed).collect();
        let mut topic = Self { name: name.into(), config, partitions: 0, follows };
        topic.partitions = partitions(topic.connect()?.client(), name, PATIENCE)?;
        Ok(topic)
    }

    fn connect(&self) -> Result<BaseConsumer, String> {
        self.config.create().map_err(|error| match error {
            // The library's own message has the value.
            KafkaError::ClientConfig(_, _, name, _) => {
                format!("librdkafka has no property `{name}`, or refuses its value")
            }
            error => error.to_string(),
        })
    }
}

/// Asks the brokers how many partitions a topic has.
pub(crate) fn partitions(
    client: &Client<impl ClientContext>,
    topic: &str,
    patience: Duration,
) -> Result<i32, String> {
    let metadata = (client.fetch_metadata(Some(topic), patience))
        .map_err(|error| format!("no broker has answered: {error}"))?;
    match metadata.topics().first().map(|it| (it.error(), it.partitions().len())) {
        Some((None, count @ 1..)) => Ok(count as i32),
        Some((Some(error), _)) => {
            Err(format!("the topic {topic}: {}", RDKafkaErrorCode::from(error)))
        }
        _ => Err(format!("the topic {topic} has no partitions")),
    }
}

/// Lines of `NAME=VALUE`, as `kcat -F` takes them.
fn read_properties(path: &str) -> Result<Vec<(String, String)>, String> {
    let text = fs::read_to_string(path).map_err(|cause| format!("{path}: {cause}"))?;
    let lines = (1..).zip(text.lines().map(str::trim));
    let property = |(number, line): (u32, &str)| match line.split_once('=') {
        Some((name, value)) => Ok((name.trim_end().into(), value.trim_start().into())),
        None => Err(format!("{path}:{number}: write NAME=VALUE")),
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(property).collect()
}
