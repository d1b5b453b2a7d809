//! How close any event has come to fitting a sub-query, for the message when none does.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::Term;
use crate::plan::{Dataset, Obstacle, Plan, Row};

#[derive(Debug, Default)]
pub struct Progress {
    has_fitted: AtomicBool,
    furthest: Mutex<Furthest>,
}

#[derive(Debug, Default)]
struct Furthest {
    /// The place of the triple that events must have to be tried at all.
    anchor: Option<usize>,
    reached: Reached,
}

/// How many operations some event got through, and its row then.
pub type Reached = Option<(usize, Vec<Option<Term>>)>;

impl Progress {
    pub(super) fn anchor_at(&self, place: Option<usize>) {
        self.lock().anchor = place;
    }

    #[inline]
    pub(super) fn note(&self, fitted: bool, plan: &Plan, dataset: &Dataset<'_>, row: &mut Row) {
        if !self.has_fitted.load(Relaxed) {
            self.trace(fitted, plan, dataset, row);
        }
    }

    #[cold]
    fn trace(&self, fitted: bool, plan: &Plan, dataset: &Dataset<'_>, row: &mut Row) {
        if fitted {
            return self.has_fitted.store(true, Relaxed);
        }
        let mut next = self.lock().reached.as_ref().map_or(0, |(count, _)| count + 1);
        while let Some(witness) = plan.witness(next, dataset, row) {
            self.reach(Some((next, witness)));
            next += 1;
        }
    }

    pub fn reached(&self) -> Reached {
        self.lock().reached.clone()
    }

    /// Takes note of how far an event got: here, before a snapshot, or in another process.
    pub fn reach(&self, new: Reached) {
        let (known, count) = (&mut self.lock().reached, |it: &Reached| it.as_ref().map(|it| it.0));
        if count(&new) > count(known) {
            *known = new;
        }
    }

    /// The first operation of the sub-query's plan that no event got past.
    pub fn obstacle<'a>(&self, plan: &'a Plan) -> Option<Obstacle<'a>> {
        let furthest = self.lock();
        match &furthest.reached {
            Some((count, row)) => plan.obstacle(*count, row),
            None => plan.obstacle(furthest.anchor?, &[]),
        }
    }

    /// Whether any event has been tried.
    pub fn was_tried(&self) -> bool {
        self.lock().reached.is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Furthest> {
        self.furthest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
