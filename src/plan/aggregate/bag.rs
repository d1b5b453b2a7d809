//! A sequence of terms that is cloned and appended to in constant time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Term;

/// Never empty. Runs that fork from one another share what they took before the fork.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Vec<Term>", try_from = "Vec<Term>")]
pub(super) enum Bag {
    One(Term),
    Two(Arc<Halves>),
}

pub(super) struct Halves([Bag; 2]);

impl Bag {
    pub(super) fn of(value: Term) -> Self {
        Self::One(value)
    }

    pub(super) fn then(&self, later: &Self) -> Self {
        Self::Two(Arc::new(Halves([self.clone(), later.clone()])))
    }

    pub(super) fn values(&self) -> Vec<Term> {
        let (mut values, mut pending) = (Vec::new(), vec![self]);
        while let Some(bag) = pending.pop() {
            match bag {
                Self::One(value) => values.push(value.clone()),
                Self::Two(halves) => pending.extend(halves.0.iter().rev()),
            }
        }
        values
    }
}

/// A bag is as deep as it is long, so dropping it by recursion would overflow the stack.
impl Drop for Halves {
    fn drop(&mut self) {
        let detach = |halves: &mut Self| {
            halves.0.each_mut().map(|half| std::mem::replace(half, Bag::One(false.into())))
        };
        let mut pending = smallvec::SmallVec::<Bag, 4>::from_iter(detach(self));
        while let Some(bag) = pending.pop() {
            if let Bag::Two(shared) = bag
                && let Some(mut halves) = Arc::into_inner(shared)
            {
                pending.extend(detach(&mut halves));
            }
        }
    }
}

impl From<Bag> for Vec<Term> {
    fn from(bag: Bag) -> Self {
        bag.values()
    }
}

impl TryFrom<Vec<Term>> for Bag {
    type Error = &'static str;

    fn try_from(values: Vec<Term>) -> Result<Self, Self::Error> {
        values.into_iter().map(Self::of).reduce(|bag, later| bag.then(&later)).ok_or("an empty bag")
    }
}

impl std::fmt::Debug for Bag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.values().fmt(f)
    }
}
