//! Puts neighbouring pieces together as events: a graph, and the notes about it on either side.

use std::mem;
use std::sync::Arc;

use hashbrown::HashMap;

use super::limits::{EVENT_TRIPLES, Limit};
use super::piece::{Block, Note, Piece};
use super::resources::ldes;
use super::{Document, Format, ReadError, Reject};
use crate::model::{Event, Term, Triple, vocab};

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

/// The state between pieces: the last graph, which may yet grow or get its time.
pub(crate) struct Assembler {
    document: Arc<Document>,
    open: Option<Block>,
    /// What is said about the open graph in the default graph.
    about: Vec<Triple>,
    /// How many triples the open graph had when its time was stated.
    dated_at: Option<usize>,
    /// The notes since the last block.
    notes: Vec<Note>,
}

impl Assembler {
    pub(crate) fn new(document: Arc<Document>) -> Self {
        Self { document, open: None, about: Vec::new(), dated_at: None, notes: Vec::new() }
    }

    #[inline]
    pub(crate) fn push(&mut self, piece: Piece, outlet: &mut impl Outlet) {
        match piece {
            Piece::Note(note) => {
                if self.notes.len() >= MOST_NOTES
                    && !self.document.is_framed
                    && self.notes.last().is_some_and(|last| self.may_cut(last, &note))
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

    /// Whether the description of a resource seems to end between two notes.
    fn may_cut(&self, last: &Note, next: &Note) -> bool {
        let (one, other) = (&last.triple, &next.triple);
        let starts_again = || {
            self.notes
                .iter()
                .find(|note| note.triple.subject == one.subject)
                .is_some_and(|first| first.triple.predicate == other.predicate)
        };
        self.notes.len() >= EVENT_TRIPLES
            || last.line != next.line
                && one.object != other.subject
                && other.object != one.subject
                && (one.subject != other.subject
                    || self.notes[0].triple.subject == one.subject && starts_again())
    }

    /// Closes the open graph, since nothing more about it is to come.
    pub(crate) fn finish(&mut self, outlet: &mut impl Outlet) {
        self.take_notes(outlet);
        self.close(outlet);
    }

    /// A message with no graph is one event.
    fn end_message(&mut self, outlet: &mut impl Outlet) {
        let dating = &self.document.dating;
        let mut dated =
            self.notes.iter().map(|note| &note.triple).filter(|note| dating.is_about_time(note));
        let first = dated.next();
        // A line of JSON-LD may as well be a whole document.
        let is_document = self.document.format == Format::JsonLd
            && first.is_some_and(|first| {
                dated
                    .any(|other| other.predicate == first.predicate && other.object != first.object)
            });
        if let (None, [Note { line, triple }, ..]) = (&self.open, &self.notes[..])
            && !is_document
            && !self.notes.iter().any(|note| ldes::is_control(&note.triple))
        {
            let block = Block::new(*line, first.unwrap_or(triple).subject.clone(), Vec::new());
            let triples = self.notes.drain(..).map(|note| note.triple).collect();
            self.open = Some(Block { triples, is_delimited: true, ..block });
        }
        self.finish(outlet);
    }

    /// Gives out the descriptions that have ended, where a pipe brings resources and no graphs.
    pub(crate) fn release_resources(&mut self, outlet: &mut impl Outlet) {
        let tells_time = |note: &&Note| self.document.dating.is_about_time(&note.triple);
        let Some(last) = self.notes.iter().rfind(tells_time).filter(|_| self.open.is_none()) else {
            return;
        };
        let is_earlier =
            |note: &Note| note.triple.predicate == last.triple.predicate && note.line < last.line;
        let Some(earlier) = self.notes.iter().rposition(is_earlier) else { return };
        if let Some(end) = (earlier + 1..self.notes.len())
            .find(|&at| self.may_cut(&self.notes[at - 1], &self.notes[at]))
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
            Some(_) if self.dated_at.is_some() => times == 0,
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
        self.dated_at =
            self.about.iter().any(|note| self.document.dating.is_about_time(note)).then_some(0);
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
            } else {
                self.dated_at.get_or_insert(open.triples.len());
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
        let triples = match self.dated_at {
            Some(count @ 1..) => open.triples.split_off(count),
            _ => Vec::new(),
        };
        let next = Block::new(line, open.name.clone(), triples);
        self.close(outlet);
        self.dated_at = Some(next.triples.len());
        self.open = Some(next);
    }

    /// Takes another block with the name of the open one.
    fn extend(&mut self, block: Block, outlet: &mut impl Outlet) {
        let Some(open) = &mut self.open else { return };
        let stands_alone =
            |block: &Block| block.fault.is_some() || block.is_dated_inside(&self.document);
        if self.dated_at.is_none()
            && block.is_delimited
            && stands_alone(open)
            && stands_alone(&block)
        {
            self.close(outlet);
            self.open = Some(block);
            return;
        }
        open.triples.extend(block.triples);
        if let Some(earlier) = block.fault.and_then(|fault| open.fault.replace(fault)) {
            outlet.reject(*earlier);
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
        self.dated_at = None;
    }
}

impl Block {
    pub(crate) fn is_dated_inside(&self, document: &Document) -> bool {
        !matches!(document.dating.date(&self.name, &[], &self.triples), Ok(None))
    }
}

#[inline]
fn make_event(
    document: &Document,
    mut block: Block,
    about: &mut Vec<Triple>,
    outlet: &mut impl Outlet,
) {
    let Block { line, ref name, .. } = block;
    if let Some(mut fault) = block.fault {
        let graph = Some((name, &block.triples[..])).filter(|graph| !graph.1.is_empty());
        let rest = document.reject_statements(line, "", about, graph).text;
        fault.text = [rest, fault.text].join("\n").trim_start().into();
        return outlet.reject(*fault);
    }
    if block.triples.len() > EVENT_TRIPLES {
        return outlet.fail(document.refuse(line, Limit::Event));
    }
    let reject =
        |reason| document.reject_statements(line, reason, about, Some((name, &block.triples)));
    let date = match document.dating.date(name, about, &block.triples) {
        Ok(Some(date)) => date,
        Ok(None) => {
            let advice = document.dating.advice(about.iter().chain(&block.triples));
            return outlet.undated(reject(format!("the event {name} {advice}")));
        }
        Err(fault) => return outlet.reject(reject(format!("the event {name}: {fault}"))),
    };
    let mut stream = document.stream.clone();
    if about.len() > usize::from(date.is_outside) {
        stream = document.stream_of(name, about);
        keep_annotations(document, name, about, date.is_outside, &mut block.triples);
    }
    let spot = Spot { line, is_open: !date.is_outside && !block.is_delimited };
    outlet.event(Event::new(block.name, date.interval, block.triples).on(stream), spot);
}

/// Moves what is said about a graph into it, but for the statements of its time and stream.
fn keep_annotations(
    document: &Document,
    name: &Term,
    about: &mut Vec<Triple>,
    gave_time: bool,
    graph: &mut Vec<Triple>,
) {
    let is_time = |note: &Triple| {
        note.subject == *name
            && (gave_time && document.dating.is_about_time(note)
                || note.predicate == *vocab::fyke::STREAM)
    };
    let mut notes: Vec<_> = about
        .drain(..)
        .filter(|note| !is_time(note))
        .map(|triple| Note { line: 0, triple })
        .collect();
    claim(document, &mut notes, name);
    graph.extend(notes.into_iter().map(|note| note.triple));
}

/// Whether what is said about a note's object is part of what is said about its subject.
pub(crate) fn leads_on(document: &Document, note: &Triple) -> bool {
    note.object.as_blank().is_some()
        || note.object.is_resource() && document.dating.is_about_time(note)
}

/// Keeps the notes about `name` and those that they lead on to, and returns the others.
pub(crate) fn claim(document: &Document, notes: &mut Vec<Note>, name: &Term) -> Vec<Note> {
    let is_own = |note: &Note| note.triple.subject == *name;
    if !notes.iter().any(|note| is_own(note) && leads_on(document, &note.triple)) {
        return notes.extract_if(.., |note| !is_own(note)).collect();
    }
    let mut unreached: HashMap<Term, Vec<Term>> = HashMap::new();
    for Note { triple, .. } in notes.iter() {
        let next = leads_on(document, triple).then(|| triple.object.clone());
        unreached.entry(triple.subject.clone()).or_default().extend(next);
    }
    let mut frontier = vec![name.clone()];
    while let Some(subject) = frontier.pop() {
        frontier.extend(unreached.remove(&subject).unwrap_or_default());
    }
    notes.extract_if(.., |note| unreached.contains_key(&note.triple.subject)).collect()
}
