//! The background knowledge, with all that the rules infer from it.

mod journal;
mod maintain;
mod materialise;
mod update;

use std::sync::Arc;

use indexmap::IndexSet;

pub(super) use self::materialise::Closure;
pub use self::update::Changes;
use super::load::{KnowledgeBuilder, Prefixes};
use super::pattern::{meet, selector};
use super::rule::Rule;
use super::{Entailment, KnowledgeError, Pattern, Problem, Report};
use crate::model::vocab::owl;
use crate::model::{Graph, Term, Triple, mix};
use crate::plan::Functions;

/// A set of triples that keeps the order in which they came.
pub(super) type Triples = IndexSet<Triple, hashbrown::DefaultHashBuilder>;

/// Asserted triples and rules, materialised. The default has neither.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub(super) rules: Arc<RuleSet>,
    pub(super) asserted: Triples,
    pub(super) closure: Closure,
}

/// What stays the same through updates.
#[derive(Clone, Default)]
pub(super) struct RuleSet {
    pub rules: Vec<Arc<Rule>>,
    pub functions: Functions,
    /// Whether `owl:sameAs` makes aliases.
    pub has_equality: bool,
    pub digest: u64,
    pub prefixes: Prefixes,
    pub report: Report,
    /// While it lasts, it may stop the inferring of all that follows.
    pub watch: Option<std::sync::Weak<crate::plan::Watch>>,
}

impl Knowledge {
    /// Starts to gather triples and rules. Rules may call the `functions`.
    pub fn builder(entailment: Entailment, functions: &Functions) -> KnowledgeBuilder {
        KnowledgeBuilder::new(entailment, functions)
    }

    /// The same rules over other triples, as when a snapshot is restored.
    pub fn with_asserted(
        &self,
        triples: impl IntoIterator<Item = Triple>,
    ) -> Result<Self, KnowledgeError> {
        let (rules, asserted) = (self.rules.clone(), triples.into_iter().collect());
        Ok(Self { closure: Closure::of(&rules, &asserted, None)?, rules, asserted })
    }

    /// The asserted and the inferred triples, with one name for each individual. Rules may pass
    /// through triples that RDF forbids, which a writer must skip; see [`Triple::is_rdf`].
    pub fn graph(&self) -> &Graph {
        &self.closure.graph
    }

    /// The triples that were loaded or inserted, exactly as they came.
    pub fn asserted(&self) -> impl Iterator<Item = &Triple> {
        self.asserted.iter()
    }

    /// A hash of the rules and of the asserted triples in any order.
    pub fn digest(&self) -> u64 {
        mix(
            self.rules.digest,
            self.asserted().fold(0, |sum, triple| sum.wrapping_add(triple.digest())),
        )
    }

    /// What was loaded and has no effect.
    pub fn report(&self) -> &Report {
        &self.rules.report
    }

    /// The prefixes that the files declared.
    pub fn prefixes(&self) -> &Prefixes {
        &self.rules.prefixes
    }

    /// The sets of triples that cannot all be true.
    pub fn inconsistencies(&self) -> Vec<Problem> {
        self.closure.inconsistencies(&self.rules)
    }

    /// The name that stands for a term and all its `owl:sameAs` aliases.
    #[inline]
    pub fn representative<'a>(&'a self, term: &'a Term) -> &'a Term {
        self.closure.aliases.representative(term)
    }

    /// Whether some individual has several names.
    pub fn has_aliases(&self) -> bool {
        !self.closure.aliases.is_empty()
    }

    /// The patterns given, and those of all triples that editing such triples can change.
    pub fn affected(&self, edited: &[Pattern]) -> Vec<Pattern> {
        let affected =
            self.closure.program.downstream(edited.iter().map(|p| self.rename(p)), |_, _| true);
        let links = [None, Some(&*owl::SAME_AS), None];
        match self.rules.has_equality
            && affected.iter().any(|pattern| meet(selector(pattern), links))
        {
            true => vec![Pattern::default()],
            false => affected,
        }
    }

    pub(super) fn rename(&self, pattern: &Pattern) -> Pattern {
        self.closure.aliases.rename_pattern(pattern)
    }
}
