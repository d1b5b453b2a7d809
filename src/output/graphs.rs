//! The formats that hold RDF.

use std::io;

use oxrdf::{GraphName, NamedOrBlankNode};
use oxrdfio::{JsonLdProfileSet, RdfFormat, RdfSerializer, WriterQuadSerializer};

use super::relay::{Relay, relayed};
use super::turtle::Spelling;
use super::{Format, Prefixes};
use crate::model::{Term, Triple, vocab};

pub(super) enum Graphs {
    /// N-Quads, or N-Triples if graphs are not `named`.
    Lines {
        named: bool,
    },
    /// TriG, or Turtle. Oxigraph's serializer would leave a graph open until the next one comes,
    /// so that whoever reads a live stream would always be an event behind.
    Blocks {
        named: bool,
        prefixes: Vec<(String, String)>,
    },
    Document {
        named: bool,
        serializer: Box<WriterQuadSerializer<Relay>>,
    },
}

impl Graphs {
    pub(super) fn start(out: &mut String, format: Format, prefixes: &Prefixes) -> Self {
        let mut document = |format: RdfFormat| {
            let serializer = relayed(out, || RdfSerializer::from_format(format).for_writer(Relay));
            Self::Document { named: format.supports_datasets(), serializer: Box::new(serializer) }
        };
        match format {
            Format::RdfXml => document(RdfFormat::RdfXml),
            Format::JsonLd => document(RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() }),
            Format::Trig | Format::Turtle => {
                for (prefix, namespace) in prefixes {
                    out.extend(["@prefix ", prefix, ": <", namespace, "> .\n"]);
                }
                Self::Blocks { named: format == Format::Trig, prefixes: prefixes.to_vec() }
            }
            _ => Self::Lines { named: format == Format::Nquads },
        }
    }

    /// Writes triples into a named graph, or the default graph.
    pub(super) fn graph(
        &mut self,
        out: &mut String,
        name: Option<&Term>,
        triples: &[Triple],
    ) -> io::Result<()> {
        match self {
            Self::Lines { named } => {
                for triple in triples {
                    let name = name.filter(|_| *named);
                    Spelling::Ntriples.terms(out, triple.terms().into_iter().chain(name));
                    out.push_str(".\n");
                }
            }
            Self::Blocks { named, prefixes } => {
                block(out, Spelling::Turtle(prefixes), name.filter(|_| *named), triples);
            }
            Self::Document { named, serializer } => {
                let name = (name.filter(|_| *named))
                    .and_then(|name| NamedOrBlankNode::try_from(oxrdf::Term::from(name)).ok())
                    .map_or(GraphName::DefaultGraph, Into::into);
                let write = |triple: oxrdf::Triple| {
                    serializer.serialize_quad(triple.as_ref().in_graph(&name))
                };
                relayed(out, || triples.iter().filter_map(Triple::to_oxrdf).try_for_each(write))?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, out: &mut String) -> io::Result<()> {
        if let Self::Document { serializer, .. } = self {
            relayed(out, || serializer.finish())?;
            out.push('\n');
        }
        Ok(())
    }
}

fn block(out: &mut String, spelling: Spelling<'_>, name: Option<&Term>, triples: &[Triple]) {
    let indent = if name.is_some() { "  " } else { "" };
    if name.is_some() {
        spelling.terms(out, name);
        out.push_str("{\n");
    }
    for about in triples.chunk_by(|a, b| a.subject == b.subject) {
        out.push_str(indent);
        spelling.terms(out, [&about[0].subject]);
        for (index, Triple { predicate, object, .. }) in about.iter().enumerate() {
            if index > 0 {
                out.extend([";\n    ", indent]);
            }
            if *predicate == *vocab::rdf::TYPE {
                out.push_str("a ");
            } else {
                spelling.terms(out, [predicate]);
            }
            spelling.terms(out, [object]);
        }
        out.push_str(".\n");
    }
    if name.is_some() {
        out.push_str("}\n");
    }
}
