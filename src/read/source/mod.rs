//! From inputs to chunks of whole records.

mod bytes;
mod cutter;
#[cfg(feature = "fetch")]
mod download;
mod input;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "cluster")]
mod ranges;
mod sniff;
#[cfg(feature = "cluster")]
mod stripes;
mod unread;

use std::io::Read;
use std::sync::Arc;
use std::{mem, vec};

pub use self::bytes::Progress;
use self::cutter::Cutter;
pub use self::input::Input;
pub(crate) use self::input::Origin;
#[cfg(feature = "kafka")]
pub(crate) use self::kafka::{Messages, partitions};
#[cfg(feature = "cluster")]
pub(crate) use self::{
    ranges::Ranges,
    stripes::{Deal, Seat, Stripe, rank},
};
use super::syntax::Layout;
use super::{Document, Format, Options, ReadError};
use crate::model::{Term, vocab};

/// The bytes in a chunk: few enough to stay in a core's cache, and enough to be worth a job.
pub(crate) const CHUNK_BYTES: usize = 1 << 20;

/// Whole records of one document, which can be parsed apart from all others.
pub(crate) struct Chunk {
    pub(crate) document: Arc<Document>,
    pub(super) bytes: Vec<u8>,
    pub(super) layout: Layout,
    /// The number of its first line.
    pub(super) line: u64,
    /// Its place in the unpacked document.
    pub(super) offset: u64,
    pub(crate) ending: Ending,
}

impl Chunk {
    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// What is known to come after a chunk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The start of another record.
    MidRecord,
    /// Nothing so far.
    Pause,
    /// The end of the document.
    End,
}

/// The start of a document, from which it is learned how to read the rest.
pub(super) struct Head<'a> {
    pub(super) bytes: &'a [u8],
    /// Whether this is the whole document.
    pub(super) is_all: bool,
    /// Whether it is as long as a head gets. A pipe's may be a single line.
    pub(super) is_full: bool,
    pub(super) options: &'a Options,
    pub(super) writes_starter: bool,
    origin: &'a Origin,
}

impl Head<'_> {
    /// The document from its start again, unless it is a pipe.
    pub(super) fn reopen(&self) -> Option<impl Read + use<>> {
        self.origin.size.and_then(|_| bytes::open(self.origin, &Progress::default()).ok())
    }
}

/// The documents of one input, and how to read them.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) origins: Vec<Origin>,
    /// The input's place on the command line.
    pub(crate) position: usize,
    /// How many inputs there are, which share the memory for reading ahead and sorting.
    pub(crate) peers: usize,
    pub(crate) stream: Term,
    pub(crate) options: Options,
    /// Whether a table with no mapping is read by one that is written for it.
    pub(crate) writes_starter: bool,
    pub(crate) chunk_bytes: usize,
    pub(crate) progress: Progress,
}

impl Source {
    /// The source of an input that is read alone.
    pub(crate) fn new(input: &Input, options: &Options) -> Result<Self, ReadError> {
        let mapping = input.mapping.clone().or_else(|| options.mapping.clone());
        Ok(Self {
            origins: input.origins()?,
            position: 0,
            peers: 1,
            stream: input.stream.as_ref().unwrap_or(&vocab::fyke::INPUT).pin(),
            options: Options { mapping, ..options.clone() },
            writes_starter: false,
            chunk_bytes: CHUNK_BYTES,
            progress: Progress::default(),
        })
    }

    pub(crate) fn is_pipe(&self) -> bool {
        self.origins.iter().any(|origin| origin.size.is_none())
    }

    /// Whether its documents are the partitions of a topic.
    pub(crate) fn is_topic(&self) -> bool {
        self.origins.iter().any(|origin| origin.partition.is_some())
    }

    /// A source for each partition, since they are read side by side; or else this one.
    pub(crate) fn partitions(mut self) -> Vec<Self> {
        if !self.is_topic() {
            return vec![self];
        }
        let origins = mem::take(&mut self.origins).into_iter();
        origins.map(|origin| Self { origins: vec![origin], ..self.clone() }).collect()
    }

    /// Whether some file is in a format with no graphs, so that its events may lie all over it.
    pub(crate) fn has_plain_triples(&self) -> bool {
        self.origins.iter().filter_map(|origin| self.format_of(origin)).any(Format::is_triples)
    }

    fn format_of(&self, origin: &Origin) -> Option<Format> {
        self.options.format.or(origin.format)
    }

    pub(crate) fn chunks(&self) -> Chunks {
        let mut source = self.clone();
        Chunks {
            waiting: mem::take(&mut source.origins).into_iter(),
            source,
            opened: 0,
            open: None,
        }
    }
}

/// The chunks of a source's documents, in order. It ends after an error.
pub(crate) struct Chunks {
    source: Source,
    waiting: vec::IntoIter<Origin>,
    opened: u64,
    open: Option<Cutter>,
}

impl Chunks {
    fn advance(&mut self) -> Result<Option<Chunk>, ReadError> {
        let mut cutter = match self.open.take() {
            Some(cutter) => cutter,
            None => {
                let Some(origin) = self.waiting.next() else { return Ok(None) };
                self.opened += 1;
                Cutter::open(&origin, &self.source, self.opened)?
            }
        };
        let chunk = cutter.cut(self.source.chunk_bytes)?;
        self.open = (chunk.ending != Ending::End).then_some(cutter);
        Ok(Some(chunk))
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().inspect_err(|_| self.waiting = vec::IntoIter::default()).transpose()
    }
}
