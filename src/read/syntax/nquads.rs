//! The N-Quads scanner. It reads lines of the common shapes in place, and hands any other line,
//! which includes every wrong one, to `oxttl`.

use std::borrow::Cow;
use std::mem;

use memchr::{memchr, memchr2, memmem};
use oxrdf::Literal;

use super::messages;
use super::quads::{Labels, graph_name};
use super::terms::{Invalid, Terms, check_size};
use crate::model::{Term, Triple};
use crate::read::limits::{Limit, NESTING};
use crate::read::piece::{Block, Note, Piece};
use crate::read::source::Chunk;

pub(super) fn parse(chunk: &Chunk, terms: &mut Terms, emit: &mut impl FnMut(Piece)) {
    let document = &*chunk.document;
    let mut scanner =
        Scanner { terms, scope: document.scope_at(chunk.offset), subject: None, graph: None };
    let mut blocks = Blocks { open: None, usual_size: 4, emit };
    let (mut rest, mut line) = (&chunk.bytes[..], chunk.line);
    // The part of `rest` that is known to be UTF-8.
    let mut text = "";
    while !rest.is_empty() {
        if text.is_empty() {
            text = valid_start(rest);
        }
        let length = match scanner.line(text) {
            Some((triple, in_graph, after)) => {
                let graph = scanner.graph.as_ref().filter(|_| in_graph).map(|seen| &seen.term);
                blocks.add(line, triple, graph);
                text.len() - after.len()
            }
            None => {
                let length = line_length(rest);
                match parse_in_full(&rest[..length], &scanner.scope, scanner.terms) {
                    Err(_) if document.is_framed && messages::is_delimiter(&rest[..length]) => {
                        blocks.close();
                        (blocks.emit)(Piece::Boundary);
                        let next = chunk.offset + (chunk.bytes.len() - rest.len() + length) as u64;
                        (scanner.scope, scanner.subject, scanner.graph) =
                            (document.scope_at(next), None, None);
                    }
                    Ok(None) => {}
                    Ok(Some((triple, graph))) => blocks.add(line, triple, graph.as_ref()),
                    Err(reason) => {
                        let reject = document.reject(line, reason, &rest[..length]);
                        (blocks.emit)(Piece::Rejected(reject.into()));
                    }
                }
                length
            }
        };
        (rest, text, line) = (&rest[length..], text.get(length..).unwrap_or(""), line + 1);
    }
    blocks.close();
}

fn valid_start(bytes: &[u8]) -> &str {
    simdutf8::compat::from_utf8(bytes)
        .unwrap_or_else(|error| str::from_utf8(&bytes[..error.valid_up_to()]).unwrap_or(""))
}

/// The length of the first line, with its end.
fn line_length(bytes: &[u8]) -> usize {
    match memchr2(b'\n', b'\r', bytes) {
        Some(end) if bytes[end..].starts_with(b"\r\n") => end + 2,
        Some(end) => end + 1,
        None => bytes.len(),
    }
}

/// Reads any line: its triple and graph, or nothing if it is empty or a comment.
#[cold]
fn parse_in_full(
    line: &[u8],
    scope: &str,
    terms: &mut Terms,
) -> Result<Option<(Triple, Option<Term>)>, Invalid> {
    if matches!(line.trim_ascii_start(), [] | [b'#', ..]) || messages::is_version(line) {
        return Ok(None);
    }
    if memmem::find_iter(line, b"<<(").count() > NESTING {
        return Err(Limit::Nesting.to_string());
    }
    let quads = oxttl::NQuadsParser::new().for_slice(line).collect::<Result<Vec<_>, _>>();
    let Some(quad) = quads.map_err(|error| error.message().to_owned())?.pop() else {
        return Ok(None);
    };
    let labels = &mut Labels::new(scope, 0, line);
    Ok(Some((terms.triple(quad.as_ref().into(), labels)?, graph_name(&quad, labels, terms)?)))
}

/// Gathers the consecutive quads of each graph.
struct Blocks<'a, E> {
    open: Option<Block>,
    /// The size of the last block, so that the next is usually allocated once.
    usual_size: usize,
    emit: &'a mut E,
}

impl<E: FnMut(Piece)> Blocks<'_, E> {
    #[inline]
    fn add(&mut self, line: u64, triple: Triple, graph: Option<&Term>) {
        match (&mut self.open, graph) {
            (Some(block), Some(name)) if block.name == *name => block.triples.push(triple),
            (_, Some(name)) => {
                self.close();
                let mut triples = Vec::with_capacity(self.usual_size);
                triples.push(triple);
                self.open = Some(Block::new(line, name.clone(), triples));
            }
            (_, None) => {
                self.close();
                (self.emit)(Piece::Note(Note { line, triple }));
            }
        }
    }

    fn close(&mut self) {
        if let Some(block) = self.open.take() {
            self.usual_size = block.triples.len();
            (self.emit)(Piece::Block(block));
        }
    }
}

/// A resource and its spelling, up to and including the space after it.
#[derive(Clone)]
struct Seen<'a> {
    spelling: &'a str,
    term: Term,
}

impl Seen<'_> {
    #[inline]
    fn skip<'t>(seen: &Option<Self>, text: &'t str) -> Option<&'t str> {
        text.strip_prefix(seen.as_ref()?.spelling)
    }
}

/// Each method takes the text that is left, and returns a value with the text after it, or `None`
/// where it cannot vouch for the line.
struct Scanner<'a> {
    terms: &'a mut Terms,
    scope: Cow<'a, str>,
    subject: Option<Seen<'a>>,
    graph: Option<Seen<'a>>,
}

impl<'a> Scanner<'a> {
    /// A line's triple, and whether it is in `self.graph`.
    #[inline]
    fn line(&mut self, text: &'a str) -> Option<(Triple, bool, &'a str)> {
        let text = match Seen::skip(&self.subject, text) {
            Some(text) => text,
            None => {
                let (seen, text) = self.resource(text, |this| &this.graph)?;
                self.subject = Some(seen);
                text
            }
        };
        let subject = self.subject.as_ref()?.term.clone();
        let (predicate, text) = self.predicate(text)?;
        let (object, text) = self.object(text)?;
        let text = skip_space(text);
        let in_graph = !text.starts_with('.');
        let text = match Seen::skip(&self.graph, text) {
            Some(text) => text,
            None if in_graph => {
                let (seen, text) = self.resource(text, |this| &this.subject)?;
                self.graph = Some(seen);
                text
            }
            None => text,
        };
        let text = text.strip_prefix(".\n").or_else(|| text.strip_prefix(".\r\n"))?;
        Some((Triple::new(subject, predicate, object), in_graph, text))
    }

    /// A subject or a graph's name. Where an event's time is stated, each was just the `other`.
    fn resource(
        &mut self,
        text: &'a str,
        other: impl Fn(&Self) -> &Option<Seen<'a>>,
    ) -> Option<(Seen<'a>, &'a str)> {
        if let Some(rest) = Seen::skip(other(self), text) {
            return Some((other(self).clone()?, rest));
        }
        let (term, rest) = match iri(text) {
            Some((iri, rest)) => (self.terms.iri(iri).ok()?, rest),
            None => self.blank(text)?,
        };
        // Without the space, one label could be taken for the start of another.
        let rest = rest.strip_prefix([' ', '\t'])?;
        Some((Seen { spelling: &text[..text.len() - rest.len()], term }, rest))
    }

    #[inline]
    fn predicate(&mut self, text: &'a str) -> Option<(Term, &'a str)> {
        let expected = text.strip_prefix('<')?.strip_prefix(self.terms.expected_predicate());
        match expected.and_then(|rest| rest.strip_prefix('>')) {
            Some(rest) => Some((self.terms.accept_predicate(), skip_space(rest))),
            None => {
                let (iri, rest) = iri(text)?;
                Some((self.terms.predicate(iri).ok()?, skip_space(rest)))
            }
        }
    }

    #[inline]
    fn object(&mut self, text: &'a str) -> Option<(Term, &'a str)> {
        match text.as_bytes().first()? {
            b'<' => {
                let (iri, rest) = iri(text)?;
                Some((self.terms.object_iri(iri).ok()?, rest))
            }
            b'"' => self.literal(&text[1..]),
            _ => self.blank(text),
        }
    }

    fn blank(&mut self, text: &'a str) -> Option<(Term, &'a str)> {
        let text = text.strip_prefix("_:")?;
        let (label, rest) = split_word(text, b"_-")?;
        let is_whole = rest.starts_with([' ', '\t']) && !label.starts_with('-');
        (is_whole && check_size(label).is_ok())
            .then(|| (self.terms.blank(&self.scope, label), rest))
    }

    #[inline]
    fn literal(&mut self, text: &'a str) -> Option<(Term, &'a str)> {
        let (value, rest) = string(text)?;
        if let Some(rest) = rest.strip_prefix("^^") {
            let (datatype, rest) = iri(rest)?;
            return Some((self.terms.typed(&value, datatype).ok()?, rest));
        }
        check_size(&value).ok()?;
        let Some(rest) = rest.strip_prefix('@') else {
            return Some((Term::string(&value), rest));
        };
        let (language, rest) = split_word(rest, b"-")?;
        if matches!(language.as_bytes(), [b'a'..=b'z', b'a'..=b'z']) {
            return Some((Term::tagged(&value, language), rest));
        }
        let literal = Literal::new_language_tagged_literal(value, language).ok()?;
        Some(((&literal).into(), rest))
    }
}

#[inline]
fn skip_space(text: &str) -> &str {
    text.strip_prefix([' ', '\t']).unwrap_or(text)
}

/// What stands between angle brackets; it is yet to be validated.
#[inline]
fn iri(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('<')?;
    let (iri, rest) = text.split_at(memchr2(b'>', b'\n', text.as_bytes())?);
    Some((iri, rest.strip_prefix('>')?))
}

/// One or more ASCII letters, digits and `marks`.
fn split_word<'a>(text: &'a str, marks: &[u8]) -> Option<(&'a str, &'a str)> {
    let end =
        text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && !marks.contains(&byte))?;
    (end > 0).then(|| text.split_at(end))
}

/// The value of a string whose opening quote has been read.
#[inline]
fn string(mut text: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut unescaped = String::new();
    loop {
        let (plain, rest) = text.split_at(memchr::memchr3(b'"', b'\\', b'\n', text.as_bytes())?);
        if memchr(b'\r', plain.as_bytes()).is_some() {
            return None;
        }
        let (character, length) = match rest.as_bytes() {
            [b'"', ..] if unescaped.is_empty() => return Some((plain.into(), &rest[1..])),
            [b'"', ..] => return Some(((mem::take(&mut unescaped) + plain).into(), &rest[1..])),
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', mark @ (b'"' | b'\\'), ..] => (char::from(*mark), 2),
            [b'\\', b'u', first, ..] if first.is_ascii_hexdigit() => {
                (char::from_u32(u32::from_str_radix(rest.get(2..6)?, 16).ok()?)?, 6)
            }
            _ => return None,
        };
        unescaped.push_str(plain);
        unescaped.push(character);
        text = &rest[length..];
    }
}
