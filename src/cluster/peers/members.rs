//! Who is in the cluster, and what they must have in common.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::Engine;
use crate::cluster::error::{ClusterError, Peer, Result};
use crate::engine::Holdings;
use crate::model::mix;
use crate::order::Sources;
use crate::read::source::Seat;

/// Changes whenever what the processes send each other does.
const PROTOCOL: u8 = 1;
pub(super) const ADDRESSES: &str = "list of addresses";

/// The addresses at which processes may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Only those of this host's loopback interface.
    Loopback,
    /// Any. Whoever can reach them can read the events and forge results.
    Network,
}

/// The processes of a cluster, and which of them this is.
#[derive(Clone, Debug)]
pub struct Members {
    names: Vec<String>,
    pub(super) addresses: Vec<SocketAddr>,
    pub(super) process: usize,
    pub(super) patience: Duration,
}

impl Members {
    /// Resolves each `HOST:PORT`. A process waits `patience` for another to join, or to answer.
    pub fn new(
        names: Vec<String>,
        process: usize,
        trust: Trust,
        patience: Duration,
    ) -> Result<Self> {
        if process >= names.len() {
            return Err(ClusterError::NoSuchProcess { process, count: names.len() });
        }
        let mut addresses = Vec::new();
        for name in &names {
            let refusal = |reason: &str| ClusterError::Address {
                address: name.clone(),
                reason: reason.into(),
            };
            let found = name
                .to_socket_addrs()
                .map_err(|cause| refusal(&format!("{cause}; write HOST:PORT")))?;
            // Every host must pick the same one.
            let address = found.min().ok_or_else(|| refusal("the host has no address"))?;
            if address.ip().is_unspecified() || address.port() == 0 {
                return Err(refusal("name the host and the port at which the others reach it"));
            } else if addresses.contains(&address) {
                return Err(refusal("another has it too; give each a port of its own"));
            } else if trust == Trust::Loopback && !address.ip().is_loopback() {
                return Err(ClusterError::Untrusted(name.clone()));
            }
            addresses.push(address);
        }
        Ok(Self { names, addresses, process, patience })
    }

    pub(in crate::cluster) fn seat(&self) -> Seat {
        Seat { index: self.process, of: self.names.len() }
    }

    pub(super) fn peer(&self, process: usize) -> Peer {
        Peer { process, address: self.names.get(process).cloned().unwrap_or_default() }
    }

    pub(super) fn names(&self) -> String {
        self.names.join(",")
    }
}

/// What must be the same in all processes, as hashes under the names that a refusal gives them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms(Vec<(String, u64)>);

impl Terms {
    /// The version of Fyke, the engine's queries, knowledge, rules and limits, and the input files.
    pub fn new(engine: &mut Engine, sources: &Sources) -> Result<Self> {
        if engine.reads_archive() {
            return Err(ClusterError::ReadsArchive);
        }
        let [version, queries, knowledge] = Self::of_state(engine);
        let terms = [
            ("version of Fyke", version),
            ("queries", queries),
            ("knowledge or rules", knowledge),
            ("limits", engine.limits_digest()),
            ("input files", sources.digest(&engine.default_stream())?),
        ];
        Ok(Self(terms.map(|(name, digest)| (name.into(), digest)).into()))
    }

    /// Hashes of what gives a saved state its meaning.
    pub(in crate::cluster) fn of_state(engine: &mut Engine) -> [u64; 3] {
        let version = format!("{} {PROTOCOL} {}", env!("CARGO_PKG_VERSION"), Holdings::VERSION);
        let queries =
            engine.shapes().flat_map(|shape| [shape.query.digest(), shape.digest]).fold(0, mix);
        [xxh3_64(version.as_bytes()), queries, engine.knowledge().digest()]
    }

    /// Adds something else that must not differ, such as options.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.0.push((name.into(), xxh3_64(value.as_ref())));
        self
    }

    /// The names of those that another process does not share.
    pub(super) fn differences(&self, theirs: &Self) -> Vec<String> {
        let differing = self.0.iter().filter(|term| !theirs.0.contains(term));
        differing.map(|(name, _)| name.clone()).collect()
    }
}
