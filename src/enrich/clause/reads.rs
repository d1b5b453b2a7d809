//! Every place at which a rule's body reads a triple, and what a new triple there can do.

use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern, PropertyPathExpression as Path};
use spargebra::term::TriplePattern;

use super::variables_of;
use crate::enrich::Pattern;
use crate::enrich::rule::{Premise, Rule, body, terms_of};
use crate::enrich::schema::is_list_link;
use crate::model::Term;
use crate::plan::variables::{self, Node, Variables};

pub(in crate::enrich) struct Read {
    pub constants: Pattern,
    /// The variables that every solution affected by a triple here shares with that triple.
    pub seeds: [Option<Variable>; 3],
    pub usage: Use,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::enrich) enum Use {
    /// The premise with this index: the solutions that use the triple are the join with the rest.
    Atom(usize),
    /// Deeper inside, where a triple can only add solutions.
    Positive,
    /// Under a negation, where it can only take them away.
    Negative,
    /// Where it can do both, as in an aggregate.
    Mixed,
}

impl Read {
    pub(in crate::enrich) fn is_atom(&self) -> bool {
        matches!(self.usage, Use::Atom(_))
    }

    /// Whether it reads the cells of an RDF list.
    pub(super) fn is_on_list(&self) -> bool {
        self.constants[1].as_ref().is_some_and(is_list_link)
    }
}

impl Use {
    pub(in crate::enrich) fn is_monotone(self) -> bool {
        matches!(self, Self::Atom(_) | Self::Positive)
    }

    fn negated(self) -> Self {
        if self == Self::Positive { Self::Negative } else { Self::Mixed }
    }
}

pub(super) fn of(rule: &Rule, premises: &[Premise], seedable: &Variables) -> Vec<Read> {
    let mut reads = Reads(Vec::new());
    for (index, premise) in premises.iter().enumerate() {
        // What reaches a condition or a subtrahend from outside is what has been bound before it.
        let before = || seedable & &variables::certain(&body(&premises[..index]));
        match premise {
            Premise::Atom(atom) => {
                let is_seedable = variables_of(atom).iter().flatten().all(|v| seedable.contains(v));
                reads.atom(
                    atom,
                    if is_seedable { Use::Atom(index) } else { Use::Positive },
                    seedable,
                );
            }
            Premise::Each(each) => {
                each.atoms.iter().for_each(|atom| reads.atom(atom, Use::Positive, seedable))
            }
            Premise::Join(pattern) => reads.pattern(pattern, Use::Positive, seedable),
            Premise::Minus(pattern) => reads.pattern(pattern, Use::Negative, &before()),
            Premise::Filter(condition) => reads.condition(condition, Use::Positive, before),
            Premise::Bind(_, value) => reads.condition(value, Use::Mixed, before),
            Premise::Optional(pattern, condition) => {
                let usage =
                    if only_adds(rule, premises, index) { Use::Positive } else { Use::Mixed };
                reads.pattern(pattern, usage, &before());
                condition.iter().for_each(|condition| reads.condition(condition, usage, before));
            }
        }
    }
    reads.0
}

/// Whether an `OPTIONAL` that starts to match takes no conclusion away, since nothing but the
/// head's own triples depends on what it binds.
fn only_adds(rule: &Rule, premises: &[Premise], index: usize) -> bool {
    let before = variables::certain(&body(&premises[..index]));
    let own = &variables::in_scope(&body(&premises[index..=index])) - &before;
    own.is_disjoint(&variables::mentioned(&body(&premises[index + 1..]))) && !rule.makes_terms()
}

struct Reads(Vec<Read>);

impl Reads {
    fn atom(&mut self, atom: &TriplePattern, usage: Use, shared: &Variables) {
        let seeds = variables_of(atom).map(|variable| variable.filter(|v| shared.contains(v)));
        self.0.push(Read { constants: terms_of(atom), seeds, usage });
    }

    fn pattern(&mut self, pattern: &GraphPattern, usage: Use, shared: &Variables) {
        use GraphPattern as P;
        let shared = shared & &variables::in_scope(pattern);
        let (usage, shared) = match pattern {
            P::Bgp { patterns } => {
                return patterns.iter().for_each(|atom| self.atom(atom, usage, &shared));
            }
            P::Path { path, .. } => return self.path(path, usage),
            P::Slice { .. } => (Use::Mixed, Variables::new()),
            P::Group { .. } => (Use::Mixed, shared),
            _ => (usage, shared),
        };
        for (index, child) in Node::from(pattern).children().into_iter().enumerate() {
            let usage = match (pattern, index) {
                (P::Minus { .. }, 1) => usage.negated(),
                (P::LeftJoin { .. } | P::Extend { .. } | P::OrderBy { .. }, 1..) => Use::Mixed,
                _ => usage,
            };
            let bound = || match pattern {
                P::Join { .. } | P::Union { .. } => shared.clone(),
                _ if index == 0 => shared.clone(),
                _ => &shared & &variables::certain(pattern),
            };
            match child {
                Node::Pattern(child) => self.pattern(child, usage, &bound()),
                Node::Expression(child) => self.condition(child, usage, bound),
            }
        }
    }

    fn condition(
        &mut self,
        condition: &Expression,
        usage: Use,
        shared: impl Fn() -> Variables + Copy,
    ) {
        let usage = match condition {
            Expression::Exists(pattern) => return self.pattern(pattern, usage, &shared()),
            Expression::Not(_) => usage.negated(),
            Expression::And(..) | Expression::Or(..) => usage,
            _ => Use::Mixed,
        };
        for child in Node::from(condition).children() {
            if let Node::Expression(child) = child {
                self.condition(child, usage, shared);
            }
        }
    }

    fn path(&mut self, path: &Path, usage: Use) {
        let predicate = match path {
            Path::NamedNode(node) => Some(Term::from(node)),
            Path::NegatedPropertySet(_) => None,
            Path::Reverse(inner)
            | Path::ZeroOrMore(inner)
            | Path::OneOrMore(inner)
            | Path::ZeroOrOne(inner) => {
                return self.path(inner, usage);
            }
            Path::Sequence(a, b) | Path::Alternative(a, b) => {
                return [a, b].into_iter().for_each(|part| self.path(part, usage));
            }
        };
        self.0.push(Read { constants: [None, predicate, None], seeds: Default::default(), usage });
    }
}
