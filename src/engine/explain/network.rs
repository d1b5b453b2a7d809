//! The figure of how queries feed each other.

use super::diagram::{Edge, Figure, Node};
use crate::engine::Engine;
use crate::engine::query::Query;
use crate::engine::ties::Analysis;
use crate::model::vocab;

const KNOWLEDGE: &str = "fyke:knowledge";

impl Engine {
    /// Its first nodes are the queries, in their order.
    pub(super) fn network_figure(&self, analysis: &Analysis<'_>) -> Figure {
        let node = |query: &Query| Node {
            name: query.shape().short_name(),
            note: self.schedule(query, analysis),
            is_marked: false,
        };
        let nodes = self.queries.iter().map(node).collect();
        let mut figure = Figure { title: "network".into(), nodes, edges: Vec::new() };
        let mut streams = self.queries.iter().flat_map(|reader| &reader.streams);
        let changes_are_read = streams.any(|stream| stream.value == *vocab::fyke::CHANGES);
        let updated = [Some(KNOWLEDGE), changes_are_read.then_some("fyke:changes")];
        for (number, query) in self.queries.iter().enumerate() {
            for source in self.sources(query, analysis) {
                let from = figure.node(source);
                figure.edges.push(Edge { from, to: number, label: String::new() });
            }
            for target in updated.into_iter().flatten().filter(|_| query.is_update()) {
                let to = figure.node(target.into());
                figure.edges.push(Edge { from: number, to, label: "updates".into() });
            }
        }
        figure
    }

    fn sources(&self, query: &Query, analysis: &Analysis<'_>) -> impl Iterator<Item = String> {
        let streams = query.streams.iter().map(|stream| {
            match self.queries.iter().find(|source| *source.name() == stream.value) {
                Some(source) => source.shape().short_name(),
                None => query.printer().inline(&stream.value),
            }
        });
        let all_inputs = query.streams.is_empty().then(|| "every input".into());
        streams.chain(all_inputs).chain(analysis.reads_updates(query).then(|| KNOWLEDGE.into()))
    }
}
