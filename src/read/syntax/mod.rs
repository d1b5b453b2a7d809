//! Each format's two halves: a splitter that finds where records end, and a parser of chunks.

mod fallback;
#[cfg(feature = "server")]
pub(super) mod frames;
mod iri;
pub(super) mod json;
mod jsonld;
mod line;
pub(super) mod messages;
mod nquads;
mod quads;
mod rdfxml;
mod statements;
mod terms;
mod terse;
#[cfg(test)]
mod tests;
mod trig;

use std::sync::Arc;

pub use self::jsonld::Contexts;
use self::terms::Terms;
pub(super) use self::terms::{check_term_size, unlabelled};
use super::piece::Piece;
use super::source::{Chunk, Head};
use super::table::{Table, csv};
use super::{Document, Format};

/// The base of relative IRIs. A file's own URL would make results depend on where it lies.
const BASE: &str = "file:///";

/// Finds the places at which a document can be cut. It sees every byte in order, on one thread.
pub(super) enum Splitter {
    Lines,
    MessageLines,
    TriG(Box<trig::Splitter>),
    Whole,
    JsonLd(json::Splitter, Contexts),
    Records(json::Splitter, Arc<Table>),
    Rows(u8, Arc<Table>),
}

/// What the splitter learned that the parser of a chunk needs.
pub(super) enum Layout {
    NQuads,
    TriG(trig::Layout),
    RdfXml,
    JsonLd(json::Layout, Contexts),
    Records(json::Layout, Arc<Table>),
    Rows(Arc<Table>),
}

impl Splitter {
    /// The splitter for a document that starts with `head`, or `None` until more of it is known.
    /// It tells the `document` what it learns.
    pub(super) fn new(head: &Head<'_>, document: &mut Document) -> Result<Option<Self>, String> {
        let splitter = match document.format {
            _ if head.is_all && head.bytes.trim_ascii().is_empty() => {
                document.warnings.push(format!("{} is empty", document.name));
                Self::Lines
            }
            Format::NQuads | Format::NTriples | Format::TriG | Format::Turtle => {
                document.is_framed = messages::is_log(head.bytes);
                match document.format {
                    Format::TriG | Format::Turtle => {
                        Self::TriG(trig::Splitter::new(document.is_framed).into())
                    }
                    _ if document.is_framed => Self::MessageLines,
                    _ => Self::Lines,
                }
            }
            Format::RdfXml => Self::Whole,
            Format::Json | Format::JsonLines | Format::JsonLd => {
                return Self::of_json(head, document);
            }
            Format::Csv | Format::Tsv => match Table::of_rows(head, document)? {
                Some((table, separator)) => Self::Rows(separator, document.take_table(table)),
                None => return Ok(None),
            },
        };
        Ok(Some(splitter))
    }

    fn of_json(head: &Head<'_>, document: &mut Document) -> Result<Option<Self>, String> {
        let has_keywords = ["\"@context\"", "\"@graph\"", "\"@id\""]
            .iter()
            .any(|word| memchr::memmem::find(head.bytes, word.as_bytes()).is_some());
        let is_linked_data =
            document.format == Format::JsonLd || has_keywords && head.options.mapping.is_none();
        // A pipe may stay silent after its first record, so a whole line is taken to be one.
        let has_line = head.bytes.trim_ascii_start().contains(&b'\n');
        let is_lines = document.format == Format::JsonLines || !head.is_full && has_line;
        let splitter = json::Splitter::new(head.bytes, is_lines, is_linked_data);
        let records = splitter
            .clone()
            .split(head.bytes, head.is_all)
            .map(|(_, layout)| layout.records)
            .unwrap_or_default();
        if records.is_empty() && !head.is_all || !has_line && !head.is_full {
            return Ok(None);
        }
        if is_linked_data {
            (document.format, document.is_framed) = (Format::JsonLd, splitter.is_framed());
            return Ok(Some(Self::JsonLd(splitter, head.options.contexts.clone())));
        }
        let table = Table::of_records(&records, head, document)?;
        Ok(Some(Self::Records(splitter, document.take_table(table))))
    }

    /// The length of the whole records at the start of `bytes`; everything, if that `is_all`.
    pub(super) fn split(&mut self, bytes: &[u8], is_all: bool) -> Option<(usize, Layout)> {
        match self {
            Self::Lines => Some((whole_lines(bytes, is_all)?, Layout::NQuads)),
            Self::MessageLines => Some((messages::whole_messages(bytes, is_all)?, Layout::NQuads)),
            Self::TriG(splitter) => {
                let (length, layout) = splitter.split(bytes, is_all)?;
                Some((length, Layout::TriG(layout)))
            }
            Self::Whole => is_all.then_some((bytes.len(), Layout::RdfXml)),
            Self::JsonLd(splitter, contexts) => {
                let (length, layout) = splitter.split(bytes, is_all)?;
                Some((length, Layout::JsonLd(layout, contexts.clone())))
            }
            Self::Records(splitter, table) => {
                let (length, layout) = splitter.split(bytes, is_all)?;
                Some((length, Layout::Records(layout, table.clone())))
            }
            Self::Rows(separator, table) => {
                Some((csv::whole_rows(bytes, *separator, is_all)?, Layout::Rows(table.clone())))
            }
        }
    }
}

impl Chunk {
    /// Hands each piece to `emit`, in order.
    pub(crate) fn parse(&self, emit: &mut impl FnMut(Piece)) {
        if self.offset == 0 {
            self.document.warnings.iter().for_each(|warning| emit(Piece::Warning(warning.clone())));
        }
        Terms::with(|terms| match &self.layout {
            Layout::NQuads => nquads::parse(self, terms, emit),
            Layout::TriG(layout) => trig::parse(self, layout, terms, emit),
            Layout::RdfXml => rdfxml::parse(self, terms, emit),
            Layout::JsonLd(layout, contexts) => jsonld::parse(self, layout, contexts, terms, emit),
            Layout::Records(layout, table) => table.parse_records(self, layout, emit),
            Layout::Rows(table) => table.parse_rows(self, emit),
        });
        if self.document.is_framed {
            emit(Piece::Boundary);
        }
    }
}

/// The length of the whole lines at the start of `bytes`; everything, if that `is_all`.
pub(super) fn whole_lines(bytes: &[u8], is_all: bool) -> Option<usize> {
    if is_all {
        return Some(bytes.len());
    }
    // A carriage return at the very end may be half of a line end.
    let last =
        memchr::memrchr(b'\n', bytes).or_else(|| memchr::memrchr(b'\r', bytes.split_last()?.1))?;
    Some(last + 1)
}

/// The number of line ends, where a text has `\n`, `\r\n` or, throughout, `\r`.
pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    match bytecount::count(bytes, b'\n') {
        0 => bytecount::count(bytes, b'\r') as u64,
        count => count as u64,
    }
}

fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
