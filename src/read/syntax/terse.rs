//! Reads the common statements of TriG and Turtle in place, several times as fast as `oxttl`.
//!
//! Each method returns `None` where it cannot vouch for the statement: at collections, long
//! strings, relative IRIs, names beyond ASCII, RDF 1.2, and every mistake. `oxttl` then reads it.

use hashbrown::HashMap;
use oxrdf::vocab::{rdf, xsd};

use super::line::{self, Object};
use super::terms::Terms;
use crate::model::{Term, Triple};
use crate::read::limits::TERM_BYTES;
use crate::read::piece::{Block, Note, Piece};

/// Namespaces by their prefix, with its colon.
pub(super) type Prefixes = HashMap<Box<str>, Box<str>>;

/// What is kept from one statement to the next.
#[derive(Default)]
pub(super) struct Buffers {
    iri: String,
    triples: Vec<Triple>,
}

pub(super) struct Terse<'a> {
    pub(super) rest: &'a str,
    pub(super) prefixes: &'a Prefixes,
    pub(super) terms: &'a mut Terms,
    pub(super) buffers: &'a mut Buffers,
    pub(super) scope: &'a str,
    /// The statement's place, and how many blank nodes with no label it has had.
    pub(super) offset: u64,
    pub(super) unlabelled: usize,
}

impl<'a> Terse<'a> {
    /// Reads a whole statement, whose nesting is known to be within the limit.
    pub(super) fn statement(mut self, line: u64, emit: &mut impl FnMut(Piece)) -> Option<()> {
        self.buffers.triples.clear();
        let has_keyword = self.rest.strip_prefix("GRAPH ").map(|rest| self.advance(rest)).is_some();
        let first = self.resource().filter(|_| self.rest.len() <= TERM_BYTES)?;
        if self.buffers.triples.is_empty() && self.eat(b'{') {
            while !self.eat(b'}') {
                let subject = self.resource()?;
                self.properties(&subject)?;
                (self.eat(b'.') || self.rest.starts_with('}')).then_some(())?;
            }
            self.rest.is_empty().then_some(())?;
            let block = Block::new(line, first, self.buffers.triples.split_off(0));
            emit(Piece::Block(Block { is_delimited: true, ..block }));
        } else {
            self.properties(&first)?;
            (self.rest == "." && !has_keyword).then_some(())?;
            self.buffers
                .triples
                .drain(..)
                .for_each(|triple| emit(Piece::Note(Note { line, triple })));
        }
        Some(())
    }

    /// Moves on to `rest`, and past any white space.
    #[inline]
    fn advance(&mut self, rest: &'a str) {
        self.rest = &rest[rest
            .bytes()
            .take_while(|byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r'))
            .count()..];
    }

    #[inline]
    fn eat(&mut self, mark: u8) -> bool {
        let is_there = self.rest.as_bytes().first() == Some(&mark);
        if is_there {
            self.advance(&self.rest[1..]);
        }
        is_there
    }

    fn properties(&mut self, subject: &Term) -> Option<()> {
        loop {
            let predicate = match self.rest.strip_prefix("a ") {
                Some(rest) => {
                    self.advance(rest);
                    self.terms.predicate(rdf::TYPE.as_str()).ok()?
                }
                None => self.iri(|terms, iri| terms.predicate(iri).ok())?,
            };
            loop {
                let object = self.object()?;
                self.buffers.triples.push(Triple::new(subject.clone(), predicate.clone(), object));
                if !self.eat(b',') {
                    break;
                }
            }
            if !self.eat(b';') || self.rest.starts_with(['.', '}', ']']) {
                return Some(());
            }
        }
    }

    #[inline]
    fn resource(&mut self) -> Option<Term> {
        if self.eat(b'[') {
            self.unlabelled += 1;
            let node = self.terms.unlabelled(self.scope, self.offset, self.unlabelled);
            if !self.eat(b']') {
                self.properties(&node)?;
                self.eat(b']').then_some(())?;
            }
            return Some(node);
        }
        if self.rest.starts_with('_') {
            let (label, rest) = line::label(self.rest)?;
            self.advance(rest);
            return Some(self.terms.blank(self.scope, label));
        }
        self.iri(Terms::iri)
    }

    /// What `make` makes of an IRI in brackets or with a prefix.
    #[inline]
    fn iri(&mut self, make: impl FnOnce(&mut Terms, &str) -> Option<Term>) -> Option<Term> {
        if let Some((iri, rest)) = line::iri(self.rest) {
            self.advance(rest);
            return make(self.terms, iri);
        }
        let (prefix, rest) = self.rest.split_at_checked(name_length(self.rest) + 1)?;
        let (local, rest) = rest.split_at(name_length(rest));
        let ends = matches!(
            rest.as_bytes(),
            [b' ' | b'\n' | b'\t' | b'\r' | b';' | b',' | b']' | b'{' | b'}', ..]
                | [b'.']
                | [b'.', b' ' | b'\n' | b'\r', ..]
        );
        (ends && !local.starts_with('-')).then_some(())?;
        let namespace = self.prefixes.get(prefix)?;
        self.advance(rest);
        let iri = &mut self.buffers.iri;
        iri.clear();
        iri.push_str(namespace);
        iri.push_str(local);
        make(self.terms, iri)
    }

    #[inline]
    fn object(&mut self) -> Option<Term> {
        match self.rest.as_bytes() {
            [b'"', b'"', b'"', ..] => None,
            [b'"', ..] => {
                let (value, rest) = line::quoted(&self.rest[1..])?;
                if let Some(rest) = rest.strip_prefix("^^") {
                    self.rest = rest;
                    return self
                        .iri(|terms, datatype| terms.object("", Object::Typed(value, datatype)));
                }
                let (object, rest) = line::untyped(value, rest)?;
                self.advance(rest);
                self.terms.object(self.scope, object)
            }
            [b'0'..=b'9' | b'-', ..] => self.number(),
            [b't', b'r', b'u', b'e', b' ', ..] | [b'f', b'a', b'l', b's', b'e', b' ', ..] => {
                let (word, rest) = self.rest.split_once(' ')?;
                self.advance(rest);
                Some((word == "true").into())
            }
            _ => self.resource(),
        }
    }

    fn number(&mut self) -> Option<Term> {
        let bytes = self.rest.as_bytes();
        let digits = |start: usize| {
            start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
        };
        let whole = digits(1);
        let (end, datatype) = match bytes[whole..] {
            [b'.', b'0'..=b'9', ..] => (digits(whole + 1), xsd::DECIMAL),
            _ => (whole, xsd::INTEGER),
        };
        let (value, rest) = self.rest.split_at(end);
        let has_exponent = matches!(rest.as_bytes(), [b'e' | b'E', ..] | [b'.', b'e' | b'E', ..]);
        (value != "-" && !has_exponent).then_some(())?;
        self.advance(rest);
        self.terms.typed(value, datatype.as_str())
    }
}

#[inline]
fn name_length(text: &str) -> usize {
    text.bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
        .count()
}
