//! The three interfaces. Each runs a job once, and says how long that took and what it found.

pub mod command;
pub mod http;
pub mod library;
