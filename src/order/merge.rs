//! Joins lanes in stream order: by time, then by the order of the inputs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::vec;

use super::{Batch, FeedError, Lane, Timed};
use crate::model::Time;

pub(super) fn lane<T: Timed + Send + 'static>(lanes: Vec<Lane<T>>) -> Lane<T> {
    match <[_; 1]>::try_from(lanes) {
        Ok([only]) => only,
        Err(lanes) => Box::new(Merge {
            drained: (0..lanes.len()).rev().collect(),
            waiting: lanes.iter().map(|_| vec::IntoIter::default()).collect(),
            heads: BinaryHeap::new(),
            lanes,
        }),
    }
}

struct Merge<T> {
    lanes: Vec<Lane<T>>,
    /// What is left of each lane's last batch.
    waiting: Vec<vec::IntoIter<T>>,
    /// The time of each first waiting event, and its lane.
    heads: BinaryHeap<Reverse<(Time, usize)>>,
    /// The lanes that must be asked for more before any event is known to be next.
    drained: Vec<usize>,
}

impl<T: Timed> Iterator for Merge<T> {
    type Item = Result<Batch<T>, FeedError>;

    /// Asks at most one lane, so that nothing that is ready waits for a silent pipe.
    fn next(&mut self) -> Option<Self::Item> {
        let lane = self.drained.pop()?;
        let mut batch = Batch::default();
        match self.lanes[lane].next() {
            None => {}
            Some(Err(error)) => return Some(Err(error)),
            Some(Ok(Batch { events, set_aside })) => {
                match events.first() {
                    Some(first) => self.heads.push(Reverse((first.end(), lane))),
                    None => self.drained.push(lane),
                }
                self.waiting[lane] = events.into_iter();
                batch.set_aside = set_aside;
            }
        }
        while self.drained.is_empty()
            && let Some(mut head) = self.heads.peek_mut()
        {
            let Reverse((end, lane)) = &mut *head;
            batch.events.extend(self.waiting[*lane].next());
            match self.waiting[*lane].as_slice().first() {
                Some(next) => *end = next.end(),
                None => self.drained.push(PeekMut::pop(head).0.1),
            }
        }
        Some(Ok(batch))
    }
}
