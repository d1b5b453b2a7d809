//! The SPARQL inside a query, by way of `spargebra`.

mod blame;
mod lower;
mod names;
mod select;
mod window;

use hashbrown::HashMap;
use oxiri::Iri;
use spargebra::Query;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern};
use spargebra::term::TriplePattern;

use self::lower::Lowered;
pub use self::names::plain_name;
pub use self::select::{Selection, parse_sparql};
use super::cursor::Cursor;
use super::lexer::{Kind, Token, span_of};
use super::syntax::{Fragment, Prologue, Spots};
use super::{Diagnostic, Result, closest};
use crate::model::{Term, vocab};
use crate::plan::Functions;

/// Prefixes that are often used and forgotten.
const WELL_KNOWN: [(&str, &str); 6] = [
    ("rdf", vocab::rdf::NAMESPACE),
    ("rdfs", vocab::rdfs::NAMESPACE),
    ("owl", vocab::owl::NAMESPACE),
    ("xsd", vocab::xsd::NAMESPACE),
    ("prov", vocab::prov::NAMESPACE),
    ("sosa", "http://www.w3.org/ns/sosa/"),
];

/// Parses fragments under one prologue.
pub struct Sparql<'a> {
    pub prologue: Prologue,
    /// In the body of a window query, the names of its windows.
    pub windows: Option<Vec<Option<Term>>>,
    /// The graphs that its `FROM` clauses name, which all stand for the knowledge.
    pub background: Vec<Term>,
    functions: &'a Functions,
    /// Where each prefix is in the prologue.
    places: HashMap<String, usize>,
}

impl<'a> Sparql<'a> {
    pub fn new(functions: &'a Functions) -> Self {
        Self {
            prologue: Prologue {
                base: None,
                prefixes: vec![("fyke".into(), vocab::fyke::NAMESPACE.into())],
            },
            windows: None,
            background: Vec::new(),
            functions,
            places: HashMap::from([("fyke".into(), 0)]),
        }
    }

    /// Takes any `BASE` and `PREFIX` declarations.
    pub fn declarations(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        loop {
            if cursor.eat("BASE") {
                self.prologue.base =
                    Some(self.resolve(cursor.expect_kind(Kind::Iri, "an IRI in angle brackets")?)?);
            } else if cursor.eat("PREFIX") {
                let prefix = cursor
                    .peek()
                    .text
                    .strip_suffix(':')
                    .ok_or_else(|| cursor.expected("a prefix such as `ex:`"))?;
                cursor.next();
                let iri =
                    self.resolve(cursor.expect_kind(Kind::Iri, "an IRI in angle brackets")?)?;
                let (prefixes, declared) =
                    (&mut self.prologue.prefixes, (prefix.into(), iri.into_inner()));
                let place = *self.places.entry_ref(prefix).or_insert(prefixes.len());
                match prefixes.get_mut(place) {
                    Some(earlier) => *earlier = declared,
                    None => prefixes.push(declared),
                }
            } else if cursor.peek().text.eq_ignore_ascii_case("@prefix") {
                return Err(cursor.expected("`PREFIX`").help(
                    "a query declares a prefix as SPARQL does, with no `@` and no closing dot",
                ));
            } else {
                return Ok(());
            }
        }
    }

    /// The IRI that an IRI reference or a prefixed name stands for.
    pub fn resolve(&self, token: Token<'_>) -> Result<Iri<String>> {
        let written = token.text.trim_matches(['<', '>']);
        // An IRI may hold the same `\u` escapes as a string.
        let unescaped = format!("\"{written}\"").parse::<oxrdf::Literal>();
        let reference = unescaped.as_ref().map_or(written, |literal| literal.value());
        let resolved = match (token.kind, token.text.split_once(':'), &self.prologue.base) {
            (Kind::Prefixed, Some((prefix, local)), _) => {
                Iri::parse(format!("{}{}", self.namespace(prefix, token)?, local.replace('\\', "")))
            }
            (_, _, Some(base)) => base.resolve(reference),
            (_, _, None) => Iri::parse(reference.to_owned()),
        };
        resolved.map_err(|error| {
            Diagnostic::error(&token.span(), format!("this is not a valid IRI: {error}"))
                .help("write it in full, like <http://example.org/name>, or declare a BASE")
        })
    }

    fn namespace(&self, prefix: &str, token: Token<'_>) -> Result<&str> {
        let prefixes = &self.prologue.prefixes;
        if let Some(&place) = self.places.get(prefix) {
            return Ok(&prefixes[place].1);
        }
        let known =
            WELL_KNOWN.iter().find(|(known, _)| *known == prefix).map(|(_, namespace)| *namespace);
        let similar =
            closest(prefix, prefixes.iter().map(|(known, _)| known)).filter(|_| known.is_none());
        Err(Diagnostic::error(&token.span(), format!("the prefix `{prefix}:` is not declared"))
            .help(format!("add `PREFIX {prefix}: <{}>` at the top", known.unwrap_or("...")))
            .suggest(similar.map(|prefix| format!("{prefix}:"))))
    }

    /// The inside of a group graph pattern, made of the given runs of tokens in turn.
    pub fn group(&self, parts: &[Cursor<'_>]) -> Result<Fragment<GraphPattern>> {
        let mut lowered = Lowered::new("ASK {");
        for (index, part) in parts.iter().enumerate() {
            let subselect = part.peek().is("SELECT");
            lowered.write(if subselect { " {" } else { " " });
            lowered.lower(*part, self)?;
            let open =
                index + 1 < parts.len() && part.rest().last().is_some_and(|last| !last.is("."));
            lowered.write(if subselect {
                "}"
            } else if open {
                " ."
            } else {
                ""
            });
        }
        self.parse(lowered, " }", parts[parts.len() - 1], |query| match query {
            Query::Ask { pattern: GraphPattern::Project { inner, .. }, .. } => Some(*inner),
            _ => None,
        })
    }

    pub fn template(&self, tokens: Cursor<'_>) -> Result<Fragment<Vec<TriplePattern>>> {
        self.wrapped("CONSTRUCT {", tokens, " } {}", |query| match query {
            Query::Construct { template, .. } => Some(template),
            _ => None,
        })
    }

    pub fn expression(&self, tokens: Cursor<'_>) -> Result<Fragment<Expression>> {
        self.wrapped("SELECT (", tokens, " AS ?_·) {}", |query| match selected(query)? {
            (GraphPattern::Group { .. }, _) => None,
            (_, expression) => Some(expression),
        })
    }

    pub fn aggregate(&self, tokens: Cursor<'_>) -> Result<Fragment<AggregateExpression>> {
        self.wrapped("SELECT (", tokens, " AS ?_·) {}", |query| match selected(query)? {
            (GraphPattern::Group { mut aggregates, .. }, Expression::Variable(_)) => {
                Some(aggregates.pop()?.1)
            }
            _ => None,
        })
    }

    fn wrapped<T>(
        &self,
        before: &str,
        tokens: Cursor<'_>,
        after: &str,
        extract: impl FnOnce(Query) -> Option<T>,
    ) -> Result<Fragment<T>> {
        let mut lowered = Lowered::new(before);
        lowered.lower(tokens, self)?;
        self.parse(lowered, after, tokens, extract)
    }

    fn parse<T>(
        &self,
        lowered: Lowered,
        after: &str,
        tokens: Cursor<'_>,
        extract: impl FnOnce(Query) -> Option<T>,
    ) -> Result<Fragment<T>> {
        let span = span_of(tokens.rest()).unwrap_or(tokens.peek().span());
        let parser = self.functions.parser();
        let query = parser
            .clone()
            .parse_query(&format!("{}{after}", lowered.text))
            .map_err(|error| blame::blame(&error, &lowered, &parser, &span))?;
        let algebra = extract(query).ok_or_else(|| {
            let message =
                "a RETURN takes one aggregate, and the SELECT of a pattern query takes none";
            let help = "name each aggregate in its step, like `RETURN (MAX(?v) AS ?peak)`, and \
                compute with ?peak in the SELECT";
            Diagnostic::error(&span, message).help(help)
        })?;
        Ok(Fragment { algebra, spots: Spots { whole: span, ..lowered.spots } })
    }
}

/// The input and the expression of a `SELECT` with one computed column.
fn selected(query: Query) -> Option<(GraphPattern, Expression)> {
    let Query::Select { pattern: GraphPattern::Project { inner, .. }, .. } = query else {
        return None;
    };
    let GraphPattern::Extend { inner, expression, .. } = *inner else { return None };
    Some((*inner, expression))
}
