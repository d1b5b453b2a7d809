//! Oxigraph's evaluator over a dataset in memory, which can hold empty graphs as its store can.

use std::cell::RefCell;
use std::convert::Infallible;

use oxrdf::{GraphName, NamedNode, Quad, QuadRef, Term};
pub use spareval::QueryResults;
use spareval::{InternalQuad, QueryEvaluationError, QueryEvaluator, QueryableDataset};

#[derive(Default)]
pub struct Store(RefCell<oxrdf::Dataset>, RefCell<Vec<Term>>);

impl Store {
    pub fn new() -> Result<Self, Infallible> {
        Ok(Self::default())
    }

    pub fn insert(&self, quad: QuadRef<'_>) -> Result<(), Infallible> {
        self.extend([quad.into_owned()])
    }

    pub fn extend(&self, quads: impl IntoIterator<Item = Quad>) -> Result<(), Infallible> {
        for quad in quads {
            if let GraphName::NamedNode(name) = &quad.graph_name {
                self.insert_named_graph(name)?;
            }
            self.0.borrow_mut().insert(&quad);
        }
        Ok(())
    }

    pub fn insert_named_graph(&self, name: &NamedNode) -> Result<(), Infallible> {
        let (name, mut names) = (name.clone().into(), self.1.borrow_mut());
        if !names.contains(&name) {
            names.push(name);
        }
        Ok(())
    }
}

impl<'a> QueryableDataset<'a> for &'a Store {
    type InternalTerm = Term;
    type Error = Infallible;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Term>,
        predicate: Option<&Term>,
        object: Option<&Term>,
        graph: Option<Option<&Term>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Term>, Infallible>> + use<'a> {
        let quads = self.0.borrow();
        let quads = quads.iter().map(QuadRef::into_owned).map(|quad| InternalQuad::<Term> {
            subject: quad.subject.into(),
            predicate: quad.predicate.into(),
            object: quad.object,
            graph_name: if let GraphName::NamedNode(name) = quad.graph_name {
                Some(name.into())
            } else {
                None
            },
        });
        let fits = |quad: &InternalQuad<Term>| {
            [(subject, &quad.subject), (predicate, &quad.predicate), (object, &quad.object)]
                .iter()
                .all(|(wanted, term)| wanted.is_none_or(|wanted| wanted == *term))
                && graph.map_or(quad.graph_name.is_some(), |name| name == quad.graph_name.as_ref())
        };
        quads.filter(fits).map(Ok).collect::<Vec<_>>().into_iter()
    }

    fn internal_named_graphs(&self) -> impl Iterator<Item = Result<Term, Infallible>> + use<'a> {
        self.1.borrow().clone().into_iter().map(Ok)
    }

    fn contains_internal_graph_name(&self, name: &Term) -> Result<bool, Infallible> {
        Ok(self.1.borrow().contains(name))
    }

    fn internalize_term(&self, term: Term) -> Result<Term, Infallible> {
        Ok(term)
    }

    fn externalize_term(&self, term: Term) -> Result<Term, Infallible> {
        Ok(term)
    }
}

pub struct SparqlEvaluator(QueryEvaluator);
pub struct Prepared<'a>(QueryEvaluator, spargebra::Query, Option<&'a Store>);

impl SparqlEvaluator {
    pub fn new() -> Self {
        Self(QueryEvaluator::new())
    }

    pub fn without_optimizations(self) -> Self {
        Self(self.0.without_optimizations())
    }

    pub fn parse_query<'a>(self, text: &str) -> Result<Prepared<'a>, spargebra::SparqlSyntaxError> {
        Ok(Prepared(self.0, spargebra::SparqlParser::new().parse_query(text)?, None))
    }
}

impl<'a> Prepared<'a> {
    pub fn on_store(self, store: &'a Store) -> Self {
        Self(self.0, self.1, Some(store))
    }

    pub fn execute(self) -> Result<QueryResults<'a>, QueryEvaluationError> {
        self.0.prepare(&self.1).execute(self.2.unwrap())
    }
}
