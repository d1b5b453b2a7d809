//! Fits the matches of one or more queries into one table.

use std::io;
use std::sync::Arc;

use crate::model::Term;
use crate::results::{Match, Shape};

/// The columns in which a graph is shown, a triple a row.
pub(super) const QUAD: [&str; 4] = ["graph", "subject", "predicate", "object"];

/// With several queries the first column names the query, and the rest are all of theirs.
#[derive(Default)]
pub(super) struct Layout {
    pub(super) columns: Vec<String>,
    /// For each query's name, where its columns stand in the table.
    places: hashbrown::HashMap<Term, Vec<usize>>,
    row: Vec<Option<Term>>,
}

impl Layout {
    pub(super) fn new(shapes: &[Arc<Shape>]) -> Self {
        let own = |shape: &Shape| shape.columns.clone().unwrap_or(QUAD.map(String::from).into());
        let mut layout = Self::default();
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
        mut write: impl FnMut(&[Option<Term>]) -> io::Result<()>,
    ) -> io::Result<()> {
        let query = &found.shape().query;
        let mut place = |cells: &[Option<Term>]| {
            let Some(places) = self.places.get(query) else { return write(cells) };
            self.row.clear();
            self.row.resize(self.columns.len(), None);
            self.row[0] = Some(query.clone());
            places.iter().zip(cells).for_each(|(&at, cell)| self.row[at].clone_from(cell));
            write(&self.row)
        };
        if found.shape().columns.is_some() {
            return found.rows().try_for_each(place);
        }
        let event = found.to_event();
        event.triples().iter().try_for_each(|triple| {
            let [subject, predicate, object] = triple.terms();
            place(&[&event.name, subject, predicate, object].map(|term| Some(term.clone())))
        })
    }
}
