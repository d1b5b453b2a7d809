//! An arrival as it crosses the network.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Arrival, Fit};
use crate::model::{Interval, Term, Time};

/// Leaves out the event and its end, which travel once for all of its arrivals.
#[derive(Serialize, Deserialize)]
pub struct Wire<Name, Fits, Cells> {
    query: u32,
    route: Option<Hash>,
    length: u64,
    deadline: Option<Time>,
    digest: Hash,
    name: Name,
    is_excessive: bool,
    fits: Fits,
    cells: Cells,
}

type Received = Wire<Option<Term>, SmallVec<Fit, 1>, SmallVec<Option<Term>, 2>>;

/// All of its bits are in use, so a varint would be longer and slower.
#[derive(Serialize, Deserialize)]
struct Hash(#[serde(with = "postcard::fixint::le")] u64);

impl Arrival {
    #[inline]
    pub fn to_wire(&self) -> Wire<&Option<Term>, &[Fit], &[Option<Term>]> {
        Wire {
            query: self.query,
            route: self.route.map(Hash),
            length: self.interval.end.0.abs_diff(self.interval.start.0),
            deadline: Some(self.deadline).filter(|&deadline| deadline < Time::MAX),
            digest: Hash(self.digest),
            name: &self.name,
            is_excessive: self.is_excessive,
            fits: &self.fits,
            cells: &self.cells,
        }
    }

    #[inline]
    pub fn from_wire(wire: Received, end: Time) -> Self {
        Self {
            query: wire.query,
            route: wire.route.map(|route| route.0),
            interval: Interval { start: Time(end.0.wrapping_sub_unsigned(wire.length)), end },
            deadline: wire.deadline.unwrap_or(Time::MAX),
            digest: wire.digest.0,
            name: wire.name,
            event: None,
            is_excessive: wire.is_excessive,
            fits: wire.fits,
            cells: wire.cells,
        }
    }
}
