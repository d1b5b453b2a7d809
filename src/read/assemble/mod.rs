//! Puts neighbouring pieces together as events: a graph, and the notes about it on either side.

mod event;
mod notes;

use std::mem;
use std::sync::Arc;

use self::event::make_event;
pub(crate) use self::notes::{claim, leads_on};
use super::limits::EVENT_TRIPLES;
use super::piece::{Block, Note, Piece};
use super::{Document, ReadError, Reject};
use crate::model::{Event, Triple};

/// More notes than this in a row are not waiting for a neighbouring graph.
const MOST_NOTES: usize = 1 << 16;

/// Where an event stood.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) line: u64,
    /// Whether it is a run of quads with the time inside, which more of its graph may follow.
    pub(crate) is_open: bool,
}

/// Takes what an [`Assembler`] makes of the pieces.
pub(crate) trait Outlet {
    fn event(&mut self, event: Event, spot: Spot);
    fn reject(&mut self, reject: Reject);
    /// A graph whose time, if it has one, is not next to it.
    fn undated(&mut self, reject: Reject);
    /// Notes that no neighbouring graph has a claim to.
    fn strays(&mut self, notes: Vec<Note>);
    fn warn(&mut self, warning: String);
    fn fail(&mut self, error: ReadError);
}

/// Where the time of the open graph was stated.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dated {
    NotYet,
    Before,
    /// After so many triples, and perhaps a mistake. What follows may be the next event's.
    After {
        triples: usize,
        had_fault: bool,
    },
}

impl Dated {
    fn after(block: &Block) -> Self {
        Self::After { triples: block.triples.len(), had_fault: block.fault.is_some() }
    }
}

/// The state between pieces: the last graph, which may yet grow or get its time.
pub(crate) struct Assembler {
    document: Arc<Document>,
    open: Option<Block>,
    /// What is said about the open graph in the default graph.
    about: Vec<Triple>,
    dated: Dated,
    /// The notes since the last block.
    notes: Vec<Note>,
}

impl Assembler {
    pub(crate) fn new(document: Arc<Document>) -> Self {
        Self { document, open: None, about: Vec::new(), dated: Dated::NotYet, notes: Vec::new() }
    }

    #[inline]
    pub(crate) fn push(&mut self, piece: Piece, outlet: &mut impl Outlet) {
        match piece {
            Piece::Note(note) => {
                if self.notes.len() >= MOST_NOTES
                    && !self.document.is_framed
                    && notes::may_cut(&self.notes, &note)
                {
                    self.finish(outlet);
                }
                self.notes.push(note);
            }
            Piece::Block(block) => self.add(block, outlet),
            Piece::Event(line, event) => outlet.event(event, Spot { line, is_open: false }),
            Piece::Boundary => self.end_message(outlet),
            Piece::Rejected(reject) => outlet.reject(*reject),
            Piece::Warning(warning) => outlet.warn(warning),
        }
    }

    /// Closes the open graph, since nothing more about it is to come.
    pub(crate) fn finish(&mut self, outlet: &mut impl Outlet) {
        self.take_notes(outlet);
        self.close(outlet);
    }

    /// A message with no graph is one event.
    fn end_message(&mut self, outlet: &mut impl Outlet) {
        if self.open.is_none()
            && let Some(topic) = notes::topic_of_message(&self.document, &self.notes)
        {
            let block = Block::new(self.notes[0].line, topic.clone(), Vec::new());
            let triples = self.notes.drain(..).map(|note| note.triple).collect();
            self.open = Some(Block { triples, is_delimited: true, ..block });
        }
        self.finish(outlet);
    }

    /// Gives out the descriptions that have ended, where a pipe brings resources and no graphs.
    pub(crate) fn release_resources(&mut self, outlet: &mut impl Outlet) {
        if self.open.is_none()
            && let Some(end) = notes::start_of_last_resource(&self.document, &self.notes)
        {
            outlet.strays(self.notes.drain(..end).collect());
        }
    }

    /// Whether [`Self::finish`] would not find a graph without its time, or a time without its graph.
    pub(crate) fn is_at_rest(&self) -> bool {
        let dating = &self.document.dating;
        let notes: Vec<_> = self.notes.iter().map(|note| note.triple.clone()).collect();
        let times = notes.iter().filter(|note| dating.is_about_time(note)).count();
        match &self.open {
            None => 0 < times && times < notes.len(),
            Some(_) if self.dated != Dated::NotYet => times == 0,
            Some(block) => !matches!(dating.date(&block.name, &notes, &block.triples), Ok(None)),
        }
    }

    fn add(&mut self, block: Block, outlet: &mut impl Outlet) {
        if self.open.as_ref().is_some_and(|open| open.name == block.name) {
            self.take_notes(outlet);
            return self.extend(block, outlet);
        }
        match &self.notes[..] {
            // Mostly there is one note, for one of the two graphs.
            [note] if note.triple.subject == block.name => self.close(outlet),
            [] | [_] => self.finish(outlet),
            _ => {
                let others = claim(&self.document, &mut self.notes, &block.name);
                let claimed = mem::replace(&mut self.notes, others);
                self.finish(outlet);
                self.notes = claimed;
            }
        }
        self.open = Some(block);
        self.about.extend(self.notes.drain(..).map(|note| note.triple));
        if self.about.iter().any(|note| self.document.dating.is_about_time(note)) {
            self.dated = Dated::Before;
        }
    }

    /// Gives the open graph the notes about it. A time stated anew means that its name is used
    /// again, for an event that starts where the time stood before.
    fn take_notes(&mut self, outlet: &mut impl Outlet) {
        if self.notes.is_empty() {
            return;
        }
        let Some(open) = &self.open else { return outlet.strays(mem::take(&mut self.notes)) };
        let others = claim(&self.document, &mut self.notes, &open.name);
        let mut times = self
            .notes
            .iter()
            .filter(|note| self.document.dating.is_about_time(&note.triple))
            .peekable();
        if let Some(line) = times.peek().map(|note| note.line) {
            let is_stated = |note: &Note| {
                self.about
                    .iter()
                    .any(|old| old.subject == open.name && old.predicate == note.triple.predicate)
            };
            if times.any(is_stated) {
                self.split(line, outlet);
            } else if self.dated == Dated::NotYet {
                self.dated = Dated::after(open);
            }
        }
        self.about.extend(self.notes.drain(..).map(|note| note.triple));
        if !others.is_empty() {
            outlet.strays(others);
        }
    }

    /// Closes the open event, and opens one of the same name with the triples that are its own.
    fn split(&mut self, line: u64, outlet: &mut impl Outlet) {
        let Some(open) = &mut self.open else { return };
        let (mut next, mut dated) =
            (Block::new(line, open.name.clone(), Vec::new()), Dated::Before);
        if let Dated::After { triples, had_fault } = self.dated {
            next.triples = open.triples.split_off(triples);
            next.fault = open.fault.take_if(|_| !had_fault);
            dated = Dated::after(&next);
        }
        self.close(outlet);
        self.dated = dated;
        self.open = Some(next);
    }

    /// Takes another block with the name of the open one.
    fn extend(&mut self, block: Block, outlet: &mut impl Outlet) {
        let Some(open) = &mut self.open else { return };
        let stands_alone =
            |block: &Block| block.fault.is_some() || block.is_dated_inside(&self.document);
        if self.dated == Dated::NotYet
            && block.is_delimited
            && stands_alone(open)
            && stands_alone(&block)
        {
            self.close(outlet);
            self.open = Some(block);
            return;
        }
        open.triples.extend(block.triples);
        match (&open.fault, block.fault) {
            (Some(_), Some(another)) => outlet.reject(*another),
            (_, fault) => open.fault = open.fault.take().or(fault),
        }
        if open.triples.len() > EVENT_TRIPLES {
            self.close(outlet);
        }
    }

    fn close(&mut self, outlet: &mut impl Outlet) {
        if let Some(block) = self.open.take() {
            make_event(&self.document, block, &mut self.about, outlet);
        }
        self.about.clear();
        self.dated = Dated::NotYet;
    }
}
