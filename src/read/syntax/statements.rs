//! Finds where the statements of Turtle and TriG end, without parsing them.
//!
//! Each statement is then parsed alone, so a mistake costs that statement and no other.

use std::ops::Range;

use memchr::{memchr2, memchr3};

use super::{messages, words};
use crate::read::limits::{Limit, NESTING};

/// A directive, triples up to their dot, or a graph up to its closing brace.
pub(super) struct Statement {
    pub(super) span: Range<usize>,
    pub(super) is_directive: bool,
    /// Whether it ends a message.
    pub(super) is_delimiter: bool,
    /// The place of a graph's opening brace, counted from the statement's start.
    pub(super) opening: Option<usize>,
    /// Why a parser must not see it: it would wait for more, misread it, or recurse too deeply.
    pub(super) flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("a string has no closing quote on its line")]
    OpenString,
    #[error("an IRI has a space in it, or no closing `>`")]
    OpenIri,
    #[error("a name has a backslash before a character that cannot be escaped")]
    Escape,
    #[error("this graph has no closing `}}`")]
    OpenGraph,
    #[error("the file ends in the middle of this statement")]
    Unfinished,
    #[error("{}", Limit::Nesting)]
    Nesting,
}

/// The statements of `text`. Unless it `is_all`, a last one that may go on is left out.
pub(super) fn all(text: &[u8], is_all: bool) -> impl Iterator<Item = Statement> {
    let first = next(text, 0, is_all);
    std::iter::successors(first, move |previous| next(text, previous.span.end, is_all))
}

/// The statement at or after `from`. Unless the text `is_all`, one that may go on is `None`.
pub(super) fn next(text: &[u8], from: usize, is_all: bool) -> Option<Statement> {
    let start = skip_blanks(text, from)?;
    let mut scan = Scan { text: &text[start..], is_all, opening: None, flaw: None, depth: 0 };
    let has_no_dot =
        ["prefix", "base", "version"].iter().any(|word| scan.starts_with_keyword(word));
    let is_message =
        scan.starts_with_keyword("message") || is_all && scan.text.eq_ignore_ascii_case(b"message");
    let (end, flaw) = match if is_message { Some("message".len()) } else { scan.length(has_no_dot) }
    {
        Some(length) => (start + length, scan.flaw),
        None if is_all => (text.len(), scan.flaw.or(Some(Flaw::Unfinished))),
        None => return None,
    };
    let is_directive = has_no_dot || text[start] == b'@';
    let is_delimiter = is_message || is_directive && messages::is_delimiter(&text[start..end]);
    Some(Statement { span: start..end, is_directive, is_delimiter, opening: scan.opening, flaw })
}

/// The first place at or after `at` that is neither white space nor in a comment.
fn skip_blanks(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match text.get(at)? {
            b' ' | b'\t' | b'\r' | b'\n' => at += 1,
            b'#' => at += memchr2(b'\n', b'\r', &text[at..])?,
            _ => return Some(at),
        }
    }
}

/// The bytes that start or end something.
const MARKS: [bool; 256] = {
    let (mut marks, mut rest) = ([false; 256], b"#<>\"'\\.{}[]()|".as_slice());
    while let [mark, others @ ..] = rest {
        (marks[*mark as usize], rest) = (true, others);
    }
    marks
};

struct Scan<'a> {
    text: &'a [u8],
    is_all: bool,
    opening: Option<usize>,
    flaw: Option<Flaw>,
    depth: usize,
}

impl Scan<'_> {
    fn starts_with_keyword(&self, word: &str) -> bool {
        self.text.split_at_checked(word.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(word.as_bytes())
                && matches!(rest, [b' ' | b'\t' | b'\r' | b'\n' | b'<' | b'"' | b'#', ..])
        })
    }

    /// The statement's length. One that `has_no_dot` ends with its first IRI or string.
    fn length(&mut self, has_no_dot: bool) -> Option<usize> {
        let text = self.text;
        let mut at = 0;
        loop {
            at += text.get(at..)?.iter().position(|&byte| MARKS[usize::from(byte)])?;
            let mark = text[at];
            at = match (mark, text.get(at + 1)) {
                (b'}', _) => return Some(at + 1),
                (b'.', _) if self.opening.is_none() && self.dot_ends(at) => return Some(at + 1),
                (_, None) => return None,
                (b'#', _) => skip_blanks(text, at)?,
                (b'\\', Some(escaped)) => {
                    if !b"_~.-!$&'()*+,;=/?#@%".contains(escaped) {
                        self.flaw.get_or_insert(Flaw::Escape);
                    }
                    at + 2
                }
                (b'<', Some(b'<')) | (b'{', Some(b'|')) => self.descend(at + 2),
                (b'>', Some(b'>')) | (b'|', Some(b'}')) => self.ascend(at + 2),
                (b'[' | b'(', _) => self.descend(at + 1),
                (b']' | b')', _) => self.ascend(at + 1),
                (b'<' | b'"' | b'\'', _) => {
                    let (end, is_closed) =
                        if mark == b'<' { self.iri_end(at)? } else { self.string_end(at)? };
                    if !is_closed {
                        self.flaw.get_or_insert(if mark == b'<' {
                            Flaw::OpenIri
                        } else {
                            Flaw::OpenString
                        });
                    }
                    // What was left open may have swallowed the statement's end.
                    let closing = if self.opening.is_some() { b"}" } else { b"." };
                    if has_no_dot || !is_closed && text[..end].trim_ascii_end().ends_with(closing) {
                        return Some(end);
                    }
                    end
                }
                (b'{', _) => match self.opening {
                    Some(opening) => {
                        self.flaw.get_or_insert(Flaw::OpenGraph);
                        return Some(self.end_of_unclosed_graph(opening, at));
                    }
                    None => *self.opening.insert(at) + 1,
                },
                _ => at + 1,
            };
        }
    }

    /// Whether the dot at `at` is not part of a name or a number.
    fn dot_ends(&self, at: usize) -> bool {
        match self.text.get(at + 1) {
            None => self.is_all,
            Some(b' ' | b'\t' | b'\r' | b'\n' | b'#' | b'<' | b'[' | b'{' | b'@') => true,
            Some(b'0'..=b'9') => false,
            Some(_) => matches!(self.text[..at].last(), Some(b' ' | b'>' | b'"' | b']' | b')')),
        }
    }

    fn descend(&mut self, after: usize) -> usize {
        self.depth += 1;
        if self.depth > NESTING {
            self.flaw = Some(Flaw::Nesting);
        }
        after
    }

    fn ascend(&mut self, after: usize) -> usize {
        self.depth = self.depth.saturating_sub(1);
        after
    }

    /// Where the IRI at `start` ends, and whether it is closed rather than cut off by a space.
    fn iri_end(&self, start: usize) -> Option<(usize, bool)> {
        let end = start + memchr3(b'>', b' ', b'\n', &self.text[start..])?;
        Some(if self.text[end] == b'>' { (end + 1, true) } else { (end, false) })
    }

    /// Where the string at `start` ends, and whether it is closed rather than cut off by its line.
    fn string_end(&self, start: usize) -> Option<(usize, bool)> {
        let quote = self.text[start];
        let is_long = self.text.get(start..start + 3)? == [quote; 3];
        let mut at = start + if is_long { 3 } else { 1 };
        loop {
            at += memchr3(quote, b'\\', b'\n', self.text.get(at..)?)?;
            match self.text[at] {
                b'\\' => at += 2,
                b'\n' if !is_long => return Some((at, false)),
                _ if !is_long => return Some((at + 1, true)),
                _ if self.text.get(at..at + 3)? == [quote; 3] => return Some((at + 3, true)),
                _ => at += 1,
            }
        }
    }

    /// Graphs do not nest, so a brace at `second` opens the next one. That event starts with the
    /// brace's line, or with earlier lines that start with the same word: those of its time.
    fn end_of_unclosed_graph(&self, opening: usize, second: usize) -> usize {
        let lines = self.text[opening..second].rsplit(|&byte| byte == b'\n');
        let name = lines.clone().next().and_then(|line| words(line).next());
        let next_event = lines.take_while(|line| words(line).next() == name);
        match second.checked_sub(next_event.map(|line| line.len() + 1).sum()) {
            Some(end) if end > opening => end,
            _ => second,
        }
    }
}
