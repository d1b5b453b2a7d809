//! Makes the graph of a resource that is an event.

use std::collections::VecDeque;
use std::io;

use hashbrown::HashSet;

use super::{Resources, Status};
use crate::model::{Event, Term, Triple, vocab};
use crate::read::assemble::{Outlet, Spot};
use crate::read::limits::{EVENT_TRIPLES, Limit};
use crate::read::piece::Block;

/// How many named resources lie between an event and its furthest neighbour, that one included.
const REACH: usize = 2;
/// A larger description is a catalogue, which would swamp every event next to it.
const LARGEST_NEIGHBOUR: usize = 256;

/// A statement that points at an event, with places on the shelf for its ends.
pub(super) struct Link {
    pub(super) event: u32,
    subject: u32,
    predicate: Term,
}

impl Resources {
    /// Takes the statements that point at events out of other resources' descriptions, and returns
    /// them by event.
    pub(super) fn take_links(&mut self) -> io::Result<Vec<Link>> {
        let mut links = Vec::new();
        for place in self.with(Status::Unused) {
            let description = self.shelf.get(place)?;
            let mut rest = Block::new(description.line, description.name.clone(), Vec::new());
            for triple in &description.triples {
                match self.shelf.place(&triple.object) {
                    Some(event) if self.statuses[event] == Status::Event => {
                        let predicate = triple.predicate.clone();
                        links.push(Link { event: event as u32, subject: place as u32, predicate });
                    }
                    _ => rest.triples.push(triple.clone()),
                }
            }
            if rest.triples.len() < description.triples.len() {
                self.shelf.replace(place, rest)?;
            }
        }
        links.sort_by_key(|link| link.event);
        Ok(links)
    }

    /// Gives out the resource at `place` as an event, or sets it aside.
    pub(super) fn give_out(
        &mut self,
        place: usize,
        links: &[Link],
        outlet: &mut impl Outlet,
    ) -> io::Result<()> {
        let description = self.shelf.get(place)?;
        let &Block { line, ref name, .. } = &*description;
        let mut graph = description.triples.clone();
        if self.statuses[place] == Status::Event {
            graph.extend(self.follow(&graph)?.0);
        }
        let dating = &self.document.dating;
        let interval = match dating.date_resource(name, &graph) {
            Ok(Some(date)) => Ok(date.interval),
            Ok(None) => Err(format!("the resource {name} {}", dating.advice(&graph))),
            Err(fault) => Err(format!("the event {name}: {fault}")),
        };
        let mut near: VecDeque<_> = onward(&graph, 0).collect();
        for link in links {
            let subject = self.shelf.get(link.subject as usize)?.name.clone();
            graph.push(Triple::new(subject.clone(), link.predicate.clone(), name.clone()));
            near.push_back((subject, 0));
        }
        match interval {
            Ok(interval) => {
                self.add_neighbours(&mut graph, near)?;
                if graph.len() > EVENT_TRIPLES {
                    outlet.fail(self.document.refuse(line, Limit::Event));
                }
                // These are how Fyke writes an event, whose graph may be empty.
                let frame = [&*vocab::fyke::START, &*vocab::fyke::END, &*vocab::fyke::STREAM];
                let stream = self.document.stream_of(name, &graph);
                graph.retain(|triple| {
                    !frame.contains(&&triple.predicate) || triple.subject != *name
                });
                let event = Event::new(name.clone(), interval, graph).on(stream);
                outlet.event(event, Spot { line, is_open: false });
            }
            Err(reason) => {
                outlet.reject(self.document.reject_statements(line, reason, &graph, None))
            }
        }
        Ok(())
    }

    /// Adds the descriptions of the nodes that are `near`, and of those within reach of them.
    fn add_neighbours(
        &mut self,
        graph: &mut Vec<Triple>,
        mut near: VecDeque<(Term, usize)>,
    ) -> io::Result<()> {
        let mut seen = HashSet::new();
        while let Some((node, distance)) = near.pop_front() {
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
                near.extend(onward(&description.triples, distance));
            }
        }
        Ok(())
    }
}

/// The resources that `triples` link to, each with the `distance` of their subject.
fn onward(triples: &[Triple], distance: usize) -> impl Iterator<Item = (Term, usize)> {
    let links = triples
        .iter()
        .filter(|triple| triple.object.is_resource() && triple.predicate != *vocab::rdf::TYPE);
    links.map(move |triple| (triple.object.clone(), distance))
}
