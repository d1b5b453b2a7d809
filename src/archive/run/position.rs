//! How a run knows input that it has read before.

use serde::{Deserialize, Serialize};

use super::RunError;
use crate::model::{Event, Time, mix};
use crate::order::Timed;
use crate::{Prepared, Preparer};

/// A hash by which an event is known if it is read again.
#[inline]
pub(crate) fn fingerprint(event: &Event) -> u64 {
    mix(event.digest(), event.stream.digest())
}

/// A prepared event, with a hash by which it is known if it is read again.
pub struct Marked {
    pub(super) prepared: Prepared,
    pub(super) mark: u64,
}

impl Marked {
    /// Prepares an event. Like that, this is work for the thread that read it.
    #[inline]
    pub fn new(preparer: &Preparer, event: Event) -> Self {
        Self { mark: fingerprint(&event), prepared: preparer.prepare(event) }
    }
}

impl Timed for Marked {
    #[inline]
    fn end(&self) -> Time {
        self.prepared.end()
    }
}

/// The events that one run has read, as a position that holds in any file that has them too.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stretch {
    pub first: u64,
    pub events: u64,
    pub digest: u64,
}

impl Stretch {
    #[inline]
    pub(super) fn add(&mut self, mark: u64) {
        self.first = if self.events == 0 { mark } else { self.first };
        self.events += 1;
        self.digest = mix(self.digest, mark);
    }
}

/// Passes over the stretches at the beginning of an input that the engine has been fed before.
#[derive(Default)]
pub(super) struct Skipper {
    waiting: Vec<Stretch>,
    /// The stretch that is being passed over, and how much of it has come.
    within: Option<(Stretch, Stretch)>,
    pub skipped: u64,
}

impl Skipper {
    pub(super) fn new(waiting: Vec<Stretch>) -> Self {
        Self { waiting, ..Self::default() }
    }

    /// The index of the first event that is not to be passed over. After that, none is.
    pub(super) fn first_new(&mut self, batch: &[Marked]) -> Result<Option<usize>, RunError> {
        for (index, event) in batch.iter().enumerate() {
            if !self.skips(event.mark)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn skips(&mut self, mark: u64) -> Result<bool, RunError> {
        if self.within.is_none() {
            let Some(next) = self.waiting.iter().position(|stretch| stretch.first == mark) else {
                return Ok(false);
            };
            self.within =
                self.waiting.drain(..=next).next_back().map(|whole| (whole, Stretch::default()));
        }
        self.skipped += 1;
        let is_over = |(whole, part): &mut (Stretch, Stretch)| {
            part.add(mark);
            part.events == whole.events
        };
        match self.within.take_if(is_over) {
            Some((whole, part)) if whole != part => Err(RunError::Diverged),
            _ => Ok(true),
        }
    }

    pub(super) fn is_within_a_stretch(&self) -> bool {
        self.within.is_some()
    }

    /// Whether the last stretch has been passed over.
    pub(super) fn is_through(&self) -> bool {
        self.waiting.is_empty() && self.within.is_none()
    }
}
