//! Cells of SPARQL's CSV format, made safe for spreadsheets.

use std::borrow::Cow;

use crate::model::{Term, View};

pub(super) fn cell(out: &mut String, term: &Term) {
    let text = term.as_iri().map_or_else(|| plain(term), Cow::Borrowed);
    let guard = if is_formula(&text) && term.as_duration().is_none() { "'" } else { "" };
    if needs_quotes(text.as_bytes()) {
        out.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        out.extend([guard, &text]);
    }
}

/// A term with no brackets, quotes, datatype or language.
pub(super) fn plain(term: &Term) -> Cow<'_, str> {
    match term.view() {
        View::Iri(text) | View::Tagged { value: text, .. } => text.into(),
        View::Typed { value, .. } => value,
        View::Blank(_) | View::Triple(_) => term.to_string().into(),
    }
}

/// Whether a spreadsheet would evaluate the text as something other than a number.
#[inline]
pub(super) fn is_formula(text: &str) -> bool {
    matches!(text.as_bytes().trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', _, ..])
        && text.parse::<f64>().is_err()
}

/// Semicolons and tabs count too, since some spreadsheets split at them.
#[inline]
fn needs_quotes(text: &[u8]) -> bool {
    // With no early exit the test of a block compiles to a few vector instructions.
    let special = |block: &[u8]| {
        block.iter().fold(false, |any, &c| any | (c == b',') | (c == b';') | (c == b'"') | (c < 32))
    };
    match text.last_chunk::<16>() {
        Some(last) => special(last) || text.as_chunks::<16>().0.iter().any(|block| special(block)),
        None => special(text),
    }
}
