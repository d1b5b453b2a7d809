//! A sequence of terms that is cloned and appended to in constant time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Term;

/// Never empty. Runs that fork from one another share what they took before the fork.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Vec<Term>", try_from = "Vec<Term>")]
pub(super) enum Bag {
    One(Term),
    /// Values that came in a row lie together, since reading them is otherwise a cache miss each.
    Many(Arc<Vec<Term>>),
    Two(Arc<Halves>),
}

pub(super) struct Halves([Bag; 2]);

impl Bag {
    pub(super) fn of(value: Term) -> Self {
        Self::One(value)
    }

    pub(super) fn append(&mut self, later: &Self) {
        if !matches!(later, Self::One(value) if self.push_in_place(value).is_some()) {
            *self = Self::Two(Arc::new(Halves([self.clone(), later.clone()])));
        }
    }

    /// Gives up if another bag shares this one's end.
    fn push_in_place(&mut self, value: &Term) -> Option<()> {
        let end = match self {
            Self::Two(halves) => &mut Arc::get_mut(halves)?.0[1],
            whole => whole,
        };
        match end {
            Self::One(first) => *end = Self::Many(Arc::new(vec![first.clone(), value.clone()])),
            Self::Many(values) => Arc::get_mut(values)?.push(value.clone()),
            Self::Two(_) => return None,
        }
        Some(())
    }

    pub(super) fn values(&self) -> Vec<Term> {
        let (mut values, mut pending) = (Vec::new(), vec![self]);
        while let Some(bag) = pending.pop() {
            match bag {
                Self::One(value) => values.push(value.clone()),
                Self::Many(many) => values.extend_from_slice(many),
                Self::Two(halves) => pending.extend(halves.0.iter().rev()),
            }
        }
        values
    }
}

/// A bag can be as deep as it is long, so dropping it by recursion would overflow the stack.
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
        if values.is_empty() { Err("an empty bag") } else { Ok(Self::Many(Arc::new(values))) }
    }
}

impl std::fmt::Debug for Bag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.values().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forks_do_not_see_what_the_other_takes() {
        let mut bags = vec![(Bag::of(0.into()), vec![Term::from(0)])];
        for number in 1..200_i64 {
            let place = (number * number / 7) as usize % bags.len();
            if number % 5 == 0 {
                bags.push(bags[place].clone());
            }
            let (bag, expected) = &mut bags[place];
            bag.append(&Bag::of(number.into()));
            expected.push(number.into());
        }
        bags.iter().for_each(|(bag, expected)| assert_eq!(&bag.values(), expected));
    }
}
