//! Merges what the processes have sent into stream order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::vec;

use super::parcel::{Parcel, Unpacker};
use super::{Entry, Place, Read, Stub};
use crate::Prepared;
use crate::cluster::error::{ClusterError, Result};
use crate::engine::Placement;
use crate::read::source::Seat;

/// The entries of one release: few enough to stay in the cache on their way through the engine.
const BATCH: usize = 1024;

enum Bundle {
    Packed(Unpacker),
    Own(vec::IntoIter<Entry>),
}

/// What has come from one process, which is in stream order.
#[derive(Default)]
struct Line(VecDeque<Bundle>);

impl Line {
    /// The place of the next entry.
    #[inline]
    fn peek(&mut self) -> Result<Option<Place>> {
        loop {
            let place = match self.0.front_mut() {
                Some(Bundle::Packed(unpacker)) => unpacker.peek()?,
                Some(Bundle::Own(entries)) => entries.as_slice().first().map(Entry::place),
                None => return Ok(None),
            };
            if place.is_some() {
                return Ok(place);
            }
            self.0.pop_front();
        }
    }

    /// Adds to a batch the entry that [`Self::peek`] has found.
    #[inline]
    fn take(&mut self, placement: &Placement, batch: &mut Vec<Prepared>) -> Result<Stub> {
        match &mut self.0[0] {
            Bundle::Packed(unpacker) => unpacker.take(placement, batch),
            Bundle::Own(entries) => {
                let Entry { rank, open_name, item: Read { prepared, mark } } =
                    entries.next().expect("it has been seen");
                batch.push(prepared);
                Ok(Stub { rank, open_name, mark })
            }
        }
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
        self.lines[self.own].0.push_back(Bundle::Own(entries.into_iter()));
    }

    pub fn add(&mut self, parcel: Parcel) -> Result<()> {
        let line = self.lines.get_mut(parcel.from).ok_or(ClusterError::Garbled)?;
        line.0.push_back(Bundle::Packed(Unpacker::new(parcel)));
        Ok(())
    }

    /// See [`Flow::release`](super::Flow::release).
    pub fn release(
        &mut self,
        placement: &Placement,
        until: Place,
        batch: &mut Vec<Prepared>,
        mut each: impl FnMut(Stub, &Prepared),
    ) -> Result<bool> {
        let mut heads = BinaryHeap::new();
        for (process, line) in self.lines.iter_mut().enumerate() {
            heads.extend(line.peek()?.map(|place| Reverse((place, process))));
        }
        let mut room = BATCH;
        while let Some(Reverse((_, process))) = heads.pop().filter(|head| head.0.0 <= until) {
            // Mostly a whole stripe comes from one line.
            let limit = heads.peek().map_or(until, |next| next.0.0.min(until));
            let line = &mut self.lines[process];
            batch.reserve(room);
            while let Some(place) = line.peek()? {
                if room == 0 {
                    return Ok(true);
                } else if place > limit {
                    heads.push(Reverse((place, process)));
                    break;
                }
                room -= 1;
                let stub = line.take(placement, batch)?;
                batch.last().into_iter().for_each(|prepared| each(stub, prepared));
                batch.pop_if(|prepared| !placement.is_of_use(prepared));
            }
        }
        Ok(false)
    }
}
