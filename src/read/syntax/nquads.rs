//! N-Quads and N-Triples. Lines of the common shapes are read in place by [`Line::scan`]. Any
//! other line, which includes every wrong one, goes to `oxttl`.

use std::borrow::Cow;

use memchr::{memchr2, memmem};

use super::line::{self, Line, Previous};
use super::messages;
use super::quads::{Labels, graph_name};
use super::terms::{Invalid, Terms};
use crate::model::blocks::strip;
use crate::model::{Term, Triple};
use crate::read::limits::{Limit, NESTING};
use crate::read::piece::{Block, Note, Piece};
use crate::read::source::Chunk;

pub(super) fn parse(chunk: &Chunk, terms: &mut Terms, emit: &mut impl FnMut(Piece)) {
    let scope = chunk.document.scope_at(chunk.offset);
    let mut reader = Reader {
        terms,
        scope,
        previous: Previous::default(),
        note: None,
        block: None,
        usual_size: 4,
        emit,
    };
    let (mut rest, mut number) = (&chunk.bytes[..], chunk.line);
    while !rest.is_empty() {
        let valid = simdutf8::compat::from_utf8(rest)
            .unwrap_or_else(|error| str::from_utf8(&rest[..error.valid_up_to()]).unwrap_or(""));
        let mut text = Some(valid);
        while let Some(current) = text.filter(|_| !rest.is_empty()) {
            let length = reader
                .read_common(current, number)
                .unwrap_or_else(|| reader.read_rare(chunk, rest, number));
            (rest, text, number) = (&rest[length..], current.get(length..), number + 1);
        }
    }
    reader.close();
}

/// Gathers the consecutive quads of each graph. Its last statement is held back, so that the next
/// one can share its terms.
struct Reader<'a, E> {
    terms: &'a mut Terms,
    scope: Cow<'a, str>,
    previous: Previous<'a>,
    note: Option<Note>,
    block: Option<Block>,
    /// The size of the last block, so that the next is usually allocated once.
    usual_size: usize,
    emit: &'a mut E,
}

impl<'a, E: FnMut(Piece)> Reader<'a, E> {
    /// Reads the first line of `text`, and returns its length, if it is of a common shape.
    #[inline(always)]
    fn read_common(&mut self, text: &'a str, number: u64) -> Option<usize> {
        let line = Line::scan(text, self.previous, self.terms.expected_predicate())?;
        let predicate = match line.predicate {
            None => self.terms.accept_predicate(),
            Some(iri) => self.terms.predicate(iri).ok()?,
        };
        let object = self.terms.object(&self.scope, line.object)?;
        match &mut self.block {
            Some(block) if line.continues_subject && line.continues_graph => {
                let subject = block.triples.last()?.subject.clone();
                push(&mut block.triples, subject, predicate, object);
            }
            _ => {
                let triple = Triple { subject: self.resource(line.subject)?, predicate, object };
                match (&mut self.block, line.graph) {
                    (Some(block), _) if line.continues_graph => block.triples.push(triple),
                    (_, "") => self.add(number, triple, None),
                    (_, graph) => {
                        let name = self.resource(graph)?;
                        self.add(number, triple, Some(name));
                    }
                }
            }
        }
        self.previous = Previous { subject: line.subject, graph: line.graph };
        Some(line.length)
    }

    /// A subject or a graph's name, spelled with the space after it. Where an event's time is
    /// stated, the one was the other on the line before.
    #[inline(always)]
    fn resource(&mut self, spelling: &str) -> Option<Term> {
        match (&self.note, &self.block) {
            (Some(note), _)
                if strip(spelling.as_bytes(), self.previous.subject.as_bytes()).is_some() =>
            {
                Some(note.triple.subject.clone())
            }
            (_, Some(block))
                if strip(spelling.as_bytes(), self.previous.graph.as_bytes()).is_some() =>
            {
                Some(block.name.clone())
            }
            _ => match spelling.strip_prefix('<') {
                Some(iri) => self.terms.iri(iri.get(..iri.len() - 2)?),
                None => Some(self.terms.blank(&self.scope, spelling.get(2..spelling.len() - 1)?)),
            },
        }
    }

    /// Reads the first line of `rest`, whatever it holds, and returns its length.
    #[cold]
    fn read_rare(&mut self, chunk: &'a Chunk, rest: &[u8], number: u64) -> usize {
        let length = match memchr2(b'\n', b'\r', rest) {
            Some(end) if rest[end..].starts_with(b"\r\n") => end + 2,
            Some(end) => end + 1,
            None => rest.len(),
        };
        let line = &rest[..length];
        self.previous = Previous::default();
        if chunk.document.is_framed && messages::is_delimiter(line) {
            self.close();
            (self.emit)(Piece::Boundary);
            self.scope = chunk
                .document
                .scope_at(chunk.offset + (chunk.bytes.len() - rest.len() + length) as u64);
        } else if let Err(reason) = self.parse_in_full(line, number) {
            let reject = Box::new(chunk.document.reject(number, reason, line));
            match self.graph_of_broken(line) {
                Some(name) => {
                    self.close();
                    let block = Block::new(number, name, Vec::new());
                    (self.emit)(Piece::Block(Block { fault: Some(reject), ..block }));
                }
                None => (self.emit)(Piece::Rejected(reject)),
            }
        }
        length
    }

    /// The graph that a broken line still names. Its event is not whole without the line.
    fn graph_of_broken(&mut self, line: &[u8]) -> Option<Term> {
        let line = line.trim_ascii_end();
        let mut words = line
            .strip_suffix(b".")
            .unwrap_or(line)
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        let name = format!("{} ", str::from_utf8(words.next_back()?).ok()?);
        let (spelling, _) = line::resource(&name).filter(|_| words.nth(2).is_some())?;
        self.resource(spelling)
    }

    fn parse_in_full(&mut self, line: &[u8], number: u64) -> Result<(), Invalid> {
        if matches!(line.trim_ascii_start(), [] | [b'#', ..]) || messages::is_version(line) {
            return Ok(());
        }
        if memmem::find_iter(line, b"<<(").count() > NESTING {
            return Err(Limit::Nesting.to_string());
        }
        let quads = oxttl::NQuadsParser::new().for_slice(line).collect::<Result<Vec<_>, _>>();
        for quad in quads.map_err(|error| error.message().to_owned())? {
            let scope = self.scope.clone();
            let labels = &mut Labels::new(&scope, 0, line);
            let triple = self.terms.triple(quad.as_ref().into(), labels)?;
            let graph = graph_name(&quad, labels, self.terms)?;
            self.add(number, triple, graph);
        }
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, line: u64, triple: Triple, graph: Option<Term>) {
        match (&mut self.block, graph) {
            (Some(block), Some(name)) if block.name == name => block.triples.push(triple),
            (_, Some(name)) => {
                self.close();
                let mut triples = Vec::with_capacity(self.usual_size);
                triples.push(triple);
                self.block = Some(Block::new(line, name, triples));
            }
            (_, None) => {
                self.close();
                self.note = Some(Note { line, triple });
            }
        }
    }

    fn close(&mut self) {
        if let Some(note) = self.note.take() {
            (self.emit)(Piece::Note(note));
        } else if let Some(block) = self.block.take() {
            self.usual_size = block.triples.len();
            (self.emit)(Piece::Block(block));
        }
    }
}

/// `Vec::push` would first put the triple on the stack, and stall on reading it back.
#[inline(always)]
fn push(triples: &mut Vec<Triple>, subject: Term, predicate: Term, object: Term) {
    if triples.len() == triples.capacity() {
        triples.reserve(1);
    }
    triples.push(Triple { subject, predicate, object });
}
