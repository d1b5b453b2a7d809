//! Fyke is a semantic stream reasoner: it runs pattern queries over streams of RDF events.

pub mod model;
pub mod output;
pub mod results;
