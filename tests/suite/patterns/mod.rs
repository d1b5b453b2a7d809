//! Pattern queries.

mod model;
mod moves;
mod properties;
mod random;
mod reference;
mod text;
