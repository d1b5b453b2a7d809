//! The lane of a pipe, which can be read only once and may never end.

use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{self, Instant};

use rayon::prelude::*;

use super::ahead::Arrivals;
use super::checked::Order;
use super::harvest::{Harvest, Parsed, Policy, Scatter, Seams};
use super::stragglers::Buffer;
use super::{Batch, FeedError, Lane, Prepare};
use crate::model::{Duration, Event};
use crate::read::ReadError;
use crate::read::source::Source;

/// A shorter pause may be only the writer's time slice.
const SHORTEST_PAUSE: time::Duration = time::Duration::from_millis(200);
/// A batch is given out when it has so many events, even if more are ready.
const BATCH_EVENTS: usize = 4096;

/// Without a `max_delay`, the pipe must be in order.
pub(super) fn lane<T: Send + 'static>(
    source: &Source,
    max_delay: Option<Duration>,
    prepare: Prepare<T>,
) -> Lane<T> {
    let policy = Arc::new(Policy { prepare: Box::new(|event| event), scatter: Scatter::Settle });
    let seams = Seams::new(policy.clone());
    let live = Live {
        arrivals: Some(arrivals(source, policy)),
        seams,
        order: max_delay.is_none().then(Order::default),
        buffer: Buffer::new(max_delay.unwrap_or(Duration::ZERO)),
        last_arrival: None,
    };
    Box::new(live.map(move |batch| {
        let Batch { events, set_aside } = batch?;
        Ok(Batch {
            events: events.into_par_iter().with_min_len(256).map(&*prepare).collect(),
            set_aside,
        })
    }))
}

fn arrivals(
    source: &Source,
    policy: Arc<Policy<Event>>,
) -> Arrivals<Result<Parsed<Event>, ReadError>> {
    #[cfg(feature = "kafka")]
    if let Some(messages) = source.messages() {
        let source = source.clone();
        return Arrivals::new(messages, move |it| Ok(Parsed::of_messages(it?, &source, &policy)));
    }
    Arrivals::new(source.chunks(), move |chunk| Ok(Parsed::new(&chunk?, &policy)))
}

struct Live {
    /// `None` once the pipe has ended.
    arrivals: Option<Arrivals<Result<Parsed<Event>, ReadError>>>,
    seams: Seams<Event>,
    order: Option<Order>,
    buffer: Buffer,
    /// `None` if nothing has come since the last pause.
    last_arrival: Option<Instant>,
}

impl Live {
    /// Takes what comes within `patience`, and tells whether anything did.
    fn receive(&mut self, patience: time::Duration) -> Result<bool, FeedError> {
        let Some(arrivals) = &self.arrivals else { return Ok(false) };
        match arrivals.next(patience) {
            Ok(parsed) => {
                self.last_arrival = Some(Instant::now());
                let mut harvests = self.seams.join(parsed?)?;
                harvests.extend(self.seams.flush(false)?);
                harvests.into_iter().try_for_each(|harvest| self.admit(harvest))?;
                return Ok(true);
            }
            Err(RecvTimeoutError::Disconnected) => self.arrivals = None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        Ok(false)
    }

    fn admit(&mut self, harvest: Harvest<Event>) -> Result<(), FeedError> {
        self.order.as_mut().map_or(Ok(()), |order| order.check(&harvest))?;
        self.buffer.admit(harvest);
        Ok(())
    }

    fn batch(&mut self) -> Result<Batch<Event>, FeedError> {
        let delay =
            time::Duration::from_micros(self.buffer.delay().0.unsigned_abs()).max(SHORTEST_PAUSE);
        let patience =
            self.last_arrival.map_or(time::Duration::MAX, |at| delay.saturating_sub(at.elapsed()));
        let has_paused = !self.receive(patience)?;
        let held = self.buffer.events();
        while self.buffer.events() < held + BATCH_EVENTS
            && self.buffer.rejects() < BATCH_EVENTS
            && self.receive(time::Duration::ZERO)?
        {}
        if has_paused {
            self.last_arrival = None;
            self.seams.flush(true)?.map_or(Ok(()), |harvest| self.admit(harvest))?;
        }
        Ok(self.buffer.release(has_paused || self.arrivals.is_none()))
    }
}

impl Iterator for Live {
    type Item = Result<Batch<Event>, FeedError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.arrivals.is_some().then(|| self.batch())
    }
}
