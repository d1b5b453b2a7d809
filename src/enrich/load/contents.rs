//! What one file holds, whatever its syntax.

use std::sync::Arc;

use super::{BASE, Document, Prefixes, Syntax, rdf};
use crate::enrich::KnowledgeError;
use crate::enrich::rule::{Dialect, Rule, body, n3, sparql};
use crate::model::Triple;
use crate::plan::{Functions, Plan, Scope};

#[derive(Default)]
pub(in crate::enrich) struct Contents {
    pub triples: Vec<Triple>,
    pub rules: Vec<Rule>,
    pub prefixes: Prefixes,
    /// The rules that cannot be applied: the reason, and the place.
    pub skipped: Vec<(String, String)>,
}

impl Contents {
    /// SHACL rules are still triples here.
    pub(super) fn read(
        document: &Arc<Document>,
        syntax: Syntax,
        functions: &Functions,
    ) -> Result<Self, KnowledgeError> {
        match syntax {
            Syntax::N3 => n3::read(document, Dialect::N3),
            Syntax::Rdf(format) => rdf::read(document, format),
            Syntax::Sparql => {
                let mut context = sparql::Context {
                    functions,
                    prefixes: Prefixes::standard(),
                    base: BASE.into(),
                };
                let rules = sparql::read(document, &mut context)?;
                Ok(Self { rules, prefixes: context.prefixes, ..Self::default() })
            }
        }
    }

    /// Whether it has any, even one that cannot be applied.
    pub(super) fn has_rules(&self) -> bool {
        !self.rules.is_empty() || !self.skipped.is_empty()
    }

    /// Makes sure that each rule compiles, since its parts are not compiled until they are needed.
    pub(super) fn check(&self, functions: &Functions) -> Result<(), KnowledgeError> {
        for rule in &self.rules {
            for branch in &rule.branches {
                Plan::compile(&body(branch), Scope::new(functions))
                    .map_err(|error| rule.spot.error(error.into()))?;
            }
        }
        Ok(())
    }
}
