//! Events in statements that are in no named graph: each resource with a time is one.
//!
//! Its graph is its own description, the statements that point at it, and the descriptions of its
//! neighbours, such as its result and its sensor.

pub(crate) mod ldes;
mod reuse;
mod shelf;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use self::shelf::Shelf;
use super::assemble::{Outlet, Spot, leads_on};
use super::dating::TimePath;
use super::limits::{EVENT_TRIPLES, Limit, NESTING};
use super::piece::{Block, Note};
use super::{Document, Unused};
use crate::model::{Event, Term, Triple, vocab};

/// How many named resources lie between an event and its furthest neighbour, that one included.
const REACH: usize = 2;
/// A larger description is a catalogue, which would swamp every event next to it.
const LARGEST_NEIGHBOUR: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unused,
    /// It has a time by a property that only sounds like one.
    Guessed,
    /// It has a time, or is of a kind with others that do.
    Event,
    Used,
    /// It tells of the stream, or has been set aside.
    Done,
}

/// A statement that points at an event: the event's place, its subject's, and its predicate.
type Link = (u32, u32, Term);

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

    fn follow(&mut self, triples: &[Triple]) -> io::Result<(Vec<Triple>, HashSet<usize>)> {
        let (mut more, mut places) = (Vec::new(), HashSet::new());
        let mut index = 0;
        while let Some(triple) = triples.get(index).or_else(|| more.get(index - triples.len())) {
            if leads_on(&self.document, triple)
                && let Some(place) = self.shelf.place(&triple.object)
                && more.len() <= EVENT_TRIPLES
                && places.insert(place)
            {
                more.extend_from_slice(&self.shelf.get(place)?.triples);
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
            let start = links.partition_point(|link| (link.0 as usize) < place);
            let count = links[start..].partition_point(|link| link.0 as usize == place);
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

    /// Finds the resources with a time. If there `are_others`, in graphs, then a property that only
    /// sounds like a time makes no event.
    pub(crate) fn find_events(&mut self, are_others: bool) -> io::Result<()> {
        for place in 0..self.shelf.len() {
            if self.statuses[place] != Status::Unused {
                continue;
            }
            let description = self.shelf.get(place)?;
            let is_control = description.triples.iter().any(ldes::is_control);
            if !is_control
                && !description
                    .triples
                    .iter()
                    .any(|triple| self.document.dating.is_about_time(triple))
            {
                continue;
            }
            let (mut triples, parts) = self.follow(&description.triples)?;
            triples.extend_from_slice(&description.triples);
            let status = match self.document.dating.date_resource(&description.name, &triples) {
                _ if is_control => Status::Done,
                Ok(None) => continue,
                Ok(Some(date)) if date.is_guessed => Status::Guessed,
                _ => Status::Event,
            };
            if status != Status::Guessed || !are_others {
                parts.into_iter().for_each(|part| self.statuses[part] = Status::Used);
                self.statuses[place] = status;
            }
        }
        let guessed =
            if self.statuses.contains(&Status::Event) { Status::Unused } else { Status::Event };
        self.with(Status::Guessed).into_iter().for_each(|place| self.statuses[place] = guessed);
        // Where a stream lists its members, they are the events.
        let members: Vec<_> =
            self.members.iter().filter_map(|member| self.shelf.place(member)).collect();
        if !members.is_empty() {
            self.with(Status::Event)
                .into_iter()
                .for_each(|place| self.statuses[place] = Status::Unused);
            members.into_iter().for_each(|place| self.statuses[place] = Status::Event);
        }
        Ok(())
    }

    /// A resource of the same class as an event, or with no class and only the properties of
    /// events, is one that lacks its time. It must be reported, not merged into its neighbours.
    fn find_their_like(&mut self) -> io::Result<()> {
        let (unused, mut marks, mut referred) =
            (self.with(Status::Unused), HashSet::new(), HashSet::new());
        let mark = |triple: &Triple| {
            if triple.predicate == *vocab::rdf::TYPE {
                triple.object.clone()
            } else {
                triple.predicate.clone()
            }
        };
        for place in self.with(Status::Event).into_iter().filter(|_| !unused.is_empty()) {
            let description = self.shelf.get(place)?;
            marks.extend(description.triples.iter().map(mark));
            referred.extend(
                description.triples.iter().filter_map(|triple| self.shelf.place(&triple.object)),
            );
        }
        for place in unused.into_iter().filter(|place| !referred.contains(place)) {
            if self.shelf.get(place)?.triples.iter().all(|triple| marks.contains(&mark(triple))) {
                self.statuses[place] = Status::Event;
            }
        }
        Ok(())
    }

    /// Takes the statements that point at events out of other resources' descriptions.
    fn take_links(&mut self) -> io::Result<Vec<Link>> {
        let mut links = Vec::new();
        for place in self.with(Status::Unused) {
            let description = self.shelf.get(place)?;
            let mut rest = Block::new(description.line, description.name.clone(), Vec::new());
            for triple in &description.triples {
                match self
                    .shelf
                    .place(&triple.object)
                    .filter(|&target| self.statuses[target] == Status::Event)
                {
                    Some(target) => {
                        links.push((target as u32, place as u32, triple.predicate.clone()))
                    }
                    None => rest.triples.push(triple.clone()),
                }
            }
            if rest.triples.len() < description.triples.len() {
                self.shelf.replace(place, rest)?;
            }
        }
        links.sort_by_key(|link| link.0);
        Ok(links)
    }

    fn give_out(
        &mut self,
        place: usize,
        links: &[Link],
        outlet: &mut impl Outlet,
    ) -> io::Result<()> {
        let description = self.shelf.get(place)?;
        let Block { line, name, .. } = &*description;
        let mut own = description.triples.clone();
        if self.statuses[place] == Status::Event {
            own.extend(self.follow(&own)?.0);
        }
        let document = self.document.clone();
        let reason = match document.dating.date_resource(name, &own) {
            Ok(Some(date)) => {
                self.add_neighbours(name, &mut own, links)?;
                if own.len() > EVENT_TRIPLES {
                    outlet.fail(document.refuse(*line, Limit::Event));
                }
                // These are how Fyke writes an event, whose graph may be empty.
                let frame = [&*vocab::fyke::START, &*vocab::fyke::END, &*vocab::fyke::STREAM];
                let stream = document.stream_of(name, &own);
                own.retain(|triple| triple.subject != *name || !frame.contains(&&triple.predicate));
                outlet.event(
                    Event::new(name.clone(), date.interval, own).on(stream),
                    Spot { line: *line, is_open: false },
                );
                return Ok(());
            }
            Ok(None) => format!("the resource {name} {}", document.dating.advice(&own)),
            Err(fault) => format!("the event {name}: {fault}"),
        };
        for &(_, source, ref predicate) in links {
            own.push(Triple::new(
                self.shelf.get(source as usize)?.name.clone(),
                predicate.clone(),
                name.clone(),
            ));
        }
        outlet.reject(document.reject_statements(*line, reason, &own, None));
        Ok(())
    }

    fn add_neighbours(
        &mut self,
        name: &Term,
        graph: &mut Vec<Triple>,
        links: &[Link],
    ) -> io::Result<()> {
        let leads =
            |triple: &&Triple| triple.object.is_resource() && triple.predicate != *vocab::rdf::TYPE;
        let mut queue: VecDeque<_> =
            graph.iter().filter(leads).map(|triple| (triple.object.clone(), 0)).collect();
        for &(_, source, ref predicate) in links {
            let subject = self.shelf.get(source as usize)?.name.clone();
            graph.push(Triple::new(subject.clone(), predicate.clone(), name.clone()));
            queue.push_back((subject, 0));
        }
        let mut seen = HashSet::new();
        while let Some((node, distance)) = queue.pop_front() {
            let distance = distance + usize::from(node.as_iri().is_some());
            if let Some(place) = self.shelf.place(&node)
                && matches!(self.statuses[place], Status::Unused | Status::Used)
                && distance <= REACH
                && graph.len() <= EVENT_TRIPLES
                && seen.insert(place)
                && let description = self.shelf.get(place)?
                && (description.triples.len() <= LARGEST_NEIGHBOUR || node.as_blank().is_some())
            {
                self.statuses[place] = Status::Used;
                graph.extend_from_slice(&description.triples);
                queue.extend(
                    description
                        .triples
                        .iter()
                        .filter(leads)
                        .map(|triple| (triple.object.clone(), distance)),
                );
            }
        }
        Ok(())
    }
}
