//! The integration tests, as one program so that they link once.

mod aliases;
mod archive;
mod cluster;
mod docs;
mod enrich;
mod model;
mod patterns;
mod read;
mod selective;
mod serve;
mod windows;
