//! What queries produce: matches, which are events in their turn.

mod due;
mod matches;
mod projection;

pub(crate) use due::{Due, Moment, Phase, Stretch, merge};
pub use matches::{Match, Shape, Taken};
pub(crate) use projection::{Action, Projection};
