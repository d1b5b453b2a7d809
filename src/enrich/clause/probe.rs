//! A clause compiled for one way of starting it.

use oxrdf::Variable;

use super::{Clause, Start, Use, variables_of};
use crate::enrich::rule::{Premise, body};
use crate::model::Term;
use crate::plan::{Plan, Scope, Slot, Template, variables};

pub(super) struct Probe {
    /// Its first slots are the clause's parameters.
    pub plan: Plan,
    /// Where the terms of the starting triple go.
    pub seeds: [Option<Slot>; 3],
    pub head: Template,
    /// The clause's atoms, with the axioms first.
    pub atoms: Template,
    /// What the head's blank nodes depend on.
    pub identity: Vec<Slot>,
    /// What a solution is: for a schema half, the arguments of the instance that it makes.
    pub outputs: Vec<Slot>,
    /// The variables of the premises, and those that are set from outside.
    pub variables: Vec<(Variable, Slot)>,
}

impl Probe {
    pub(super) fn compile(clause: &Clause, start: Start) -> Self {
        let (seeds, matched) = match start {
            Start::Read(index) => {
                (clause.reads[index].seeds.clone(), Some(clause.reads[index].usage))
            }
            Start::Conclusion(index) => {
                let variables = variables_of(&clause.conclusions()[index]);
                (variables.map(|variable| variable.filter(|v| clause.seedable.contains(v))), None)
            }
            Start::Nothing => Default::default(),
        };
        let mut given = clause.parameters.clone();
        for seed in seeds.iter().flatten() {
            given.extend((!given.contains(seed)).then(|| seed.clone()));
        }
        let premises = clause.premises.iter().enumerate();
        let rest = premises
            .filter(|(index, _)| matched != Some(Use::Atom(*index)))
            .map(|(_, premise)| premise);
        let representative = |term: Term| clause.setting.aliases.representative(&term).clone();
        let scope = Scope {
            given: &given,
            constants: Some(&representative),
            base: clause.rule.base.as_ref(),
            ..Scope::new(&clause.setting.functions)
        };
        let plan = Plan::compile(&body(rest), scope)
            .expect("the whole rule was compiled when it was loaded");
        let slot = |variable: &_| plan.slot(variable);
        let atoms: Vec<_> = clause
            .axioms
            .iter()
            .chain(clause.premises.iter().filter_map(Premise::as_atom))
            .cloned()
            .collect();
        let in_scope = variables::in_scope(&body(&clause.premises));
        Self {
            seeds: seeds.each_ref().map(|seed| slot(seed.as_ref()?)),
            head: Template::compile(clause.conclusions(), slot),
            atoms: Template::compile(&atoms, slot),
            identity: clause.rule.identity.iter().filter_map(slot).collect(),
            outputs: in_scope.iter().filter_map(slot).collect(),
            variables: in_scope
                .iter()
                .chain(&given)
                .filter_map(|v| Some((v.clone(), slot(v)?)))
                .collect(),
            plan,
        }
    }
}
