//! From the quads of Oxigraph's parsers to pieces.

use hashbrown::{HashMap, HashSet};
use oxrdf::{BlankNodeRef, GraphName, Quad, TermRef};

use super::terms::{Invalid, Terms};
use crate::model::Term;
use crate::read::piece::{Block, Note, Piece};

/// A label of so many hexadecimal digits could be one that a parser made up.
const RANDOM_DIGITS: usize = 17;

/// Names the blank nodes of a record. Parsers invent random labels for those that have none, so
/// these are named by the record's place and their order in it.
pub(super) struct Labels<'a> {
    scope: &'a str,
    offset: u64,
    text: &'a [u8],
    /// The words in the text that look like random labels, once they are needed.
    written: Option<HashSet<&'a [u8]>>,
    invented: HashMap<u128, Term>,
}

impl<'a> Labels<'a> {
    pub(super) fn new(scope: &'a str, offset: u64, text: &'a [u8]) -> Self {
        Self { scope, offset, text, written: None, invented: HashMap::new() }
    }

    pub(super) fn term(&mut self, terms: &mut Terms, node: BlankNodeRef<'_>) -> Term {
        let label = node.as_str();
        let words = || {
            self.text
                .split(|byte| !byte.is_ascii_hexdigit())
                .filter(|word| word.len() >= RANDOM_DIGITS)
                .collect()
        };
        match node.unique_id() {
            Some(id)
                if label.len() >= RANDOM_DIGITS
                    && !self.written.get_or_insert_with(words).contains(label.as_bytes()) =>
            {
                let ordinal = self.invented.len();
                self.invented
                    .entry(id)
                    .or_insert_with(|| terms.unlabelled(self.scope, self.offset, ordinal))
                    .clone()
            }
            _ => terms.blank(self.scope, label),
        }
    }
}

/// Adds the pieces that the `quads` of one record make.
pub(super) fn convert(
    quads: &[Quad],
    line: u64,
    labels: &mut Labels<'_>,
    terms: &mut Terms,
    pieces: &mut Vec<Piece>,
) -> Result<(), Invalid> {
    for quads in quads.chunk_by(|a, b| a.graph_name == b.graph_name) {
        match graph_name(&quads[0], labels, terms)? {
            Some(name) => {
                let mut block = Block::new(line, name, Vec::with_capacity(quads.len()));
                for quad in quads {
                    block.triples.push(terms.triple(quad.as_ref().into(), labels)?);
                }
                pieces.push(Piece::Block(Block { is_delimited: true, ..block }));
            }
            None => {
                for quad in quads {
                    pieces.push(Piece::Note(Note {
                        line,
                        triple: terms.triple(quad.as_ref().into(), labels)?,
                    }));
                }
            }
        }
    }
    Ok(())
}

pub(super) fn graph_name(
    quad: &Quad,
    labels: &mut Labels<'_>,
    terms: &mut Terms,
) -> Result<Option<Term>, Invalid> {
    let name: TermRef<'_> = match &quad.graph_name {
        GraphName::NamedNode(node) => node.into(),
        GraphName::BlankNode(node) => node.into(),
        GraphName::DefaultGraph => return Ok(None),
    };
    terms.term(name, labels).map(Some)
}
