//! The read stage: from bytes to events.
//!
//! An [`Input`] is a sequence of documents. Each is cut into chunks between records (`source`),
//! so that any thread can parse one into pieces (`syntax`). The pieces are put together as events
//! (`assemble`), which get their time from `dating`. [`crate::order`] drives all this.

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
pub(crate) mod source;
mod syntax;

pub use self::dating::{DateOrder, TimePath, TimePathError, Zone, ZoneError};
pub(crate) use self::document::Document;
pub use self::error::{ReadError, Reject, SetAside, Unused};
pub use self::format::{Format, UnknownFormat};
pub use self::rejects::RejectWriter;
pub use self::source::{Input, Progress};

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
}
