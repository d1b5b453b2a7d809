//! Splits a line of N-Quads into its terms, without copying or validating them.
//!
//! Each function takes the text that is left, and returns a part with the text after it, or `None`
//! where the line is not of a common shape.

use std::borrow::Cow;

use crate::model::blocks::{find, strip};

#[derive(Clone, Copy)]
pub(super) enum Object<'a> {
    Iri(&'a str),
    Blank(&'a str),
    String(Quoted<'a>),
    Typed(Quoted<'a>, &'a str),
    Tagged(Quoted<'a>, &'a str),
}

/// What stands between quotes.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    text: &'a str,
    has_escapes: bool,
}

/// What follows an object: a graph's name as [`resource`] gives it, or nothing, and the line's end.
#[inline(always)]
pub(super) fn ending<'a>(text: &'a str, likely_graph: &'a str) -> Option<(&'a str, &'a str)> {
    let text = skip_space(text);
    let (graph, rest) = match text.as_bytes() {
        [b'.', ..] => ("", text.as_bytes()),
        bytes if let Some(rest) = strip(bytes, likely_graph.as_bytes()) => (likely_graph, rest),
        _ => resource(text).map(|(graph, rest)| (graph, rest.as_bytes()))?,
    };
    let ([b'.', b'\n', rest @ ..] | [b'.', b'\r', b'\n', rest @ ..]) = rest else { return None };
    Some((graph, text.get(text.len() - rest.len()..)?))
}

#[inline(always)]
pub(super) fn skip_space(text: &str) -> &str {
    match text.as_bytes() {
        [b' ' | b'\t', ..] => &text[1..],
        _ => text,
    }
}

/// An IRI or a blank node, with its punctuation and the space after it, without which one label
/// could be taken for the start of another.
#[inline(always)]
pub(super) fn resource(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = iri(text).or_else(|| label(text))?;
    matches!(rest.as_bytes(), [b' ' | b'\t', ..])
        .then(|| text.split_at(text.len() - rest.len() + 1))
}

#[inline(always)]
pub(super) fn iri(text: &str) -> Option<(&str, &str)> {
    let [b'<', inside @ ..] = text.as_bytes() else { return None };
    let end = find(inside, *b">\n").filter(|&end| inside[end] == b'>')? + 1;
    Some((text.get(1..end)?, text.get(end + 1..)?))
}

pub(super) fn label(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = word(text.strip_prefix("_:")?, b'_')?;
    (rest.starts_with([' ', '\t']) && !label.starts_with('-')).then_some((label, rest))
}

/// One or more ASCII letters, digits, hyphens and `mark`s.
fn word(text: &str, mark: u8) -> Option<(&str, &str)> {
    let end = text
        .bytes()
        .position(|byte| !byte.is_ascii_alphanumeric() && byte != b'-' && byte != mark)?;
    (end > 0).then(|| text.split_at(end))
}

#[inline(always)]
pub(super) fn object(text: &str) -> Option<(Object<'_>, &str)> {
    Some(match text.as_bytes().first()? {
        b'<' => iri(text).map(|(iri, rest)| (Object::Iri(iri), rest))?,
        b'"' => {
            let (value, rest) = quoted(&text[1..])?;
            match rest.as_bytes() {
                [b'^', b'^', ..] => {
                    iri(&rest[2..]).map(|(iri, rest)| (Object::Typed(value, iri), rest))?
                }
                _ => untyped(value, rest)?,
            }
        }
        _ => label(text).map(|(label, rest)| (Object::Blank(label), rest))?,
    })
}

/// A string, with the language tag that `rest` may start with.
#[inline(always)]
pub(super) fn untyped<'a>(value: Quoted<'a>, rest: &'a str) -> Option<(Object<'a>, &'a str)> {
    match rest.strip_prefix('@') {
        Some(rest) => word(rest, b'-').map(|(tag, rest)| (Object::Tagged(value, tag), rest)),
        None => Some((Object::String(value), rest)),
    }
}

/// A string whose opening quote has been read.
#[inline(always)]
pub(super) fn quoted(text: &str) -> Option<(Quoted<'_>, &str)> {
    let (bytes, mut end, mut has_escapes) = (text.as_bytes(), 0, false);
    loop {
        end += find(bytes.get(end..)?, *b"\"\\\n\r")?;
        match bytes[end..] {
            [b'"', ..] => break,
            [b'\\', b' '..=b'~', ..] => (end, has_escapes) = (end + 2, true),
            _ => return None,
        }
    }
    Some((Quoted { text: &text[..end], has_escapes }, &text[end + 1..]))
}

impl<'a> Quoted<'a> {
    #[inline(always)]
    pub(super) fn unescaped(self) -> Option<Cow<'a, str>> {
        if self.has_escapes {
            unescape(self.text).map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(self.text))
        }
    }
}

fn unescape(mut text: &str) -> Option<String> {
    let mut value = String::with_capacity(text.len());
    while let Some((plain, rest)) = text.split_once('\\') {
        let (character, length) = match rest.as_bytes() {
            [b'n', ..] => ('\n', 1),
            [b'r', ..] => ('\r', 1),
            [b't', ..] => ('\t', 1),
            [mark @ (b'"' | b'\\'), ..] => (char::from(*mark), 1),
            [b'u', first, ..] if first.is_ascii_hexdigit() => {
                (char::from_u32(u32::from_str_radix(rest.get(1..5)?, 16).ok()?)?, 5)
            }
            _ => return None,
        };
        value.push_str(plain);
        value.push(character);
        text = &rest[length..];
    }
    Some(value + text)
}
