//! What crosses the network: for each process, the solutions that concern its key groups.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::{Entry, Pause, Place, Read, Stub};
use crate::Prepared;
use crate::cluster::error::Result;
use crate::cluster::peers::Addressed;
use crate::engine::{Placement, Portion};
use crate::model::Time;
use crate::model::binary;
use crate::order::Timed;
use crate::read::source::Seat;

/// A parcel and the news of progress wake several threads, so a sending waits for this many events a
/// process.
const EVENTS_EACH: usize = 4096;
/// With large events, it does not wait past this many batches a process, or this many bytes.
const BATCHES_EACH: usize = 16;
const ENOUGH_BYTES: usize = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::cluster) struct Parcel {
    pub from: usize,
    pub pause: Option<Pause>,
    /// In stream order, each a [`Label`] and the bytes of a [`Portion`].
    pub entries: ByteBuf,
}

/// An entry's time and rank as differences from the entry before, and its open name.
type Label = (u64, i64, u64);

/// Fills the parcels of one sending.
pub(super) struct Packer {
    seat: Seat,
    /// By process: its entries, and the time and rank of the last.
    parcels: Vec<(Vec<u8>, Time, u64)>,
    portions: Vec<Portion>,
    concerned: Vec<usize>,
    events: usize,
    batches: usize,
}

impl Packer {
    pub fn new(seat: Seat) -> Self {
        Self {
            seat,
            parcels: vec![Default::default(); seat.of],
            portions: vec![Portion::default(); seat.of],
            concerned: Vec::new(),
            events: 0,
            batches: 0,
        }
    }

    /// Leaves only what this process needs of a batch, in one pass since it is too large for the cache.
    pub fn pack(&mut self, placement: &Placement, batch: &mut Vec<Entry>) {
        (self.events, self.batches) = (self.events + batch.len(), self.batches + 1);
        batch.retain_mut(|entry| {
            self.pack_one(placement, entry);
            let Read { prepared, mark } = &entry.item;
            placement.is_of_use(prepared) || entry.open_name != 0 || *mark != 0
        });
    }

    #[inline]
    fn pack_one(&mut self, placement: &Placement, entry: &mut Entry) {
        let concerns = |process| self.concerned.push(process);
        placement.divide(&mut entry.item.prepared, &mut self.portions, concerns);
        // The parts of one graph must meet somewhere, for that to be noticed.
        let mut open_name = None;
        if entry.open_name != 0 && !self.seat.gets(entry.open_name) {
            let process = (entry.open_name % self.seat.of as u64) as usize;
            open_name = Some((process, std::mem::take(&mut entry.open_name)));
            self.concerned.push(process);
        }
        while let Some(process) = self.concerned.pop() {
            let name = open_name.take_if(|(to, _)| *to == process).map_or(0, |(_, name)| name);
            let (portion, (bytes, time, rank)) =
                (&mut self.portions[process], &mut self.parcels[process]);
            if name != 0 || !portion.bytes.is_empty() {
                let later = entry.end().0.wrapping_sub(time.0) as u64;
                let label: Label = (later, entry.rank.wrapping_sub(*rank) as i64, name);
                binary::append(&(label, Bytes::new(&portion.bytes)), bytes);
                (*time, *rank) = (entry.end(), entry.rank);
                portion.clear();
            }
        }
    }

    pub fn has_any(&self) -> bool {
        self.events > 0
    }

    pub fn is_worth_sending(&self) -> bool {
        self.events >= EVENTS_EACH * self.seat.of
            || self.batches >= BATCHES_EACH * self.seat.of
            || self.parcels.iter().map(|(bytes, ..)| bytes.len()).sum::<usize>() >= ENOUGH_BYTES
    }

    /// The parcels that have anything in them. A pause goes to every other process.
    pub fn seal(&mut self, pause: Option<Pause>) -> Vec<Addressed<Parcel>> {
        (self.events, self.batches) = (0, 0);
        let from = self.seat.index;
        let others = self.parcels.iter_mut().enumerate().filter(|(to, _)| *to != from);
        let filled = others.filter(|(_, (bytes, ..))| !bytes.is_empty() || pause.is_some());
        let seal = |(to, parcel): (_, &mut (Vec<u8>, _, _))| {
            let next = (Vec::with_capacity(parcel.0.len() * 5 / 4), Time::default(), 0);
            (to, Parcel { from, pause, entries: std::mem::replace(parcel, next).0.into() })
        };
        filled.map(seal).collect()
    }
}

/// Reads a parcel's entries, each only when its turn comes.
#[derive(Default)]
pub(super) struct Unpacker {
    bytes: Vec<u8>,
    /// Where the next label is.
    rest: usize,
    /// The last label's time and rank.
    last: (Time, u64),
    /// The open name and the portion that go with it, until they are taken.
    head: Option<(u64, Range<usize>)>,
}

impl Unpacker {
    pub fn new(parcel: Parcel) -> Self {
        Self { bytes: parcel.entries.into_vec(), ..Self::default() }
    }

    /// The place of the next entry.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<Place>> {
        if self.head.is_none() && self.rest < self.bytes.len() {
            let (((later, further, open_name), portion), rest): ((Label, &Bytes), _) =
                postcard::take_from_bytes(&self.bytes[self.rest..])?;
            let (time, rank) = self.last;
            self.last =
                (Time(time.0.wrapping_add_unsigned(later)), rank.wrapping_add_signed(further));
            self.rest = self.bytes.len() - rest.len();
            self.head = Some((open_name, self.rest - portion.len()..self.rest));
        }
        Ok(self.head.is_some().then(|| Place::new(self.last.0, self.last.1)))
    }

    /// Adds to a batch the entry that [`Self::peek`] has found.
    #[inline]
    pub fn take(&mut self, placement: &Placement, batch: &mut Vec<Prepared>) -> Result<Stub> {
        let (open_name, portion) = self.head.take().unwrap_or_default();
        placement.receive(self.last.0, &self.bytes[portion], batch)?;
        Ok(Stub { rank: self.last.1, open_name, mark: 0 })
    }
}
