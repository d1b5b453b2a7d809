//! Tells when events come so fast that they had better go straight to segments.

use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_millis(250);
/// So many triples in each window fill a block in a second.
const HEAVY: usize = 1 << 15;

pub(super) struct Traffic {
    since: Instant,
    /// The triples in the last window, and so far in this one.
    weights: [usize; 2],
}

impl Traffic {
    pub fn new() -> Self {
        Self { since: Instant::now(), weights: [0; 2] }
    }

    pub fn add(&mut self, weight: usize) {
        self.weights[1] += weight;
    }

    pub fn is_heavy(&mut self) -> bool {
        if self.since.elapsed() > WINDOW {
            *self = Self { since: Instant::now(), weights: [self.weights[1], 0] };
        }
        self.weights.iter().any(|&weight| weight >= HEAVY)
    }
}
