//! Splits a line of N-Quads into its terms, without copying or validating them.
//!
//! Each function takes the text that is left, and returns a part with the text after it, or `None`
//! where the line is not of a common shape.

use std::borrow::Cow;

use crate::model::blocks::{find, strip};
use crate::read::limits::TERM_BYTES;

/// The subject and graph of the line before, which the next one mostly repeats. Each is spelled
/// with the space after it, without which one label could be taken for the start of another.
#[derive(Clone, Copy, Default)]
pub(super) struct Previous<'a> {
    pub(super) subject: &'a str,
    /// Empty for the default graph.
    pub(super) graph: &'a str,
}

pub(super) struct Line<'a> {
    /// Spelled as in [`Previous`].
    pub(super) subject: &'a str,
    pub(super) continues_subject: bool,
    /// `None` if it is the expected one.
    pub(super) predicate: Option<&'a str>,
    pub(super) object: Object<'a>,
    pub(super) graph: &'a str,
    pub(super) continues_graph: bool,
    /// With the line end.
    pub(super) length: usize,
}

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

impl<'a> Line<'a> {
    #[inline(always)]
    pub(super) fn scan(
        text: &'a str,
        previous: Previous<'a>,
        expected_predicate: &[u8],
    ) -> Option<Self> {
        // What repeats is passed over as bytes, which need no check for the start of a character.
        let (after, graph_before) =
            (|rest: &[u8]| text.get(text.len() - rest.len()..), previous.graph);
        let repeated = strip(text.as_bytes(), previous.subject.as_bytes());
        let (subject, rest) = match repeated {
            Some(rest) => (previous.subject, rest),
            None => resource(text).map(|(subject, rest)| (subject, rest.as_bytes()))?,
        };
        let (predicate, rest) = match strip(rest, expected_predicate) {
            Some(rest) => (None, after(rest)?),
            None => iri(after(rest)?).map(|(iri, rest)| (Some(iri), skip_space(rest)))?,
        };
        let (object, rest) = object(rest)?;
        let rest = match rest.as_bytes() {
            [b' ' | b'\t', rest @ ..] | rest => rest,
        };
        let (graph, continues_graph, rest) = match strip(rest, graph_before.as_bytes()) {
            Some(rest) => (graph_before, true, rest),
            None if rest.starts_with(b".") => ("", false, rest),
            None => resource(after(rest)?).map(|(graph, rest)| (graph, false, rest.as_bytes()))?,
        };
        let ending = match rest {
            [b'.', b'\n', ..] => 2,
            [b'.', b'\r', b'\n', ..] => 3,
            _ => return None,
        };
        let continues_subject = repeated.is_some();
        let length = text.len() - rest.len() + ending;
        (length <= TERM_BYTES).then_some(Self {
            subject,
            continues_subject,
            predicate,
            object,
            graph,
            continues_graph,
            length,
        })
    }
}

#[inline(always)]
fn skip_space(text: &str) -> &str {
    match text.as_bytes() {
        [b' ' | b'\t', ..] => &text[1..],
        _ => text,
    }
}

/// An IRI or a blank node, with its punctuation and the space after it.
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
fn object(text: &str) -> Option<(Object<'_>, &str)> {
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
