//! What filters say about the values of variables, as far as blocks can be skipped by it.

use std::collections::BTreeMap;

use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::TermPattern;

use crate::archive::segment::Span;
use crate::model::{Term, Time};
use crate::plan::variables::{self, Node, Variables};
use crate::plan::{Dataset, MORE, Plan, Scope};

/// What a value must be. The default is anything.
#[derive(Clone, Default)]
pub(super) struct Bound {
    /// One of these terms.
    pub terms: Option<Vec<Term>>,
    /// A time in this span.
    pub span: Option<Span>,
}

/// A solution that binds one of these variables outside its bound is of no use.
#[derive(Clone, Default)]
pub(super) struct Bounds(BTreeMap<Variable, Bound>);

impl Bounds {
    pub(super) fn of(&self, term: &TermPattern) -> Bound {
        let just = |term| Bound { terms: Some(vec![term]), span: None };
        match term {
            TermPattern::NamedNode(node) => just(node.into()),
            TermPattern::Literal(literal) => just(literal.into()),
            TermPattern::Variable(variable) => self.0.get(variable).cloned().unwrap_or_default(),
            TermPattern::BlankNode(_) | TermPattern::Triple(_) => Bound::default(),
        }
    }

    pub(super) fn only(&self, variables: &Variables) -> Self {
        let mut kept = self.clone();
        kept.0.retain(|variable, _| variables.contains(variable));
        kept
    }

    /// The bounds before `BIND(source AS alias)`.
    pub(super) fn before_alias(&self, source: &Variable, alias: &Variable) -> Self {
        let moved = self.0.get(alias).map(|bound| (source.clone(), bound.clone()));
        self.clone().and(Self(moved.into_iter().collect()))
    }

    pub(super) fn and(mut self, other: Self) -> Self {
        for (variable, Bound { terms, span }) in other.0 {
            let bound = self.0.entry(variable).or_default();
            bound.terms = [bound.terms.take(), terms].into_iter().flatten().min_by_key(Vec::len);
            bound.span = [bound.span, span].into_iter().flatten().reduce(Span::meet);
        }
        self
    }

    fn or(self, mut other: Self) -> Self {
        let either = |(variable, a): (Variable, Bound)| {
            let b = other.0.remove(&variable)?;
            let terms = a.terms.zip(b.terms).map(|(a, b)| [a, b].concat());
            Some((variable, Bound { terms, span: a.span.zip(b.span).map(|(a, b)| a.hull(b)) }))
        };
        Self(self.0.into_iter().filter_map(either).collect())
    }
}

/// Works out bounds, and for that the values of expressions such as `NOW() - "P1D"^^xsd:duration`.
#[derive(Clone, Copy)]
pub(super) struct Analyser<'a> {
    pub scope: Scope<'a>,
    pub now: Time,
}

impl Analyser<'_> {
    /// What must hold for a condition to be true.
    pub(super) fn bounds(self, condition: &Expression) -> Bounds {
        use Expression as E;
        let from = |time| Span { first: time, last: Time::MAX };
        let until = |time| Span { first: Time::MIN, last: time };
        match condition {
            E::And(a, b) => self.bounds(a).and(self.bounds(b)),
            E::Or(a, b) => self.bounds(a).or(self.bounds(b)),
            E::Less(low, high)
            | E::LessOrEqual(low, high)
            | E::Greater(high, low)
            | E::GreaterOrEqual(high, low) => {
                self.compared(low, high, until).and(self.compared(high, low, from))
            }
            E::Equal(a, b) | E::SameTerm(a, b) => self.equal(a, b).and(self.equal(b, a)),
            E::In(a, list) => {
                list.iter().map(|b| self.equal(a, b)).reduce(Bounds::or).unwrap_or_default()
            }
            _ => Bounds::default(),
        }
    }

    fn compared(self, variable: &Expression, other: &Expression, span: fn(Time) -> Span) -> Bounds {
        self.bounding(variable, other, |value| Bound {
            terms: None,
            span: value.as_timestamp().map(|stamp| span(stamp.time())),
        })
    }

    fn equal(self, variable: &Expression, other: &Expression) -> Bounds {
        // Other literals have many spellings of one value.
        self.bounding(variable, other, |value| Bound {
            span: value.as_timestamp().map(|stamp| Span::at(stamp.time())),
            terms: (value.is_resource() || value.as_string().is_some()).then(|| vec![value]),
        })
    }

    fn bounding(
        self,
        variable: &Expression,
        other: &Expression,
        bound: impl FnOnce(Term) -> Bound,
    ) -> Bounds {
        let Expression::Variable(variable) = variable else { return Bounds::default() };
        Bounds(
            self.constant(other)
                .map(|value| (variable.clone(), bound(value)))
                .into_iter()
                .collect(),
        )
    }

    /// The value of an expression that has the same one in every solution.
    fn constant(self, expression: &Expression) -> Option<Term> {
        let varies = |node: Node<'_>| matches!(node, Node::Pattern(_)) || node.is_random();
        if !variables::mentioned(expression).is_empty()
            || Node::from(expression).descendants().any(varies)
        {
            return None;
        }
        let variable = Variable::new_unchecked("value");
        let pattern = GraphPattern::Extend {
            inner: Box::default(),
            variable: variable.clone(),
            expression: expression.clone(),
        };
        let plan = Plan::compile(&pattern, self.scope).ok()?;
        let (slot, mut value) = (plan.slot(&variable)?, None);
        _ = plan.run(&Dataset::new(&[], self.now), &mut plan.row(), |row| {
            value.clone_from(&row[slot]);
            MORE
        });
        value
    }
}
