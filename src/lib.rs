//! Fyke is a semantic stream reasoner: it runs pattern queries over streams of RDF events.
//!
//! Start with [`Engine`].

#[cfg(feature = "archive")]
pub mod archive;
#[cfg(feature = "cluster")]
pub mod cluster;
mod engine;
pub mod enrich;
#[cfg(feature = "fetch")]
#[cfg_attr(not(feature = "server"), allow(dead_code))]
mod fetch;
mod language;
mod limits;
mod matcher;
pub mod model;
pub mod order;
pub mod output;
#[doc(hidden)]
pub mod plan;
pub mod read;
pub mod results;
mod rewrite;
#[cfg(feature = "server")]
pub mod serve;
mod steps;
pub mod testing;
mod window;

pub use engine::{
    Engine, EventError, Keep, Notation, Notice, OpenRun, Prepared, Preparer, QuerySummary,
    RestoreError, Restored, Settings, StepSummary, Summary,
};
pub use language::{Diagnostic, QueryText};
pub use limits::{Limits, Stop};
pub use matcher::History;
pub use plan::Functions;
pub use results::Match;

/// Runs the guide's code as a test.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Guide;

/// Property tests try the same cases on every run. `PROPTEST_CASES` asks for more.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xf1ce);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
