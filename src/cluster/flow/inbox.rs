//! Merges what the processes have sent into stream order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::vec;

use super::parcel::{self, Parcel};
use super::{Entry, Place};
use crate::cluster::error::{ClusterError, Result};
use crate::engine::Placement;
use crate::read::source::Seat;

/// The entries of one release: few enough to stay in the cache on their way through the engine.
const BATCH: usize = 4096;

enum Bundle {
    /// Unpacked only when its turn comes.
    Packed(Vec<u8>),
    Own(Vec<Entry>),
}

/// What has come from one process, which is in stream order.
#[derive(Default)]
struct Line {
    first: vec::IntoIter<Entry>,
    rest: VecDeque<Bundle>,
}

impl Line {
    #[inline]
    fn head(&mut self, placement: &Placement) -> Result<Option<Place>> {
        while self.first.as_slice().is_empty() {
            self.first = match self.rest.pop_front() {
                Some(Bundle::Packed(bytes)) => parcel::unpack(&bytes, placement)?.into_iter(),
                Some(Bundle::Own(entries)) => entries.into_iter(),
                None => return Ok(None),
            };
        }
        Ok(self.first.as_slice().first().map(Entry::place))
    }
}

pub(super) struct Inbox {
    own: usize,
    lines: Vec<Line>,
}

impl Inbox {
    pub fn new(seat: Seat) -> Self {
        Self { own: seat.index, lines: (0..seat.of).map(|_| Line::default()).collect() }
    }

    pub fn add_own(&mut self, entries: Vec<Entry>) {
        self.lines[self.own].rest.push_back(Bundle::Own(entries));
    }

    pub fn add(&mut self, parcel: Parcel) -> Result<()> {
        let line = self.lines.get_mut(parcel.from).ok_or(ClusterError::Garbled)?;
        line.rest.push_back(Bundle::Packed(parcel.entries.into_vec()));
        Ok(())
    }

    /// See [`Flow::release`](super::Flow::release).
    pub fn release(
        &mut self,
        placement: &Placement,
        until: Place,
        mut each: impl FnMut(Entry, bool),
    ) -> Result<bool> {
        let mut heads = BinaryHeap::new();
        for (process, line) in self.lines.iter_mut().enumerate() {
            heads.extend(line.head(placement)?.map(|place| Reverse((place, process))));
        }
        let mut room = BATCH;
        while let Some(Reverse((_, process))) = heads.pop().filter(|head| head.0.0 <= until) {
            // Mostly a whole stripe comes from one line.
            let limit = heads.peek().map_or(until, |next| next.0.0.min(until));
            let line = &mut self.lines[process];
            while let Some(place) = line.head(placement)? {
                if room == 0 {
                    return Ok(true);
                } else if place > limit {
                    heads.push(Reverse((place, process)));
                    break;
                }
                room -= 1;
                line.first.next().into_iter().for_each(|entry| each(entry, process == self.own));
            }
        }
        Ok(false)
    }
}
