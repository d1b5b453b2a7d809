//! Turns chunks into events on any thread, and mends the seams between them.
//!
//! A chunk may start and end in the middle of an event. Its worker sets apart the pieces up to the
//! first change of graph name, from where on nothing depends on earlier chunks, and leaves its last
//! event open. The consumer, which sees the chunks in order, finishes just those two.

#[cfg(feature = "cluster")]
pub(super) mod handover;
#[cfg(feature = "kafka")]
mod messages;
mod seams;

use std::cell::Cell;
use std::sync::Arc;

pub(super) use self::seams::{Seams, all};
use super::{Batch, FeedError};
use crate::model::{Event, Term};
use crate::read::assemble::{Assembler, Outlet, Spot, claim};
use crate::read::piece::{Note, Piece};
use crate::read::resources::{Resources, ldes};
use crate::read::source::{CHUNK_BYTES, Chunk, Ending};
use crate::read::{Document, ReadError, Reject};

/// As far as room is made for events beforehand.
const SMALLEST_EVENT: usize = 16;

thread_local! {
    /// So that the next chunk's events are seldom moved to a larger buffer.
    static BYTES_PER_EVENT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// What to do about a graph whose time is not next to it, and a time that is next to no graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scatter {
    /// Fail with [`FeedError::Restart`], since the file can be read again.
    Restart,
    /// Set the graph aside, and take the time to be that of a resource.
    Settle,
}

/// Where an event stood, as far as the checks of order need to know.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub(super) line: u64,
    /// The digest of its name if it is [open](Spot::is_open), else 0.
    pub(super) open_name: u64,
}

/// What becomes of events.
pub(super) struct Policy<T> {
    pub(super) prepare: Box<dyn Fn(Event) -> T + Send + Sync>,
    pub(super) scatter: Scatter,
}

/// The events of a stretch of one document, in the document's order.
pub(super) struct Harvest<T> {
    pub(super) document: Arc<Document>,
    pub(super) batch: Batch<T>,
    /// One for each event.
    pub(super) stamps: Vec<Stamp>,
    error: Option<FeedError>,
    has_graphs: bool,
    policy: Arc<Policy<T>>,
}

impl<T> Harvest<T> {
    fn new(document: Arc<Document>, policy: &Arc<Policy<T>>) -> Self {
        Self {
            document,
            batch: Batch::default(),
            stamps: Vec::new(),
            error: None,
            has_graphs: false,
            policy: policy.clone(),
        }
    }

    fn checked(mut self) -> Result<Self, FeedError> {
        self.error.take().map_or(Ok(self), Err)
    }

    fn may_restart(&self) -> bool {
        self.policy.scatter == Scatter::Restart && !self.document.is_framed
    }

    /// Makes events of notes that belong to no graph.
    fn settle(&mut self, notes: Vec<Note>) -> Result<(), FeedError> {
        let mut resources = Resources::new(self.document.clone());
        resources.describe(notes)?;
        resources.follow_timestamp_path()?;
        let are_others = self.has_graphs && !self.document.is_framed;
        resources.find_events(are_others)?;
        if self.may_restart() && !resources.is_self_contained()? {
            return Err(FeedError::Restart);
        }
        let unused = resources.finish(self.has_graphs, self)?;
        unused.into_iter().for_each(|unused| self.batch.set_aside.count(unused));
        Ok(())
    }
}

impl<T> Outlet for Harvest<T> {
    #[inline]
    fn event(&mut self, event: Event, spot: Spot) {
        self.stamps.push(Stamp {
            line: spot.line,
            open_name: if spot.is_open { event.name.digest() } else { 0 },
        });
        self.batch.events.push((self.policy.prepare)(event));
    }

    fn reject(&mut self, reject: Reject) {
        self.batch.set_aside.rejects.push(reject);
    }

    fn undated(&mut self, reject: Reject) {
        if self.may_restart() { self.error = Some(FeedError::Restart) } else { self.reject(reject) }
    }

    fn strays(&mut self, notes: Vec<Note>) {
        let tells_time = |note: &Note| {
            self.document.dating.surely_tells_time(&note.triple)
                || ldes::is_timestamp_path(&note.triple)
        };
        if self.has_graphs && !self.document.is_framed && !notes.iter().any(tells_time) {
            self.batch.set_aside.count(self.document.unused(notes[0].line, notes.len()));
        } else if self.may_restart() && (self.has_graphs || !self.document.format.is_triples()) {
            self.error = Some(FeedError::Restart);
        } else if let Err(error) = self.settle(notes) {
            self.error = Some(error);
        }
    }

    fn warn(&mut self, warning: String) {
        self.batch.set_aside.warn(warning);
    }

    fn fail(&mut self, error: ReadError) {
        self.error = Some(error.into());
    }
}

/// A worker's result for one chunk.
pub(super) struct Parsed<T> {
    /// The pieces that may belong with those of earlier chunks.
    head: Vec<Piece>,
    body: Harvest<T>,
    /// The state at the chunk's end, unless all of it is head.
    tail: Option<Assembler>,
    ending: Ending,
}

impl<T> Parsed<T> {
    /// All that a chunk of a framed document gives.
    pub(super) fn into_harvest(self) -> Result<Harvest<T>, FeedError> {
        self.body.checked()
    }

    pub(super) fn new(chunk: &Chunk, policy: &Arc<Policy<T>>) -> Self {
        let mut body = Harvest { has_graphs: true, ..Harvest::new(chunk.document.clone(), policy) };
        let expected = chunk.size().min(CHUNK_BYTES) / BYTES_PER_EVENT.get() * 9 / 8;
        body.batch.events.reserve(expected);
        body.stamps.reserve(expected);
        let tail = chunk.document.is_framed.then(|| Assembler::new(chunk.document.clone()));
        let mut parsed = Self { head: Vec::new(), body, tail, ending: chunk.ending };
        let mut first_name = None;
        chunk.parse(&mut |piece| match &mut parsed.tail {
            Some(assembler) => assembler.push(piece, &mut parsed.body),
            None => parsed.push_to_head(piece, &mut first_name),
        });
        // The first and the last event are not among them.
        BYTES_PER_EVENT.set((chunk.size() / (parsed.body.stamps.len() + 2)).max(SMALLEST_EVENT));
        parsed
    }

    fn push_to_head(&mut self, piece: Piece, first_name: &mut Option<Term>) {
        let name = match &piece {
            Piece::Block(block)
                if *first_name.get_or_insert_with(|| block.name.clone()) != block.name =>
            {
                &block.name
            }
            _ => return self.head.push(piece),
        };
        let after_graph = self
            .head
            .iter()
            .rposition(|piece| matches!(piece, Piece::Block(_)))
            .map_or(0, |at| at + 1);
        let mut notes = Vec::new();
        for between in self.head.split_off(after_graph) {
            match between {
                Piece::Note(note) => notes.push(note),
                other => self.head.push(other),
            }
        }
        let others = claim(&self.body.document, &mut notes, name);
        self.head.extend(others.into_iter().map(Piece::Note));
        let assembler = self.tail.insert(Assembler::new(self.body.document.clone()));
        for piece in notes.into_iter().map(Piece::Note).chain([piece]) {
            assembler.push(piece, &mut self.body);
        }
    }
}
