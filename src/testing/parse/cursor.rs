//! A place in a test file. Names and paths are not tokens, so the file is not lexed ahead.

use std::ops::Range;
use std::sync::Arc;

use crate::enrich::scan::{self, Token};
use crate::enrich::{Document, Fault, KnowledgeError};

pub(super) type Result<T> = std::result::Result<T, KnowledgeError>;

pub(super) struct Cursor<'a> {
    pub document: &'a Arc<Document>,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(document: &'a Arc<Document>) -> Self {
        Self { document, at: 0 }
    }

    pub(super) fn text(&self, span: &Range<usize>) -> &'a str {
        &self.document.text()[span.clone()]
    }

    fn tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let at = self.at;
        scan::tokens(&self.document.text()[at..])
            .map(move |token| Token { span: at + token.span.start..at + token.span.end, ..token })
    }

    pub(super) fn peek(&self) -> Option<Token<'a>> {
        self.tokens().next()
    }

    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        self.peek().inspect(|token| self.at = token.span.end)
    }

    /// Where the next token is.
    pub(super) fn here(&self) -> Range<usize> {
        self.peek().map_or(self.at..self.at, |token| token.span)
    }

    pub(super) fn is_at(&self, word: &str) -> bool {
        self.peek().is_some_and(|token| token.text.eq_ignore_ascii_case(word))
    }

    pub(super) fn take(&mut self, word: &str) -> bool {
        self.is_at(word) && self.next().is_some()
    }

    pub(super) fn rest_of_line(&mut self) -> Range<usize> {
        let line = self.document.text()[self.at..].lines().next().unwrap_or_default();
        let start = self.at + line.len() - line.trim_start().len();
        self.at += line.len();
        start..start + line.trim().len()
    }

    /// The words up to one of the `stops`, a comment or the end of the line.
    pub(super) fn words(&mut self, stops: &[&str]) -> Range<usize> {
        let line = self.rest_of_line();
        let (mut end, mut next) = (line.start, line.start);
        for word in self.text(&line).split_inclusive([' ', '\t']) {
            let is_quoted = self.text(&(line.start..next)).matches('"').count() % 2 == 1;
            let is_stop = word.starts_with(['#', '{'])
                || stops.iter().any(|stop| stop.eq_ignore_ascii_case(word.trim()));
            if is_stop && !is_quoted {
                break;
            }
            end = if word.trim().is_empty() { end } else { next + word.trim_end().len() };
            next += word.len();
        }
        self.at = end;
        line.start..end
    }

    /// What is inside the braces that come next.
    pub(super) fn block(&mut self) -> Result<Range<usize>> {
        let opening = self.here();
        if !self.is_at("{") {
            return Err(self.expected("{"));
        }
        let closing =
            self.tokens().skip(1).find(|token| token.depth == 0).filter(|token| token.text == "}");
        let closing = closing.ok_or_else(|| {
            self.error(opening.clone(), "this brace, or a bracket inside it, is not closed")
        })?;
        self.at = closing.span.end;
        Ok(opening.end..closing.span.start)
    }

    pub(super) fn expected(&self, what: &str) -> KnowledgeError {
        self.error(self.here(), &format!("expected {what}"))
    }

    pub(super) fn error(&self, span: Range<usize>, message: &str) -> KnowledgeError {
        self.document.spot(span).error(Fault::Syntax(message.into()))
    }
}
