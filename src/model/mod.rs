//! The data that every stage shares: terms, triples, times, events and graphs.

pub(crate) mod binary;
pub(crate) mod blocks;
mod decimal;
mod event;
mod graph;
mod iri;
mod number;
mod term;
mod time;
pub mod vocab;

pub use event::{Event, Triple};
pub use graph::{Graph, Selector};
pub(crate) use iri::is_iri;
pub use number::{Number, Operator};
pub(crate) use term::TermMap;
pub(crate) use term::reading;
pub use term::{Term, View, mix};
pub use time::{Duration, Interval, Time, TimeError, Timestamp};
