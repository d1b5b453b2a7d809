//! The dataflow: each process sends what it has read to the holders of its key groups, and takes
//! what it holds in stream order, as far as timely's frontier allows.

mod inbox;
mod parcel;

use std::collections::VecDeque;

use self::inbox::Inbox;
use self::parcel::{Packer, Parcel};
use super::error::Result;
use super::peers::Channel;
use crate::Prepared;
use crate::engine::Placement;
use crate::model::Time;
use crate::order::{Placed, Timed};
use crate::read::source::Seat;

/// A process reads no further while so many of its sendings, or so many bytes, are ahead of the
/// frontier. That bounds what waits in the others, and keeps all at about the same time.
const MOST_SENDINGS: usize = 4;
const MOST_BYTES: usize = 32 << 20;
/// What comes from a pipe is sent at once, however little it is.
const MOST_LIVE_SENDINGS: usize = 64;

/// A place in stream order, which is timely's timestamp: a time, and a rank among its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(i128);

impl Place {
    pub const START: Self = Self(i128::MIN);
    pub const END: Self = Self(i128::MAX);

    #[inline]
    fn new(time: Time, rank: u64) -> Self {
        Self(i128::from(time.0) << u64::BITS | i128::from(rank))
    }

    /// The last place that is earlier than a time.
    fn before(time: Time) -> Self {
        Self(Self::new(time, 0).0.saturating_sub(1))
    }

    pub fn time(self) -> Time {
        Time((self.0 >> u64::BITS) as i64)
    }
}

/// What is left of an event that was read.
pub(super) struct Read {
    pub prepared: Prepared,
    /// A hash by which the event is known if it is read again, or 0 if there is no archive.
    pub mark: u64,
}

/// What an entry has besides what the engine takes. Only the process that read it has its mark.
#[derive(Clone, Copy)]
pub(super) struct Stub {
    pub rank: u64,
    pub open_name: u64,
    pub mark: u64,
}

impl Timed for Read {
    #[inline]
    fn end(&self) -> Time {
        self.prepared.end()
    }
}

pub(super) type Entry = Placed<Read>;

impl Entry {
    #[inline]
    pub(super) fn place(&self) -> Place {
        Place::new(self.end(), self.rank)
    }
}

/// A proposal that all processes pause before the events of a time. Of those for one round the
/// earliest holds, and each process knows it before its frontier gets there.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub(super) struct Pause {
    pub round: u64,
    pub before: Time,
}

pub(super) struct Flow {
    pub placement: Placement,
    channel: Channel<Parcel>,
    /// Whether the events of the frontier's own time wait for a later one. Then a pause can be made
    /// there at any moment, which a pipe that falls silent needs.
    pub holds_back: bool,
    packer: Packer,
    inbox: Inbox,
    /// The last place and the size of each sending that the frontier has not reached.
    ahead: VecDeque<(Place, usize)>,
    /// The place of the last event that this process has read.
    pub reached: Place,
    /// Nothing earlier will come.
    pub frontier: Place,
    pub pauses: Vec<Pause>,
}

impl Flow {
    pub fn new(seat: Seat, channel: Channel<Parcel>, placement: Placement) -> Self {
        Self {
            placement,
            channel,
            holds_back: false,
            packer: Packer::new(seat),
            inbox: Inbox::new(seat),
            ahead: VecDeque::new(),
            reached: Place::START,
            frontier: Place::START,
            pauses: Vec::new(),
        }
    }

    /// Whether this process should read on.
    pub fn has_room(&self, is_live: bool) -> bool {
        let most = if is_live { MOST_LIVE_SENDINGS } else { MOST_SENDINGS };
        let bytes: usize = self.ahead.iter().map(|(_, bytes)| bytes).sum();
        self.channel.time().is_some() && self.ahead.len() < most && bytes < MOST_BYTES
    }

    /// Takes the next events of this process's share. They leave with the next [`Self::send`].
    pub fn add(&mut self, mut entries: Vec<Entry>) {
        let Some(last) = entries.last() else { return };
        self.reached = last.place();
        self.packer.pack(&self.placement, &mut entries);
        // Few are left as a rule, and the large buffer is best used again for the next batch.
        let mut own = Vec::new();
        own.append(&mut entries);
        self.inbox.add_own(own);
    }

    /// Whether enough has been added to be worth the parcels.
    pub fn is_worth_sending(&self) -> bool {
        self.packer.is_worth_sending()
    }

    /// Sends what was added. With a `round`, proposes a pause before the last event's time, and says
    /// whether that was possible.
    pub fn send(&mut self, round: Option<u64>) -> bool {
        let Some(sent) = self.channel.time().map(Place) else { return false };
        let pause = round.map(|round| Pause { round, before: self.reached.time() });
        // Other processes may have taken events of a time that has been sent before.
        let pause = pause.filter(|pause| self.holds_back || pause.before > sent.time());
        if pause.is_none() && !self.packer.has_any() {
            return false;
        }
        let parcels = self.packer.seal(pause);
        let bytes = parcels.iter().map(|(_, parcel)| parcel.entries.len()).sum();
        self.pauses.extend(pause);
        self.ahead.push_back((self.reached, bytes));
        self.channel.send(parcels);
        self.channel.advance(self.reached.0);
        pause.is_some()
    }

    /// Says that this process has read its share.
    pub fn close(&mut self) {
        self.send(None);
        self.channel.close();
    }

    /// Takes what has come.
    pub fn receive(&mut self) -> Result<()> {
        let (parcels, frontier) = self.channel.receive();
        self.frontier = frontier.map_or(Place::END, Place);
        for parcel in parcels {
            self.pauses.extend(parcel.pause);
            self.inbox.add(parcel)?;
        }
        while self.ahead.pop_front_if(|(last, _)| *last <= self.frontier).is_some() {}
        Ok(())
    }

    /// The time of a round's pause, once the frontier has got to it.
    pub fn pause(&mut self, round: u64) -> Option<Time> {
        self.pauses.retain(|pause| pause.round >= round);
        let earliest = self.pauses.iter().min().filter(|pause| pause.round == round)?;
        (Place::before(earliest.before) < self.frontier).then_some(earliest.before)
    }

    /// Makes a batch of some of the entries that come before a pause, or else up to the frontier, in
    /// stream order. `each` also sees those of no use to the engine. Says whether there may be more.
    pub fn release(
        &mut self,
        pause: Option<Time>,
        batch: &mut Vec<Prepared>,
        mut each: impl FnMut(&Placement, Stub, &Prepared),
    ) -> Result<bool> {
        let held = (self.holds_back && self.frontier < Place::END).then(|| self.frontier.time());
        let until = pause.or(held).map_or(self.frontier, Place::before);
        let placement = &self.placement;
        self.inbox
            .release(placement, until, batch, |stub, prepared| each(placement, stub, prepared))
    }
}
