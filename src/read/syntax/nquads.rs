//! N-Quads and N-Triples. Lines of the common shapes are read in place. Any
//! other line, which includes every wrong one, goes to `oxttl`.

use std::borrow::Cow;

use memchr::{memchr2, memmem};

use super::quads::{Labels, graph_name};
use super::terms::{Invalid, Terms};
use super::{line, messages, words};
use crate::model::blocks::strip;
use crate::model::{Term, Triple};
use crate::read::limits::{Limit, NESTING, TERM_BYTES};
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
        while let Some(current) = text {
            let mut length = reader.read_common(current, &mut number);
            if length < rest.len() {
                length += reader.read_rare(chunk, &rest[length..], number);
                number += 1;
            }
            rest = &rest[length..];
            text = current.get(length..).filter(|_| !rest.is_empty());
        }
    }
    reader.close();
}

/// Parts of the line before, which the next one mostly repeats, as they were spelled.
#[derive(Default)]
struct Previous<'a> {
    subject: &'a str,
    /// Empty for the default graph.
    graph: &'a str,
    /// All that came after the object.
    ending: &'a [u8],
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
    /// Reads lines for as long as they are of a common shape, and returns their length.
    fn read_common(&mut self, text: &'a str, number: &mut u64) -> usize {
        let mut rest = text.as_bytes();
        while let Some(after) = self.read_line(text, rest, *number) {
            (rest, *number) = (after, *number + 1);
        }
        text.len() - rest.len()
    }

    /// Reads the first line of `line`, which is the end of `text`, and returns what follows. What
    /// repeats is passed over as bytes, which need no check for the start of a character.
    #[inline(always)]
    fn read_line(&mut self, text: &'a str, line: &'a [u8], number: u64) -> Option<&'a [u8]> {
        let as_text = |rest: &[u8]| text.get(text.len() - rest.len()..);
        let (subject, rest) = match strip(line, self.previous.subject.as_bytes()) {
            Some(rest) => (None, rest),
            None => {
                line::resource(as_text(line)?).map(|(new, rest)| (Some(new), rest.as_bytes()))?
            }
        };
        let (predicate, rest) = match strip(rest, self.terms.expected_predicate()) {
            Some(rest) => (self.terms.accept_predicate(), as_text(rest)?),
            None => self.predicate(as_text(rest)?)?,
        };
        let (object, rest) = self.object(rest)?;
        if self.block.is_some()
            && let Some(after) = strip(rest.as_bytes(), self.previous.ending)
            && line.len() - after.len() <= TERM_BYTES
        {
            let term = match subject {
                Some(new) => self.resource(new).inspect(|_| self.previous.subject = new)?,
                None => self.block.as_ref()?.triples.last()?.subject.clone(),
            };
            self.block.as_mut()?.triples.push(Triple::new(term, predicate, object));
            return Some(after);
        }
        let subject = subject.unwrap_or(self.previous.subject);
        // Where an event's time is stated first, its name was the subject on the line before.
        let likely = if self.note.is_some() { self.previous.subject } else { self.previous.graph };
        let (graph, after) = line::ending(rest, likely)?;
        (line.len() - after.len() <= TERM_BYTES).then_some(())?;
        let triple = Triple { subject: self.resource(subject)?, predicate, object };
        let name = if graph.is_empty() { None } else { Some(self.resource(graph)?) };
        self.add(number, triple, name);
        let ending = &rest.as_bytes()[..rest.len() - after.len()];
        self.previous = Previous { subject, graph, ending };
        Some(after.as_bytes())
    }

    #[inline(never)]
    fn predicate(&mut self, text: &'a str) -> Option<(Term, &'a str)> {
        let (iri, rest) = line::iri(text)?;
        Some((self.terms.predicate(iri).ok()?, line::skip_space(rest)))
    }

    #[inline(never)]
    fn object(&mut self, text: &'a str) -> Option<(Term, &'a str)> {
        let (object, rest) = line::object(text)?;
        Some((self.terms.object(&self.scope, object)?, rest))
    }

    /// A subject or a graph's name, as [`line::resource`] gives it.
    #[inline(always)]
    fn resource(&mut self, spelling: &str) -> Option<Term> {
        let is = |known: &str| {
            std::ptr::eq(known, spelling) || strip(spelling.as_bytes(), known.as_bytes()).is_some()
        };
        match (&self.note, &self.block) {
            (Some(note), _) if is(self.previous.subject) => Some(note.triple.subject.clone()),
            (_, Some(block)) if is(self.previous.graph) => Some(block.name.clone()),
            _ => self.new_resource(spelling),
        }
    }

    #[inline(never)]
    fn new_resource(&mut self, spelling: &str) -> Option<Term> {
        match spelling.strip_prefix('<') {
            Some(iri) => self.terms.iri(iri.get(..iri.len() - 2)?),
            None => Some(self.terms.blank(&self.scope, spelling.get(2..spelling.len() - 1)?)),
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
        let mut words = words(line.strip_suffix(b".").unwrap_or(line));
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
