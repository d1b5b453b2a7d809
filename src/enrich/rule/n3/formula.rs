//! The formulas and lists of one N3 statement, put together again from the parser's quads.

use hashbrown::{HashMap, HashSet};
use oxrdf::vocab::rdf;
use oxrdf::{BlankNode, GraphName, Variable};
use oxttl::n3::{N3Quad, N3Term};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::{IMPLIES, Unsupported};
use crate::enrich::rule::Dialect;

pub(super) struct Formulas<'a> {
    pub dialect: Dialect,
    quads: HashMap<&'a BlankNode, Vec<&'a N3Quad>>,
    /// The `rdf:first` and `rdf:rest` of each blank node that has them.
    cells: HashMap<&'a BlankNode, [Option<&'a N3Term>; 2]>,
    /// Numbers for the blank nodes, whose labels the parser draws at random.
    numbers: HashMap<&'a BlankNode, usize>,
}

impl<'a> Formulas<'a> {
    pub(super) fn new(quads: &'a [N3Quad], dialect: Dialect) -> Self {
        let mut formulas =
            Self { dialect, quads: HashMap::new(), cells: HashMap::new(), numbers: HashMap::new() };
        for quad in quads {
            let GraphName::BlankNode(formula) = &quad.graph_name else { continue };
            formulas.quads.entry(formula).or_default().push(quad);
            for term in [&quad.subject, &quad.predicate, &quad.object] {
                if let N3Term::BlankNode(node) = term {
                    let next = formulas.numbers.len();
                    formulas.numbers.entry(node).or_insert(next);
                }
            }
            if let (N3Term::BlankNode(cell), N3Term::NamedNode(link)) =
                (&quad.subject, &quad.predicate)
                && let Some(side) = [rdf::FIRST, rdf::REST].iter().position(|known| known == link)
            {
                formulas.cells.entry(cell).or_default()[side] = Some(&quad.object);
            }
        }
        formulas
    }

    pub(super) fn is_formula(&self, term: &N3Term) -> bool {
        matches!(term, N3Term::BlankNode(node) if self.quads.contains_key(node))
    }

    pub(super) fn quads(&self, formula: &N3Term) -> &[&'a N3Quad] {
        match formula {
            N3Term::BlankNode(node) => self.quads.get(node).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }

    /// The cells and members of a list that is written out.
    pub(super) fn list(&self, mut term: &'a N3Term) -> Option<Vec<(&'a N3Term, &'a N3Term)>> {
        let (mut list, mut seen) = (Vec::new(), HashSet::new());
        while !matches!(term, N3Term::NamedNode(end) if *end == rdf::NIL) {
            let N3Term::BlankNode(cell) = term else { return None };
            let [first, rest] = self.cells.get(cell).filter(|_| seen.insert(cell))?;
            list.push((term, (*first)?));
            term = (*rest)?;
        }
        Some(list)
    }

    /// A term of a premise, where a blank node stands for a variable.
    pub(super) fn term(&self, term: &N3Term) -> Result<TermPattern, Unsupported> {
        Ok(match term {
            N3Term::NamedNode(node) => node.clone().into(),
            N3Term::Literal(literal) => literal.clone().into(),
            N3Term::Variable(variable) => variable.clone().into(),
            N3Term::BlankNode(node) if !self.is_formula(term) => {
                Variable::new_unchecked(format!("_{}", self.numbers[node])).into()
            }
            _ => return Err("N3 rules that match or conclude a formula".into()),
        })
    }

    pub(super) fn atom(&self, quad: &N3Quad) -> Result<TriplePattern, Unsupported> {
        let predicate: NamedNodePattern = match self.term(&quad.predicate)? {
            TermPattern::NamedNode(node) if node != IMPLIES => node.into(),
            TermPattern::Variable(variable) => variable.into(),
            _ => return Err("N3 rules about rules, or with a literal as a predicate".into()),
        };
        Ok(TriplePattern {
            subject: self.term(&quad.subject)?,
            predicate,
            object: self.term(&quad.object)?,
        })
    }

    /// The atoms of a head, where a blank node is a new one.
    pub(super) fn conclusions(&self, formula: &N3Term) -> Result<Vec<TriplePattern>, Unsupported> {
        let conclusion = |quad: &&N3Quad| {
            let mut atom = self.atom(quad)?;
            for (term, written) in
                [(&mut atom.subject, &quad.subject), (&mut atom.object, &quad.object)]
            {
                if let N3Term::BlankNode(node) = written {
                    *term = node.clone().into();
                }
            }
            Ok(atom)
        };
        self.quads(formula).iter().map(conclusion).collect()
    }
}
