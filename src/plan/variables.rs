//! Which variables a pattern binds and reads.

use std::collections::BTreeSet;

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern, OrderExpression};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

/// A set of variables, in the order of their names.
pub type Variables = BTreeSet<Variable>;

/// A pattern or an expression.
#[derive(Clone, Copy)]
pub enum Node<'a> {
    /// A graph pattern.
    Pattern(&'a GraphPattern),
    /// An expression.
    Expression(&'a Expression),
}

impl<'a> From<&'a GraphPattern> for Node<'a> {
    fn from(pattern: &'a GraphPattern) -> Self {
        Self::Pattern(pattern)
    }
}

impl<'a> From<&'a Expression> for Node<'a> {
    fn from(expression: &'a Expression) -> Self {
        Self::Expression(expression)
    }
}

impl<'a> Node<'a> {
    /// The patterns and expressions directly inside this one, in the order written.
    pub fn children(self) -> Vec<Self> {
        use {Expression as E, GraphPattern as P};
        let (pattern, expression) = (Self::Pattern, Self::Expression);
        match self {
            Self::Pattern(node) => match node {
                P::Bgp { .. } | P::Path { .. } | P::Values { .. } => Vec::new(),
                P::Join { left, right }
                | P::Lateral { left, right }
                | P::Union { left, right }
                | P::Minus { left, right } => {
                    vec![pattern(left), pattern(right)]
                }
                P::LeftJoin { left, right, expression: condition } => {
                    [pattern(left), pattern(right)]
                        .into_iter()
                        .chain(condition.iter().map(expression))
                        .collect()
                }
                P::Filter { inner, expr } | P::Extend { inner, expression: expr, .. } => {
                    vec![pattern(inner), expression(expr)]
                }
                P::OrderBy { inner, expression: keys } => {
                    let keys = keys.iter().map(
                        |(OrderExpression::Asc(key) | OrderExpression::Desc(key))| expression(key),
                    );
                    std::iter::once(pattern(inner)).chain(keys).collect()
                }
                P::Group { inner, aggregates, .. } => {
                    let arguments = aggregates
                        .iter()
                        .filter_map(|(_, aggregate)| argument(aggregate))
                        .map(expression);
                    std::iter::once(pattern(inner)).chain(arguments).collect()
                }
                P::Graph { inner, .. }
                | P::Project { inner, .. }
                | P::Distinct { inner }
                | P::Reduced { inner }
                | P::Slice { inner, .. }
                | P::Service { inner, .. } => vec![pattern(inner)],
            },
            Self::Expression(node) => match node {
                E::NamedNode(_) | E::Literal(_) | E::Variable(_) | E::Bound(_) => Vec::new(),
                E::Or(a, b)
                | E::And(a, b)
                | E::Equal(a, b)
                | E::SameTerm(a, b)
                | E::Greater(a, b)
                | E::GreaterOrEqual(a, b)
                | E::Less(a, b)
                | E::LessOrEqual(a, b)
                | E::Add(a, b)
                | E::Subtract(a, b)
                | E::Multiply(a, b)
                | E::Divide(a, b) => vec![expression(a), expression(b)],
                E::UnaryPlus(a) | E::UnaryMinus(a) | E::Not(a) => vec![expression(a)],
                E::If(a, b, c) => vec![expression(a), expression(b), expression(c)],
                E::In(a, list) => std::iter::once(&**a).chain(list).map(expression).collect(),
                E::Coalesce(list) | E::FunctionCall(_, list) => {
                    list.iter().map(expression).collect()
                }
                E::Exists(inner) => vec![pattern(inner)],
            },
        }
    }

    /// This node and all inside it, outermost first.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children().into_iter().rev());
            Some(node)
        })
    }

    /// The variables written in this node itself, not in its children.
    pub fn own_variables(self) -> Vec<&'a Variable> {
        match self {
            Self::Expression(Expression::Variable(variable) | Expression::Bound(variable)) => {
                vec![variable]
            }
            Self::Pattern(pattern) => match pattern {
                GraphPattern::Bgp { patterns } => patterns.iter().flat_map(of_triple).collect(),
                GraphPattern::Path { subject, object, .. } => {
                    [subject, object].into_iter().flat_map(of_term).collect()
                }
                GraphPattern::Graph { name: NamedNodePattern::Variable(variable), .. }
                | GraphPattern::Extend { variable, .. } => vec![variable],
                GraphPattern::Values { variables, .. }
                | GraphPattern::Project { variables, .. } => variables.iter().collect(),
                GraphPattern::Group { variables, aggregates, .. } => {
                    variables.iter().chain(aggregates.iter().map(|(result, _)| result)).collect()
                }
                _ => Vec::new(),
            },
            Self::Expression(_) => Vec::new(),
        }
    }
}

/// The patterns directly inside one, `EXISTS` apart.
pub fn operands_mut(pattern: &mut GraphPattern) -> Vec<&mut GraphPattern> {
    use GraphPattern as P;
    match pattern {
        P::Bgp { .. } | P::Path { .. } | P::Values { .. } => Vec::new(),
        P::Join { left, right }
        | P::Lateral { left, right }
        | P::Union { left, right }
        | P::Minus { left, right }
        | P::LeftJoin { left, right, .. } => vec![left, right],
        P::Filter { inner, .. }
        | P::Extend { inner, .. }
        | P::OrderBy { inner, .. }
        | P::Group { inner, .. }
        | P::Graph { inner, .. }
        | P::Project { inner, .. }
        | P::Distinct { inner }
        | P::Reduced { inner }
        | P::Slice { inner, .. }
        | P::Service { inner, .. } => vec![inner],
    }
}

/// The variable that stands for a pattern's blank node in a plan.
pub fn of_blank(node: &oxrdf::BlankNode) -> Variable {
    Variable::new_unchecked(node.to_string())
}

/// What an aggregate ranges over; `None` for `COUNT(*)`.
pub fn argument(aggregate: &AggregateExpression) -> Option<&Expression> {
    match aggregate {
        AggregateExpression::CountSolutions { .. } => None,
        AggregateExpression::FunctionCall { expr, .. } => Some(expr),
    }
}

/// The variables of a triple pattern.
pub fn of_triple(pattern: &TriplePattern) -> Vec<&Variable> {
    let predicate = match &pattern.predicate {
        NamedNodePattern::Variable(variable) => Some(variable),
        NamedNodePattern::NamedNode(_) => None,
    };
    of_term(&pattern.subject).into_iter().chain(predicate).chain(of_term(&pattern.object)).collect()
}

fn of_term(term: &TermPattern) -> Vec<&Variable> {
    match term {
        TermPattern::Variable(variable) => vec![variable],
        TermPattern::Triple(triple) => of_triple(triple),
        _ => Vec::new(),
    }
}

/// Every variable at any depth, subselects and `EXISTS` included.
pub fn mentioned<'a>(node: impl Into<Node<'a>>) -> Variables {
    node.into().descendants().flat_map(Node::own_variables).cloned().collect()
}

/// The variables that a solution may bind.
pub fn in_scope(pattern: &GraphPattern) -> Variables {
    let mut variables = Variables::new();
    pattern.on_in_scope_variable(|variable| variables.extend([variable.clone()]));
    variables
}

/// The variables that a pattern binds at any depth, `EXISTS` apart.
pub fn bound_within(pattern: &GraphPattern) -> Variables {
    let node = Node::from(pattern);
    let within = node.children().into_iter().flat_map(|child| match child {
        Node::Pattern(child) => bound_within(child),
        Node::Expression(_) => Variables::new(),
    });
    within.chain(node.own_variables().into_iter().cloned()).collect()
}

/// The variables that a value substituted from outside would reach: all but a subselect's own.
pub fn visible<'a>(node: impl Into<Node<'a>>) -> Variables {
    let node = node.into();
    let mut within: Variables = node.children().into_iter().flat_map(visible).collect();
    if let Node::Pattern(GraphPattern::Project { inner, .. }) = node {
        within = &within - &bound_within(inner);
    }
    within.into_iter().chain(node.own_variables().into_iter().cloned()).collect()
}

/// The variables that every solution binds.
pub fn certain(pattern: &GraphPattern) -> Variables {
    use GraphPattern as P;
    let own = || Node::from(pattern).own_variables().into_iter().cloned().collect::<Variables>();
    match pattern {
        P::Bgp { .. } | P::Path { .. } => own(),
        P::Join { left, right } => &certain(left) | &certain(right),
        P::Union { left, right } => &certain(left) & &certain(right),
        P::Graph { inner, .. } => &certain(inner) | &own(),
        P::Project { inner, .. } | P::Group { inner, .. } => &certain(inner) & &own(),
        P::Extend { inner, variable, expression } => {
            let mut variables = certain(inner);
            match expression {
                Expression::Variable(source) if !variables.contains(source) => {}
                Expression::Variable(_) | Expression::NamedNode(_) | Expression::Literal(_) => {
                    variables.extend([variable.clone()])
                }
                _ => {}
            }
            variables
        }
        P::Values { variables, bindings } => {
            let full = |&(index, _): &(usize, _)| bindings.iter().all(|row| row[index].is_some());
            variables
                .iter()
                .cloned()
                .enumerate()
                .filter(full)
                .map(|(_, variable)| variable)
                .collect()
        }
        P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. }
        | P::Filter { inner, .. }
        | P::OrderBy { inner, .. }
        | P::Distinct { inner }
        | P::Reduced { inner }
        | P::Slice { inner, .. } => certain(inner),
        P::Service { .. } | P::Lateral { .. } => Variables::new(),
    }
}

/// The variables for which a value from outside would change what the pattern means, and not just
/// select among its solutions: those read, at some depth, where they may still be unbound.
pub fn sensitive(pattern: &GraphPattern) -> Variables {
    use GraphPattern as P;
    let children = Node::from(pattern).children();
    let within = children.iter().flat_map(|child| match child {
        Node::Pattern(child) => sensitive(child),
        Node::Expression(_) => Variables::new(),
    });
    let read = match pattern {
        P::Filter { inner, .. }
        | P::Extend { inner, .. }
        | P::OrderBy { inner, .. }
        | P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. } => {
            &children[1..].iter().flat_map(|&child| mentioned(child)).collect::<Variables>()
                - &certain(inner)
        }
        P::Distinct { inner } | P::Reduced { inner } => &in_scope(inner) - &certain(inner),
        P::Group { .. } => &mentioned(pattern) - &certain(pattern),
        P::Slice { .. } => mentioned(pattern),
        _ => Variables::new(),
    };
    within.chain(read).collect()
}

/// The operands of a top-level `&&`.
pub fn conjuncts(expression: &Expression) -> Vec<&Expression> {
    match expression {
        Expression::And(a, b) => [conjuncts(a), conjuncts(b)].concat(),
        other => vec![other],
    }
}
