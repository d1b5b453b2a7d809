//! Inequalities between a run and an event, such as `?y > ?x + 5`, as an order on the waiting runs.
//!
//! A run gets a rank and an event a reach, so that the condition can hold only if the rank is at
//! most the reach. Both are doubles, widened past any rounding: the guard still decides.

use spargebra::algebra::Expression;

use super::Side;
use crate::model::{Number, Term};
use crate::plan::Row;

/// More than `xsd:float`s can be out by at that depth of operations, for each unit of an operand.
const SLACK: f64 = 1e-6;
const DEEPEST: usize = 4;
/// Within these bounds, not even a float overflows.
const FACTORS: std::ops::Range<f64> = 1e-9..1e9;
const LARGEST: f64 = 1e24;

/// The run's side of a condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Rank {
    side: Side,
    is_reversed: bool,
}

/// The event's side.
#[derive(Debug)]
pub struct Reach {
    side: Side,
    factor: f64,
    offset: f64,
}

impl Rank {
    #[inline]
    pub fn of(&self, values: &Row) -> f64 {
        self.side.of(values).and_then(|term| number(&term)).map_or(f64::NEG_INFINITY, |value| {
            (if self.is_reversed { -value } else { value }) - SLACK * value.abs()
        })
    }
}

impl Reach {
    #[inline]
    pub fn of(&self, solution: &Row) -> f64 {
        self.side.of(solution).and_then(|term| number(&term)).map_or(f64::INFINITY, |value| {
            self.factor * value + self.offset + SLACK * (self.factor * value).abs()
        })
    }
}

#[inline]
fn number(term: &Term) -> Option<f64> {
    match term.as_number()? {
        Number::Integer(value) => Some(value as f64),
        number => Some(number.to_f64()).filter(|value| value.abs() < LARGEST),
    }
}

/// Makes a side of an expression, if it can.
pub(super) type Sider<'a> = &'a dyn Fn(&Expression) -> Option<Side>;

/// The two sides of a condition that is linear in one value of the event and one of the run.
pub(super) fn of(
    condition: &Expression,
    own: Sider<'_>,
    theirs: Sider<'_>,
) -> Option<(Rank, Reach)> {
    use Expression::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let (Greater(more, less)
    | GreaterOrEqual(more, less)
    | Less(less, more)
    | LessOrEqual(less, more)) = condition
    else {
        return None;
    };
    let linear = |expression| Linear::of(expression, [own, theirs], DEEPEST);
    let excess = linear(more)?.plus(linear(less)?.times(-1.)?)?;
    let [Some((own, own_factor)), Some((theirs, their_factor))] = excess.sides else { return None };
    let unit = their_factor.abs();
    let (factor, offset) = (own_factor / unit, (excess.constant + SLACK * excess.size) / unit);
    Some((
        Rank { side: theirs, is_reversed: their_factor > 0. },
        Reach { side: own, factor, offset },
    ))
}

/// A sum of the event's side and the run's, each with a factor, and a constant.
#[derive(Default)]
struct Linear {
    sides: [Option<(Side, f64)>; 2],
    constant: f64,
    /// What the constant would be if nothing in it had cancelled, which bounds its rounding.
    size: f64,
}

impl Linear {
    /// Sums and multiples are taken apart where they can be, which spares evaluating them.
    fn of(expression: &Expression, siders: [Sider<'_>; 2], depth: usize) -> Option<Self> {
        Self::of_parts(expression, siders, depth).or_else(|| {
            let sides = siders.map(|sider| Some((sider(expression)?, 1.)));
            sides.iter().any(Option::is_some).then(|| Self { sides, ..Self::default() })
        })
    }

    fn of_parts(expression: &Expression, siders: [Sider<'_>; 2], depth: usize) -> Option<Self> {
        let part = |part| Self::of(part, siders, depth.checked_sub(1)?);
        match expression {
            Expression::Literal(literal) => {
                let constant = number(&literal.into())?;
                Some(Self { constant, size: constant.abs(), ..Self::default() })
            }
            Expression::UnaryMinus(a) => part(a)?.times(-1.),
            Expression::Add(a, b) => part(a)?.plus(part(b)?),
            Expression::Subtract(a, b) => part(a)?.plus(part(b)?.times(-1.)?),
            Expression::Multiply(a, b) => match (&**a, &**b) {
                (Expression::Literal(factor), other) | (other, Expression::Literal(factor)) => {
                    let product = part(other)?.times(number(&factor.into())?)?;
                    // A product of decimals is cut off after 18 places.
                    Some(Self { size: product.size + 1e-9, ..product })
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        for (side, more) in self.sides.iter_mut().zip(other.sides) {
            if more.is_some() && std::mem::replace(side, more).is_some() {
                return None;
            }
        }
        Some(Self {
            constant: self.constant + other.constant,
            size: self.size + other.size,
            ..self
        })
    }

    fn times(mut self, factor: f64) -> Option<Self> {
        self.sides.iter_mut().flatten().for_each(|(_, own)| *own *= factor);
        let product =
            Self { constant: self.constant * factor, size: self.size * factor.abs(), ..self };
        let is_moderate = |(_, factor): &(_, f64)| FACTORS.contains(&factor.abs());
        (product.size < LARGEST && product.sides.iter().flatten().all(is_moderate))
            .then_some(product)
    }
}
