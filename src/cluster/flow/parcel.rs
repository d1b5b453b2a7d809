//! What crosses the network: for each process, the solutions that concern its key groups.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Entry, Pause, Read};
use crate::Engine;
use crate::cluster::error::Result;
use crate::cluster::peers::Addressed;
use crate::engine::{Placement, Portion};
use crate::model::Time;
use crate::model::binary;
use crate::order::Timed;
use crate::read::source::Seat;

/// A parcel costs as much as some dozens of events, so a sending waits for this many a process.
const EVENTS_EACH: usize = 512;
/// With large events, it does not wait past this many bytes.
const ENOUGH_BYTES: usize = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Parcel {
    pub from: usize,
    pub pause: Option<Pause>,
    /// In stream order, each a [`Label`] and a [`Portion`].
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
}

impl Packer {
    pub fn new(seat: Seat) -> Self {
        Self {
            seat,
            parcels: vec![Default::default(); seat.of],
            portions: (0..seat.of).map(|_| Portion::default()).collect(),
            concerned: Vec::new(),
            events: 0,
        }
    }

    /// Leaves in the entry only what this process needs.
    #[inline]
    pub fn pack(
        &mut self,
        engine: &Engine,
        placement: &Placement,
        entry: &mut Entry,
    ) -> Result<()> {
        self.events += 1;
        let concerns = |process| self.concerned.push(process);
        engine.divide(placement, &mut entry.item.prepared, &mut self.portions, concerns);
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
            if name != 0 || !portion.is_empty() {
                let later = entry.end().0.wrapping_sub(time.0) as u64;
                let label: Label = (later, entry.rank.wrapping_sub(*rank) as i64, name);
                binary::append(&(label, &*portion), bytes);
                (*time, *rank) = (entry.end(), entry.rank);
                portion.clear();
            }
        }
        Ok(())
    }

    pub fn has_any(&self) -> bool {
        self.events > 0
    }

    pub fn is_worth_sending(&self) -> bool {
        self.events >= EVENTS_EACH * self.seat.of
            || self.parcels.iter().map(|(bytes, ..)| bytes.len()).sum::<usize>() >= ENOUGH_BYTES
    }

    /// The parcels that have anything in them. A pause goes to every other process.
    pub fn seal(&mut self, pause: Option<Pause>) -> Vec<Addressed<Parcel>> {
        self.events = 0;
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

pub(super) fn unpack(mut bytes: &[u8], placement: &Placement) -> Result<Vec<Entry>> {
    let (mut entries, mut time, mut rank) =
        (Vec::with_capacity(bytes.len() / 64), Time::default(), 0_u64);
    while !bytes.is_empty() {
        let (((later, further, open_name), portion), rest): ((Label, Portion), _) =
            postcard::take_from_bytes(bytes)?;
        (bytes, time, rank) =
            (rest, Time(time.0.wrapping_add_unsigned(later)), rank.wrapping_add_signed(further));
        let item = Read { prepared: placement.receive(time, portion), mark: 0 };
        entries.push(Entry { rank, open_name, item });
    }
    Ok(entries)
}
