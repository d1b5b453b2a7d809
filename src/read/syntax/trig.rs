//! TriG and Turtle, parsed by `oxttl` a statement at a time.

use std::fmt::Write;
use std::sync::Arc;

use hashbrown::HashMap;
use memchr::{memchr, memmem};
use oxrdf::{BlankNodeRef, GraphName, Quad, TermRef};
use oxttl::trig::{LowLevelTriGParser, TriGParser};

use super::count_lines;
use super::statements::{self, Statement};
use super::terms::{Invalid, Terms};
use crate::model::Term;
use crate::read::piece::{Block, Note, Piece};
use crate::read::source::Chunk;

/// The base of relative IRIs. A file's own URL would make results depend on where it lies.
pub(super) const BASE: &str = "file:///";

/// The prefixes and the base that are in force at some place.
#[derive(Clone)]
struct Prologue {
    /// Lenient, since [`Terms`] validates each IRI once rather than at every use.
    parser: TriGParser,
    text: Arc<str>,
}

impl Prologue {
    fn of(parser: &LowLevelTriGParser) -> Self {
        let mut prefixes: Vec<_> = parser.prefixes().collect();
        prefixes.sort_unstable();
        let mut prologue = Self::based_on(parser.base_iri().unwrap_or(BASE));
        let mut text = prologue.text.to_string();
        for (name, iri) in prefixes {
            if oxiri::Iri::parse(iri).is_ok() {
                prologue.parser = prologue.parser.with_prefix(name, iri).unwrap_or_default();
                _ = writeln!(text, "PREFIX {name}: <{iri}>");
            }
        }
        Self { text: text.into(), ..prologue }
    }

    fn based_on(base: &str) -> Self {
        Self {
            parser: TriGParser::new().lenient().with_base_iri(base).unwrap_or_default(),
            text: if base == BASE { "".into() } else { format!("BASE <{base}>\n").into() },
        }
    }
}

/// A parser that is fed whole statements, and starts afresh after a wrong one.
struct Parser {
    inner: LowLevelTriGParser,
    /// `None` since a directive has changed it.
    prologue: Option<Prologue>,
    quads: Vec<Quad>,
    bytes_fed: u64,
}

/// What is wrong with a statement, and how far into it.
struct Mistake {
    reason: String,
    at: usize,
}

impl From<String> for Mistake {
    fn from(reason: String) -> Self {
        Self { reason, at: 0 }
    }
}

impl Parser {
    fn new(prologue: Prologue) -> Self {
        let inner = prologue.parser.clone().low_level();
        Self { inner, prologue: Some(prologue), quads: Vec::new(), bytes_fed: 0 }
    }

    fn prologue(&mut self) -> &Prologue {
        self.prologue.get_or_insert_with(|| Prologue::of(&self.inner))
    }

    /// Leaves the quads of a statement in `self.quads`.
    fn feed(&mut self, text: &[u8]) -> Result<(), Mistake> {
        // A broken escape can swallow a closing quote and leave the lexer waiting in silence.
        // So after any escape, a quad of our own must come out.
        let is_probed = memchr(b'\\', text).is_some();
        let ending: &[u8] = if is_probed { b"\n<x:s> <x:p> <x:o> .\n" } else { b"\n" };
        self.inner.extend_from_slice(text);
        self.inner.extend_from_slice(ending);
        let outcome = self.drain(text.len(), is_probed);
        self.bytes_fed += (text.len() + ending.len()) as u64;
        if outcome.is_err() {
            *self = Self::new(self.prologue().clone());
        }
        outcome
    }

    fn drain(&mut self, length: usize, is_probed: bool) -> Result<(), Mistake> {
        self.quads.clear();
        while let Some(quad) = self.inner.parse_next() {
            self.quads.push(quad.map_err(|error| {
                Mistake {
                    reason: error.message().into(),
                    at: length
                        .min(error.location().start.offset.saturating_sub(self.bytes_fed) as usize),
                }
            })?);
        }
        if is_probed && self.quads.pop().is_none_or(|quad| quad.predicate != "x:p") {
            return Err("an escape is incomplete".to_owned().into());
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, bytes: &[u8]) -> Result<(), Mistake> {
        if let Some(flaw) = statement.flaw {
            return Err(flaw.to_string().into());
        }
        if statement.is_directive {
            self.prologue = None;
        }
        self.feed(&bytes[statement.span.clone()])
    }
}

/// Cuts between statements, and follows the directives on the way.
pub(in crate::read) struct Splitter(Parser);

/// The statements of a chunk, and the prologue at its start.
pub(in crate::read) struct Layout {
    prologue: Prologue,
    statements: Vec<Statement>,
}

impl Default for Splitter {
    fn default() -> Self {
        Self(Parser::new(Prologue::based_on(BASE)))
    }
}

impl Splitter {
    pub(super) fn split(&mut self, text: &[u8], is_all: bool) -> Option<(usize, Layout)> {
        let mut layout = Layout { prologue: self.0.prologue().clone(), statements: Vec::new() };
        let mut length = 0;
        while let Some(statement) = statements::next(text, length, is_all) {
            if statement.is_directive {
                // The parser of the chunk meets any mistake again, and reports it.
                _ = self.0.statement(&statement, text);
            }
            length = statement.span.end;
            layout.statements.push(statement);
        }
        (is_all || length > 0).then_some((if is_all { text.len() } else { length }, layout))
    }
}

pub(super) fn parse(
    chunk: &Chunk,
    layout: &Layout,
    terms: &mut Terms,
    emit: &mut impl FnMut(Piece),
) {
    let mut reader =
        Reader { chunk, terms, parser: Parser::new(layout.prologue.clone()), pieces: Vec::new() };
    let (mut line, mut counted) = (chunk.line, 0);
    for statement in &layout.statements {
        line += count_lines(&chunk.bytes[counted..statement.span.start]);
        counted = statement.span.start;
        match reader.read(statement, line) {
            Ok(()) => reader.pieces.drain(..).for_each(&mut *emit),
            Err(mistake) => emit(reader.reject(statement, line, mistake)),
        }
    }
}

struct Reader<'a> {
    chunk: &'a Chunk,
    terms: &'a mut Terms,
    parser: Parser,
    pieces: Vec<Piece>,
}

impl Reader<'_> {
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
        let offset = self.chunk.offset + statement.span.start as u64;
        let mut labels = Labels::new(&self.chunk.document.scope, offset, text);
        let label = &mut |terms: &mut Terms, node: BlankNodeRef<'_>| labels.term(terms, node);
        for quads in self.parser.quads.chunk_by(|a, b| a.graph_name == b.graph_name) {
            let name: TermRef<'_> = match &quads[0].graph_name {
                GraphName::NamedNode(node) => node.into(),
                GraphName::BlankNode(node) => node.into(),
                GraphName::DefaultGraph => {
                    for quad in quads {
                        let triple = self.terms.triple(quad.as_ref().into(), label)?;
                        self.pieces.push(Piece::Note(Note { line, triple }));
                    }
                    continue;
                }
            };
            let name = self.terms.term(name, label)?;
            let mut block = Block::new(line, name, Vec::with_capacity(quads.len()));
            for quad in quads {
                block.triples.push(self.terms.triple(quad.as_ref().into(), label)?);
            }
            self.pieces.push(Piece::Block(Block { is_delimited: true, ..block }));
        }
        Ok(())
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

/// Names the blank nodes of a record. Parsers invent random labels for those that have none, so
/// these are named by the record's place and their order in it.
pub(super) struct Labels<'a> {
    scope: &'a str,
    offset: u64,
    text: &'a [u8],
    invented: HashMap<u128, Term>,
}

impl<'a> Labels<'a> {
    pub(super) fn new(scope: &'a str, offset: u64, text: &'a [u8]) -> Self {
        Self { scope, offset, text, invented: HashMap::new() }
    }

    pub(super) fn term(&mut self, terms: &mut Terms, node: BlankNodeRef<'_>) -> Term {
        let label = node.as_str();
        let Some(id) = node.unique_id().filter(|&id| id > u64::MAX.into()) else {
            return terms.blank(self.scope, label);
        };
        let ordinal = self.invented.len();
        let name = || match memmem::find(self.text, label.as_bytes()) {
            Some(_) => terms.blank(self.scope, label),
            None => Term::blank(&format!("{}x{}_{ordinal}", self.scope, self.offset)),
        };
        self.invented.entry(id).or_insert_with(name).clone()
    }
}
