//! Decides which resources are events.

use std::io;

use hashbrown::HashSet;

use super::{Resources, Status, ldes};
use crate::model::{Term, Triple, vocab};

/// What a statement says of the kind of its subject: a class, or else a property that it has.
fn mark(triple: &Triple) -> &Term {
    if triple.predicate == *vocab::rdf::TYPE { &triple.object } else { &triple.predicate }
}

impl Resources {
    /// Finds the resources with a time. If there `are_others`, in graphs, then a property that only
    /// sounds like a time makes no event.
    pub(crate) fn find_events(&mut self, are_others: bool) -> io::Result<()> {
        for place in 0..self.shelf.len() {
            if self.statuses[place] == Status::Unused {
                self.classify(place, are_others)?;
            }
        }
        let are_sure = self.statuses.contains(&Status::Event);
        self.turn(Status::Guessed, if are_sure { Status::Unused } else { Status::Event });
        // Where a stream lists its members, they are the events.
        let members: Vec<_> =
            self.members.iter().filter_map(|member| self.shelf.place(member)).collect();
        if !members.is_empty() {
            self.turn(Status::Event, Status::Unused);
            members.into_iter().for_each(|place| self.statuses[place] = Status::Event);
        }
        Ok(())
    }

    fn turn(&mut self, from: Status, to: Status) {
        self.statuses.iter_mut().filter(|status| **status == from).for_each(|status| *status = to);
    }

    fn classify(&mut self, place: usize, are_others: bool) -> io::Result<()> {
        let description = self.shelf.get(place)?;
        let is_control = description.triples.iter().any(ldes::is_control);
        if !is_control && !self.speaks_of_time(&description.triples) {
            return Ok(());
        }
        let (mut triples, parts) = self.follow(&description.triples)?;
        triples.extend_from_slice(&description.triples);
        let status = match self.document.dating.date_resource(&description.name, &triples) {
            _ if is_control => Status::Control,
            Ok(None) => return Ok(()),
            Ok(Some(date)) if date.is_guessed && are_others => return Ok(()),
            Ok(Some(date)) if date.is_guessed => Status::Guessed,
            _ => Status::Event,
        };
        parts.into_iter().for_each(|part| self.statuses[part] = Status::Used);
        self.statuses[place] = status;
        Ok(())
    }

    fn speaks_of_time(&self, triples: &[Triple]) -> bool {
        triples.iter().any(|triple| self.document.dating.is_about_time(triple))
    }

    /// Whether a `link` leads to another event like the `origin`, rather than to a part of it.
    pub(super) fn is_peer(&self, link: &Triple, target: &[Triple], origin: &[Triple]) -> bool {
        /// This bounds the cost of comparing each statement with each.
        const LARGEST: usize = 64;
        target
            .iter()
            .take(LARGEST)
            .all(|triple| origin.iter().take(LARGEST).any(|own| mark(own) == mark(triple)))
            && self.speaks_of_time(target)
            && !self.document.dating.is_about_time(link)
    }

    /// A resource with only the classes and properties of events is one that lacks its time. It
    /// must be reported, not merged into its neighbours.
    pub(super) fn find_their_like(&mut self) -> io::Result<()> {
        if !self.statuses.contains(&Status::Unused) {
            return Ok(());
        }
        let (mut marks, mut is_referred_to) =
            (HashSet::<Term>::new(), vec![false; self.shelf.len()]);
        for place in self.with(Status::Event) {
            for triple in &self.shelf.get(place)?.triples {
                marks.get_or_insert_with(mark(triple), Term::clone);
                self.shelf
                    .place(&triple.object)
                    .into_iter()
                    .for_each(|target| is_referred_to[target] = true);
            }
        }
        for place in self.with(Status::Unused).into_iter().filter(|&place| !is_referred_to[place]) {
            if self.shelf.get(place)?.triples.iter().all(|triple| marks.contains(mark(triple))) {
                self.statuses[place] = Status::Event;
            }
        }
        Ok(())
    }
}
