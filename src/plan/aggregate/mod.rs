//! Aggregates, with their state apart so that runs can fork it and windows can merge it.

mod bag;

use serde::{Deserialize, Serialize};
use spargebra::algebra::{AggregateExpression, AggregateFunction};

use self::bag::Bag;
use super::functions::Custom;
use super::{Functions, PlanError};
use crate::model::{Number, Operator, Term, vocab};

/// One of SPARQL's aggregates, `FIRST`, `LAST`, `MEDIAN`, `STDDEV`, `VARIANCE`, or a user's own.
#[derive(Clone, Debug)]
pub struct Aggregate {
    kind: Kind,
    distinct: bool,
}

#[derive(Clone, Debug)]
enum Kind {
    CountSolutions,
    Count,
    Sum,
    Average,
    Min,
    Max,
    First,
    Last,
    Variance,
    Deviation,
    Median,
    Concatenation(String),
    Custom(Custom),
}

/// What an aggregate remembers of the values so far. Cloning and merging take constant time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accumulator(State);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum State {
    Empty,
    /// A value was unbound or of the wrong type, so the aggregate is an error.
    Failed,
    Count(i64),
    Sum {
        sum: Number,
        count: i64,
    },
    Chosen(Term),
    /// `spread` is the sum of squared distances from the mean.
    Moments {
        count: f64,
        mean: f64,
        spread: f64,
    },
    All(Bag),
}

impl Aggregate {
    /// The local names, in the `fyke:` namespace, of the aggregates that SPARQL lacks.
    pub const EXTRA: [&str; 5] = ["first", "last", "median", "stddev", "variance"];

    /// Looks up the aggregate that an expression calls. Its argument is the caller's to evaluate.
    pub fn new(expression: &AggregateExpression, functions: &Functions) -> Result<Self, PlanError> {
        let (name, distinct) = match expression {
            AggregateExpression::CountSolutions { distinct } => {
                return Ok(Self { kind: Kind::CountSolutions, distinct: *distinct });
            }
            AggregateExpression::FunctionCall { name, distinct, .. } => (name, *distinct),
        };
        let kind = match name {
            AggregateFunction::Count => Kind::Count,
            AggregateFunction::Sum => Kind::Sum,
            AggregateFunction::Avg => Kind::Average,
            AggregateFunction::Min => Kind::Min,
            AggregateFunction::Max => Kind::Max,
            AggregateFunction::Sample => Kind::First,
            AggregateFunction::GroupConcat { separator } => {
                Kind::Concatenation(separator.as_deref().unwrap_or(" ").into())
            }
            AggregateFunction::Custom(iri) => {
                match iri.as_str().strip_prefix(vocab::fyke::NAMESPACE) {
                    Some("first") => Kind::First,
                    Some("last") => Kind::Last,
                    Some("median") => Kind::Median,
                    Some("stddev") => Kind::Deviation,
                    Some("variance") => Kind::Variance,
                    _ => match functions.aggregates.get(iri.as_str()) {
                        Some(custom) => Kind::Custom(custom.clone()),
                        None => return Err(PlanError::UnknownFunction(iri.as_str().into())),
                    },
                }
            }
        };
        Ok(Self { kind, distinct })
    }

    /// What to [`add`](Self::add) for a solution, given the values of its one argument, or for
    /// `COUNT(DISTINCT *)` of all its variables.
    pub fn operand(&self, mut arguments: impl Iterator<Item = Option<Term>>) -> Option<Term> {
        match self.kind {
            Kind::CountSolutions if self.distinct => {
                Some(Term::string(&format!("{:?}", arguments.collect::<Vec<_>>())))
            }
            Kind::CountSolutions => Some(true.into()),
            _ => arguments.next()?,
        }
    }

    /// Whether the order of the values can change the result.
    pub fn depends_on_order(&self) -> bool {
        matches!(self.kind, Kind::First | Kind::Last | Kind::Concatenation(_) | Kind::Custom(_))
    }

    /// Whether this is `LAST`.
    pub fn is_last(&self) -> bool {
        matches!(self.kind, Kind::Last)
    }

    /// Whether it counts each value once.
    pub fn is_distinct(&self) -> bool {
        self.distinct
    }

    /// The state before any value.
    pub fn start(&self) -> Accumulator {
        Accumulator(State::Empty)
    }

    /// Takes in one more value; `None` is an argument that was unbound or an error.
    pub fn add(&self, accumulator: &mut Accumulator, value: Option<Term>) {
        let single = match value {
            Some(value) if self.distinct => State::All(Bag::of(value)),
            Some(value) => self.single(value),
            None if matches!(self.kind, Kind::Count | Kind::First | Kind::Last) => return,
            None => State::Failed,
        };
        self.merge(accumulator, &Accumulator(single));
    }

    fn single(&self, value: Term) -> State {
        let numeric = |state: fn(Number) -> State| value.as_number().map_or(State::Failed, state);
        match self.kind {
            Kind::CountSolutions | Kind::Count => State::Count(1),
            Kind::Sum | Kind::Average => numeric(|sum| State::Sum { sum, count: 1 }),
            Kind::Variance | Kind::Deviation => {
                numeric(|value| State::Moments { count: 1., mean: value.to_f64(), spread: 0. })
            }
            Kind::Min | Kind::Max | Kind::First | Kind::Last => State::Chosen(value),
            Kind::Median | Kind::Concatenation(_) | Kind::Custom(_) => State::All(Bag::of(value)),
        }
    }

    /// Takes in all the values of an accumulator that saw later ones.
    pub fn merge(&self, Accumulator(state): &mut Accumulator, Accumulator(later): &Accumulator) {
        *state = match (&mut *state, later) {
            (_, State::Empty) => return,
            (State::Empty, _) => later.clone(),
            (State::Count(a), State::Count(b)) => State::Count(*a + b),
            (State::Sum { sum: a, count: m }, State::Sum { sum: b, count: n }) => a
                .apply(Operator::Add, *b)
                .map_or(State::Failed, |sum| State::Sum { sum, count: *m + n }),
            (State::Chosen(old), State::Chosen(new)) => match self.kind {
                Kind::Min if new.cmp_by_value(old).is_lt() => later.clone(),
                Kind::Max if new.cmp_by_value(old).is_gt() => later.clone(),
                Kind::Last => later.clone(),
                _ => return,
            },
            (
                &mut State::Moments { count: m, mean: a, spread: s },
                State::Moments { count: n, mean: b, spread: t },
            ) => {
                let (count, shift) = (m + n, b - a);
                State::Moments {
                    count,
                    mean: a + shift * n / count,
                    spread: s + t + shift * shift * m * n / count,
                }
            }
            (State::All(a), State::All(b)) => return a.append(b),
            _ => State::Failed,
        };
    }

    /// The result as SPARQL defines it.
    pub fn finish(&self, Accumulator(state): &Accumulator) -> Option<Term> {
        match (state, &self.kind) {
            (State::All(bag), _) if self.distinct => {
                let plain = Self { kind: self.kind.clone(), distinct: false };
                let (mut state, mut seen) = (plain.start(), hashbrown::HashSet::new());
                bag.values()
                    .into_iter()
                    .filter(|value| seen.insert(value.clone()))
                    .for_each(|value| plain.add(&mut state, Some(value)));
                plain.finish(&state)
            }
            (State::Empty, Kind::CountSolutions | Kind::Count | Kind::Sum | Kind::Average) => {
                Some(0.into())
            }
            (State::Empty, Kind::Concatenation(_)) => Some(Term::string("")),
            (State::Count(count), _) => Some((*count).into()),
            (State::Sum { sum, count }, Kind::Average) => {
                sum.apply(Operator::Divide, Number::Integer(*count)).map(Term::from)
            }
            (State::Sum { sum, .. }, _) => Some((*sum).into()),
            (State::Chosen(value), _) => Some(value.clone()),
            (State::Moments { count, spread, .. }, kind) if *count > 1. => {
                let variance = spread / (count - 1.);
                Some(
                    if matches!(kind, Kind::Deviation) { variance.sqrt() } else { variance }.into(),
                )
            }
            (State::All(bag), Kind::Median) => median(bag.values()),
            (State::All(bag), Kind::Concatenation(separator)) => {
                concatenate(&bag.values(), separator)
            }
            (State::All(bag), Kind::Custom(custom)) => (custom.body)(&bag.values()),
            _ => None,
        }
    }

    /// The result of a `RETURN`: over no values, `COUNT` and `SUM` are 0 and the rest unbound.
    pub fn returned(&self, accumulator: &Accumulator) -> Option<Term> {
        let vacuous = matches!(
            (&accumulator.0, &self.kind),
            (State::Empty, Kind::Average | Kind::Concatenation(_))
        );
        if vacuous { None } else { self.finish(accumulator) }
    }
}

fn median(values: Vec<Term>) -> Option<Term> {
    // Doubles settle most comparisons, and are worked out once.
    let keyed = values.into_iter().map(|value| Some((value.as_number()?.to_f64(), value)));
    let mut values = keyed.collect::<Option<Vec<_>>>()?;
    let order = |a: &(f64, Term), b: &(f64, Term)| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1));
    let count = values.len();
    let (lower, (_, upper), _) = values.select_nth_unstable_by(count / 2, order);
    if count % 2 == 1 {
        return Some(upper.clone());
    }
    let (_, lower) = lower.iter().max_by(|a, b| order(a, b))?;
    let sum = lower.as_number()?.apply(Operator::Add, upper.as_number()?)?;
    sum.apply(Operator::Divide, Number::Integer(2)).map(Term::from)
}

fn concatenate(values: &[Term], separator: &str) -> Option<Term> {
    let texts = values.iter().map(Term::lexical);
    Some(Term::string(&texts.collect::<Option<Vec<_>>>()?.join(separator)))
}
