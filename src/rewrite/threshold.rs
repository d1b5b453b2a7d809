//! Inequalities between a run and an event, such as `?y > ?x + 5`, as an order on the waiting runs.
//!
//! A run gets a rank and an event a reach, so that the condition can hold only if the rank is at
//! most the reach. Both are doubles, widened past any rounding: the guard still decides.

use oxrdf::Variable;
use spargebra::algebra::Expression;

use crate::model::{Number, Term};
use crate::plan::{Row, Slot};

/// Far more than SPARQL's arithmetic and ours can differ by, for each unit of their operands.
const SLACK: f64 = 1e-10;
/// Within these bounds, nothing overflows.
const FACTORS: std::ops::Range<f64> = 1e-12..1e12;
const LARGEST: f64 = 1e100;

/// The run's side of a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    slot: Slot,
    is_reversed: bool,
}

/// The event's side.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    column: usize,
    factor: f64,
    offset: f64,
}

impl Rank {
    #[inline]
    pub fn of(self, values: &Row) -> f64 {
        number(values[self.slot].as_ref()).map_or(f64::NEG_INFINITY, |value| {
            (if self.is_reversed { -value } else { value }) - SLACK * value.abs()
        })
    }
}

impl Reach {
    #[inline]
    pub fn of(self, solution: &Row) -> f64 {
        number(solution[self.column].as_ref()).map_or(f64::INFINITY, |value| {
            self.factor * value + self.offset + SLACK * (self.factor * value).abs()
        })
    }
}

/// An `xsd:float` would round the other side too.
#[inline]
fn number(term: Option<&Term>) -> Option<f64> {
    match term?.as_number()? {
        Number::Integer(value) => Some(value as f64),
        Number::Float(_) => None,
        number => Some(number.to_f64()).filter(|value| value.abs() < LARGEST),
    }
}

/// The two sides of a condition that is linear in one column and one value of the run.
pub(super) fn of(
    condition: &Expression,
    column: impl Fn(&Variable) -> Option<usize>,
    slot: impl Fn(&Variable) -> Option<Slot>,
) -> Option<(Rank, Reach)> {
    use Expression::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let (Greater(more, less)
    | GreaterOrEqual(more, less)
    | Less(less, more)
    | LessOrEqual(less, more)) = condition
    else {
        return None;
    };
    let excess = Linear::of(more)?.plus(Linear::of(less)?.times(-1.)?);
    let &[a, b] = &excess.variables[..] else { return None };
    [(a, b), (b, a)].into_iter().find_map(|((own, own_factor), (theirs, their_factor))| {
        let unit = their_factor.abs();
        let offset = (excess.constant + SLACK * excess.size) / unit;
        Some((
            Rank { slot: slot(theirs)?, is_reversed: their_factor > 0. },
            Reach { column: column(own)?, factor: own_factor / unit, offset },
        ))
    })
}

/// A sum of variables, each with a factor, and a constant.
struct Linear<'a> {
    variables: Vec<(&'a Variable, f64)>,
    constant: f64,
    /// What the constant would be if nothing in it had cancelled, which bounds its rounding.
    size: f64,
}

impl<'a> Linear<'a> {
    fn of(expression: &'a Expression) -> Option<Self> {
        match expression {
            Expression::Variable(variable) => {
                Some(Self { variables: vec![(variable, 1.)], constant: 0., size: 0. })
            }
            Expression::Literal(literal) => {
                let constant = number(Some(&literal.into()))?;
                Some(Self { variables: Vec::new(), constant, size: constant.abs() })
            }
            Expression::UnaryMinus(a) => Self::of(a)?.times(-1.),
            Expression::Add(a, b) => Some(Self::of(a)?.plus(Self::of(b)?)),
            Expression::Subtract(a, b) => Some(Self::of(a)?.plus(Self::of(b)?.times(-1.)?)),
            Expression::Multiply(a, b) => match (&**a, &**b) {
                (Expression::Literal(factor), other) | (other, Expression::Literal(factor)) => {
                    let product = Self::of(other)?.times(number(Some(&factor.into()))?)?;
                    // A product of decimals is cut off after 18 places.
                    Some(Self { size: product.size + 1., ..product })
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.variables.extend(other.variables);
        Self { constant: self.constant + other.constant, size: self.size + other.size, ..self }
    }

    fn times(mut self, factor: f64) -> Option<Self> {
        self.variables.iter_mut().for_each(|(_, own)| *own *= factor);
        let product =
            Self { constant: self.constant * factor, size: self.size * factor.abs(), ..self };
        let is_moderate = |(_, factor): &(_, f64)| FACTORS.contains(&factor.abs());
        (product.size < LARGEST && product.variables.iter().all(is_moderate)).then_some(product)
    }
}
