//! Merges archived events with those of an input, which may repeat some of them.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::RunError;
use crate::archive::Span;
use crate::model::{Event, Term, Time, Triple, mix};
use crate::order::{Batch, Feed};

/// How many archived events go into one batch at most.
const BATCH: usize = 4096;

pub(super) struct Merge<A> {
    archived: A,
    /// `None` once it has ended.
    input: Option<Feed<Event>>,
    span: Span,
    /// Events of the archive, and of the input.
    waiting: [VecDeque<Event>; 2],
    /// The archived events of the latest instant that the input has not repeated yet.
    instant: (Time, HashMap<u64, u32>),
}

impl<A: Iterator<Item = Result<Vec<Event>, RunError>>> Merge<A> {
    pub fn new(archived: A, input: Option<Feed<Event>>, span: Span) -> Self {
        Self {
            archived,
            input,
            span,
            waiting: Default::default(),
            instant: (Time::MIN, HashMap::new()),
        }
    }

    /// The next events in stream order, or `None` at the end.
    pub fn batch(&mut self) -> Result<Option<Batch<Event>>, RunError> {
        let ([old, new], mut batch) = (&mut self.waiting, Batch::default());
        while old.is_empty()
            && let Some(events) = self.archived.next()
        {
            *old = events?.into();
        }
        if new.is_empty() {
            match self.input.as_mut().and_then(Iterator::next).transpose()? {
                Some(Batch { events, set_aside }) => {
                    new.extend(
                        events.into_iter().filter(|event| self.span.contains(event.interval.end)),
                    );
                    batch.set_aside = set_aside;
                }
                None if old.is_empty() => return Ok(None),
                None => self.input = None,
            }
        }
        if self.input.is_none() {
            batch.events.extend(old.drain(..old.len().min(BATCH)));
            return Ok(Some(batch));
        }
        // If the archive runs out here, the next batch refills it before the input goes on.
        let had_old = !old.is_empty();
        while let Some(time) = new.front().map(|event| event.interval.end)
            && (!had_old || !old.is_empty())
        {
            let (latest, repeats) = &mut self.instant;
            if let Some(event) = old.pop_front_if(|event| event.interval.end <= time) {
                if std::mem::replace(latest, event.interval.end) != event.interval.end {
                    repeats.clear();
                }
                *repeats.entry(likeness(&event)).or_default() += 1;
                batch.events.push(event);
            } else if let Some(event) = new.pop_front() {
                match (*latest == time).then(|| repeats.get_mut(&likeness(&event))).flatten() {
                    Some(count @ 1..) => *count -= 1,
                    _ => batch.events.push(event),
                }
            }
        }
        Ok(Some(batch))
    }
}

/// A hash by which an archived event is known in another file.
fn likeness(event: &Event) -> u64 {
    let graph = unlabelled_digest(event.asserted());
    mix(mix(unlabelled(&event.name), event.interval.start.0 as u64), graph)
}

/// A hash of a graph that leaves out the labels of blank nodes, which differ from file to file.
pub(crate) fn unlabelled_digest(graph: &[Triple]) -> u64 {
    let digest = |triple: &Triple| triple.terms().map(unlabelled).into_iter().fold(0, mix);
    graph.iter().map(digest).fold(0, u64::wrapping_add)
}

fn unlabelled(term: &Term) -> u64 {
    if term.as_blank().is_some() { 0 } else { term.digest() }
}
