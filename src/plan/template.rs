//! `CONSTRUCT` templates.

use oxrdf::{BlankNode, Variable};
use spargebra::term::{TermPattern, TriplePattern};

use super::{Row, Slot};
use crate::model::{Term, Triple};

/// Triple patterns that a row fills in.
#[derive(Debug)]
pub struct Template {
    triples: Vec<[Part; 3]>,
    blanks: usize,
}

#[derive(Debug)]
enum Part {
    Constant(Term),
    /// `None` for a variable that the rows do not have.
    Variable(Option<Slot>),
    /// The template's n-th blank node, counted in the order written so that labels can be stable.
    Blank(usize),
    Triple(Box<[Part; 3]>),
}

impl Template {
    /// Compiles a template for rows that hold each variable where `slot` says.
    pub fn compile(patterns: &[TriplePattern], slot: impl Fn(&Variable) -> Option<Slot>) -> Self {
        let mut blanks = Vec::new();
        let triples = patterns.iter().map(|pattern| parts(pattern, &slot, &mut blanks)).collect();
        Self { triples, blanks: blanks.len() }
    }

    /// Replaces the constants, as [`Scope::constants`](super::Scope::constants) does a plan's.
    #[must_use]
    pub fn map_constants(mut self, replace: impl Fn(Term) -> Term) -> Self {
        for part in self.triples.iter_mut().flatten() {
            if let Part::Constant(term) = part {
                *term = replace(term.clone()).pin();
            }
        }
        self
    }

    /// How many different blank nodes the template has.
    pub fn blanks(&self) -> usize {
        self.blanks
    }

    /// The triples for a row, with the terms in `blanks` for the template's blank nodes. A triple
    /// with an unbound variable is left out; one that RDF forbids is not.
    pub fn fill<'a>(&'a self, row: &'a Row, blanks: &'a [Term]) -> impl Iterator<Item = Triple> {
        self.triples.iter().filter_map(move |parts| fill(parts, row, blanks))
    }
}

fn parts(
    pattern: &TriplePattern,
    slot: &impl Fn(&Variable) -> Option<Slot>,
    blanks: &mut Vec<BlankNode>,
) -> [Part; 3] {
    [&pattern.subject, &pattern.predicate.clone().into(), &pattern.object].map(|term| match term {
        TermPattern::NamedNode(node) => Part::Constant(Term::from(node).pin()),
        TermPattern::Literal(literal) => Part::Constant(Term::from(literal).pin()),
        TermPattern::Variable(variable) => Part::Variable(slot(variable)),
        TermPattern::Triple(triple) => Part::Triple(Box::new(parts(triple, slot, blanks))),
        TermPattern::BlankNode(node) => {
            Part::Blank(blanks.iter().position(|seen| seen == node).unwrap_or_else(|| {
                blanks.push(node.clone());
                blanks.len() - 1
            }))
        }
    })
}

#[inline(always)]
fn fill([subject, predicate, object]: &[Part; 3], row: &Row, blanks: &[Term]) -> Option<Triple> {
    Some(Triple::new(
        subject.fill(row, blanks)?,
        predicate.fill(row, blanks)?,
        object.fill(row, blanks)?,
    ))
}

impl Part {
    #[inline(always)]
    fn fill(&self, row: &Row, blanks: &[Term]) -> Option<Term> {
        #[inline(never)]
        fn nested(parts: &[Part; 3], row: &Row, blanks: &[Term]) -> Option<Term> {
            fill(parts, row, blanks).filter(Triple::is_rdf).map(Term::from)
        }
        match self {
            Self::Constant(term) => Some(term.clone()),
            Self::Variable(slot) => row[(*slot)?].clone(),
            Self::Blank(index) => blanks.get(*index).cloned(),
            Self::Triple(parts) => nested(parts, row, blanks),
        }
    }
}

/// The constants of a triple pattern.
pub fn constants(pattern: &TriplePattern) -> super::Pattern {
    parts(pattern, &|_| None, &mut Vec::new()).map(|part| match part {
        Part::Constant(term) => Some(term),
        _ => None,
    })
}
