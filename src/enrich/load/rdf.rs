//! Triples from any RDF syntax that Oxigraph reads.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use oxrdf::{TermRef, TripleRef};
use oxrdfio::{RdfFormat, RdfParser, RdfSyntaxError};
use xxhash_rust::xxh3::xxh3_64;

use super::{BASE, Contents, Document};
use crate::enrich::{Fault, KnowledgeError};
use crate::model::{Term, Triple};

/// Makes a document's terms: IRIs share their text, and blank nodes get labels that do not vary.
pub(in crate::enrich) struct Relabeller {
    scope: u64,
    blanks: HashMap<String, Term>,
    iris: HashSet<Term>,
}

impl Relabeller {
    pub(in crate::enrich) fn new(text: &str) -> Self {
        Self { scope: xxh3_64(text.as_bytes()) >> 16, blanks: HashMap::new(), iris: HashSet::new() }
    }

    pub(in crate::enrich) fn iri(&mut self, iri: &str) -> Term {
        self.iris.get_or_insert(Term::iri(iri)).clone()
    }

    pub(in crate::enrich) fn blank(&mut self, label: &str) -> Term {
        let (scope, number) = (self.scope, self.blanks.len());
        self.blanks
            .entry_ref(label)
            .or_insert_with(|| Term::blank(&format!("k{scope:x}n{number}")))
            .clone()
    }

    fn term(&mut self, term: TermRef<'_>) -> Term {
        match term {
            TermRef::NamedNode(node) => self.iri(node.as_str()),
            TermRef::BlankNode(node) => self.blank(node.as_str()),
            TermRef::Literal(literal) => literal.into(),
            TermRef::Triple(triple) => self.triple(triple.as_ref()).into(),
        }
    }

    pub(super) fn triple(&mut self, triple: TripleRef<'_>) -> Triple {
        let predicate = Term::iri(triple.predicate.as_str());
        let predicate = self.iris.get_or_insert_with(&predicate, Term::pin).clone();
        Triple::new(self.term(triple.subject.into()), predicate, self.term(triple.object))
    }
}

/// The triples of all the document's graphs.
pub(super) fn read(
    document: &Arc<Document>,
    format: RdfFormat,
) -> Result<Contents, KnowledgeError> {
    let parser = RdfParser::from_format(format);
    let mut quads = parser.clone().with_base_iri(BASE).unwrap_or(parser).for_slice(document.text());
    let (mut contents, mut labels) = (Contents::default(), Relabeller::new(document.text()));
    for quad in &mut quads {
        let quad = quad.map_err(|error| syntax_error(document, &error))?;
        contents.triples.push(labels.triple(quad.as_ref().into()));
    }
    quads.prefixes().for_each(|(name, iri)| contents.prefixes.declare(name, iri));
    Ok(contents)
}

fn syntax_error(document: &Arc<Document>, error: &RdfSyntaxError) -> KnowledgeError {
    let message = error.to_string();
    match error.location() {
        // The message starts by saying where, which the underline does better.
        Some(at) => document.syntax_error(
            at.start.offset..at.end.offset,
            message.split_once(": ").map_or(&message, |(_, what)| what),
        ),
        None => Fault::Syntax(format!("{}: {message}", document.name())).into(),
    }
}
