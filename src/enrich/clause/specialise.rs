//! Cuts a clause into the half that reads the schema and the half that reads the data.

use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashMap;
use oxrdf::Variable;
use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::{Clause, Instance, Read, Solution};
use crate::enrich::pattern::selector;
use crate::enrich::rule::{Each, Premise, body, terms_of};
use crate::enrich::schema::{is_list_link, is_schema, list};
use crate::plan::Source;
use crate::plan::variables::{self, Variables};

/// The most members that a list may have whose members each add premises to a rule.
pub(in crate::enrich) const LONGEST_LIST: usize = 200;

/// The data half of a clause.
pub(in crate::enrich) struct Remainder {
    /// The variables of the schema half, in the order of [`Solution::values`].
    parameters: Vec<Variable>,
    premises: Vec<Premise>,
    /// Its clauses by the lengths of the lists that they are written out for.
    clauses: Mutex<HashMap<Vec<usize>, Arc<Clause>>>,
}

/// The schema half of a clause, if it has both halves.
pub(super) fn split(whole: &Clause) -> Option<Clause> {
    let (mut schema, mut data, mut bound) = (Vec::new(), whole.premises.clone(), Variables::new());
    while let Some(index) = data.iter().position(|premise| is_static(premise, &bound, whole)) {
        schema.push(data.remove(index));
        bound = variables::in_scope(&body(&schema));
    }
    // A rule with no data half and no list is best left whole, or each conclusion would be an instance.
    if schema.is_empty()
        || !whole.is_monotone
        || data.is_empty() && !whole.reads.iter().any(Read::is_on_list) && !whole.is_check()
    {
        return None;
    }
    let mut half = Clause::new(&whole.rule, &whole.setting, Vec::new(), schema);
    // A list is read when its axiom is found; events and updates with lists of their own stay cheap.
    half.reads.retain(|read| !read.is_on_list());
    let parameters = bound.into_iter().collect();
    half.remainder = Some(Remainder { parameters, premises: data, clauses: Mutex::default() });
    Some(half)
}

/// Whether the schema decides a premise, given the variables that it has bound so far.
fn is_static(premise: &Premise, bound: &Variables, whole: &Clause) -> bool {
    let is_bound =
        |term: &TermPattern| matches!(term, TermPattern::Variable(v) if bound.contains(v));
    let reads = || super::reads::of(&whole.rule, std::slice::from_ref(premise), bound);
    let fits = match premise {
        Premise::Atom(atom) => {
            let constants = terms_of(atom);
            is_schema(selector(&constants))
                || is_bound(&atom.subject) && constants[1].as_ref().is_some_and(is_list_link)
        }
        Premise::Join(GraphPattern::Path { subject, .. }) => {
            is_bound(subject) && reads().iter().all(Read::is_on_list)
        }
        Premise::Filter(condition) => {
            return !bound.is_empty()
                && variables::mentioned(condition).is_subset(bound)
                && reads().is_empty();
        }
        _ => false,
    };
    fits && variables::in_scope(&body([premise])).is_subset(&whole.seedable)
}

impl Remainder {
    /// The instance for a solution of the schema half; none if a list is empty, broken or too long.
    pub(in crate::enrich) fn instance(
        &self,
        half: &Clause,
        solution: Solution<'_>,
        graph: Source<'_>,
    ) -> Option<Instance> {
        let mut arguments: Vec<_> = solution.values().into_iter().collect::<Option<_>>()?;
        let mut lengths = Vec::new();
        for premise in &self.premises {
            if let Premise::Each(each) = premise {
                let head =
                    &arguments[self.parameters.iter().position(|known| *known == each.list)?];
                let members = list(head, graph)
                    .filter(|members| (1..=LONGEST_LIST).contains(&members.len()))?;
                lengths.push(members.len());
                arguments.extend(members);
            }
        }
        let mut clauses = self.clauses.lock().unwrap_or_else(PoisonError::into_inner);
        let clause = clauses
            .entry(lengths)
            .or_insert_with_key(|lengths| Arc::new(self.clause(half, lengths)));
        Some(Instance { clause: clause.clone(), arguments: arguments.into() })
    }

    fn clause(&self, half: &Clause, lengths: &[usize]) -> Clause {
        let (mut parameters, mut premises, mut lengths) =
            (self.parameters.clone(), Vec::new(), lengths.iter());
        let plain = self.premises.iter().filter(|premise| !matches!(premise, Premise::Each(_)));
        let mut shared = variables::mentioned(&body(plain));
        shared.extend(
            half.rule
                .conclusions()
                .iter()
                .flat_map(variables::of_triple)
                .chain(&parameters)
                .cloned(),
        );
        for premise in &self.premises {
            let Premise::Each(each) = premise else {
                premises.push(premise.clone());
                continue;
            };
            let length = lengths.next().copied().unwrap_or_default();
            parameters.extend((0..length).map(|index| numbered(&each.member, index)));
            premises.extend((0..length).flat_map(|index| repetition(each, index, length, &shared)));
        }
        let axioms = half.premises.iter().filter_map(Premise::as_atom).cloned().collect();
        Clause { axioms, ..Clause::new(&half.rule, &half.setting, parameters, premises) }
    }
}

fn numbered(variable: &Variable, index: usize) -> Variable {
    Variable::new_unchecked(format!("{}.{}", variable.as_str(), index + 1))
}

/// The atoms for one member of a list. Variables that nothing else has are its own.
fn repetition(each: &Each, index: usize, length: usize, shared: &Variables) -> Vec<Premise> {
    let rename = |variable: &mut Variable| {
        *variable = match &each.ends {
            Some([from, to]) if variable == from && index > 0 => numbered(to, index - 1),
            Some([_, to]) if variable == to && index + 1 < length => numbered(to, index),
            Some(ends) if ends.contains(variable) => return,
            _ if shared.contains(variable) && *variable != each.member => return,
            _ => numbered(variable, index),
        }
    };
    let repeat = |mut atom: TriplePattern| {
        for term in [&mut atom.subject, &mut atom.object] {
            if let TermPattern::Variable(variable) = term {
                rename(variable);
            }
        }
        if let NamedNodePattern::Variable(variable) = &mut atom.predicate {
            rename(variable);
        }
        Premise::Atom(atom)
    };
    each.atoms.iter().cloned().map(repeat).collect()
}
