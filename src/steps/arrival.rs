//! What a query's state is told of an event.

#[cfg(feature = "cluster")]
mod wire;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::model::{Event, Interval, Term, Time, mix};
use crate::plan::Row;
use crate::rewrite::Intake;

/// Most events concern at most one key of one query.
pub type Arrivals = SmallVec<Arrival, 1>;

/// The solutions that one event gives one query, for one key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub query: u32,
    /// The [`route`] of the key; `None` if these solutions concern every key.
    pub route: Option<u64>,
    pub interval: Interval,
    /// The deadline that the stream's `WINDOW` sets.
    pub deadline: Time,
    pub digest: u64,
    pub name: Option<Term>,
    pub event: Option<Arc<Event>>,
    /// Whether a sub-query had too many solutions, which stops the query.
    pub is_excessive: bool,
    pub fits: SmallVec<Fit, 1>,
    cells: SmallVec<Option<Term>, 2>,
}

/// The solutions of one sub-query.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub step: u8,
    /// False if the event has already been counted for this step, under another key.
    pub is_first: bool,
    pub count: u32,
    width: u16,
    start: u32,
}

impl Arrival {
    #[inline]
    pub(super) fn new(
        query: u32,
        route: Option<u64>,
        event: &Event,
        digest: u64,
        intake: &Intake,
    ) -> Self {
        let windows = intake.windows.iter().filter(|(stream, _)| *stream == event.stream);
        let deadline = windows
            .fold(Time::MAX, |earliest, &(_, window)| earliest.min(event.interval.start + window));
        let (fits, cells) = (SmallVec::new(), SmallVec::new());
        Self {
            query,
            route,
            interval: event.interval,
            deadline,
            digest,
            name: None,
            event: None,
            is_excessive: false,
            fits,
            cells,
        }
    }

    /// Adds a solution. A step's solutions must come together.
    #[inline(always)]
    pub(super) fn add(&mut self, step: usize, is_first: bool, solution: &Row) {
        match self.fits.last_mut() {
            Some(fit) if usize::from(fit.step) == step => fit.count += 1,
            _ => self.fits.push(Fit {
                step: step as u8,
                is_first,
                count: 1,
                width: solution.len() as u16,
                start: self.cells.len() as u32,
            }),
        }
        for value in solution {
            self.cells.push(value.clone());
        }
    }

    #[inline]
    pub fn fit(&self, step: usize) -> Option<Fit> {
        self.fits.iter().find(|fit| usize::from(fit.step) == step).copied()
    }

    #[inline]
    pub fn solutions(&self, fit: Fit) -> impl Iterator<Item = &Row> {
        let (cells, width) = (&self.cells[fit.start as usize..], usize::from(fit.width));
        (0..fit.count as usize).map(move |index| &cells[index * width..][..width])
    }
}

/// A hash of a key's values that is the same in every process. Different keys may share one, so it
/// picks a place and proves nothing. `None` if a value is unbound.
#[inline]
pub fn route<'a>(key: impl IntoIterator<Item = &'a Option<Term>>) -> Option<u64> {
    key.into_iter().try_fold(0, |state, value| Some(mix(state, value.as_ref()?.digest())))
}
