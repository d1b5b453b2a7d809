//! Property paths.

use hashbrown::HashSet;
use spargebra::algebra::PropertyPathExpression as Syntax;

use super::{Flow, MORE, STOP, Source};
use crate::model::Term;

#[derive(Debug)]
pub(super) enum Path {
    Link(Term),
    AnyBut(Vec<Term>),
    Reverse(Box<Self>),
    Sequence(Box<Self>, Box<Self>),
    Alternative(Box<Self>, Box<Self>),
    /// `?`, `+` or `*`, which reach each node once.
    Closure {
        step: Box<Self>,
        reflexive: bool,
        transitive: bool,
    },
}

impl Path {
    pub(super) fn new(path: &Syntax, constant: &dyn Fn(Term) -> Term) -> Self {
        let boxed = |path: &Syntax| Box::new(Self::new(path, constant));
        let closure = |step, reflexive, transitive| Self::Closure {
            step: boxed(step),
            reflexive,
            transitive,
        };
        match path {
            Syntax::NamedNode(predicate) => Self::Link(constant(predicate.into())),
            Syntax::NegatedPropertySet(predicates) => {
                Self::AnyBut(predicates.iter().map(Term::from).map(constant).collect())
            }
            Syntax::Reverse(inner) => Self::Reverse(boxed(inner)),
            Syntax::Sequence(a, b) => Self::Sequence(boxed(a), boxed(b)),
            Syntax::Alternative(a, b) => Self::Alternative(boxed(a), boxed(b)),
            Syntax::ZeroOrOne(step) => closure(step, true, false),
            Syntax::OneOrMore(step) => closure(step, false, true),
            Syntax::ZeroOrMore(step) => closure(step, true, true),
        }
    }

    /// The predicates that the path follows; `None` is any. A path of no length between two
    /// variables visits every node.
    pub(super) fn predicates(&self, free: bool) -> Vec<Option<Term>> {
        match self {
            Self::Link(predicate) => vec![Some(predicate.clone())],
            Self::AnyBut(_) => vec![None],
            _ if free && self.may_be_empty() => vec![None],
            Self::Reverse(inner) | Self::Closure { step: inner, .. } => inner.predicates(false),
            Self::Sequence(a, b) | Self::Alternative(a, b) => {
                [a.predicates(false), b.predicates(false)].concat()
            }
        }
    }

    fn may_be_empty(&self) -> bool {
        match self {
            Self::Link(_) | Self::AnyBut(_) => false,
            Self::Reverse(inner) => inner.may_be_empty(),
            Self::Closure { step, reflexive, .. } => *reflexive || step.may_be_empty(),
            Self::Sequence(a, b) => a.may_be_empty() && b.may_be_empty(),
            Self::Alternative(a, b) => a.may_be_empty() || b.may_be_empty(),
        }
    }

    /// Calls `each` with the pairs that the path connects, starting from whichever end is known.
    /// The caller checks the other end.
    pub(super) fn pairs(
        &self,
        graph: Source<'_>,
        ends: [Option<Term>; 2],
        free: bool,
        each: &mut dyn FnMut(&Term, &Term) -> Flow,
    ) -> Flow {
        let is_node =
            |term| graph.has([Some(term), None, None]) || graph.has([None, None, Some(term)]);
        match &ends {
            [Some(end), _] | [_, Some(end)] if free && !is_node(end) => MORE,
            [Some(from), _] => self.walk(graph, from, true, &mut |to| each(from, to)),
            [_, Some(to)] => self.walk(graph, to, false, &mut |from| each(from, to)),
            [None, None] => {
                let mut seen = HashSet::new();
                graph.matching([None; 3], |triple| {
                    let mut nodes = [&triple.subject, &triple.object]
                        .into_iter()
                        .filter(|&node| seen.insert(node.clone()));
                    nodes
                        .try_for_each(|from| self.walk(graph, from, true, &mut |to| each(from, to)))
                })
            }
        }
    }

    fn walk(
        &self,
        graph: Source<'_>,
        from: &Term,
        forward: bool,
        each: &mut dyn FnMut(&Term) -> Flow,
    ) -> Flow {
        let mut follow = |predicate: Option<&Term>, except: &[Term]| {
            let selector =
                if forward { [Some(from), predicate, None] } else { [None, predicate, Some(from)] };
            graph.matching(selector, |triple| match forward {
                _ if except.contains(&triple.predicate) => MORE,
                true => each(&triple.object),
                false => each(&triple.subject),
            })
        };
        match self {
            Self::Link(predicate) => follow(Some(predicate), &[]),
            Self::AnyBut(predicates) => follow(None, predicates),
            Self::Reverse(inner) => inner.walk(graph, from, !forward, each),
            Self::Sequence(a, b) => {
                let (first, second) = if forward { (a, b) } else { (b, a) };
                first.walk(graph, from, forward, &mut |middle| {
                    second.walk(graph, middle, forward, each)
                })
            }
            Self::Alternative(a, b) => {
                a.walk(graph, from, forward, each)?;
                b.walk(graph, from, forward, each)
            }
            Self::Closure { step, reflexive, transitive } => {
                let mut seen = HashSet::new();
                if *reflexive && seen.insert(from.clone()) && each(from).is_break() {
                    return STOP;
                }
                let mut frontier = vec![from.clone()];
                while let Some(node) = frontier.pop() {
                    step.walk(graph, &node, forward, &mut |to| {
                        if !seen.insert(to.clone()) {
                            return MORE;
                        }
                        frontier.extend(transitive.then(|| to.clone()));
                        each(to)
                    })?;
                }
                MORE
            }
        }
    }
}
