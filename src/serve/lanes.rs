//! Keeps the clock from leaving behind a source that is known to have more.
//!
//! Each source, or each partition of one, has a lane. Lanes with a backlog take turns by event time,
//! and the clock follows the slowest. While a lane is out of touch, silence proves nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use slab::Slab;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::model::Time;

/// A lane with a backlog holds the clock no longer when it has given no sign for so long.
const PATIENCE: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum State {
    /// Its events come as they happen.
    Live,
    Behind {
        reached: Time,
        since: Instant,
    },
    Away {
        since: Instant,
        until: Instant,
    },
}

#[derive(Clone, Default)]
pub(super) struct Lanes(Arc<watch::Sender<Slab<State>>>);

impl Lanes {
    /// The latest end that may move the clock.
    pub fn ceiling(&self) -> Time {
        let reached = |(_, state): (_, &State)| match *state {
            State::Behind { reached, since } if since.elapsed() < PATIENCE => Some(reached),
            _ => None,
        };
        self.0.borrow().iter().filter_map(reached).min().unwrap_or(Time::MAX)
    }

    /// Until when every source would have been heard, had it had anything to say.
    pub fn listened_until(&self) -> Instant {
        let now = Instant::now();
        let lost = |(_, state): (_, &State)| match *state {
            State::Away { since, until } if now < until => Some(since),
            _ => None,
        };
        self.0.borrow().iter().filter_map(lost).min().unwrap_or(now)
    }

    /// A new lane, which may have a backlog from any time.
    pub fn add(&self) -> Lane {
        let mut key = 0;
        let state = State::Behind { reached: Time::MIN, since: Instant::now() };
        self.0.send_modify(|lanes| key = lanes.insert(state));
        Lane { lanes: self.clone(), key }
    }
}

pub(super) struct Lane {
    lanes: Lanes,
    key: usize,
}

impl Lane {
    pub fn live(&self) {
        self.set(State::Live);
    }

    /// Says that there is more, from about this time on.
    pub fn behind(&self, reached: Time) {
        self.set(State::Behind { reached, since: Instant::now() });
    }

    /// Says that it is out of touch, unless it was already. After `longest` that counts for nothing.
    pub fn away(&self, longest: Duration) {
        let since = Instant::now();
        if !matches!(self.state(), State::Away { .. }) {
            self.set(State::Away { since, until: since.checked_add(longest).unwrap_or(since) });
        }
    }

    /// Waits while it has a backlog and is ahead of another that has one.
    pub async fn turn(&self) {
        let mut changes = self.lanes.0.subscribe();
        while let State::Behind { reached, since } = self.state()
            && reached > self.lanes.ceiling()
        {
            if since.elapsed() > RENEWAL {
                self.behind(reached);
            }
            _ = timeout(RENEWAL, changes.changed()).await;
        }
    }

    fn state(&self) -> State {
        self.lanes.0.borrow()[self.key]
    }

    fn set(&self, state: State) {
        self.lanes.0.send_modify(|lanes| lanes[self.key] = state);
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.lanes.0.send_modify(|lanes| _ = lanes.remove(self.key));
    }
}
