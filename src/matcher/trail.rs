//! The events that runs have taken, as lists from the last to the first that forks share.

use std::num::NonZeroU32;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use slab::Slab;

use crate::model::{Event, Interval};

/// An index into a slab. `u32::MAX` is none, which keeps a run small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Id(u32);

impl Id {
    pub const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub fn get(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.0 as usize)
    }

    #[inline]
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::NONE)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Link {
    pub before: Id,
    /// The latest link before this one whose move crossed a negation.
    pub gap: Id,
    /// The runs and links that point here. It is never zero, so the slab needs no tag.
    pub owners: NonZeroU32,
    pub by_move: u32,
    pub position: u64,
    pub interval: Interval,
    pub digest: u64,
    pub event: Option<Arc<Event>>,
}

impl Link {
    pub const ONE_OWNER: NonZeroU32 = NonZeroU32::MIN;
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Trails {
    links: Slab<Link>,
}

impl Trails {
    #[inline]
    pub fn len(&self) -> usize {
        self.links.len()
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&Link> {
        self.links.get(id.get()?)
    }

    /// The new link takes over its run's share in the link before it.
    #[inline]
    pub fn push(&mut self, link: Link) -> Id {
        Id::new(self.links.insert(link))
    }

    #[inline]
    pub fn share(&mut self, id: Id) {
        if let Some(index) = id.get() {
            let link = &mut self.links[index];
            link.owners = link.owners.saturating_add(1);
        }
    }

    #[inline]
    pub fn release(&mut self, mut id: Id) {
        while let Some(index) = id.get() {
            let link = &mut self.links[index];
            if let Some(others) = NonZeroU32::new(link.owners.get() - 1) {
                link.owners = others;
                return;
            }
            id = self.links.remove(index).before;
        }
    }

    pub fn backwards(&self, last: Id) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.get(last), |link| self.get(link.before))
    }
}
