//! A SPARQL property path to an event's time.

use std::fmt;
use std::str::FromStr;

use hashbrown::HashSet;
use spargebra::algebra::{GraphPattern, PropertyPathExpression as Expression};
use spargebra::{Query, SparqlParser};

use crate::language::check_size;
use crate::model::{Term, Triple};

const PREFIXES: &str = "PREFIX fyke: <urn:fyke:> PREFIX prov: <http://www.w3.org/ns/prov#> \
    PREFIX sosa: <http://www.w3.org/ns/sosa/> PREFIX saref: <https://saref.etsi.org/core/> \
    PREFIX time: <http://www.w3.org/2006/time#> PREFIX tl: <http://purl.org/NET/c4dm/timeline.owl#> \
    PREFIX dct: <http://purl.org/dc/terms/> PREFIX dcterms: <http://purl.org/dc/terms/> \
    PREFIX schema: <https://schema.org/>";

/// A SPARQL property path from an event's name, or from any resource in it, to its time.
#[derive(Clone, Debug)]
pub struct TimePath {
    text: String,
    path: Path,
}

/// Unlike a plan's path it follows a whole set of nodes at a time, so it needs no index of the event.
#[derive(Clone, Debug)]
enum Path {
    Property(Term),
    AnyBut(Vec<Term>),
    Reverse(Box<Self>),
    Sequence(Box<[Self; 2]>),
    Alternative(Box<[Self; 2]>),
    Optional(Box<Self>),
    Repeated(Box<Self>),
}

/// Text that is not a [`TimePath`].
#[derive(Debug, thiserror::Error)]
#[error(
    "not a property path; write it like '<http://example.org/when>/<http://example.org/is>', \
     with full IRIs or the prefixes prov, sosa, saref, time, tl, dct, schema and fyke"
)]
pub struct TimePathError;

impl FromStr for TimePath {
    type Err = TimePathError;

    /// Reads a path, or a single IRI without its angle brackets.
    fn from_str(text: &str) -> Result<Self, TimePathError> {
        let is_iri = text.contains("://") || text.starts_with("urn:");
        let text = if is_iri && !text.contains('<') { format!("<{text}>") } else { text.into() };
        // Under `?` the parser keeps the path whole, instead of rewriting it as triple patterns.
        let query = format!("{PREFIXES} ASK {{ ?from ({text})? ?to }}");
        check_size(&query).map_err(|_| TimePathError)?;
        let Ok(Query::Ask { mut pattern, .. }) = SparqlParser::new().parse_query(&query) else {
            return Err(TimePathError);
        };
        if let GraphPattern::Project { inner, .. } = pattern {
            pattern = *inner;
        }
        match pattern {
            GraphPattern::Path { path: Expression::ZeroOrOne(path), .. } => {
                Ok(Self { text, path: Path::new(&path) })
            }
            _ => Err(TimePathError),
        }
    }
}

impl fmt::Display for TimePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl TimePath {
    pub(super) fn mentions(&self, property: &Term) -> bool {
        self.path.mentions(property)
    }

    /// Where the path leads from `subject`, or from anywhere.
    pub(super) fn values<'a>(
        &self,
        subject: Option<&'a Term>,
        triples: &'a [Triple],
    ) -> Vec<&'a Term> {
        let from = match subject {
            Some(subject) => Nodes::from([subject]),
            None => triples.iter().map(|triple| &triple.subject).collect(),
        };
        let reached = self.path.follow(&from, triples, true);
        // The order of the triples, unlike that of a set, is the same on every run.
        triples.iter().map(|triple| &triple.object).filter(|node| reached.contains(node)).collect()
    }
}

type Nodes<'a> = HashSet<&'a Term>;

impl Path {
    fn new(expression: &Expression) -> Self {
        let one = |inner: &Expression| Box::new(Self::new(inner));
        let two = |a: &Expression, b: &Expression| Box::new([Self::new(a), Self::new(b)]);
        match expression {
            Expression::NamedNode(property) => Self::Property(Term::from(property).pin()),
            Expression::NegatedPropertySet(others) => {
                Self::AnyBut(others.iter().map(Term::from).collect())
            }
            Expression::Reverse(inner) => Self::Reverse(one(inner)),
            Expression::Sequence(a, b) => Self::Sequence(two(a, b)),
            Expression::Alternative(a, b) => Self::Alternative(two(a, b)),
            Expression::ZeroOrOne(inner) => Self::Optional(one(inner)),
            Expression::OneOrMore(inner) => Self::Repeated(one(inner)),
            Expression::ZeroOrMore(inner) => Self::Optional(Self::Repeated(one(inner)).into()),
        }
    }

    fn mentions(&self, property: &Term) -> bool {
        match self {
            Self::Property(own) => own == property,
            Self::AnyBut(others) => !others.contains(property),
            Self::Reverse(inner) | Self::Optional(inner) | Self::Repeated(inner) => {
                inner.mentions(property)
            }
            Self::Sequence(both) | Self::Alternative(both) => {
                both.iter().any(|path| path.mentions(property))
            }
        }
    }

    fn follow<'a>(&self, from: &Nodes<'a>, triples: &'a [Triple], forward: bool) -> Nodes<'a> {
        match self {
            Self::Property(_) | Self::AnyBut(_) => (triples.iter())
                .filter(|triple| self.mentions(&triple.predicate))
                .map(
                    |Triple { subject, object, .. }| {
                        if forward { (subject, object) } else { (object, subject) }
                    },
                )
                .filter_map(|(near, far)| from.contains(near).then_some(far))
                .collect(),
            Self::Reverse(inner) => inner.follow(from, triples, !forward),
            Self::Sequence(both) => {
                let between = both[usize::from(!forward)].follow(from, triples, forward);
                both[usize::from(forward)].follow(&between, triples, forward)
            }
            Self::Alternative(both) => {
                both.iter().flat_map(|path| path.follow(from, triples, forward)).collect()
            }
            Self::Optional(inner) => &inner.follow(from, triples, forward) | from,
            Self::Repeated(inner) => {
                let (mut all, mut new) = (Nodes::new(), inner.follow(from, triples, forward));
                while !new.is_empty() {
                    all.extend(&new);
                    new = &inner.follow(&new, triples, forward) - &all;
                }
                all
            }
        }
    }
}
