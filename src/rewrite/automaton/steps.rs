//! Sets of steps.

use std::ops::{BitAnd, BitOr, Sub};

use super::StepId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Steps(u64);

impl Steps {
    pub const NONE: Self = Self(0);
    /// How many steps a query may have.
    pub const MOST: usize = u64::BITS as usize;

    pub fn only(step: StepId) -> Self {
        Self(1 << step)
    }

    #[inline]
    pub fn contains(self, step: StepId) -> bool {
        self.0.unbounded_shr(step as u32) & 1 == 1
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn iter(self) -> impl Iterator<Item = StepId> {
        (0..Self::MOST).filter(move |&step| self.contains(step))
    }
}

impl BitOr for Steps {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Steps {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Steps {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<StepId> for Steps {
    fn from_iter<I: IntoIterator<Item = StepId>>(steps: I) -> Self {
        steps.into_iter().map(Self::only).fold(Self::NONE, BitOr::bitor)
    }
}
