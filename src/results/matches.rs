//! A reported match.

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::Xxh3;

use crate::model::{Event, Interval, Term, Triple, View, vocab};

/// What all results of one query have in common.
#[derive(Debug)]
pub struct Shape {
    /// The query's name, which is also the stream that its results are on.
    pub query: Term,
    /// A hash of the query's text, less comments and layout.
    pub digest: u64,
    /// The variables of a `SELECT` head, without their `?`; `None` for a head that builds graphs.
    pub columns: Option<Vec<String>>,
    /// The names of the steps, in the order of their `DEFINE`s.
    pub steps: Vec<String>,
    /// The prefixes that the query declares and their IRIs, for printing.
    pub prefixes: Vec<(String, String)>,
}

impl Shape {
    /// The query's name for a message: its file's stem, or its IRI with a prefix if it has one.
    pub fn short_name(&self) -> String {
        let stem = self.query.as_iri().and_then(|iri| iri.strip_prefix("urn:fyke:query:"));
        stem.map_or_else(
            || crate::language::Printer { prefixes: &self.prefixes }.inline(&self.query),
            String::from,
        )
    }
}

/// An event that a match took.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    /// The step that took it, as an index into [`Shape::steps`].
    pub step: u32,
    /// Its place in stream order, among the events that the query has read.
    pub position: u64,
    /// Its [`Event::digest`].
    pub digest: u64,
    /// The whole event, if the engine was asked to keep events.
    pub event: Option<Arc<Event>>,
}

/// One result of a query.
#[derive(Clone, Debug)]
pub struct Match {
    pub(crate) shape: Arc<Shape>,
    pub(crate) interval: Interval,
    pub(crate) taken: SmallVec<Taken, 3>,
    /// Tells apart matches that took the same events in the same steps.
    pub(crate) variant: u64,
    /// The rows of a `SELECT` head, one after another.
    pub(crate) cells: SmallVec<Option<Term>, 4>,
    /// The graph of a `CONSTRUCT` or `INSERT` head.
    pub(crate) graph: Vec<Triple>,
    /// What a `DELETE` head removes from the knowledge.
    pub(crate) deleted: Vec<Triple>,
}

impl Match {
    /// A match that its head has not filled yet.
    pub(crate) fn new(
        shape: Arc<Shape>,
        interval: Interval,
        taken: SmallVec<Taken, 3>,
        variant: u64,
    ) -> Self {
        Self {
            shape,
            interval,
            taken,
            variant,
            cells: SmallVec::new(),
            graph: Vec::new(),
            deleted: Vec::new(),
        }
    }

    /// The query that it belongs to.
    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    /// From its earliest start to its end.
    pub fn interval(&self) -> Interval {
        self.interval
    }

    /// The events that it took, in stream order.
    pub fn taken(&self) -> &[Taken] {
        &self.taken
    }

    /// For a `SELECT` head, one row for each solution of the Tail, in the order of the columns.
    pub fn rows(&self) -> impl Iterator<Item = &[Option<Term>]> {
        self.cells.chunks(self.shape.columns.as_ref().map_or(1, |columns| columns.len().max(1)))
    }

    /// A column's value in the first row.
    pub fn get(&self, column: &str) -> Option<&Term> {
        let index = self.shape.columns.as_ref()?.iter().position(|name| name == column)?;
        self.cells.get(index)?.as_ref()
    }

    /// An IRI that depends only on the query and the match.
    pub fn name(&self) -> Term {
        Term::iri(&format!("urn:fyke:match:{:032x}", self.identity()))
    }

    /// The order of matches that fall due together: by earliest first event, then most events,
    /// then earliest events, then steps in the order of their `DEFINE`s, then by variant.
    pub(crate) fn precedence(
        (a, a_variant): (&[Taken], u64),
        (b, b_variant): (&[Taken], u64),
    ) -> Ordering {
        let positions = |taken: &[Taken]| taken.first().map(|first| first.position);
        (positions(a).cmp(&positions(b)).then(b.len().cmp(&a.len())))
            .then_with(|| {
                a.iter().map(|taken| taken.position).cmp(b.iter().map(|taken| taken.position))
            })
            .then_with(|| a.iter().map(|taken| taken.step).cmp(b.iter().map(|taken| taken.step)))
            .then(a_variant.cmp(&b_variant))
    }

    pub(crate) fn order(&self, other: &Self) -> Ordering {
        Self::precedence((&self.taken, self.variant), (&other.taken, other.variant))
    }

    pub(crate) fn identity(&self) -> u128 {
        let mut hasher = Xxh3::new();
        if let View::Iri(query) = self.shape.query.view() {
            hasher.update(query.as_bytes());
        }
        let ends = [
            self.interval.start.0 as u64,
            self.interval.end.0 as u64,
            self.variant,
            self.shape.digest,
        ];
        for word in
            self.taken.iter().flat_map(|taken| [taken.step.into(), taken.digest]).chain(ends)
        {
            hasher.update(&word.to_le_bytes());
        }
        hasher.digest128()
    }

    /// The match as an event on its query's stream. Each row of a `SELECT` head is a blank node
    /// with one triple a column: `?speed` becomes the predicate `fyke:speed`.
    pub fn to_event(&self) -> Event {
        let mut graph = self.graph.clone();
        if let Some(columns) = &self.shape.columns {
            let identity = self.identity();
            for (index, row) in self.rows().enumerate() {
                let subject = Term::blank(&format!("m{identity:032x}r{index}"));
                for (column, value) in columns.iter().zip(row) {
                    let predicate = Term::iri(&format!("{}{column}", vocab::fyke::NAMESPACE));
                    graph.extend(
                        value.clone().map(|value| Triple::new(subject.clone(), predicate, value)),
                    );
                }
            }
        }
        Event::new(self.name(), self.interval, graph).on(self.shape.query.clone())
    }
}
