//! Reads inequalities between a run and an event, such as `?y > ?x + 5` or `ABS(?y - ?x) < 2`, as
//! the event's [`Reach`] among the runs.

use spargebra::algebra::{Expression, Function};

use super::rank::{Bound, LARGEST, SLACK, Summand, number};
use super::{Reach, Side};

const DEEPEST: usize = 4;
const FACTORS: std::ops::Range<f64> = 1e-9..1e9;
/// Where the run's number cancels out further than this, rounding decides.
const MOST_CANCELLED: f64 = 1e3;
const MOST_ALTERNATIVES: usize = 8;
/// A product or a quotient of decimals is cut off after 18 places.
const CUT_OFF: f64 = 1e-9;

/// Makes a side of an expression, if it can.
pub(super) type Sider<'a> = &'a dyn Fn(&Expression) -> Option<Side>;

/// Tells what an event has from what a run has.
#[derive(Clone, Copy)]
pub(super) struct Sides<'a> {
    pub event: Sider<'a>,
    pub run: Sider<'a>,
}

/// What a condition says of one side of the run.
pub(super) struct Threshold {
    pub side: Side,
    pub reach: Reach,
}

impl Threshold {
    pub fn of(condition: &Expression, sides: Sides<'_>) -> Option<Self> {
        use Expression::{Greater, GreaterOrEqual, Less, LessOrEqual, Or};
        match condition {
            Greater(more, less)
            | GreaterOrEqual(more, less)
            | Less(less, more)
            | LessOrEqual(less, more) => Self::of_inequality(more, less, sides),
            Or(a, b) => Self::of(a, sides)?.or(Self::of(b, sides)?),
            _ => None,
        }
    }

    fn of_inequality(more: &Expression, less: &Expression, sides: Sides<'_>) -> Option<Self> {
        let linear = |expression| Linear::of(expression, sides, DEEPEST);
        let excess = |more: Option<Linear>, less: Option<Linear>| {
            more?.plus(less?.times(-1.)?)?.at_least_zero()
        };
        let signed = |operand| [1., -1.].map(|sign| linear(operand)?.times(sign));
        excess(linear(more), linear(less)).or_else(|| match (more, less) {
            (Expression::FunctionCall(Function::Abs, operands), _) => {
                let [above, below] = signed(operands.first()?).map(|it| excess(it, linear(less)));
                above?.or(below?)
            }
            (_, Expression::FunctionCall(Function::Abs, operands)) => {
                let [below, above] = signed(operands.first()?).map(|it| excess(linear(more), it));
                Some(below?.and(above?))
            }
            _ => None,
        })
    }

    /// Both must hold, so the other may be left out.
    pub fn and(mut self, other: Self) -> Self {
        let (own, others) = (&mut self.reach.alternatives, other.reach.alternatives);
        if self.side == other.side && own.len() * others.len() <= MOST_ALTERNATIVES {
            let with_each = |own: &Vec<Bound>| {
                Vec::from_iter(others.iter().map(|other| [&own[..], other].concat()))
            };
            *own = own.iter().flat_map(with_each).collect();
        }
        self
    }

    fn or(mut self, other: Self) -> Option<Self> {
        self.reach.alternatives.extend(other.reach.alternatives);
        (self.side == other.side && self.reach.alternatives.len() <= MOST_ALTERNATIVES)
            .then_some(self)
    }
}

/// A sum of the event's sides, one side of the run, and a constant.
#[derive(Default)]
struct Linear {
    event: Vec<Summand>,
    run: Option<Summand>,
    constant: f64,
    /// What the constant would be if nothing in it had cancelled, which bounds its rounding.
    size: f64,
}

impl Linear {
    /// Sums and multiples are taken apart where they can be, which spares evaluating them.
    fn of(expression: &Expression, sides: Sides<'_>, depth: usize) -> Option<Self> {
        Self::of_parts(expression, sides, depth).or_else(|| {
            let whole = |side| Summand { side, factor: 1., size: 1. };
            let of_event = |side| Self { event: vec![whole(side)], ..Self::default() };
            let of_run = |side| Self { run: Some(whole(side)), ..Self::default() };
            (sides.event)(expression).map(of_event).or_else(|| (sides.run)(expression).map(of_run))
        })
    }

    fn of_parts(expression: &Expression, sides: Sides<'_>, depth: usize) -> Option<Self> {
        use Expression::{Add, Divide, Literal, Multiply, Subtract, UnaryMinus};
        let part = |part| Self::of(part, sides, depth.checked_sub(1)?);
        let scaled = |other, factor| {
            let product = part(other)?.times(factor)?;
            Some(Self { size: product.size + CUT_OFF, ..product })
        };
        match expression {
            Literal(literal) => {
                let constant = number(&literal.into())?;
                Some(Self { constant, size: constant.abs(), ..Self::default() })
            }
            UnaryMinus(a) => part(a)?.times(-1.),
            Add(a, b) => part(a)?.plus(part(b)?),
            Subtract(a, b) => part(a)?.plus(part(b)?.times(-1.)?),
            Multiply(a, b) if let (Literal(by), other) | (other, Literal(by)) = (&**a, &**b) => {
                scaled(other, number(&by.into())?)
            }
            Divide(a, b) if let Literal(by) = &**b => scaled(a, number(&by.into())?.recip()),
            _ => None,
        }
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        self.event.extend(other.event);
        let run = match (self.run, other.run) {
            (Some(a), Some(b)) if a.side != b.side => return None,
            (Some(a), Some(b)) => {
                Some(Summand { factor: a.factor + b.factor, size: a.size + b.size, ..a })
            }
            (a, b) => a.or(b),
        };
        let (constant, size) = (self.constant + other.constant, self.size + other.size);
        Some(Self { event: self.event, run, constant, size })
    }

    fn times(mut self, factor: f64) -> Option<Self> {
        for term in self.event.iter_mut().chain(&mut self.run) {
            (term.factor, term.size) = (term.factor * factor, term.size * factor.abs());
        }
        (self.constant, self.size) = (self.constant * factor, self.size * factor.abs());
        let are_moderate = self.event.iter().chain(&self.run).all(|it| FACTORS.contains(&it.size));
        (are_moderate && self.size < LARGEST).then_some(self)
    }

    /// The bound that the run's side must be within for this not to be negative.
    fn at_least_zero(mut self) -> Option<Threshold> {
        let Summand { side, factor, size } = self.run.take().filter(|_| !self.event.is_empty())?;
        let cancelled = Some(size / factor.abs()).filter(|&it| it < MOST_CANCELLED)?;
        let Self { event: terms, constant, size, .. } = self.times(factor.abs().recip())?;
        let (offset, slack) = (constant + SLACK * size, 2. * SLACK * cancelled);
        let bound = Bound { is_upper: factor < 0., terms, offset, slack };
        Some(Threshold { side, reach: Reach { alternatives: vec![vec![bound]] } })
    }
}
