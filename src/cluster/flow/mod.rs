//! The dataflow: each process sends what it has read to the holders of its key groups, and takes
//! what it holds in stream order, as far as timely's frontier allows.

mod inbox;
mod parcel;

use std::collections::VecDeque;

use self::inbox::Inbox;
use self::parcel::{Packer, Parcel};
use super::Cluster;
use super::error::Result;
use super::peers::Channel;
use crate::engine::Placement;
use crate::model::Time;
use crate::order::{Placed, Timed};
use crate::{Engine, Prepared};

/// A process reads no further while so many of its sendings, or so many bytes, are ahead of the
/// frontier. That bounds what waits in the others, and keeps all at about the same time.
const MOST_SENDINGS: usize = 8;
const MOST_BYTES: usize = 32 << 20;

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
    pub fn before(time: Time) -> Self {
        Self(Self::new(time, 0).0.saturating_sub(1))
    }

    pub fn time(self) -> Time {
        Time((self.0 >> u64::BITS) as i64)
    }
}

/// What is left of an event that was read.
pub(super) struct Read {
    pub prepared: Prepared,
    /// A hash by which the event is known if it is read again, if there is an archive.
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
    packer: Packer,
    inbox: Inbox,
    /// The last place and the size of each sending that the frontier has not reached.
    ahead: VecDeque<(Place, usize)>,
    /// The place of the last event that this process has read.
    pub reached: Place,
    pub pauses: Vec<Pause>,
}

impl Flow {
    pub fn new(cluster: &mut Cluster, placement: Placement) -> Self {
        let seat = cluster.seat();
        Self {
            placement,
            channel: Channel::new(&mut cluster.worker),
            packer: Packer::new(seat),
            inbox: Inbox::new(seat),
            ahead: VecDeque::new(),
            reached: Place::START,
            pauses: Vec::new(),
        }
    }

    /// Whether this process should read on.
    pub fn has_room(&self) -> bool {
        let bytes: usize = self.ahead.iter().map(|(_, bytes)| bytes).sum();
        self.channel.time().is_some() && self.ahead.len() < MOST_SENDINGS && bytes < MOST_BYTES
    }

    /// Takes the next events of this process's share. They leave with the next [`Self::send`].
    pub fn add(&mut self, engine: &Engine, mut entries: Vec<Entry>) -> Result<()> {
        self.reached = entries.last().map_or(self.reached, Entry::place);
        entries
            .iter_mut()
            .try_for_each(|entry| self.packer.pack(engine, &self.placement, entry))?;
        self.inbox.add_own(entries);
        Ok(())
    }

    /// Whether enough has been added to be worth the parcels.
    pub fn is_worth_sending(&self) -> bool {
        self.packer.is_worth_sending()
    }

    /// Sends what was added. With a `round`, proposes a pause before the last event's time, and says
    /// whether that was possible.
    pub fn send(&mut self, round: Option<u64>) -> bool {
        let Some(sent) = self.channel.time().filter(|_| self.packer.has_any()) else {
            return false;
        };
        let pause = round.map(|round| Pause { round, before: self.reached.time() });
        let pause = pause.filter(|pause| pause.before > Place(sent).time());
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

    /// Takes what has come, and gives the place before which nothing more will.
    pub fn frontier(&mut self) -> Result<Place> {
        let (parcels, frontier) = self.channel.receive();
        let frontier = frontier.map_or(Place::END, Place);
        for parcel in parcels {
            self.pauses.extend(parcel.pause);
            self.inbox.add(parcel)?;
        }
        while self.ahead.pop_front_if(|(last, _)| *last <= frontier).is_some() {}
        Ok(frontier)
    }

    /// The time of a round's pause, once the frontier has got to it.
    pub fn pause(&mut self, round: u64, frontier: Place) -> Option<Time> {
        self.pauses.retain(|pause| pause.round >= round);
        let earliest = self.pauses.iter().min().filter(|pause| pause.round == round)?;
        (Place::before(earliest.before) < frontier).then_some(earliest.before)
    }

    /// Hands over some of the entries up to a place, in stream order and each with whether this
    /// process read it. Says whether there may be more.
    pub fn release(
        &mut self,
        until: Place,
        mut each: impl FnMut(&Placement, Entry, bool),
    ) -> Result<bool> {
        self.inbox
            .release(&self.placement, until, |entry, is_own| each(&self.placement, entry, is_own))
    }
}
