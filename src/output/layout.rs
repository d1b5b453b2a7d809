//! Fits the matches of one or more queries into one table.

use std::io;
use std::sync::Arc;

use crate::model::{Event, Term, Triple, vocab};
use crate::plan::Row;
use crate::results::{Match, Shape};

/// The columns in which a graph is shown, a triple a row.
pub(super) const QUAD: [&str; 4] = ["graph", "subject", "predicate", "object"];

/// With several queries the first column names the query, and the rest are all of theirs.
#[derive(Default)]
pub(super) struct Layout {
    pub(super) columns: Vec<String>,
    /// For each query's name, where its columns stand in the table.
    places: hashbrown::HashMap<Term, Vec<usize>>,
    shapes: Vec<Arc<Shape>>,
    row: Vec<Option<Term>>,
}

impl Layout {
    pub(super) fn new(shapes: &[Arc<Shape>]) -> Self {
        let own = |shape: &Shape| shape.columns.clone().unwrap_or(QUAD.map(String::from).into());
        let mut layout = Self { shapes: shapes.to_vec(), ..Self::default() };
        if let [shape] = shapes {
            return Self { columns: own(shape), ..layout };
        }
        let mut label = String::from("query");
        while shapes.iter().any(|shape| own(shape).contains(&label)) {
            label.insert(0, '_');
        }
        layout.columns.push(label);
        for shape in shapes {
            let places = own(shape).into_iter().map(|name| layout.place(name)).collect();
            layout.places.insert(shape.query.clone(), places);
        }
        layout
    }

    fn place(&mut self, name: String) -> usize {
        self.columns.iter().position(|column| *column == name).unwrap_or_else(|| {
            self.columns.push(name);
            self.columns.len() - 1
        })
    }

    /// Hands each of the match's rows to `write`.
    #[inline]
    pub(super) fn rows(
        &mut self,
        found: &Match,
        mut write: impl FnMut(&Row) -> io::Result<()>,
    ) -> io::Result<()> {
        match found.shape().columns {
            Some(_) => {
                found.rows().try_for_each(|row| write(self.spread(&found.shape().query, row)))
            }
            None => self.rows_of_event(&found.to_event(), write),
        }
    }

    /// The same for a match that has been turned into an event.
    pub(super) fn rows_of_event(
        &mut self,
        event: &Event,
        mut write: impl FnMut(&Row) -> io::Result<()>,
    ) -> io::Result<()> {
        let shape = self.shapes.iter().find(|shape| shape.query == event.stream);
        let rows: Vec<Vec<Option<Term>>> = match shape.and_then(|shape| shape.columns.as_ref()) {
            Some(columns) => selected(event, columns),
            None => {
                let quad = |Triple { subject, predicate, object }: &Triple| {
                    [&event.name, subject, predicate, object].map(|term| Some(term.clone())).into()
                };
                event.asserted().iter().map(quad).collect()
            }
        };
        rows.iter().try_for_each(|row| write(self.spread(&event.stream, row)))
    }

    /// Puts a query's cells into their columns of the table.
    #[inline]
    fn spread<'a>(&'a mut self, query: &Term, cells: &'a Row) -> &'a Row {
        let Some(places) = self.places.get(query) else { return cells };
        self.row.clear();
        self.row.resize(self.columns.len(), None);
        self.row[0] = Some(query.clone());
        places.iter().zip(cells).for_each(|(&at, cell)| self.row[at].clone_from(cell));
        &self.row
    }
}

/// The rows that [`Match::to_event`] made a blank node each of.
fn selected(event: &Event, columns: &[String]) -> Vec<Vec<Option<Term>>> {
    let row = |triples: &[Triple]| {
        let value = |column: &String| {
            let is_it = |triple: &&Triple| {
                triple.predicate.as_iri().and_then(|iri| iri.strip_prefix(vocab::fyke::NAMESPACE))
                    == Some(column)
            };
            triples.iter().find(is_it).map(|triple| triple.object.clone())
        };
        columns.iter().map(value).collect()
    };
    match event.asserted() {
        [] => vec![row(&[])],
        triples => triples.chunk_by(|a, b| a.subject == b.subject).map(row).collect(),
    }
}
