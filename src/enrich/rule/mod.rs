//! The one form that rules of every syntax take.

pub(super) mod minting;
pub(super) mod n3;
mod premise;
pub(crate) mod scan;
pub(super) mod shacl;
pub(crate) mod sparql;

use std::fmt;
use std::sync::Arc;

use oxiri::Iri;
use oxrdf::Variable;
use spargebra::term::{TermPattern, TriplePattern};

pub(super) use self::premise::{Each, Premise, body, branches, terms_of};
use super::error::Spot;
use crate::model::Term;
use crate::model::vocab::rdf;

/// Why a rule cannot be applied, worded for a group of such rules.
type Unsupported = String;

/// What a rule is called, and where it is written. `Display` gives `name (file:line)`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct RuleName {
    /// The name from the comment above the rule, or from its shape; else its first conclusion.
    pub name: Arc<str>,
    /// The file, as it was given.
    pub file: Arc<str>,
    /// The line on which it starts, counted from 1.
    pub line: usize,
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{})", self.name, self.file, self.line)
    }
}

/// Decides which conclusions are passed over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Those about a literal, and those that would hold of anything.
    BuiltIn,
    /// Those about a literal, as in `CONSTRUCT`.
    Sparql,
    /// None.
    N3,
}

pub(super) struct Rule {
    /// Its place in the rule set.
    pub id: usize,
    pub name: RuleName,
    pub spot: Spot,
    pub dialect: Dialect,
    /// The rule fires for the solutions of each branch.
    pub branches: Vec<Vec<Premise>>,
    /// `None` says that the premises are inconsistent.
    pub head: Option<Vec<TriplePattern>>,
    /// The variables whose values decide which blank nodes the head makes.
    pub identity: Vec<Variable>,
    pub base: Option<Iri<String>>,
}

impl Rule {
    /// A rule that is called `name`, or else after its head.
    pub(super) fn new(
        spot: Spot,
        name: Option<String>,
        dialect: Dialect,
        branches: Vec<Vec<Premise>>,
        head: Option<Vec<TriplePattern>>,
    ) -> Self {
        let name = RuleName {
            name: name.unwrap_or_else(|| name_after(head.as_deref())).into(),
            file: spot.document.name().into(),
            line: spot.document.line_at(spot.span.start),
        };
        Self { id: 0, name, spot, dialect, branches, head, identity: Vec::new(), base: None }
    }

    pub(super) fn conclusions(&self) -> &[TriplePattern] {
        self.head.as_deref().unwrap_or_default()
    }

    /// Whether its head has a blank node or a triple term, which is new for each solution.
    pub(super) fn makes_terms(&self) -> bool {
        let mut ends = self.conclusions().iter().flat_map(|atom| [&atom.subject, &atom.object]);
        ends.any(|term| matches!(term, TermPattern::BlankNode(_) | TermPattern::Triple(_)))
    }
}

/// The local name of the first class or property that a head concludes.
fn name_after(head: Option<&[TriplePattern]>) -> String {
    let Some(head) = head else { return "false".into() };
    let names = head.iter().flat_map(|atom| terms_of(atom).into_iter().skip(1));
    let mut names = names.flatten().filter(|term| *term != *rdf::TYPE);
    names.find_map(|term| local_name(&term).map(String::from)).unwrap_or_else(|| "rule".into())
}

/// The last part of an IRI, unless that is empty.
pub(super) fn local_name(term: &Term) -> Option<&str> {
    term.as_iri()?.rsplit(['#', '/', ':']).next().filter(|local| !local.is_empty())
}
