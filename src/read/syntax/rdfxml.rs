//! RDF/XML, which cannot be cut, so that each document is one chunk.

use hashbrown::HashMap;
use memchr::memchr;
use oxrdfxml::RdfXmlParser;

use super::quads::Labels;
use super::terms::Terms;
use super::{BASE, count_lines};
use crate::read::limits::{FREELY_UNPACKED_BYTES, Limit, NESTING};
use crate::read::piece::{Note, Piece};
use crate::read::source::Chunk;

pub(super) fn parse(chunk: &Chunk, terms: &mut Terms, emit: &mut impl FnMut(Piece)) {
    let (document, bytes) = (&chunk.document, &chunk.bytes[..]);
    if expanded_size(bytes) > (FREELY_UNPACKED_BYTES as usize / 4).max(8 * bytes.len()) {
        return emit(Piece::Rejected(document.reject(1, Limit::Entities, bytes).into()));
    }
    if is_too_deep(bytes) {
        return emit(Piece::Rejected(document.reject(1, Limit::Nesting, bytes).into()));
    }
    let mut labels = Labels::new(&document.scope, 0, bytes);
    let mut parser =
        RdfXmlParser::new().lenient().with_base_iri(BASE).unwrap_or_default().for_slice(bytes);
    let (mut line, mut counted) = (chunk.line, 0);
    while let Some(triple) = parser.next() {
        let (start, end) =
            (counted, (parser.buffer_position() as usize).clamp(counted, bytes.len()));
        line += count_lines(&bytes[start..end]);
        counted = end;
        match triple.map(|triple| terms.triple(triple.as_ref(), &mut labels)) {
            Ok(Ok(triple)) => emit(Piece::Note(Note { line, triple })),
            Ok(Err(reason)) => {
                emit(Piece::Rejected(document.reject(line, reason, &bytes[start..end]).into()))
            }
            Err(error) => {
                let reason = format!("{error}; XML cannot be read past a mistake");
                return emit(Piece::Rejected(document.reject(line, reason, bytes).into()));
            }
        }
    }
}

/// Whether elements nest past the limit, where the parser's time grows with the square of the depth.
fn is_too_deep(bytes: &[u8]) -> bool {
    let mut depth = 0_usize;
    memchr::memchr2_iter(b'<', b'/', bytes).any(|at| {
        match bytes[at..] {
            [b'<', b'/', ..] | [b'/', b'>', ..] => depth = depth.saturating_sub(1),
            [b'<', b'!' | b'?', ..] | [b'/', ..] => {}
            _ => depth += 1,
        }
        // A level of RDF takes two elements, a node and a property.
        depth > 2 * NESTING
    })
}

/// How large the document is with its entities written out. Nested ones can make that gigabytes.
fn expanded_size(bytes: &[u8]) -> usize {
    let mut sizes = HashMap::<&[u8], usize>::new();
    let size = |text: &[u8], sizes: &HashMap<&[u8], usize>| {
        let names = text
            .split(|&byte| byte == b'&')
            .skip(1)
            .filter_map(|rest| rest.split(|&byte| byte == b';').next());
        names
            .filter_map(|name| sizes.get(name))
            .fold(text.len(), |sum, size| sum.saturating_add(*size))
    };
    for start in memchr::memmem::find_iter(bytes, b"!ENTITY") {
        let rest = &bytes[start..];
        let declaration = &rest[..memchr(b'<', rest).unwrap_or(rest.len())];
        let name = declaration["!ENTITY".len()..]
            .split(|byte| byte.is_ascii_whitespace() || *byte == b'%')
            .find(|word| !word.is_empty());
        // One name may be declared again, in terms of its earlier self.
        sizes.extend(name.map(|name| {
            (name, size(declaration, &sizes).max(sizes.get(name).copied().unwrap_or(0)))
        }));
    }
    if sizes.is_empty() { bytes.len() } else { size(bytes, &sizes) }
}
