//! Walks over SPARQL's algebra.

use oxrdf::Variable;
use spargebra::algebra::{Expression, Function, GraphPattern, OrderExpression};
use spargebra::term::NamedNodePattern;

use super::{argument, of_term, of_triple};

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

    /// Whether this calls a function that gives a new value each time.
    pub fn is_random(self) -> bool {
        use Function::{BNode, Rand, StrUuid, Uuid};
        matches!(self, Self::Expression(Expression::FunctionCall(Rand | Uuid | StrUuid | BNode, _)))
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

/// The expressions directly inside one.
pub fn arguments_mut(expression: &mut Expression) -> Vec<&mut Expression> {
    use Expression as E;
    match expression {
        E::NamedNode(_) | E::Literal(_) | E::Variable(_) | E::Bound(_) | E::Exists(_) => Vec::new(),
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
        | E::Divide(a, b) => vec![a, b],
        E::UnaryPlus(a) | E::UnaryMinus(a) | E::Not(a) => vec![a],
        E::If(a, b, c) => vec![a, b, c],
        E::In(a, list) => std::iter::once(&mut **a).chain(list).collect(),
        E::Coalesce(list) | E::FunctionCall(_, list) => list.iter_mut().collect(),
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
