//! Cuts one document into chunks.

use std::mem;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::unread::Unread;
use super::{Chunk, Ending, Head, Origin, Source, sniff};
use crate::model::mix;
use crate::read::dating::Dating;
use crate::read::limits::{Limit, XML_BYTES};
use crate::read::piece::Piece;
use crate::read::resources::Resources;
use crate::read::syntax::{Splitter, count_lines};
use crate::read::{Document, Format, ReadError};

const HEAD_BYTES: usize = 64 << 10;

pub(super) struct Cutter {
    document: Arc<Document>,
    splitter: Splitter,
    unread: Unread,
}

impl Cutter {
    /// Reads as much as it takes to learn the format, and how to cut it.
    pub(super) fn open(origin: &Origin, source: &Source, ordinal: u64) -> Result<Self, ReadError> {
        let mut unread = Unread::open(origin, source)?;
        unread.fill(HEAD_BYTES)?;
        let scope = scope(&mut unread, mix(source.position as u64, ordinal))?;
        let unusable = |reason| ReadError::Unusable { file: origin.name.clone(), reason };
        loop {
            let (bytes, is_all) = (&unread.bytes[..], unread.is_all);
            sniff::refuse_binary(bytes).map_err(unusable)?;
            if let Some(format) = source.format_of(origin).or_else(|| sniff::format(bytes, is_all))
            {
                let mut document = Document {
                    ordinal,
                    name: origin.name.clone(),
                    format,
                    stream: source.stream.clone(),
                    scope: scope.clone(),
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

    /// The next chunk, which is larger than `chunk_bytes` only if one record is.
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

/// A [`Document::scope`]. The contents keep its blank nodes apart from another run's, in an archive.
fn scope(unread: &mut Unread, seed: u64) -> Result<String, ReadError> {
    let mut length = unread.bytes.len();
    if unread.is_pipe {
        length = loop {
            match up_to_first_time(&unread.bytes) {
                Some(length) => break length,
                None if !unread.is_all && unread.bytes.len() < HEAD_BYTES => unread.grow()?,
                None => break unread.bytes.len().min(HEAD_BYTES),
            }
        };
    }
    Ok(format!("b{:012x}", xxh3_64_with_seed(&unread.bytes[..length], seed) >> 16))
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
