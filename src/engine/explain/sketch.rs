//! A query's automaton as data, for the console to draw.

use serde_json::{Value, json};

use super::Engine;
use super::diagram::{Edge, Node};
use crate::model::Term;

impl Engine {
    /// The `nodes` and `edges` of a query's figure.
    pub(crate) fn sketch(&self, name: &Term) -> Option<Value> {
        let figure = self.queries.iter().find(|query| query.name() == name)?.figure();
        let node = |Node { name, note, is_marked }| json!({ "name": name, "note": note, "final": is_marked });
        let edge = |Edge { from, to, label }| json!({ "from": from, "to": to, "label": label });
        Some(json!({
            "nodes": Value::from_iter(figure.nodes.into_iter().map(node)),
            "edges": Value::from_iter(figure.edges.into_iter().map(edge)),
        }))
    }
}
