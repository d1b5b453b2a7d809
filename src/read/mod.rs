//! The read stage: from bytes to events.
//!
//! An [`Input`] is a sequence of documents. Each is cut into chunks between records (`source`),
//! so that any thread can parse one into pieces (`syntax`). The pieces are put together as events
//! (`assemble`), which get their time from `dating`. Triples in no graph become events in
//! `resources`, and rows in `table`. [`crate::order`] drives all this.

pub(crate) mod assemble;
pub(crate) mod codec;
mod dating;
mod document;
mod error;
mod format;
pub mod limits;
pub(crate) mod piece;
mod rejects;
pub(crate) mod resources;
mod set_aside;
pub(crate) mod source;
mod syntax;
mod table;

pub use self::dating::{DateOrder, TimePath, TimePathError, Zone, ZoneError};
pub(crate) use self::document::Document;
pub use self::error::ReadError;
pub use self::format::{Format, UnknownFormat};
pub use self::rejects::RejectWriter;
pub use self::set_aside::{Reject, SetAside, Unused};
pub use self::source::{Input, Progress};
pub use self::syntax::Contexts;
#[cfg(feature = "server")]
pub(crate) use self::syntax::frames::Framer;
pub use self::table::{DecimalMark, Mapping, MappingError};

/// How to read inputs. The defaults need no knowledge of them.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The format of every file, whatever its name and contents suggest.
    pub format: Option<Format>,
    /// Where an event's time is, if not in one of the usual places.
    pub time_property: Option<TimePath>,
    /// The zone of times that name none.
    pub timezone: Zone,
    /// How to read a date like 01/02/2026, where the input does not show it.
    pub date_order: Option<DateOrder>,
    /// How to read a number like 1,234 in a table, where the table does not show it.
    pub decimal_mark: Option<DecimalMark>,
    /// How to make events of CSV, TSV and JSON, for inputs with no mapping of their own.
    pub mapping: Option<Mapping>,
    /// Stand-ins for remote JSON-LD contexts, which are never fetched.
    pub contexts: Contexts,
}
