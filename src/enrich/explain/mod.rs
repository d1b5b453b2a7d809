//! Why a triple follows, why it does not, and what each rule did.

mod derivation;
mod obstacles;
mod wording;

use std::fmt;
use std::time::Duration;

use super::chain::Store;
use super::enricher::{self, Overlay};
use super::knowledge::Closure;
use super::rule::Dialect;
use super::trace::{Cause, Trace};
use super::{Knowledge, KnowledgeError, Problem, RuleName, Scratch};
use crate::model::{Event, Triple};
use crate::plan::Source;

/// Knowledge, with a record of how it was inferred; see [`KnowledgeBuilder::explain`](super::KnowledgeBuilder::explain).
pub struct Explainer {
    knowledge: Knowledge,
    trace: Trace,
}

/// An answer for people to read. `Display` prints it.
#[derive(Debug)]
pub struct Explanation {
    /// Whether the triple is asserted or inferred.
    pub follows: bool,
    text: String,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.trim_end())
    }
}

/// What a rule did.
#[derive(Clone, Debug)]
pub struct RuleUse {
    /// The rule.
    pub rule: RuleName,
    /// Whether it belongs to RDFS or OWL 2 RL.
    pub is_built_in: bool,
    /// Whether its premises ever held.
    pub has_fired: bool,
    /// How many triples it was the first to infer.
    pub triples: usize,
    /// How long it ran.
    pub time: Duration,
}

/// An event with all its inferences, and a record of how they came about.
pub(crate) struct ExplainedEvent {
    pub event: Event,
    pub problems: Vec<Problem>,
    trace: Trace,
}

/// A graph, and the records that account for it.
struct Case<'a> {
    knowledge: &'a Knowledge,
    graph: Source<'a>,
    traces: &'a [&'a Trace],
}

impl Explainer {
    pub(super) fn new(knowledge: Knowledge, trace: Trace) -> Self {
        Self { knowledge, trace }
    }

    /// Works some knowledge out again, this time with a record.
    pub(crate) fn of(knowledge: &Knowledge) -> Result<Self, KnowledgeError> {
        let (rules, asserted, mut trace) =
            (knowledge.rules.clone(), knowledge.asserted.clone(), Trace::default());
        let closure = Closure::of(&rules, &asserted, Some(&mut trace))?;
        Ok(Self::new(Knowledge { rules, asserted, closure }, trace))
    }

    /// The knowledge that it explains.
    pub fn knowledge(&self) -> &Knowledge {
        &self.knowledge
    }

    /// The triples that follow and are not asserted.
    pub fn inferred(&self) -> impl Iterator<Item = &Triple> {
        self.knowledge.graph().iter().filter(|triple| !self.knowledge.asserted.contains(*triple))
    }

    /// Every rule, in the order in which they were loaded.
    pub fn rules(&self) -> Vec<RuleUse> {
        self.uses(&self.trace)
    }

    /// A triple's derivation, down to asserted triples. If it has none: the rules that could give
    /// it, and the first premise that fails in each.
    pub fn why(&self, triple: &Triple) -> Explanation {
        let graph = Source::Graph(self.knowledge.graph());
        let follows =
            graph.has(self.knowledge.closure.aliases.rename(triple.clone()).terms().map(Some));
        Case { knowledge: &self.knowledge, graph, traces: &[&self.trace] }.explain(triple, follows)
    }

    pub(crate) fn enrich(&self, mut event: Event) -> ExplainedEvent {
        let mut trace = Trace::default();
        let problems = enricher::chain(
            &self.knowledge,
            None,
            &mut event,
            &mut Scratch::default(),
            Some(&mut trace),
        );
        ExplainedEvent { event, problems, trace }
    }

    /// As [`Self::why`], for a triple of an event.
    pub(crate) fn why_in(
        &self,
        ExplainedEvent { event, trace, .. }: &ExplainedEvent,
        triple: &Triple,
    ) -> Explanation {
        let mut overlay = Overlay::new(self.knowledge.graph(), Vec::new());
        event.triples().iter().for_each(|triple| _ = overlay.insert(triple));
        let renamed = self.knowledge.closure.aliases.rename(triple.clone());
        let case = Case {
            knowledge: &self.knowledge,
            graph: overlay.source(),
            traces: &[trace, &self.trace],
        };
        let mut explanation = case.explain(triple, event.whole().contains(&renamed));
        if !explanation.follows && self.knowledge.graph().contains(&renamed) {
            explanation.text +=
                "The knowledge has this triple, but it does not follow from the event.";
        }
        explanation
    }

    pub(crate) fn rules_in(&self, event: &ExplainedEvent) -> Vec<RuleUse> {
        self.uses(&event.trace)
    }

    fn uses(&self, trace: &Trace) -> Vec<RuleUse> {
        let rules = &self.knowledge.rules.rules;
        let mut triples = vec![0; rules.len()];
        for cause in trace.causes.values() {
            if let Cause::Rule(evidence) = cause {
                triples[evidence.clause.rule.id] += 1;
            }
        }
        let usage = rules.iter().zip(triples).map(|(rule, triples)| {
            let effort = trace.efforts.get(&rule.id).copied().unwrap_or_default();
            let (is_built_in, has_fired) = (rule.dialect == Dialect::BuiltIn, effort.solutions > 0);
            RuleUse { rule: rule.name.clone(), is_built_in, has_fired, triples, time: effort.time }
        });
        usage.collect()
    }
}

impl Case<'_> {
    fn explain(&self, triple: &Triple, follows: bool) -> Explanation {
        let text = if follows { self.derivation(triple) } else { self.obstacles(triple) };
        Explanation { follows, text }
    }
}
