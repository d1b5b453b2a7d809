//! The order of the waiting runs, and the part of it that an event can reach.
//!
//! A run's rank is one of its numbers. An event's reach is widened past any rounding, so it may
//! take in too many runs: the guard still decides.

use std::ops::RangeInclusive;

use super::Side;
use crate::model::{Number, Term};
use crate::plan::Row;

/// More than `xsd:float`s can be out by in the few operations of a condition, for each unit of an operand.
pub(super) const SLACK: f64 = 1e-6;
/// With moderate factors, not even a float overflows up to here.
pub(super) const LARGEST: f64 = 1e24;

/// A number, rounded to an integer that has the same order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32);

/// The ranks of the runs for which a step's conditions may hold: any that is within all the bounds
/// of some alternative.
#[derive(Clone, Debug)]
pub struct Reach {
    pub(super) alternatives: Vec<Vec<Bound>>,
}

/// A run's number is at most, or at least, a sum of the event's numbers and an offset.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub is_upper: bool,
    pub terms: Vec<Summand>,
    pub offset: f64,
    /// How far rounding may move the bound, for each unit of it.
    pub slack: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Summand {
    pub side: Side,
    pub factor: f64,
    /// What the factor would be if nothing in it had cancelled, which bounds its rounding.
    pub size: f64,
}

impl Rank {
    /// That of a run with no number, which every event may reach. It is the lowest.
    pub const UNKNOWN: Self = Self(0);
    pub const HIGHEST: Self = Self(u32::MAX);
    pub const ALL: RangeInclusive<Self> = Self::UNKNOWN..=Self::HIGHEST;

    /// The rank of a run with these values, by one of its sides.
    #[inline]
    pub fn of(side: Option<&Side>, values: &Row) -> Self {
        side.and_then(|side| number(&*side.of(values)?)).map_or(Self::UNKNOWN, Self::new)
    }

    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    #[inline]
    fn new(value: f64) -> Self {
        // Adding zero turns -0 into 0. The bits of negative floats count downwards.
        let bits = (value as f32 + 0.).to_bits();
        Self(if bits >> 31 == 0 { bits | 1 << 31 } else { !bits })
    }
}

impl Reach {
    /// The ranks that a solution reaches besides [`Rank::UNKNOWN`]. The ranges may overlap or be empty.
    #[inline]
    pub fn of(&self, solution: &Row) -> impl Iterator<Item = RangeInclusive<Rank>> {
        self.alternatives.iter().map(move |bounds| {
            let (mut lowest, mut highest) = Rank::ALL.into_inner();
            for bound in bounds {
                match bound.of(solution) {
                    Some(rank) if bound.is_upper => highest = highest.min(rank),
                    Some(rank) => lowest = lowest.max(rank),
                    None => {}
                }
            }
            lowest..=highest
        })
    }
}

impl Bound {
    #[inline]
    fn of(&self, solution: &Row) -> Option<Rank> {
        let mut sum = self.offset;
        for Summand { side, factor, size } in &self.terms {
            let value = number(&*side.of(solution)?)?;
            sum += factor * value + SLACK * size * value.abs();
        }
        // A lower bound is an upper bound on the number's negative.
        let widened = sum + self.slack * sum.abs();
        Some(Rank::new(if self.is_upper { widened } else { -widened }))
    }
}

#[inline]
pub(super) fn number(term: &Term) -> Option<f64> {
    match term.as_number()? {
        Number::Integer(value) => Some(value as f64),
        number => Some(number.to_f64()).filter(|value| value.abs() < LARGEST),
    }
}
