//! From inputs to chunks of whole records.

mod bytes;
mod input;

use std::io::{self, Read};
use std::sync::Arc;
use std::{mem, vec};

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::bytes::Progress;
pub use self::input::Input;
pub(crate) use self::input::Origin;
use super::dating::Dating;
use super::limits::{Limit, RECORD_BYTES};
use super::syntax::{Layout, Splitter};
use super::{Document, Format, Options, ReadError};
use crate::model::{Term, mix};

/// The start of a document, from which its format and the scope of its blank nodes are taken.
const HEAD_BYTES: usize = 64 << 10;
/// What a full pipe holds on Linux.
const PIPE_BYTES: usize = 64 << 10;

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
    pub(crate) chunk_bytes: usize,
    pub(crate) progress: Progress,
}

impl Source {
    pub(crate) fn is_pipe(&self) -> bool {
        self.origins.iter().any(|origin| origin.size.is_none())
    }

    /// Whether the names of the files leave room for named graphs in all of them.
    pub(crate) fn may_have_graphs(&self) -> bool {
        self.origins.iter().filter_map(|origin| self.format_of(origin)).all(Format::has_graphs)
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

/// The bytes of a document that are not in a chunk yet.
struct Unread {
    name: Arc<str>,
    reader: Box<dyn Read + Send>,
    is_pipe: bool,
    bytes: Vec<u8>,
    is_all: bool,
    line: u64,
    offset: u64,
}

impl Unread {
    /// Reads until `wanted` bytes are at hand, or a pipe has no more for now.
    fn fill(&mut self, wanted: usize) -> Result<(), ReadError> {
        self.try_fill(wanted).map_err(|cause| match cause.downcast::<Limit>() {
            Ok(limit) => self.refuse(limit),
            Err(cause) => ReadError::Io { file: self.name.clone(), cause },
        })
    }

    fn try_fill(&mut self, wanted: usize) -> io::Result<()> {
        while !self.is_all && self.bytes.len() < wanted {
            let held = self.bytes.len();
            if self.is_pipe {
                self.bytes.resize(held + PIPE_BYTES, 0);
                let count = self.reader.read(&mut self.bytes[held..])?;
                self.bytes.truncate(held + count);
                self.is_all = count == 0;
                if count < PIPE_BYTES || held < PIPE_BYTES {
                    break;
                }
            } else {
                self.bytes.reserve_exact(wanted - held);
                (&mut self.reader).take((wanted - held) as u64).read_to_end(&mut self.bytes)?;
                self.is_all = self.bytes.len() < wanted;
            }
        }
        Ok(())
    }

    /// Reads on because the bytes at hand are not enough. Doubling keeps all rescans linear.
    fn grow(&mut self) -> Result<(), ReadError> {
        if self.bytes.len() > RECORD_BYTES {
            return Err(self.refuse(Limit::Record));
        }
        self.fill((2 * self.bytes.len()).clamp(1, RECORD_BYTES + 1))
    }

    fn refuse(&self, limit: Limit) -> ReadError {
        ReadError::Limit { file: self.name.clone(), line: self.line, limit }
    }
}

/// Cuts one document.
struct Cutter {
    document: Arc<Document>,
    splitter: Splitter,
    unread: Unread,
}

impl Cutter {
    fn open(origin: &Origin, source: &Source, ordinal: u64) -> Result<Self, ReadError> {
        let name = origin.name.clone();
        let reader = bytes::open(origin, &source.progress)
            .map_err(|cause| ReadError::Io { file: name.clone(), cause })?;
        let is_pipe = origin.size.is_none();
        let mut unread =
            Unread { name, reader, is_pipe, bytes: Vec::new(), is_all: false, line: 1, offset: 0 };
        unread.fill(HEAD_BYTES)?;
        // A file's contents keep its blank nodes apart from another run's, in an archive.
        let head = if is_pipe { &[][..] } else { &unread.bytes };
        let scope = xxh3_64_with_seed(head, mix(source.position as u64, ordinal)) >> 16;
        let format = loop {
            match source.format_of(origin).or_else(|| Format::sniff(&unread.bytes, unread.is_all)) {
                Some(format) => break format,
                None => unread.grow()?,
            }
        };
        let document = Document {
            ordinal,
            name: origin.name.clone(),
            format,
            stream: source.stream.clone(),
            scope: format!("b{scope:012x}"),
            dating: Dating::new(&source.options),
        };
        Ok(Self { splitter: Splitter::new(&document), document: Arc::new(document), unread })
    }

    fn cut(&mut self, chunk_bytes: usize) -> Result<Chunk, ReadError> {
        let unread = &mut self.unread;
        if !unread.is_pipe {
            unread.fill(chunk_bytes)?;
        }
        // More than a chunk is at hand only if chunks are smaller than the head.
        let mut window = chunk_bytes;
        let (length, layout) = loop {
            let visible = &unread.bytes[..window.min(unread.bytes.len())];
            let sees_all = visible.len() == unread.bytes.len();
            match self.splitter.split(visible, unread.is_all && sees_all) {
                Some(cut) => break cut,
                None if sees_all => unread.grow()?,
                None => {}
            }
            window = window.saturating_mul(2);
        };
        let mut rest = Vec::with_capacity(if unread.is_pipe { 0 } else { chunk_bytes });
        rest.extend_from_slice(&unread.bytes[length..]);
        let mut bytes = mem::replace(&mut unread.bytes, rest);
        bytes.truncate(length);
        let ending = match unread.bytes.trim_ascii_start() {
            [] if unread.is_all => Ending::End,
            [] => Ending::Pause,
            _ => Ending::MidRecord,
        };
        let (line, offset) = (unread.line, unread.offset);
        unread.line += super::syntax::count_lines(&bytes);
        unread.offset += length as u64;
        Ok(Chunk { document: self.document.clone(), bytes, layout, line, offset, ending })
    }
}
