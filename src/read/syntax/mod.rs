//! Each format's two halves: a splitter that finds where records end, and a parser of chunks.

mod nquads;
mod statements;
mod terms;
#[cfg(test)]
mod tests;
mod trig;

use self::terms::Terms;
use super::piece::Piece;
use super::source::Chunk;
use super::{Document, Format};

/// Finds the places at which a document can be cut. It sees every byte in order, on one thread.
pub(super) enum Splitter {
    Lines,
    TriG(Box<trig::Splitter>),
}

/// What the splitter learned that the parser of a chunk needs.
pub(super) enum Layout {
    Lines,
    TriG(trig::Layout),
}

impl Splitter {
    pub(super) fn new(document: &Document) -> Self {
        match document.format {
            Format::NQuads | Format::NTriples => Self::Lines,
            Format::TriG | Format::Turtle => Self::TriG(Box::default()),
        }
    }

    /// The length of the whole records at the start of `bytes`; everything, if that `is_all`.
    pub(super) fn split(&mut self, bytes: &[u8], is_all: bool) -> Option<(usize, Layout)> {
        match self {
            Self::Lines => Some((whole_lines(bytes, is_all)?, Layout::Lines)),
            Self::TriG(splitter) => {
                splitter.split(bytes, is_all).map(|(length, layout)| (length, Layout::TriG(layout)))
            }
        }
    }
}

impl Chunk {
    /// Hands each piece to `emit`, in order.
    pub(crate) fn parse(&self, emit: &mut impl FnMut(Piece)) {
        Terms::with(|terms| match &self.layout {
            Layout::Lines => nquads::parse(self, terms, emit),
            Layout::TriG(layout) => trig::parse(self, layout, terms, emit),
        });
    }
}

fn whole_lines(bytes: &[u8], is_all: bool) -> Option<usize> {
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
    match memchr::memchr_iter(b'\n', bytes).count() {
        0 => memchr::memchr_iter(b'\r', bytes).count() as u64,
        count => count as u64,
    }
}
