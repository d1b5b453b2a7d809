//! What can go wrong in loading, updating and enriching.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use miette::{Diagnostic, LabeledSpan, SourceCode};

use super::load::Document;
use super::rule::Rule;
use super::{RuleName, is_schema};
use crate::model::Triple;
use crate::plan::PlanError;

/// A stretch of a file.
#[derive(Clone, Debug)]
pub(crate) struct Spot {
    pub document: Arc<Document>,
    pub span: Range<usize>,
}

impl Spot {
    pub(crate) fn error(&self, fault: Fault) -> KnowledgeError {
        KnowledgeError { fault: Box::new(fault), spot: Some(self.clone()) }
    }
}

/// Why knowledge or rules cannot be loaded. As a [`Diagnostic`] it underlines the spot in the file.
#[derive(Debug, thiserror::Error)]
pub struct KnowledgeError {
    fault: Box<Fault>,
    spot: Option<Spot>,
}

/// What a [`KnowledgeError`] is about.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A file or folder cannot be read.
    #[error("cannot read {path}: {cause}")]
    Read {
        /// Its path.
        path: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The name of a file does not tell its syntax.
    #[error("cannot tell the syntax of {0} from its name")]
    UnknownSyntax(String),
    /// A folder holds nothing to load.
    #[error("the folder {0} has no RDF or rule file")]
    EmptyFolder(String),
    /// The text does not parse.
    #[error("{0}")]
    Syntax(String),
    /// A rule parses, but cannot mean what its author wanted.
    #[error("{0}")]
    Rule(String),
    /// A rule's body does not compile.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// A rule negates or aggregates what depends on its own conclusions.
    #[error("a cycle through negation or an aggregate: {0}")]
    Unstratified(String),
    /// The rules keep making new terms.
    #[error("the rule {0} does not end")]
    Endless(RuleName),
}

impl KnowledgeError {
    /// What is wrong, apart from where.
    pub fn fault(&self) -> &Fault {
        &self.fault
    }
}

impl From<Fault> for KnowledgeError {
    fn from(fault: Fault) -> Self {
        Self { fault: Box::new(fault), spot: None }
    }
}

impl fmt::Display for KnowledgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Spot { document, span }) = &self.spot {
            write!(f, "{}:{}: ", document.name(), document.line_at(span.start))?;
        }
        self.fault.fmt(f)
    }
}

impl Diagnostic for KnowledgeError {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(match *self.fault {
            Fault::UnknownSyntax(_) | Fault::EmptyFolder(_) => {
                "RDF files end in .ttl, .nt, .nq, .trig, .rdf, .owl, .jsonld or .n3, and SPARQL \
                 rules in .rq"
            }
            Fault::Unstratified(_) => {
                "what a rule negates or aggregates must be complete before it runs; conclude a \
                 different property or class from the one that is tested"
            }
            Fault::Endless(_) => {
                "it keeps making new blank nodes or values from its own conclusions; add a \
                 condition that stops it, such as an upper bound"
            }
            _ => return None,
        }))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.spot.as_ref()?.document.source())
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let span = self.spot.as_ref()?.span.clone();
        Some(Box::new(std::iter::once(LabeledSpan::underline(span))))
    }
}

/// Something wrong with an event or the knowledge that does not stop the stream.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, thiserror::Error, serde::Serialize, serde::Deserialize,
)]
pub enum Problem {
    /// Some triples cannot all be true.
    #[error("inconsistent by {rule}:{}", one_a_line(triples))]
    Inconsistent {
        /// The rule that says so.
        rule: RuleName,
        /// The triples that clash, axioms first.
        triples: Vec<Triple>,
    },
    /// The rules kept making new terms, so the event has only some of its inferences.
    #[error("the rule {rule} does not end, so inferences are missing")]
    Endless {
        /// The rule that made the latest term.
        rule: RuleName,
    },
}

impl Problem {
    /// The triples are put in order, so that a clash is one problem however it is found.
    pub(super) fn inconsistent(rule: &Rule, mut triples: Vec<Triple>) -> Self {
        triples.sort_by_key(|triple| (!is_schema(triple.terms().map(Some)), triple.clone()));
        Self::Inconsistent { rule: rule.name.clone(), triples }
    }
}

fn one_a_line(triples: &[Triple]) -> String {
    triples.iter().map(|triple| format!("\n  {triple}")).collect()
}

/// Why an update is refused. The knowledge stays as it was.
#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    /// It would add or remove part of an axiom, directly or through a rule.
    #[error("an update may not change the schema, as this one would with {0}")]
    Schema(Triple),
    /// The rules would keep making new terms.
    #[error("after this update the rule {0} would not end")]
    Endless(RuleName),
    /// With the `owl:sameAs` links that it changes, the rules could not be applied.
    #[error(transparent)]
    Rules(KnowledgeError),
}
