//! The stateless stage: one event in, the solutions of its sub-queries out.
//!
//! Nothing here changes with the events, so it runs on whichever thread read them.

mod anchors;
mod arrival;
mod delivery;
mod progress;
mod ranges;
mod sieve;
mod sorted;

pub use self::arrival::{Arrival, Arrivals, route};
pub use self::progress::{Progress, Reached};
pub use self::sieve::{Reader, Scratch, Sieve};
