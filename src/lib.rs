//! Fyke is a semantic stream reasoner: it runs pattern queries over streams of RDF events.

#[cfg(feature = "archive")]
pub mod archive;
pub mod enrich;
pub mod model;
pub mod order;
pub mod output;
#[doc(hidden)]
pub mod plan;
pub mod read;
pub mod results;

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
