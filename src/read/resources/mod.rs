//! Events in statements that are in no named graph: each resource with a time is one.
//!
//! Its graph is its own description, the statements that point at it, and the descriptions of its
//! neighbours, such as its result and its sensor.

mod find;
mod graphs;
pub(crate) mod ldes;
#[cfg(feature = "server")]
mod page;
mod reuse;
mod shelf;

use std::io;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

#[cfg(feature = "server")]
pub(crate) use self::page::Page;
use self::shelf::Shelf;
use super::assemble::{Outlet, leads_on};
use super::dating::TimePath;
use super::limits::{EVENT_TRIPLES, NESTING};
use super::piece::{Block, Note};
use super::{Document, Unused};
use crate::model::{Term, Triple, vocab};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unused,
    /// It has a time by a property that only sounds like one.
    Guessed,
    /// It has a time, or is of a kind with others that do.
    Event,
    /// It is part of some event.
    Used,
    /// It tells of an event stream and its pages.
    Control,
}

/// The default graph of a document, or of a stretch of a pipe.
pub(crate) struct Resources {
    pub(crate) document: Arc<Document>,
    shelf: Shelf,
    statuses: Vec<Status>,
    timestamp_path: Option<Term>,
    members: Vec<Term>,
}

impl Resources {
    pub(crate) fn new(document: Arc<Document>) -> Self {
        Self {
            document,
            shelf: Shelf::default(),
            statuses: Vec::new(),
            timestamp_path: None,
            members: Vec::new(),
        }
    }

    /// Takes all the notes about each of their subjects, in any order.
    pub(crate) fn describe(&mut self, notes: Vec<Note>) -> io::Result<()> {
        let (mut places, mut subjects) = (HashMap::new(), Vec::<Vec<Note>>::new());
        for note in notes {
            if ldes::is_timestamp_path(&note.triple) {
                self.timestamp_path = Some(note.triple.object.clone());
            } else if ldes::is_membership(&note.triple) {
                self.members.push(note.triple.object.clone());
            }
            let place = *places.entry(note.triple.subject.clone()).or_insert(subjects.len());
            subjects.resize_with(subjects.len().max(place + 1), Vec::new);
            subjects[place].push(note);
        }
        for notes in subjects {
            let (mut start, ends) =
                (0, reuse::starts(&self.document, &notes).into_iter().chain([notes.len()]));
            let mut notes = notes.into_iter().peekable();
            for end in ends {
                let Some(first) = notes.peek() else { break };
                let block = Block::new(first.line, first.triple.subject.clone(), Vec::new());
                let triples = notes.by_ref().take(end - start).map(|note| note.triple).collect();
                self.shelf.push(Block { triples, ..block })?;
                self.statuses.push(Status::Unused);
                start = end;
            }
        }
        Ok(())
    }

    /// Dates events by the `ldes:timestampPath`, a property or a list of them, if one was stated.
    pub(crate) fn follow_timestamp_path(&mut self) -> io::Result<Option<TimePath>> {
        let Some(mut node) = self.timestamp_path.take() else { return Ok(None) };
        let mut steps = Vec::new();
        while let Some(place) =
            self.shelf.place(&node).filter(|_| node.as_blank().is_some() && steps.len() < NESTING)
        {
            let cell = self.shelf.get(place)?;
            let value =
                |property: &Term| cell.triples.iter().find(|triple| triple.predicate == *property);
            let Some((first, rest)) = value(&vocab::rdf::FIRST).zip(value(&vocab::rdf::REST))
            else {
                break;
            };
            steps.push(first.object.to_string());
            node = rest.object.clone();
        }
        let path = if steps.is_empty() { node.to_string() } else { steps.join("/") }.parse().ok();
        self.document = self.document.dated_by(path.as_ref());
        Ok(path)
    }

    /// What is said about the nodes that `triples` lead on to. A graph's time may be among it.
    pub(crate) fn lend(&mut self, triples: &[Triple]) -> io::Result<Vec<Triple>> {
        let (more, places) = self.follow(triples)?;
        places.into_iter().for_each(|place| self.statuses[place] = Status::Used);
        Ok(more)
    }

    /// What is said about the nodes that `triples` lead on to, and the places where it is.
    fn follow(&mut self, triples: &[Triple]) -> io::Result<(Vec<Triple>, HashSet<usize>)> {
        let (mut more, mut places) = (Vec::new(), HashSet::new());
        let mut index = 0;
        while let Some(triple) = triples.get(index).or_else(|| more.get(index - triples.len())) {
            if leads_on(&self.document, triple)
                && let Some(place) = self.shelf.place(&triple.object)
                && more.len() <= EVENT_TRIPLES
                && let part = self.shelf.get(place)?
                && !self.is_peer(triple, &part.triples, triples)
                && places.insert(place)
            {
                more.extend_from_slice(&part.triples);
            }
            index += 1;
        }
        Ok((more, places))
    }

    /// Whether all statements are in events' own descriptions, so that no others could change them.
    pub(crate) fn is_self_contained(&mut self) -> io::Result<bool> {
        for place in self.with(Status::Used) {
            if self.shelf.get(place)?.name.as_iri().is_some() {
                return Ok(false);
            }
        }
        Ok(self.statuses.iter().all(|status| matches!(status, Status::Event | Status::Used)))
    }

    /// Gives out the events that were found, and returns what is left.
    pub(crate) fn finish(
        mut self,
        are_others: bool,
        outlet: &mut impl Outlet,
    ) -> io::Result<Option<Unused>> {
        let are_any = are_others || self.statuses.contains(&Status::Event);
        self.find_their_like()?;
        let links = self.take_links()?;
        for place in self.with(Status::Event) {
            let start = links.partition_point(|link| (link.event as usize) < place);
            let count = links[start..].partition_point(|link| link.event as usize == place);
            self.give_out(place, &links[start..start + count], outlet)?;
        }
        let mut unused: Option<Unused> = None;
        for place in self.with(Status::Unused) {
            let description = self.shelf.get(place)?;
            if are_any {
                unused.get_or_insert_with(|| self.document.unused(description.line, 0)).count +=
                    description.triples.len() as u64;
            } else {
                self.give_out(place, &[], outlet)?;
            }
        }
        Ok(unused)
    }

    fn with(&self, status: Status) -> Vec<usize> {
        (0..self.shelf.len()).filter(|&place| self.statuses[place] == status).collect()
    }
}
