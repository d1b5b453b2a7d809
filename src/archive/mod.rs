//! The archive: events and matches on disk, in Parquet segments that one SQLite catalog lists.
//!
//! An [`Archive`] is the one writer. A [`Snapshot`] is a reader, which answers a SPARQL [`Query`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use fyke::archive::{Archive, Kind, Snapshot, Span};
//! use fyke::model::{Event, Term, Time};
//!
//! let folder = tempfile::tempdir()?;
//! let mut archive = Archive::create(&folder)?;
//! archive.add_event(Arc::new(Event::new(Term::iri("urn:e1"), Time(0), vec![])))?;
//! archive.close()?;
//!
//! let first = Snapshot::open(&folder)?.records(&[Kind::Event], Span::ALL).next().unwrap()?;
//! assert_eq!(first[0].name, Term::iri("urn:e1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod bundle;
mod catalog;
mod disk;
mod error;
mod inspect;
mod job;
mod parts;
mod recent;
mod record;
#[cfg(feature = "server")]
mod restrict;
mod run;
mod segment;
mod snapshot;
mod sparql;
mod state;
mod text;
mod writer;

pub use catalog::VERSION;
pub use error::ArchiveError;
pub use inspect::{Info, StreamInfo, backup};
#[cfg(feature = "server")]
pub(crate) use job::go_to_background;
pub use parts::parts;
pub use record::{Kind, Link, Record};
pub use run::{
    Added, Beginning, Caveat, Found, Level, Marked, Pace, Policy, PolicyError, Recorder, Replay,
    RunError, Session, SessionOptions,
};
pub use segment::Span;
pub use snapshot::Snapshot;
pub use sparql::{Answer, Form, Limits, Past, Query, QueryError, Statistics};
pub use writer::{Archive, Pruned, Retention, Summarised, SummaryRule};
#[cfg(feature = "server")]
pub(crate) use {
    bundle::{Packing, Unpacking},
    run::unlabelled_digest,
    sparql::Budget,
};
#[cfg(feature = "cluster")]
pub(crate) use {
    parts::{Parts, Stock, part_folder},
    run::{Draft, Role, fingerprint},
    writer::{Claim, Register},
};
