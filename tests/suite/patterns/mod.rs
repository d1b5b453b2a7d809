//! Pattern queries.

pub mod corpus;
mod model;
mod moves;
#[cfg(feature = "cli")]
mod program;
mod properties;
mod random;
mod reference;
mod scale;
mod text;

pub use self::properties::seeded;
