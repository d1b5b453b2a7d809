//! Connectors: sources that bring events, and sinks that take a query's matches.
//!
//! A protocol is one function that runs a connection until it breaks, and is then called again. What
//! must outlast a connection is in the archive: see `source::Inlet` and `sink::Outlet`.

mod broker;
mod settings;
mod sink;
mod source;
mod status;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub(super) use self::settings::Secret;
pub(super) use self::sink::Sink;
pub(super) use self::source::Source;
pub(super) use self::status::Status;
use super::Options;
use super::node::{Delivery, Handle, Mark, now};
use super::refusal::Refusal;

/// How long a connector waits before another try.
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Why a connection ended. It is only ever shown, and never holds a secret.
type Break = Box<dyn std::error::Error + Send + Sync>;
type Session = Result<Infallible, Break>;

/// A break after which the other side wants to be left alone for a while.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Pause(String, Duration);

/// What a source or a sink has of the server.
#[derive(Clone)]
struct Connector {
    status: Arc<Status>,
    node: Handle,
    options: Arc<Options>,
    stopping: watch::Receiver<()>,
}

/// Refuses connectors that could never work, and makes their paths start from `folder`.
pub(super) fn prepare(
    sources: &mut BTreeMap<String, Source>,
    sinks: &mut BTreeMap<String, Sink>,
    folder: &Path,
) -> Result<(), String> {
    let sources = sources.iter_mut().map(|(name, it)| ("source", name, it.prepare(folder)));
    let sinks = sinks.iter_mut().map(|(name, it)| ("sink", name, it.prepare(folder)));
    sources.chain(sinks).try_for_each(|(role, name, outcome)| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if name.is_empty() || !name.bytes().all(is_plain) {
            return Err(format!("the name of a {role} has only letters, digits, `-` and `_`"));
        }
        outcome.map_err(|reason| format!("{role} {name}: {reason}"))
    })
}

/// Starts the connectors of the configuration. Their tasks end when the server is `stopping`: a
/// source's at once, and a sink's when what it has sent is settled, so that it is not sent again.
pub(super) async fn start(
    node: &Handle,
    options: &Arc<Options>,
    stopping: &watch::Receiver<()>,
) -> Result<(Vec<Arc<Status>>, JoinSet<()>), Refusal> {
    let (mut statuses, mut tasks) = (Vec::new(), JoinSet::new());
    let mut connector = |role, name: &str| {
        let status = Arc::new(Status::new(role, name, options));
        statuses.push(status.clone());
        Connector {
            status,
            node: node.clone(),
            options: options.clone(),
            stopping: stopping.clone(),
        }
    };
    // A new sink is owed every match from now on, so it must have its place before events come.
    for (name, sink) in &options.config.sinks {
        let (sink, connector) = (sink.clone(), connector("sink", name));
        sink.cursor(&connector).await?;
        tasks.spawn(async move { connector.persist(LONGEST_WAIT, || sink.run(&connector)).await });
    }
    // Each source must have its lane before any of them moves the clock.
    let sources = options.config.sources.iter();
    let sources = sources.map(|(name, it)| Ok((it.clone(), it.inlet(connector("source", name))?)));
    for (source, inlet) in sources.collect::<Result<Vec<_>, Refusal>>()? {
        tasks.spawn(async move {
            let session = || inlet.connector.until_stopped(source.run(&inlet)).map(Result::flatten);
            inlet.connector.persist(source.period().max(LONGEST_WAIT), session).await;
        });
    }
    Ok((statuses, tasks))
}

/// Runs work that blocks on a thread of its own.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Break> + Send + 'static,
) -> Result<T, Break> {
    tokio::task::spawn_blocking(work).await?
}

impl Connector {
    /// Runs one session after another. The wait between them doubles for as long as none lasts or
    /// passes anything on: merely getting connected proves little.
    async fn persist<F: Future<Output = Session>>(
        &self,
        longest: Duration,
        session: impl Fn() -> F,
    ) {
        let (mut wait, passed) = (FIRST_WAIT, || self.status.passed.load(Relaxed));
        loop {
            let (began, before) = (Instant::now(), passed());
            let Err(cause) = session().await;
            if self.stopping.has_changed().is_err() {
                return;
            }
            if began.elapsed() > longest || passed() > before {
                wait = FIRST_WAIT;
            }
            self.status.down(cause.to_string());
            let asked = cause.downcast_ref().map_or(wait, |Pause(_, length)| wait.max(*length));
            if self.until_stopped(tokio::time::sleep(asked)).await.is_err() {
                return;
            }
            wait = wait.saturating_mul(2).min(longest);
        }
    }

    async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Break> {
        let mut stopping = self.stopping.clone();
        tokio::select! {
            biased;
            _ = stopping.changed() => Err(Refusal::stopping().into()),
            done = work => Ok(done),
        }
    }

    /// What it keeps in the archive under a name.
    async fn recall<T: DeserializeOwned + Send + 'static>(
        &self,
        name: &str,
    ) -> Result<Option<T>, Refusal> {
        let name = self.key(name);
        self.node.call(move |node| Ok(node.marked(&name)?)).await
    }

    /// The same, after `first` has been kept there if nothing was.
    async fn establish<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        name: &str,
        first: T,
    ) -> Result<T, Refusal> {
        if let Some(known) = self.recall(name).await? {
            return Ok(known);
        }
        self.node.deliver(Delivery::marking(self.mark(name, &first)), None).await?;
        Ok(first)
    }

    fn mark(&self, name: &str, value: &impl Serialize) -> Mark {
        Mark::new(&self.key(name), value)
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{}/{name}", self.status.role, self.status.name)
    }

    /// A number by which a broker can tell it from every other connector, for as long as its folder lasts.
    async fn identity(&self) -> Result<u64, Refusal> {
        self.establish("identity", RandomState::new().hash_one(now())).await
    }
}
