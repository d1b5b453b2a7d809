//! What is remembered of how a triple came about, so as to tell a rule that does not end.

use std::sync::Arc;

use crate::enrich::clause::Clause;
use crate::enrich::rule::Rule;
use crate::model::{Term, Triple, View};

/// A rule that kept making new terms until the budget was spent.
pub(in crate::enrich) struct Endless(pub Arc<Rule>);

/// Rules end unless one makes new terms out of its own. Only what comes of that is paid for.
#[derive(Clone, Default)]
pub(in crate::enrich) struct Origin {
    /// A bit for each rule that made a term on the way. Rules may share one.
    inventors: u64,
    /// The latest rule that did so twice.
    recursive: Option<Arc<Rule>>,
    /// Whether transitivity gave the triple.
    pub is_shortcut: bool,
}

impl Origin {
    /// The origin of what a clause concludes from a triple of this origin.
    #[inline]
    pub(super) fn then(&self, clause: &Clause) -> Self {
        let bit = u64::from(clause.invents) << (clause.rule.id % 64);
        let recursive =
            if self.inventors & bit == 0 { self.recursive.as_ref() } else { Some(&clause.rule) };
        Self {
            inventors: self.inventors | bit,
            recursive: recursive.cloned(),
            is_shortcut: clause.is_transitive,
        }
    }

    #[inline]
    pub(super) fn charge(&self, triple: &Triple, budget: &mut usize) -> Result<(), Endless> {
        if let Some(rule) = &self.recursive {
            *budget = budget.checked_sub(cost(triple)).ok_or_else(|| Endless(rule.clone()))?;
        }
        Ok(())
    }
}

/// Large terms count for more, so that a rule which doubles or nests one is stopped in time too.
fn cost(triple: &Triple) -> usize {
    let size = |term: &Term| match term.view() {
        View::Iri(text) | View::Blank(text) | View::Tagged { value: text, .. } => text.len() / 256,
        View::Typed { value, .. } => value.len() / 256,
        View::Triple(triple) => 2 * cost(triple),
    };
    1 + triple.terms().into_iter().map(size).sum::<usize>()
}
