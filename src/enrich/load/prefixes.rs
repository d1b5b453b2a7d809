//! The prefixes that files declare, for reading names and for keeping messages short.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use oxttl::{TurtleParser, TurtleSyntaxError};

use super::{BASE, Document, Relabeller};
use crate::enrich::rule::scan;
use crate::enrich::{Fault, KnowledgeError, Pattern};
use crate::model::Triple;
use crate::model::vocab::{fyke, owl, rdf, rdfs, sh, xsd};

/// Prefixes and their IRIs.
#[derive(Clone, Debug, Default)]
pub struct Prefixes(BTreeMap<String, String>);

impl Prefixes {
    /// Those that no file needs to declare.
    pub(crate) fn standard() -> Self {
        let usual = [
            ("rdf", rdf::NAMESPACE),
            ("rdfs", rdfs::NAMESPACE),
            ("owl", owl::NAMESPACE),
            ("xsd", xsd::NAMESPACE),
            ("sh", sh::NAMESPACE),
            ("fyke", fyke::NAMESPACE),
        ];
        let n3 = ["math", "string", "log", "list"]
            .map(|name| (name.into(), format!("http://www.w3.org/2000/10/swap/{name}#")));
        Self(usual.into_iter().map(|(name, iri)| (name.into(), iri.into())).chain(n3).collect())
    }

    /// Adds a prefix, or gives it another IRI.
    pub fn declare(&mut self, name: &str, iri: &str) {
        self.0.insert(name.into(), iri.into());
    }

    /// Adds those of the other's prefixes whose names are free.
    pub(crate) fn adopt(&mut self, other: &Self) {
        other
            .iter()
            .for_each(|(name, iri)| _ = self.0.entry(name.into()).or_insert_with(|| iri.into()));
    }

    /// A prefix's IRI.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Each prefix, without its colon, and its IRI.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, iri)| (name.as_str(), iri.as_str()))
    }

    /// Respells the terms in a triple, an expression or a message as one would write them in Turtle.
    pub fn shorten(&self, text: impl Display) -> String {
        let text = text.to_string();
        let tokens: Vec<_> = scan::tokens(&text).collect();
        let (mut short, mut copied, mut rest) = (String::new(), 0, &tokens[..]);
        while let [first, ..] = rest {
            let (spelled, used) = match rest {
                [value, a, b, datatype, ..]
                    if [a.text, b.text] == ["^"; 2] && is_bare(value.text, datatype.text) =>
                {
                    (Some(value.text.trim_matches('"').into()), 4)
                }
                _ => (self.name(first.text), 1),
            };
            if let Some(spelled) = spelled {
                short.extend([&text[copied..first.span.start], &spelled]);
                copied = rest[used - 1].span.end;
            }
            rest = &rest[used..];
        }
        short + &text[copied..]
    }

    /// Reads triples in Turtle. The last dot may be left out.
    pub fn parse(&self, turtle: &str) -> Result<Vec<Triple>, KnowledgeError> {
        let document = Document::new("the triple", turtle.into());
        self.parse_within(&document, 0..turtle.len())
    }

    /// The same for a part of a file. Its blank nodes are its own.
    pub(crate) fn parse_within(
        &self,
        document: &Arc<Document>,
        span: Range<usize>,
    ) -> Result<Vec<Triple>, KnowledgeError> {
        let text = &document.text()[span.clone()];
        let end =
            if scan::tokens(text).last().is_none_or(|last| last.text == ".") { "" } else { "\n." };
        // Declaring all prefixes for each of a file's parts would take quadratic time.
        let used: BTreeMap<_, _> = scan::tokens(text)
            .filter_map(|token| self.0.get_key_value(token.text.split_once(':')?.0))
            .filter(|(_, iri)| oxiri::Iri::parse(iri.as_str()).is_ok())
            .collect();
        let (text, mut labels) =
            ([text, end].concat(), Relabeller::new(&format!("{}{text}", span.start)));
        let parser = TurtleParser::new().with_base_iri(BASE).unwrap_or_default();
        let declared =
            |parser: TurtleParser, (name, iri)| parser.with_prefix(name, iri).unwrap_or_default();
        let triples = used.into_iter().fold(parser, declared).for_slice(&text);
        triples
            .map(|triple| Ok(labels.triple(triple?.as_ref())))
            .collect::<Result<_, TurtleSyntaxError>>()
            .map_err(|error| {
                let [start, end] = [error.location().start, error.location().end]
                    .map(|at| span.end.min(span.start + at.offset as usize));
                document.spot(start..end).error(Fault::Syntax(error.message().into()))
            })
    }

    pub(crate) fn pattern(&self, pattern: &Pattern) -> String {
        pattern
            .each_ref()
            .map(|term| term.as_ref().map_or("[]".into(), |term| self.shorten(term)))
            .join(" ")
    }

    fn name(&self, token: &str) -> Option<String> {
        let iri = token.strip_prefix('<')?.strip_suffix('>')?;
        if iri.strip_prefix(rdf::NAMESPACE) == Some("type") {
            return Some("a".into());
        }
        let is_local = |local: &str| local.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let names =
            self.iter().filter_map(|(name, namespace)| Some((name, iri.strip_prefix(namespace)?)));
        let (name, local) =
            names.filter(|(_, local)| is_local(local)).min_by_key(|(_, local)| local.len())?;
        Some(format!("{name}:{local}"))
    }
}

fn is_bare(value: &str, datatype: &str) -> bool {
    match datatype.strip_prefix("<http://www.w3.org/2001/XMLSchema#") {
        Some("integer>" | "boolean>") => true,
        Some("decimal>") => value.contains('.'),
        _ => false,
    }
}
