//! The server: one engine and one archive behind HTTP, for good.
//!
//! One thread, the `node`, owns both. The `http` handlers and the connectors parse in parallel and hand it
//! events or calls. It commits each group of requests in one transaction with the matches that they
//! led to, and only then answers them and tells the readers of results.

mod clock;
mod config;
mod connect;
mod example;
mod follow;
mod http;
mod intake;
mod lanes;
mod limit;
mod node;
mod refusal;
mod update;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

pub use self::clock::Timing;
pub use self::config::{Config, ConfigError};
use crate::archive::{self, ArchiveError, RunError};
use crate::enrich::KnowledgeBuilder;
use crate::model::Term;
use crate::read::{self, Mapping};

/// Queries are compiled and run by recursion, within limits that this is ample for.
const STACK: usize = 32 << 20;

/// How to run a server.
pub struct Options {
    /// The archive's folder, which holds all the server's state.
    pub folder: PathBuf,
    /// Where to listen.
    pub listen: SocketAddr,
    /// Who may connect and how, and the connectors.
    pub config: Config,
    /// The knowledge and rules to which those that come over HTTP are added.
    pub knowledge: KnowledgeBuilder,
    /// What each query may use.
    pub limits: crate::Limits,
    /// Whether to archive every event, or only those that matches took.
    pub keeps_all: bool,
    /// How the clock moves.
    pub timing: Timing,
    /// How to read events. The format is that of a body whose `Content-Type` does not tell.
    pub reading: read::Options,
    /// The streams that have a mapping of their own.
    pub mappings: Vec<(Term, Mapping)>,
    /// The largest body of a request, in bytes.
    pub max_body: u32,
    /// What a SPARQL query or update, a change of rules or a run over the archive may use.
    pub sparql: archive::Limits,
    /// Whether to add the example's queries and play its stream.
    pub plays_example: bool,
    /// Takes each line that is meant for the operator.
    pub log: fn(&str),
}

/// Why a server cannot start, or cannot go on. All that it has acknowledged is safe.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The configuration is wrong, or not safe for the address.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The operating system refused something.
    #[error("cannot {0}")]
    Io(String, #[source] io::Error),
    /// The folder's queries, rules or state cannot be used.
    #[error("cannot go on from the state in the folder: {0}")]
    State(String),
    /// The archive could not be read or written.
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<ArchiveError> for ServeError {
    fn from(error: ArchiveError) -> Self {
        Self::Run(error.into())
    }
}

impl ServeError {
    fn doing(what: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io(what.into(), cause)
    }
}

/// Serves until SIGTERM or Ctrl-C, then finishes the requests under way and saves its state.
pub fn run(options: Options) -> Result<(), ServeError> {
    options.config.check(options.listen)?;
    let options = Arc::new(options);
    let runtime = (tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK))
        .enable_all()
        .build()
        .map_err(ServeError::doing("start the threads"))?;
    let listener = runtime.block_on(http::Listener::bind(&options))?;
    let (node, thread) = node::start(options.clone())?;
    let served = runtime.block_on(async {
        if options.plays_example {
            example::start(&node, &options).await?;
        }
        listener.serve(options, node.clone()).await
    });
    runtime.shutdown_background();
    node.stop();
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    served
}
