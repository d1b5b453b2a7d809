//! Where a run keeps its values. It has a slot only for what is read later.

use oxrdf::Variable;

use super::Origin;
use super::roles::{Roles, subject};
use super::split::Split;
use crate::language::Reference;
use crate::plan::{Slot, variables};

pub(super) struct Layout {
    /// The variables of the key that every positive step's sub-query is sure to bind.
    pub routing: Vec<Variable>,
    slots: Vec<Variable>,
    returned: Vec<Variable>,
}

impl Layout {
    pub fn new(roles: &Roles<'_>, splits: &[Split]) -> Self {
        let mut routing = roles.key.clone();
        if roles.partition_pattern().is_none() {
            for certain in
                roles.positive.iter().map(|step| variables::certain(&splits[step].stateless))
            {
                routing.retain(|variable| certain.contains(variable));
            }
        }
        let returned = roles.returns().map(|(_, each)| each.name.value.clone()).collect();
        let mut layout = Self { slots: routing.clone(), routing, returned };
        for variable in &roles.shared {
            layout.origin(variable);
        }
        layout
    }

    pub fn slot(&mut self, variable: &Variable) -> Slot {
        self.find(variable).unwrap_or_else(|| {
            self.slots.push(variable.clone());
            self.slots.len() - 1
        })
    }

    pub fn find(&self, variable: &Variable) -> Option<Slot> {
        self.slots.iter().position(|known| known == variable)
    }

    /// Where a run has a variable, be it bound, returned, a `PREV`, or a `START` and its like.
    pub fn origin(&mut self, variable: &Variable) -> Origin {
        let variable = subject(variable);
        match self.returned.iter().position(|returned| *returned == variable) {
            Some(index) => Origin::Returned(index),
            None => Origin::Run(self.slot(&variable)),
        }
    }

    /// The slots of a step's `START`, `END` and `EVENT`.
    pub fn marks(&self, step: &str) -> [Option<Slot>; 3] {
        [Reference::Start(step), Reference::End(step), Reference::Event(step)]
            .map(|mark| self.find(&mark.variable()))
    }

    pub fn into_variables(self) -> Vec<Variable> {
        self.slots
    }
}
