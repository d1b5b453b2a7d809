//! Cuts a step into what an event answers alone and what needs the run.
//!
//! A group pattern is a chain: each `OPTIONAL`, `BIND`, `MINUS` or join extends what stands before
//! it, and the filters come last. The sub-query is the longest start of the chain that means the
//! same whatever the run holds, with the joins and conditions that can move ahead to it.

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern};

use super::automaton::StepId;
use super::roles::Roles;
use crate::plan::variables::{self, Variables};

pub(super) struct Split {
    pub stateless: GraphPattern,
    /// The rest of the chain, which starts from a solution of `stateless`.
    pub rest: Option<GraphPattern>,
    pub conditions: Vec<Expression>,
    /// The arguments of `RETURN`s that need the run, to bind once the conditions hold.
    pub bindings: Vec<(Variable, Expression)>,
    /// For each `RETURN`, the variables that hold its arguments.
    pub arguments: Vec<Vec<Variable>>,
}

/// What a run can bring to a step.
pub(super) struct Dependence {
    /// Variables that the step reads and only a run has.
    pub inputs: Variables,
    /// Fixed variables that the step binds and a run may already have.
    pub joined: Variables,
}

pub(super) fn split_step(step: StepId, roles: &Roles<'_>) -> Split {
    let common = roles.common();
    let may_be_set = |variable: &&Variable| {
        roles.binders(variable).meets(roles.before[step]) || roles.parameters.contains(*variable)
    };
    let joined = roles
        .fixed
        .intersection(&roles.bound[step])
        .filter(|variable| !common.contains(variable))
        .filter(may_be_set);
    let dependence = Dependence { inputs: roles.inputs(step), joined: joined.cloned().collect() };
    let mut split = dependence.split(&roles.steps[step].whole);

    for each in &roles.steps[step].returns {
        let arguments = match &each.aggregate.algebra {
            AggregateExpression::CountSolutions { distinct: false } => Vec::new(),
            AggregateExpression::CountSolutions { distinct: true } => {
                roles.bound[step].iter().cloned().collect()
            }
            AggregateExpression::FunctionCall { expr: Expression::Variable(variable), .. } => {
                vec![variable.clone()]
            }
            AggregateExpression::FunctionCall { expr, .. } => {
                let variable =
                    Variable::new_unchecked(format!("ARGUMENT·{}", each.name.value.as_str()));
                match dependence.is_settled(expr, &split) {
                    true => {
                        split.stateless = extend(split.stateless, variable.clone(), expr.clone())
                    }
                    false => split.bindings.push((variable.clone(), expr.clone())),
                }
                vec![variable]
            }
        };
        split.arguments.push(arguments);
    }
    split
}

impl Dependence {
    pub fn split(&self, pattern: &GraphPattern) -> Split {
        let (chain, conditions) = match pattern {
            GraphPattern::Filter { inner, expr } => (&**inner, variables::conjuncts(expr)),
            chain => (chain, Vec::new()),
        };
        let (stateless, rest) = self.cut(chain);
        let mut split = Split {
            stateless,
            rest,
            conditions: Vec::new(),
            bindings: Vec::new(),
            arguments: Vec::new(),
        };
        let (settled, open): (Vec<_>, _) = conditions
            .into_iter()
            .cloned()
            .partition(|condition| self.is_settled(condition, &split));
        split.stateless = filter(split.stateless, settled);
        split.conditions = open;
        split
    }

    fn cut(&self, chain: &GraphPattern) -> (GraphPattern, Option<GraphPattern>) {
        use GraphPattern as P;
        if self.is_stateless(chain) {
            return (chain.clone(), None);
        }
        let mut link = chain.clone();
        let (P::Join { left: before, .. }
        | P::LeftJoin { left: before, .. }
        | P::Minus { left: before, .. }
        | P::Extend { inner: before, .. }) = &mut link
        else {
            return (P::default(), Some(link));
        };
        let sensitive = variables::sensitive(before);
        let (stateless, rest) = self.cut(before);
        **before = rest.clone().unwrap_or_default();
        match link {
            P::Join { right, .. }
                if self.is_stateless(&right)
                    && variables::in_scope(&right).is_disjoint(&sensitive) =>
            {
                (P::Join { left: Box::new(stateless), right }, rest)
            }
            link => (stateless, Some(link)),
        }
    }

    fn is_stateless(&self, pattern: &GraphPattern) -> bool {
        variables::visible(pattern).is_disjoint(&self.inputs)
            && variables::sensitive(pattern).is_disjoint(&self.joined)
    }

    /// Whether the sub-query's solution alone decides an expression's value.
    fn is_settled(&self, expression: &Expression, split: &Split) -> bool {
        let later = split
            .rest
            .iter()
            .flat_map(variables::in_scope)
            .chain(self.joined.iter().cloned())
            .collect::<Variables>();
        let unsettled = &(&later - &variables::certain(&split.stateless)) | &self.inputs;
        variables::visible(expression).is_disjoint(&unsettled)
    }
}

pub(super) fn filter(
    inner: GraphPattern,
    conditions: impl IntoIterator<Item = Expression>,
) -> GraphPattern {
    match conditions.into_iter().reduce(|a, b| Expression::And(Box::new(a), Box::new(b))) {
        Some(expr) => GraphPattern::Filter { expr, inner: Box::new(inner) },
        None => inner,
    }
}

pub(super) fn extend(
    inner: GraphPattern,
    variable: Variable,
    expression: Expression,
) -> GraphPattern {
    GraphPattern::Extend { inner: Box::new(inner), variable, expression }
}
