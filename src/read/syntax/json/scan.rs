//! Finds where JSON's values end, by their brackets and quotes alone.

use std::ops::Range;

use memchr::{memchr, memchr3};

use crate::read::limits::NESTING;

/// Skips white space, commas, and the record separator of RFC 7464.
pub(super) fn skip_gaps(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..]
        .iter()
        .take_while(|byte| byte.is_ascii_whitespace() || b",\x1e".contains(byte))
        .count()
}

/// Whether the brackets go deeper than the limit anywhere.
pub(super) fn is_too_deep(text: &[u8]) -> bool {
    text.len() > NESTING
        && memchr::memchr2_iter(b'[', b'{', text).nth(NESTING).is_some()
        && scan(text, 0).1
}

/// Where the value at `start` ends, and whether it is nested too deeply.
pub(super) fn value_end(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    match bytes.get(start)? {
        b'{' | b'[' | b'"' => {
            let (end, is_too_deep) = scan(bytes, start);
            Some((end?, is_too_deep))
        }
        _ => Some((
            start + 1 + bytes[start + 1..].iter().position(|byte| b",]}\n".contains(byte))?,
            false,
        )),
    }
}

fn scan(bytes: &[u8], mut at: usize) -> (Option<usize>, bool) {
    let (mut depth, mut is_too_deep) = (0_usize, false);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => match string_end(bytes, at) {
                Some(end) => at = end,
                None => break,
            },
            _ => {}
        }
        is_too_deep |= depth > NESTING;
        if depth == 0 {
            return (Some(at), is_too_deep);
        }
    }
    (None, is_too_deep)
}

/// A string that is not closed ends with its line.
fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += 2,
            _ => return Some(at + 1),
        }
    }
}

/// The names of the members of the object at `start`, and where their values are. The last may be
/// cut off by the end of `bytes`.
pub(super) fn members(bytes: &[u8], start: usize) -> impl Iterator<Item = (&[u8], Range<usize>)> {
    let mut at = if bytes.get(start) == Some(&b'{') { start + 1 } else { bytes.len() };
    std::iter::from_fn(move || {
        let name = Some(skip_gaps(bytes, at)).filter(|&name| bytes.get(name) == Some(&b'"'))?;
        let name_end = string_end(bytes, name + 1)?;
        let value = skip_gaps(bytes, name_end + memchr(b':', &bytes[name_end..])? + 1);
        at = value_end(bytes, value).map_or(bytes.len(), |(end, _)| end);
        Some((&bytes[name + 1..name_end - 1], value..at))
    })
}
