//! What a parser finds, before it is known which event it belongs to.

use super::Reject;
use crate::model::{Event, Term, Triple};

/// A part of a document.
#[derive(Debug, PartialEq)]
pub(crate) enum Piece {
    Note(Note),
    Block(Block),
    /// A record that is an event by itself, and its line.
    Event(u64, Event),
    /// The end of a record that is a document of its own.
    Boundary,
    Rejected(Box<Reject>),
    Warning(String),
}

impl Piece {
    pub(crate) fn into_note(self) -> Option<Note> {
        if let Self::Note(note) = self { Some(note) } else { None }
    }
}

/// A statement in the default graph.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Note {
    pub(crate) line: u64,
    pub(crate) triple: Triple,
}

/// Statements of one named graph that stand together.
#[derive(Debug, PartialEq)]
pub(crate) struct Block {
    pub(crate) line: u64,
    pub(crate) name: Term,
    pub(crate) triples: Vec<Triple>,
    /// Whether the syntax marks where it ends, as braces do, so that it may be an event alone.
    pub(crate) is_delimited: bool,
    /// Why it could not be parsed. The statements of its time are then set aside with it.
    pub(crate) fault: Option<Box<Reject>>,
}

impl Block {
    pub(crate) fn new(line: u64, name: Term, triples: Vec<Triple>) -> Self {
        Self { line, name, triples, is_delimited: false, fault: None }
    }
}
