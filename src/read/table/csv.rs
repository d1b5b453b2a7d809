//! The rows of CSV and TSV.
//!
//! A general CSV library lets one stray quote swallow the rows after it. Here it costs one row.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

use crate::read::limits::TERM_BYTES;
use crate::read::rejects::REMARK;

/// A row's length in bytes, with its line end, and whether its quotes are in order.
pub(super) struct Extent {
    pub(super) length: usize,
    pub(super) is_sound: bool,
}

/// A cell without the spaces and quotes around it.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    bytes: &'a [u8],
    pub(super) is_quoted: bool,
}

impl<'a> Cell<'a> {
    pub(super) fn is_empty(self) -> bool {
        self.bytes.is_empty()
    }

    /// What is not UTF-8 is taken to be Windows-1252, in which spreadsheets save.
    #[inline]
    pub(super) fn text(self) -> Cow<'a, str> {
        let text = decode(self.bytes);
        if self.is_quoted && text.contains(['"', '\r']) {
            text.replace("\"\"", "\"").replace("\r\n", "\n").into()
        } else {
            text
        }
    }
}

#[inline]
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes)
        .map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

/// Reads the first row of `text` into `cells`. Unless the text `is_all`, one that may go on is
/// `None`.
pub(super) fn row<'a>(
    text: &'a [u8],
    separator: u8,
    is_all: bool,
    cells: &mut Vec<Cell<'a>>,
) -> Option<Extent> {
    cells.clear();
    let line = |is_sound| {
        let end = memchr2(b'\n', b'\r', text).or(is_all.then_some(text.len()))?;
        Some(Extent { length: past_line_end(text, end, is_all)?, is_sound })
    };
    if text.first()? == &b'#' && text.starts_with(REMARK.as_bytes()) {
        return line(true);
    }
    let mut at = 0;
    loop {
        let rest = &text[at..];
        let (cell, length) = match quoted(rest, separator, is_all)? {
            Quoted::Cell(bytes, length) => {
                (Cell { bytes: bytes.trim_ascii(), is_quoted: true }, length)
            }
            Quoted::Unclosed => return line(false),
            Quoted::No => {
                let length =
                    memchr3(separator, b'\n', b'\r', rest).or(is_all.then_some(rest.len()))?;
                (Cell { bytes: rest[..length].trim_ascii(), is_quoted: false }, length)
            }
        };
        cells.push(cell);
        at += length;
        if text.get(at) != Some(&separator) {
            return Some(Extent { length: past_line_end(text, at, is_all)?, is_sound: true });
        }
        at += 1;
    }
}

fn past_line_end(text: &[u8], end: usize, is_all: bool) -> Option<usize> {
    match text[end..] {
        [] | [b'\r'] if !is_all => None,
        [] => Some(end),
        [b'\r', b'\n', ..] => Some(end + 2),
        _ => Some(end + 1),
    }
}

enum Quoted<'a> {
    /// What stands between the quotes, and the length up to the separator.
    Cell(&'a [u8], usize),
    Unclosed,
    No,
}

#[inline]
fn quoted(text: &[u8], separator: u8, is_all: bool) -> Option<Quoted<'_>> {
    let spaces = |text: &[u8]| text.iter().take_while(|&&byte| byte == b' ').count();
    let start = spaces(text) + 1;
    if text.get(start - 1) != Some(&b'"') {
        return Some(Quoted::No);
    }
    let mut at = start;
    loop {
        let Some(distance) =
            memchr(b'"', &text[at..]).filter(|distance| at + distance <= TERM_BYTES)
        else {
            return (is_all || text.len() > TERM_BYTES).then_some(Quoted::Unclosed);
        };
        at += distance + 1;
        if text.get(at) == Some(&b'"') {
            at += 1;
            continue;
        }
        let (inside, end) = (&text[start..at - 1], at + spaces(&text[at..]));
        return match text.get(end) {
            None if !is_all => None,
            Some(&next) if ![separator, b'\n', b'\r'].contains(&next) => {
                // Text that only starts with a quotation, as in `"Ole" Hansen`, is taken as it is.
                let is_one_cell = memchr3(separator, b'\n', b'\r', inside).is_none();
                Some(if is_one_cell { Quoted::No } else { Quoted::Unclosed })
            }
            _ => Some(Quoted::Cell(inside, end)),
        };
    }
}

/// The length of the whole rows at the start of `text`.
pub(in crate::read) fn whole_rows(text: &[u8], separator: u8, is_all: bool) -> Option<usize> {
    if is_all || memchr(b'"', text).is_none() {
        return crate::read::syntax::whole_lines(text, is_all);
    }
    let (mut length, mut cells) = (0, Vec::new());
    while let Some(extent) = row(&text[length..], separator, false, &mut cells) {
        length += extent.length;
    }
    (length > 0).then_some(length)
}
