//! Runs the same queries in several processes, on timely-dataflow, with the answers of one.
//!
//! Each process reads a share of the inputs and prepares those events, and has an [`Engine`](crate::Engine)
//! that holds a share of the key groups.
//!
//! - `peers` connects the processes, notices when one goes, and lets them agree on things;
//! - `intake` reads this process's share;
//! - `flow` exchanges what was read, and gives out what is held here in stream order;
//! - `archiving` writes its part of the archive, takes snapshots and resumes from them;
//! - `run` drives the engine with all that.
//!
//! A process [joins](Cluster::join), takes a [`Run`] through its steps, and [leaves](Cluster::leave).

mod archiving;
mod error;
mod flow;
mod intake;
mod outcome;
mod peers;
mod run;

pub use self::archiving::{ArchiveOptions, Recovery};
pub use self::error::{ClusterError, Peer};
pub use self::outcome::{Outcome, Work};
pub use self::peers::{Cluster, Members, Terms, Trust};
pub use self::run::Run;
pub use crate::order::SharedPass;
