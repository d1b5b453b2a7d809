//! One side of a condition between a run and an event, which can be worked out without the other.

use std::borrow::Cow;
use std::sync::Arc;

use oxrdf::Variable;
use spargebra::algebra::{Expression, Function, GraphPattern};

use super::{Planner, split};
use crate::model::{Term, Time, vocab};
use crate::plan::variables::{self, Node};
use crate::plan::{Dataset, Plan, Row, STOP, Slot};

/// A value of a row: of a run's values, or of a solution.
#[derive(Clone, Debug, PartialEq)]
pub enum Side {
    Cell(usize),
    Computed(Arc<Computed>),
}

#[derive(Debug)]
pub struct Computed {
    expression: Expression,
    plan: Plan,
    /// The cells that go in the plan's first slots.
    inputs: Vec<usize>,
    output: Slot,
}

impl Side {
    /// The side for an expression, if `cell` has each of its variables and nothing else decides it.
    pub(super) fn new(
        expression: &Expression,
        cell: impl Fn(&Variable) -> Option<usize>,
        planner: Planner<'_>,
    ) -> Option<Self> {
        if let Expression::Variable(variable) = expression {
            return cell(variable).map(Self::Cell);
        }
        let variables = Vec::from_iter(variables::mentioned(expression));
        let inputs = variables.iter().map(cell).collect::<Option<Vec<_>>>()?;
        if inputs.is_empty() || !Node::from(expression).descendants().all(is_steady) {
            return None;
        }
        let result = Variable::new_unchecked("SIDE·");
        let pattern = split::extend(GraphPattern::default(), result.clone(), expression.clone());
        let plan = planner.plan(&pattern, &variables, &[], &[]).ok()?;
        let (expression, output) = (expression.clone(), plan.slot(&result)?);
        Some(Self::Computed(Arc::new(Computed { expression, plan, inputs, output })))
    }

    /// `None` if the row alone does not settle it. Then the guard may still find that it holds.
    #[inline]
    pub fn of<'a>(&self, row: &'a Row) -> Option<Cow<'a, Term>> {
        match self {
            Self::Cell(cell) => row[*cell].as_ref().map(Cow::Borrowed),
            Self::Computed(computed) => computed.of(row).map(Cow::Owned),
        }
    }
}

impl Computed {
    fn of(&self, row: &Row) -> Option<Term> {
        let mut inputs = smallvec::SmallVec::<_, 4>::new();
        for &cell in &self.inputs {
            inputs.push(Some(row[cell].clone()?));
        }
        inputs.resize(self.plan.width(), None);
        let mut value = None;
        let _ = self.plan.run(&Dataset::new(&[], Time::MIN), &mut inputs, |row| {
            value = row[self.output].clone();
            STOP
        });
        value
    }
}

impl PartialEq for Computed {
    fn eq(&self, other: &Self) -> bool {
        self.expression == other.expression
    }
}

/// Whether a part of an expression gives the same whenever it is asked. An IRI may become an alias.
fn is_steady(node: Node<'_>) -> bool {
    use Function::{Custom, Now};
    match node {
        Node::Expression(Expression::FunctionCall(Custom(name), _)) => {
            let own = [vocab::xsd::NAMESPACE, vocab::fyke::NAMESPACE];
            own.iter().any(|namespace| name.as_str().starts_with(namespace))
        }
        Node::Expression(Expression::FunctionCall(Now, _))
        | Node::Expression(Expression::NamedNode(_))
        | Node::Pattern(_) => false,
        Node::Expression(_) => !node.is_random(),
    }
}
