//! Validates IRIs.

use super::blocks::{are_within, find};

/// Whether this is an absolute IRI.
#[inline]
pub(crate) fn is_iri(text: &str) -> bool {
    is_plain(text.as_bytes()) || oxiri::Iri::parse(text).is_ok()
}

/// Whether `iri` has one of the common shapes that are sure to be valid. A full parse costs
/// several times as much.
#[inline]
fn is_plain(iri: &[u8]) -> bool {
    let has_plain_start = match iri {
        // A colon or an at sign before the path must be in the right place.
        [b'h', b't', b't', b'p', b':', b'/', b'/', rest @ ..]
        | [b'h', b't', b't', b'p', b's', b':', b'/', b'/', rest @ ..] => {
            find(rest, *b"/:@").is_some_and(|end| rest[end] == b'/')
        }
        [b'u', b'r', b'n', b':', first, ..] => *first != b'/',
        _ => false,
    };
    if !has_plain_start {
        return false;
    }
    let mut padded = [b'a'; 16];
    let last = iri.last_chunk().unwrap_or_else(|| {
        padded[..iri.len()].copy_from_slice(iri);
        &padded
    });
    let blocks = iri.as_chunks::<16>().0;
    if are_within(last, ORDINARY) && blocks.iter().all(|block| are_within(block, ORDINARY)) {
        return true;
    }
    has_plain_marks(iri, last)
}

/// The same for an IRI with a plain start, and perhaps a fragment or escapes.
#[inline(never)]
fn has_plain_marks(iri: &[u8], last: &[u8; 16]) -> bool {
    let is_allowed = |block| {
        are_within(
            block,
            [ORDINARY[0], ORDINARY[1], ORDINARY[2], ORDINARY[3], ORDINARY[4], (b'#', b'%')],
        )
    };
    let is_escape = |at: usize| {
        iri.get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    iri.as_chunks::<16>().0.iter().chain([last]).all(is_allowed)
        && memchr::memchr_iter(b'#', iri).count() < 2
        && memchr::memchr_iter(b'%', iri).all(is_escape)
}

/// The bytes that may stand anywhere in a path, a query or a fragment.
const ORDINARY: [(u8, u8); 5] =
    [(b'&', b';'), (b'?', b'Z'), (b'a', b'z'), (b'_', b'_'), (b'=', b'=')];
