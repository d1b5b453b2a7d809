//! What queries produce: matches, which are events in their turn.

mod matches;

pub use matches::{Match, Shape, Taken};
