//! What a plan reads, and where it gets stuck.

use oxrdf::Variable;
use spargebra::algebra::Expression;

use super::operation::{Argument, Operation};
use super::{Dataset, Pattern, Plan, STOP, execute, variables};
use crate::model::Term;

/// The operation that a partial solution could not get past.
pub enum Obstacle<'a> {
    /// A triple pattern.
    Triple {
        /// The graph that it reads.
        graph: usize,
        /// The pattern as SPARQL.
        text: String,
        /// Its constants.
        pattern: Pattern,
    },
    /// A condition, and the values that its variables had.
    Filter(&'a Expression, Vec<(Variable, Term)>),
    /// A path, a union, `VALUES`, `MINUS`, `GRAPH` or a subselect, described in words.
    Other(&'static str),
}

impl Plan {
    /// Text that is equal only for plans that do the same.
    pub fn signature(&self) -> String {
        format!("{:?}", self.operations)
    }

    /// The functions that always go to Oxigraph's evaluator.
    pub fn library_calls(&self) -> &[String] {
        &self.library_calls
    }

    /// Whether its one solution is the row that it is given.
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// All that the plan may read of a graph.
    pub fn reads(&self, graph: usize) -> impl Iterator<Item = &Pattern> {
        self.reads.iter().filter(move |(read, _)| *read == graph).map(|(_, pattern)| pattern)
    }

    /// A row that gets through the first `count` operations, if the plan has that many.
    pub fn witness(
        &self,
        count: usize,
        dataset: &Dataset<'_>,
        row: &mut super::Row,
    ) -> Option<Vec<Option<Term>>> {
        let mut witness = None;
        let _ = execute::run(self.operations.get(..count)?, dataset, row, &mut |row| {
            witness = Some(row.to_vec());
            STOP
        });
        witness
    }

    /// Describes the operation at a place, given a row that got as far as that.
    pub fn obstacle(&self, place: usize, row: &super::Row) -> Option<Obstacle<'_>> {
        let spell = |argument: &Argument| match argument {
            Argument::Constant(term) => term.to_string(),
            Argument::Slot(slot) => {
                let named = self
                    .slots
                    .iter()
                    .find(|(variable, at)| *at == slot && !variable.as_str().starts_with("_:"));
                named.map_or("[]".into(), |(variable, _)| variable.to_string())
            }
        };
        Some(match self.operations.get(place)? {
            Operation::Triple { graph, pattern } => Obstacle::Triple {
                graph: *graph,
                text: pattern.each_ref().map(spell).join(" "),
                pattern: pattern.each_ref().map(Argument::constant),
            },
            Operation::Filter(_, condition) => {
                let value =
                    |variable: Variable| Some((row.get(self.slot(&variable)?)?.clone()?, variable));
                let values = variables::mentioned(&**condition).into_iter().filter_map(value);
                Obstacle::Filter(
                    condition,
                    values.map(|(value, variable)| (variable, value)).collect(),
                )
            }
            Operation::Path { .. } => Obstacle::Other("its property path"),
            Operation::Union(_) => Obstacle::Other("its UNION"),
            Operation::Values(..) | Operation::Table { .. } => Obstacle::Other("its VALUES"),
            Operation::Minus { .. } => Obstacle::Other("its MINUS"),
            Operation::Member { .. } => {
                Obstacle::Other("its GRAPH, which sees only the event and fyke:knowledge")
            }
            Operation::Select(_) | Operation::Group(_) => Obstacle::Other("its subselect"),
            Operation::Unpack(..) | Operation::Bind(..) | Operation::Optional(_) => {
                Obstacle::Other("a value that it binds twice")
            }
        })
    }
}
