//! A position in a run of tokens.

use super::lexer::{Kind, Token};
use super::{Diagnostic, Result, Span};
use crate::model::Duration;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    rest: &'a [Token<'a>],
    /// Stands for whatever comes after the run: its closing bracket, or the end of the text.
    end: Token<'a>,
    /// Where the last token taken ends.
    reached: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Self {
        let start = tokens.last().map_or(0, |last| last.span().end);
        Self { rest: tokens, end: Token { kind: Kind::End, text: "", start }, reached: 0 }
    }

    pub fn rest(&self) -> &'a [Token<'a>] {
        self.rest
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Token<'a> {
        self.rest.get(distance).copied().unwrap_or(self.end)
    }

    pub fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.skip(1);
        token
    }

    fn skip(&mut self, count: usize) -> &'a [Token<'a>] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.reached = taken.last().map_or(self.reached, |last| last.span().end);
        self.rest = rest;
        taken
    }

    /// The span from a token to the last one taken.
    pub fn since(&self, first: Token<'_>) -> Span {
        first.start..self.reached.max(first.span().end)
    }

    /// Takes a symbol, or keywords separated by spaces, if they come next.
    pub fn eat(&mut self, words: &str) -> bool {
        let found =
            words.split(' ').enumerate().all(|(distance, word)| self.ahead(distance).is(word));
        if found {
            self.skip(words.split(' ').count());
        }
        found
    }

    pub fn eat_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        (self.peek().kind == kind).then(|| self.next())
    }

    /// Takes whichever of some keywords comes next, and gives the value that goes with it.
    pub fn eat_any<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.eat(words)).map(|&(_, value)| value)
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        words.split(' ').try_for_each(|word| {
            if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
        })
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        self.eat_kind(kind).ok_or_else(|| self.expected(what))
    }

    pub fn finish(&self, otherwise: &str) -> Result<()> {
        if self.is_done() { Ok(()) } else { Err(self.expected(otherwise)) }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = self.peek();
        match found.text {
            "" => Diagnostic::error(
                &found.span(),
                format!("expected {what}, but the query ends here"),
            ),
            text => Diagnostic::error(&found.span(), format!("expected {what}, found `{text}`")),
        }
    }

    /// Takes a bracketed group, and gives a cursor over its inside.
    pub fn group(&mut self, opener: &str) -> Result<Self> {
        self.expect(opener)?;
        let inside = self.take_until(|token| token.nesting() < 0);
        self.next();
        Ok(inside)
    }

    /// Takes the tokens before the first one, outside brackets, that `stops`.
    pub fn take_until(&mut self, stops: impl Fn(&Token<'_>) -> bool) -> Self {
        let (reached, mut depth) = (self.reached, 0);
        let length = self.rest.iter().position(|token| {
            let outside = depth == 0;
            depth += token.nesting();
            outside && stops(token)
        });
        let rest = self.skip(length.unwrap_or(self.rest.len()));
        Self { rest, end: Token { kind: Kind::End, ..self.peek() }, reached }
    }

    pub fn count(&mut self, what: &str) -> Result<u32> {
        let count = self.peek().text.parse().map_err(|_| self.expected(what))?;
        self.next();
        Ok(count)
    }

    /// Takes `10 MINUTES`, `10m` or `PT10M`, if one comes next.
    pub fn eat_duration(&mut self) -> Option<Duration> {
        let (first, second) = (self.peek(), self.ahead(1));
        let (duration, length) = match (first.kind, second.kind) {
            (Kind::Number, Kind::Word) => {
                (format!("{} {}", first.text, second.text).parse().ok()?, 2)
            }
            (Kind::Word, _) => (first.text.parse().ok()?, 1),
            _ => return None,
        };
        self.skip(length);
        Some(duration)
    }

    pub fn duration(&mut self) -> Result<Duration> {
        let help = "write it like `10 MINUTES` or `PT10M`; the units are MILLISECONDS, SECONDS, \
            MINUTES, HOURS and DAYS";
        self.eat_duration().ok_or_else(|| self.expected("a duration").help(help))
    }
}
