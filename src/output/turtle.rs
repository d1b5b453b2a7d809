//! Terms as Turtle and N-Triples spell them.

use std::fmt::Write;

use oxrdf::vocab::xsd;

use super::Prefixes;
use crate::model::{Term, View, vocab};

/// How far a term may be shortened.
#[derive(Clone, Copy)]
pub(super) enum Spelling<'a> {
    /// Not at all.
    Ntriples,
    /// To a bare number or boolean, or a prefixed name.
    Turtle(&'a Prefixes),
}

impl Spelling<'_> {
    pub(super) fn term(self, out: &mut String, term: &Term) {
        match term.view() {
            View::Iri(iri) => self.iri(out, iri),
            View::Blank(label) => out.extend(["_:", label]),
            View::Typed { value, datatype }
                if matches!(self, Self::Turtle(_)) && is_bare(&value, datatype) =>
            {
                out.push_str(&value);
            }
            View::Typed { value, datatype } => {
                quote(out, &value);
                if datatype != xsd::STRING.as_str() {
                    out.push_str("^^");
                    self.iri(out, datatype);
                }
            }
            View::Tagged { value, language } => {
                quote(out, value);
                out.extend(["@", language]);
            }
            View::Triple(triple) => {
                out.push_str("<<( ");
                self.terms(out, triple.terms());
                out.push_str(")>>");
            }
        }
    }

    /// Writes each term with a space after it.
    pub(super) fn terms<'t>(self, out: &mut String, terms: impl IntoIterator<Item = &'t Term>) {
        for term in terms {
            self.term(out, term);
            out.push(' ');
        }
    }

    fn iri(self, out: &mut String, iri: &str) {
        let prefixes = if let Self::Turtle(prefixes) = self { prefixes } else { &[] };
        let shortest = (prefixes.iter())
            .filter_map(|(prefix, namespace)| Some((prefix, iri.strip_prefix(namespace)?)))
            .filter(|(_, local)| is_local_name(local))
            .min_by_key(|(_, local)| local.len());
        match shortest {
            Some((prefix, local)) => out.extend([prefix, ":", local]),
            None => out.extend(["<", iri, ">"]),
        }
    }
}

/// Whether the text can follow a prefix with no escapes.
fn is_local_name(text: &str) -> bool {
    !text.starts_with('-') && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
}

/// Whether Turtle reads the value alone as a literal of this datatype.
fn is_bare(value: &str, datatype: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    match datatype.strip_prefix(vocab::xsd::NAMESPACE) {
        Some("boolean") => matches!(value, "true" | "false"),
        Some("integer") => digits(unsigned),
        Some("decimal") => unsigned.split_once('.').is_some_and(|(a, b)| digits(a) && digits(b)),
        _ => false,
    }
}

fn quote(out: &mut String, text: &str) {
    let is_plain = |c: u8| (b' '..=b'~').contains(&c) & (c != b'"') & (c != b'\\');
    if text.bytes().fold(true, |all, c| all & is_plain(c)) && !super::csv::is_formula(text) {
        return out.extend(["\"", text, "\""]);
    }
    out.push('"');
    for (index, c) in text.char_indices() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            // A spreadsheet that opens TSV drops the quotes, and would then see a formula.
            '=' | '+' | '-' | '@' if index == 0 && super::csv::is_formula(text) => escape(out, c),
            _ => push_visible(out, c),
        }
    }
    out.push('"');
}

/// Writes a character, as an escape if it could move a cursor or reorder text on a terminal.
pub(super) fn push_visible(out: &mut String, c: char) {
    match c {
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => escape(out, c),
        _ if c.is_control() => escape(out, c),
        _ => out.push(c),
    }
}

fn escape(out: &mut String, c: char) {
    // Writing to a string cannot fail.
    _ = write!(out, "\\u{:04X}", u32::from(c));
}
