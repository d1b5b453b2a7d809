//! A rule's body as a list, so that one premise can be taken out, or tried after those before it.

use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

use crate::enrich::Pattern;
use crate::model::Term;
use crate::plan::variables;

/// Past this many branches a `UNION` stays one premise, since they multiply.
const MOST_BRANCHES: usize = 64;

#[derive(Clone, Debug)]
pub(in crate::enrich) enum Premise {
    /// A triple pattern with no blank node and no triple term.
    Atom(TriplePattern),
    Filter(Expression),
    Bind(Variable, Expression),
    Optional(GraphPattern, Option<Expression>),
    Minus(GraphPattern),
    /// Any other pattern, which is joined with what comes before it.
    Join(GraphPattern),
    /// Atoms that specialising repeats for each member of a list in the schema.
    Each(Each),
}

#[derive(Clone, Debug)]
pub(in crate::enrich) struct Each {
    pub list: Variable,
    pub member: Variable,
    /// For a chain, its two ends. Each repetition starts where the one before it ended.
    pub ends: Option<[Variable; 2]>,
    pub atoms: Vec<TriplePattern>,
}

impl Premise {
    pub(in crate::enrich) fn as_atom(&self) -> Option<&TriplePattern> {
        match self {
            Self::Atom(atom) => Some(atom),
            _ => None,
        }
    }
}

/// The constants of a triple pattern.
pub(in crate::enrich) fn terms_of(atom: &TriplePattern) -> Pattern {
    [&atom.subject, &atom.predicate.clone().into(), &atom.object].map(|term| match term {
        TermPattern::NamedNode(node) => Some(Term::from(node)),
        TermPattern::Literal(literal) => Some(Term::from(literal)),
        _ => None,
    })
}

/// The pattern that some premises make up.
pub(in crate::enrich) fn body<'a>(premises: impl IntoIterator<Item = &'a Premise>) -> GraphPattern {
    use GraphPattern as P;
    premises.into_iter().fold(P::default(), |before, premise| match (before, premise.clone()) {
        (P::Bgp { mut patterns }, Premise::Atom(atom)) => {
            patterns.push(atom);
            P::Bgp { patterns }
        }
        (before, premise) => {
            let inner = Box::new(before);
            let join = |left, right| P::Join { left, right: Box::new(right) };
            match premise {
                Premise::Atom(atom) => join(inner, P::Bgp { patterns: vec![atom] }),
                Premise::Each(each) => join(inner, P::Bgp { patterns: each.atoms }),
                Premise::Join(right) => join(inner, right),
                Premise::Filter(expr) => P::Filter { inner, expr },
                Premise::Bind(variable, expression) => P::Extend { inner, variable, expression },
                Premise::Minus(right) => P::Minus { left: inner, right: Box::new(right) },
                Premise::Optional(right, expression) => {
                    P::LeftJoin { left: inner, right: Box::new(right), expression }
                }
            }
        }
    })
}

/// Lists of premises whose solutions together are those of the pattern.
pub(in crate::enrich) fn branches(pattern: &GraphPattern) -> Vec<Vec<Premise>> {
    use GraphPattern as P;
    let then = |before: &GraphPattern, premises: Vec<Premise>| {
        let mut all = branches(before);
        all.iter_mut().for_each(|branch| branch.extend(premises.iter().cloned()));
        all
    };
    let whole = |pattern: &GraphPattern| vec![Premise::Join(pattern.clone())];
    match pattern {
        P::Bgp { patterns } => vec![patterns.iter().map(atom).collect()],
        P::Filter { inner, expr } => then(
            inner,
            variables::conjuncts(expr).into_iter().cloned().map(Premise::Filter).collect(),
        ),
        P::Extend { inner, variable, expression } => {
            then(inner, vec![Premise::Bind(variable.clone(), expression.clone())])
        }
        P::LeftJoin { left, right, expression } => {
            then(left, vec![Premise::Optional((**right).clone(), expression.clone())])
        }
        P::Minus { left, right } => then(left, vec![Premise::Minus((**right).clone())]),
        P::Union { left, right } => [branches(left), branches(right)].concat(),
        // The right side continues the left only if the left's values cannot change its meaning.
        P::Join { left, right } => {
            let (firsts, seconds) = (branches(left), branches(right));
            let shared = &variables::sensitive(right) & &variables::in_scope(left);
            let has_minus = seconds.iter().flatten().any(|p| matches!(p, Premise::Minus(_)));
            let continues = shared.is_empty() && !has_minus;
            let fits = firsts.len() * seconds.len() <= MOST_BRANCHES.max(firsts.len());
            let seconds = if continues && fits { seconds } else { vec![whole(right)] };
            let joined = |first: &Vec<_>| {
                seconds.iter().map(|s| [&first[..], s].concat()).collect::<Vec<_>>()
            };
            firsts.iter().flat_map(joined).collect()
        }
        other => vec![whole(other)],
    }
}

fn atom(pattern: &TriplePattern) -> Premise {
    let mut atom = pattern.clone();
    for term in [&mut atom.subject, &mut atom.object] {
        match term {
            // The join engine gives a blank node this name too, where a path shares it.
            TermPattern::BlankNode(node) => *term = variables::of_blank(node).into(),
            TermPattern::Triple(_) => {
                return Premise::Join(GraphPattern::Bgp { patterns: vec![pattern.clone()] });
            }
            _ => {}
        }
    }
    Premise::Atom(atom)
}
