//! Cuts one document into chunks.

use std::cell::Cell;
use std::io::{self, Read};
use std::mem;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{CHUNK_BYTES, Chunk, Ending, Head, Origin, Source, bytes};
use crate::model::mix;
use crate::read::dating::Dating;
use crate::read::limits::{Limit, RECORD_BYTES, XML_BYTES};
use crate::read::piece::Piece;
use crate::read::resources::Resources;
use crate::read::syntax::{Splitter, count_lines};
use crate::read::{Document, Format, ReadError};

const HEAD_BYTES: usize = 64 << 10;
/// What a full pipe holds on Linux.
const PIPE_BYTES: usize = 64 << 10;

thread_local! {
    /// The buffer of the thread's last chunk: it is still in the cache, and needs no clearing.
    pub(super) static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if self.bytes.capacity() <= 2 * CHUNK_BYTES {
            SPARE.set(mem::take(&mut self.bytes));
        }
    }
}

pub(super) struct Cutter {
    document: Arc<Document>,
    splitter: Splitter,
    unread: Unread,
}

/// How much of a pipe is sure to be there by its first event, however it trickles in: up to the end
/// of the first word, IRIs apart, with as many digits as a date.
fn up_to_first_time(bytes: &[u8]) -> Option<usize> {
    let (mut digits, mut is_in_iri) = (0, false);
    bytes.iter().position(|&byte| {
        let ends_time = digits >= 8 && !byte.is_ascii_digit() && !b"-/:.T".contains(&byte);
        is_in_iri = byte == b'<' || is_in_iri && byte != b'>' && !byte.is_ascii_whitespace();
        digits = match byte {
            b'0'..=b'9' if !is_in_iri => digits + 1,
            b'-' | b'/' | b':' | b'.' | b'T' => digits,
            _ => 0,
        };
        ends_time
    })
}

impl Cutter {
    pub(super) fn open(origin: &Origin, source: &Source, ordinal: u64) -> Result<Self, ReadError> {
        let mut unread = Unread::open(origin, source)?;
        unread.fill(HEAD_BYTES)?;
        // Its contents keep an input's blank nodes apart from another run's, in an archive.
        let length = loop {
            match up_to_first_time(&unread.bytes) {
                Some(length) if unread.is_pipe => break length,
                None if unread.is_pipe && !unread.is_all && unread.bytes.len() < HEAD_BYTES => {
                    unread.grow()?
                }
                _ => {
                    break unread.bytes.len().min(if unread.is_pipe {
                        HEAD_BYTES
                    } else {
                        usize::MAX
                    });
                }
            }
        };
        let contents = &unread.bytes[..length];
        let scope = xxh3_64_with_seed(contents, mix(source.position as u64, ordinal)) >> 16;
        let unusable = |reason| ReadError::Unusable { file: origin.name.clone(), reason };
        loop {
            let (bytes, is_all) = (&unread.bytes[..], unread.is_all);
            Format::refuse_binary(bytes).map_err(unusable)?;
            if let Some(format) = source.format_of(origin).or_else(|| Format::sniff(bytes, is_all))
            {
                let mut document = Document {
                    ordinal,
                    name: origin.name.clone(),
                    format,
                    stream: source.stream.clone(),
                    scope: format!("b{scope:012x}"),
                    dating: Dating::new(&source.options),
                    is_framed: false,
                    warnings: origin.warning.iter().cloned().collect(),
                    starter: None,
                };
                let is_full = is_all || bytes.len() >= HEAD_BYTES;
                let head = Head {
                    bytes,
                    is_all,
                    is_full,
                    options: &source.options,
                    writes_starter: source.writes_starter,
                    origin,
                };
                if let Some(splitter) = Splitter::new(&head, &mut document).map_err(unusable)? {
                    let document = with_timestamp_path(document, &head);
                    if format == Format::RdfXml {
                        unread.limit = (XML_BYTES, Limit::Xml);
                    }
                    return Ok(Self { document, splitter, unread });
                }
            }
            unread.grow()?;
        }
    }

    /// The document and its first bytes, if it can be cut at any line.
    #[cfg(feature = "cluster")]
    pub(super) fn as_lines(&self) -> Option<(&Arc<Document>, &[u8])> {
        let is_lines = matches!(self.splitter, Splitter::Lines);
        is_lines.then_some((&self.document, &self.unread.bytes))
    }

    pub(super) fn cut(&mut self, chunk_bytes: usize) -> Result<Chunk, ReadError> {
        let unread = &mut self.unread;
        if !unread.is_pipe {
            unread.fill(chunk_bytes)?;
        }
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
        let rest = unread.bytes.split_off(length);
        let bytes = mem::replace(&mut unread.bytes, rest);
        let ending = match unread.bytes.trim_ascii_start() {
            [] if unread.is_all => Ending::End,
            [] => Ending::Pause,
            _ => Ending::MidRecord,
        };
        let (line, offset) = (unread.line, unread.offset);
        unread.line += count_lines(&bytes);
        unread.offset += length as u64;
        Ok(Chunk { document: self.document.clone(), bytes, layout, line, offset, ending })
    }
}

/// Messages are read apart from each other, so an `ldes:timestampPath` in the first ones must be
/// known beforehand.
fn with_timestamp_path(document: Document, head: &Head<'_>) -> Arc<Document> {
    let document = Arc::new(document);
    let find = || {
        memchr::memmem::find(head.bytes, b"timestampPath").filter(|_| document.is_framed)?;
        let mut splitter = Splitter::new(head, &mut Document::clone(&document)).ok()??;
        let (length, layout) = splitter.split(head.bytes, head.is_all)?;
        let bytes = head.bytes[..length].into();
        let chunk = Chunk {
            document: document.clone(),
            bytes,
            layout,
            line: 1,
            offset: 0,
            ending: Ending::End,
        };
        let mut notes = Vec::new();
        chunk.parse(&mut |piece| notes.extend(Piece::into_note(piece)));
        let mut resources = Resources::new(document.clone());
        resources.describe(notes).ok()?;
        resources.follow_timestamp_path().ok()?
    };
    document.dated_by(find().as_ref())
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
    /// The most bytes that one record may have.
    limit: (usize, Limit),
}

impl Unread {
    fn open(origin: &Origin, source: &Source) -> Result<Self, ReadError> {
        let name = origin.name.clone();
        let reader = bytes::open(origin, &source.progress)
            .map_err(|cause| ReadError::Io { file: name.clone(), cause })?;
        let (is_pipe, limit) = (origin.size.is_none(), (RECORD_BYTES, Limit::Record));
        Ok(Self {
            name,
            reader,
            is_pipe,
            bytes: Vec::new(),
            is_all: false,
            line: 1,
            offset: 0,
            limit,
        })
    }

    /// Reads until `wanted` bytes are at hand, or a pipe has no more for now.
    fn fill(&mut self, wanted: usize) -> Result<(), ReadError> {
        self.try_fill(wanted).map_err(|cause| match cause.downcast::<Limit>() {
            Ok(limit) => self.refuse(limit),
            Err(cause) => ReadError::Io { file: self.name.clone(), cause },
        })
    }

    fn try_fill(&mut self, wanted: usize) -> io::Result<()> {
        let mut held = self.bytes.len();
        if self.is_all || held >= wanted {
            return Ok(());
        }
        if self.is_pipe {
            // Its bytes may trickle in, so the room for them is made a little at a time.
            loop {
                self.bytes.resize(held + PIPE_BYTES, 0);
                let count = self.reader.read(&mut self.bytes[held..])?;
                (held, self.is_all) = (held + count, count == 0);
                if count < PIPE_BYTES || held <= PIPE_BYTES || held >= wanted {
                    break;
                }
            }
        } else {
            let mut buffer = SPARE.take();
            buffer.resize(wanted, 0);
            buffer[..held].copy_from_slice(&self.bytes);
            self.bytes = buffer;
            while held < wanted && !self.is_all {
                let count = self.reader.read(&mut self.bytes[held..])?;
                (held, self.is_all) = (held + count, count == 0);
            }
        }
        self.bytes.truncate(held);
        Ok(())
    }

    /// Reads on because the bytes at hand are not enough. Doubling keeps all rescans linear.
    fn grow(&mut self) -> Result<(), ReadError> {
        let (most, limit) = self.limit;
        if self.bytes.len() > most {
            return Err(self.refuse(limit));
        }
        self.fill((2 * self.bytes.len()).clamp(1, most + 1))
    }

    fn refuse(&self, limit: Limit) -> ReadError {
        ReadError::Limit { file: self.name.clone(), line: self.line, limit }
    }
}

#[cfg(test)]
mod tests {
    use super::up_to_first_time;

    #[test]
    fn a_pipe_is_known_by_its_start_up_to_its_first_time() {
        let start = r#"<urn:20260101123> <urn:at> "2026-01-01T10:00:00.5"#;
        assert_eq!(up_to_first_time(format!("{start}Z\" .").as_bytes()), Some(start.len()));
        assert_eq!(up_to_first_time(start.as_bytes()), None);
        assert_eq!(up_to_first_time(b"time,value\n1767225602000,1\n"), Some(24));
    }
}
