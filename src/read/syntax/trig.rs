//! TriG and Turtle, read a statement at a time: by [`Terse`] if it can, else by `oxttl`.

use std::borrow::Cow;

use super::fallback::{Mistake, Parser, Prologue};
use super::quads::{self, Labels};
use super::statements::{self, Statement};
use super::terms::{Invalid, Terms};
use super::terse::{Buffers, Terse};
use super::{BASE, count_lines};
use crate::read::piece::{Block, Piece};
use crate::read::source::Chunk;

/// Cuts between statements, and follows the directives on the way.
pub(in crate::read) struct Splitter {
    parser: Parser,
    /// Whether it must cut between messages.
    is_framed: bool,
}

/// The statements of a chunk, and the prologue at its start.
pub(in crate::read) struct Layout {
    prologue: Prologue,
    statements: Vec<Statement>,
}

impl Splitter {
    pub(super) fn new(is_framed: bool) -> Self {
        Self { parser: Parser::new(Prologue::based_on(BASE)), is_framed }
    }

    pub(super) fn split(&mut self, text: &[u8], is_all: bool) -> Option<(usize, Layout)> {
        let mut statements: Vec<_> = statements::all(text, is_all).collect();
        if self.is_framed && !is_all {
            statements
                .truncate(statements.iter().rposition(|statement| statement.is_delimiter)? + 1);
        }
        let length = if is_all { text.len() } else { statements.last()?.span.end };
        let prologue = self.parser.prologue().clone();
        for directive in statements.iter().filter(|it| it.is_directive && !it.is_delimiter) {
            // The parser of the chunk meets any mistake again, and reports it.
            _ = self.parser.statement(directive, text);
        }
        Some((length, Layout { prologue, statements }))
    }
}

pub(super) fn parse(
    chunk: &Chunk,
    layout: &Layout,
    terms: &mut Terms,
    emit: &mut impl FnMut(Piece),
) {
    let mut reader = Reader {
        chunk,
        terms,
        scope: chunk.document.scope_at(chunk.offset),
        parser: Parser::new(layout.prologue.clone()),
        buffers: Buffers::default(),
        pieces: Vec::new(),
    };
    let (mut line, mut counted) = (chunk.line, 0);
    for statement in &layout.statements {
        line += count_lines(&chunk.bytes[counted..statement.span.start]);
        counted = statement.span.start;
        if statement.is_delimiter {
            reader.scope = chunk.document.scope_at(chunk.offset + statement.span.end as u64);
            emit(Piece::Boundary);
            continue;
        }
        if reader.read_common(statement, line, emit).is_some() {
            continue;
        }
        match reader.read(statement, line) {
            Ok(()) => reader.pieces.drain(..).for_each(&mut *emit),
            Err(mistake) => emit(reader.reject(statement, line, mistake)),
        }
    }
}

struct Reader<'a> {
    chunk: &'a Chunk,
    terms: &'a mut Terms,
    scope: Cow<'a, str>,
    parser: Parser,
    buffers: Buffers,
    pieces: Vec<Piece>,
}

impl Reader<'_> {
    fn read_common(
        &mut self,
        statement: &Statement,
        line: u64,
        emit: &mut impl FnMut(Piece),
    ) -> Option<()> {
        (statement.flaw.is_none() && !statement.is_directive).then_some(())?;
        let terse = Terse {
            rest: simdutf8::basic::from_utf8(&self.chunk.bytes[statement.span.clone()]).ok()?,
            prefixes: &self.parser.prefixes,
            terms: self.terms,
            buffers: &mut self.buffers,
            scope: &self.scope,
            offset: self.chunk.offset + statement.span.start as u64,
            unlabelled: 0,
        };
        terse.statement(line, emit)
    }

    /// Leaves the pieces of a statement in `self.pieces`.
    fn read(&mut self, statement: &Statement, line: u64) -> Result<(), Mistake> {
        self.pieces.clear();
        self.parser.statement(statement, &self.chunk.bytes)?;
        self.convert(statement, line)?;
        if self.pieces.is_empty() {
            let block = self.empty_block(statement, line);
            self.pieces.extend(block.map(Piece::Block));
        }
        Ok(())
    }

    fn convert(&mut self, statement: &Statement, line: u64) -> Result<(), Invalid> {
        let text = &self.chunk.bytes[statement.span.clone()];
        let mut labels =
            Labels::new(&self.scope, self.chunk.offset + statement.span.start as u64, text);
        quads::convert(&self.parser.quads, line, &mut labels, self.terms, &mut self.pieces)
    }

    /// A block with the name of the graph in `statement`. The parser tells names only in quads.
    fn empty_block(&mut self, statement: &Statement, line: u64) -> Option<Block> {
        let head = &self.chunk.bytes[statement.span.start..][..statement.opening?];
        let text = [head, b"{ _:s a 0 }"].concat();
        self.parser.statement(&statements::next(&text, 0, true)?, &text).ok()?;
        self.convert(statement, line).ok()?;
        match self.pieces.pop()? {
            Piece::Block(block) => Some(Block { triples: Vec::new(), ..block }),
            _ => None,
        }
    }

    fn reject(&mut self, statement: &Statement, line: u64, mistake: Mistake) -> Piece {
        let text = &self.chunk.bytes[statement.span.clone()];
        let spot = line + count_lines(&text[..mistake.at]);
        let mut reject = Box::new(self.chunk.document.reject(spot, mistake.reason, text));
        reject.header = self.parser.prologue().text.clone();
        match self.empty_block(statement, line) {
            Some(block) => Piece::Block(Block { fault: Some(reject), ..block }),
            None => Piece::Rejected(reject),
        }
    }
}
