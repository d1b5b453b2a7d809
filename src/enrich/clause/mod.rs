//! Rule bodies made ready to run: from any one of their triples, from a conclusion, or whole.

mod instance;
mod probe;
mod reads;
mod specialise;

use std::sync::{Arc, OnceLock};

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;
use spargebra::term::{TermPattern, TriplePattern};

pub(super) use self::instance::{Evidence, Instance, Solution, Workspace};
use self::probe::Probe;
pub(super) use self::reads::{Read, Use};
pub(super) use self::specialise::{LONGEST_LIST, Remainder};
use super::aliases::Aliases;
use super::rule::{Premise, Rule, body};
use crate::plan::Functions;
use crate::plan::variables::{self, Node, Variables};

/// What all clauses of a program are compiled against.
pub(super) struct Setting {
    pub functions: Functions,
    pub aliases: Aliases,
}

/// One branch of a rule, or one of the two halves that specialising cuts a branch into.
pub(super) struct Clause {
    pub rule: Arc<Rule>,
    pub setting: Arc<Setting>,
    /// The variables that the schema half has bound. An [`Instance`] holds their values.
    parameters: Vec<Variable>,
    /// The atoms that the schema half has matched.
    pub axioms: Vec<TriplePattern>,
    pub premises: Vec<Premise>,
    /// For a schema half, the other half: its solutions make instances and not triples.
    pub remainder: Option<Remainder>,
    pub reads: Vec<Read>,
    /// Whether more triples can only give it more conclusions.
    pub is_monotone: bool,
    /// Whether its conclusions can have a term that is in no premise and not in the rule.
    pub invents: bool,
    /// Whether it is `?x p ?y . ?y p ?z` and concludes `?x p ?z`.
    pub is_transitive: bool,
    /// The variables for which a value from outside only selects among the solutions.
    seedable: Variables,
    /// Compiled on first use: one for each read, one for each conclusion, and one for the whole.
    probes: Vec<OnceLock<Probe>>,
}

impl Clause {
    /// The clause for a branch, which is its schema half if it has one.
    pub(super) fn for_branch(rule: &Arc<Rule>, branch: &[Premise], setting: &Arc<Setting>) -> Self {
        let whole = Self::whole(rule, branch, setting);
        specialise::split(&whole).unwrap_or(whole)
    }

    pub(super) fn whole(rule: &Arc<Rule>, branch: &[Premise], setting: &Arc<Setting>) -> Self {
        Self::new(rule, setting, Vec::new(), branch.to_vec())
    }

    /// The same clause with only its first premises, to see how far a search gets.
    pub(super) fn up_to(&self, count: usize) -> Self {
        let premises = self.premises[..count].to_vec();
        let mut clause = Self::new(&self.rule, &self.setting, self.parameters.clone(), premises);
        clause.seedable.clone_from(&self.seedable);
        clause
    }

    fn new(
        rule: &Arc<Rule>,
        setting: &Arc<Setting>,
        parameters: Vec<Variable>,
        premises: Vec<Premise>,
    ) -> Self {
        let pattern = body(&premises);
        let mut seedable = &variables::certain(&pattern) - &variables::sensitive(&pattern);
        seedable.extend(parameters.iter().cloned());
        let reads = reads::of(rule, &premises, &seedable);
        let computes = Node::from(&pattern)
            .descendants()
            .any(|node| matches!(node, Node::Pattern(GraphPattern::Extend { .. })));
        Self {
            rule: rule.clone(),
            setting: setting.clone(),
            is_monotone: reads.iter().all(|read| read.usage.is_monotone()),
            is_transitive: is_transitive(&premises, rule.conclusions(), &parameters),
            invents: computes || rule.makes_terms(),
            probes: (0..=reads.len() + rule.conclusions().len()).map(|_| OnceLock::new()).collect(),
            parameters,
            axioms: Vec::new(),
            premises,
            remainder: None,
            reads,
            seedable,
        }
    }

    /// The atoms of the head, unless this is a schema half.
    pub(super) fn conclusions(&self) -> &[TriplePattern] {
        if self.remainder.is_some() { &[] } else { self.rule.conclusions() }
    }

    /// Whether its solutions are inconsistencies.
    pub(super) fn is_check(&self) -> bool {
        self.remainder.is_none() && self.rule.head.is_none()
    }

    fn probe(&self, start: Start) -> &Probe {
        let index = match start {
            Start::Read(index) => index,
            Start::Conclusion(index) => self.reads.len() + index,
            Start::Nothing => self.probes.len() - 1,
        };
        self.probes[index].get_or_init(|| Probe::compile(self, start))
    }
}

fn is_transitive(premises: &[Premise], head: &[TriplePattern], parameters: &[Variable]) -> bool {
    let ([Premise::Atom(first), Premise::Atom(second)], [both]) = (premises, head) else {
        return false;
    };
    let ([x, predicate, y], [.., z]) = (variables_of(first), variables_of(second));
    let is_fixed = predicate.is_none_or(|predicate| parameters.contains(&predicate));
    let free: Variables =
        [x, y, z].into_iter().flatten().filter(|end| !parameters.contains(end)).collect();
    let joined = TriplePattern { object: second.object.clone(), ..first.clone() };
    is_fixed
        && free.len() == 3
        && first.predicate == second.predicate
        && first.object == second.subject
        && *both == joined
}

/// What a search for solutions starts from.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// A triple that fits one of the clause's reads.
    Read(usize),
    /// A triple that fits one of its conclusions.
    Conclusion(usize),
    Nothing,
}

/// The variable at each position of an atom.
pub(super) fn variables_of(atom: &TriplePattern) -> [Option<Variable>; 3] {
    [&atom.subject, &atom.predicate.clone().into(), &atom.object].map(|term| match term {
        TermPattern::Variable(variable) => Some(variable.clone()),
        _ => None,
    })
}
