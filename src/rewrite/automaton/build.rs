//! Glushkov's construction, with counted repetitions unrolled and an `AND` as the subsets of its steps.

use hashbrown::HashMap;

use super::{Automaton, Move, Negation, START, State, StateId, StepId, Steps};
use crate::language::syntax::{Item, Name, Spanned, Step};
use crate::language::{Diagnostic, Result, Span};

/// The most states and moves, together, that a sequence may unroll to.
const LARGEST: usize = 100_000;

/// An item's part of the automaton, not yet connected to its neighbours.
struct Piece {
    /// The moves that take its first event.
    first: Vec<Move>,
    /// The states where it can be complete, each with the negations after its last event.
    last: Vec<(StateId, Vec<Negation>)>,
    /// If it can take no event, the negations that still stand in the gap.
    empty: Option<Vec<Negation>>,
}

impl Piece {
    fn gap(negations: Vec<Negation>) -> Self {
        Self { first: Vec::new(), last: Vec::new(), empty: Some(negations) }
    }

    fn optional(self) -> Self {
        Self { empty: Some(Vec::new()), ..self }
    }
}

struct Builder<'a> {
    automaton: Automaton,
    steps: &'a [&'a Step],
    span: &'a Span,
    size: usize,
}

impl Automaton {
    /// `steps` must define every step that the sequence names.
    pub fn new(sequence: &Spanned<Item>, steps: &[&Step]) -> Result<Self> {
        let automaton = Self { states: vec![State::default()], moves: Vec::new() };
        let mut builder = Builder { automaton, steps, span: &sequence.span, size: 0 };
        let whole = builder.item(&sequence.value)?;
        if whole.empty.is_some() {
            return Err(Diagnostic::error(&sequence.span, "this sequence could match with no event at all")
                .help("give it a step that is neither optional nor negated; to find a silence, start from the last event before it: `SEQ(Last, !Any)`"));
        }
        builder.connect(&[(START, Vec::new())], &whole.first)?;
        for (state, negations) in whole.last {
            builder.automaton.states[state].accepts = Some(negations);
        }
        Ok(builder.automaton)
    }
}

impl Builder<'_> {
    fn item(&mut self, item: &Item) -> Result<Piece> {
        self.grow()?;
        match item {
            Item::Step(name) => self.all_of(std::slice::from_ref(name)),
            Item::And(names) => self.all_of(names),
            Item::Not(name, within) => {
                Ok(Piece::gap(vec![Negation { step: self.step(name), within: *within }]))
            }
            Item::Sequence(items) => {
                items.iter().try_fold(Piece::gap(Vec::new()), |before, item| {
                    let after = self.item(item)?;
                    self.then(before, after)
                })
            }
            Item::Or(choices) => self.one_of(choices),
            Item::Repeated { item, least, most } => self.repeated(item, *least, *most),
        }
    }

    fn step(&self, name: &Name) -> StepId {
        self.steps.iter().position(|step| step.name.value == name.value).unwrap_or_default()
    }

    fn all_of(&mut self, names: &[Name]) -> Result<Piece> {
        let all: Steps = names.iter().map(|name| self.step(name)).collect();
        if let (true, Some(name)) = (all.len() < names.len(), names.last()) {
            return Err(Diagnostic::error(&name.span, "this AND names a step twice")
                .help("for two events of one step, write `Step{2}`"));
        }
        let (mut first, mut states, mut unexplored) =
            (Vec::new(), HashMap::new(), vec![Steps::NONE]);
        while let Some(taken) = unexplored.pop() {
            for step in (all - taken).iter() {
                let after = taken | Steps::only(step);
                let to = *states.entry(after).or_insert_with(|| {
                    unexplored.push(after);
                    self.automaton.states.push(State::default());
                    self.automaton.states.len() - 1
                });
                let each = Move { step, to, negations: Vec::new(), taken, pending: all - after };
                match states.get(&taken) {
                    Some(&from) => self.connect(&[(from, Vec::new())], &[each])?,
                    None => first.push(each),
                }
            }
        }
        Ok(Piece { first, last: vec![(states[&all], Vec::new())], empty: None })
    }

    fn one_of(&mut self, choices: &[Item]) -> Result<Piece> {
        let mut any = Piece { first: Vec::new(), last: Vec::new(), empty: None };
        for choice in choices {
            let piece = self.item(choice)?;
            any.first.extend(piece.first);
            any.last.extend(piece.last);
            any.empty = match (any.empty, piece.empty) {
                (Some(a), Some(b)) if a.is_empty() || b.is_empty() => Some(Vec::new()),
                (Some(a), Some(b)) if a != b => {
                    return Err(Diagnostic::error(
                        self.span,
                        "an OR chooses between negations, with no event to tell which applies",
                    )
                    .help("give each choice a step that takes an event, or write two queries"));
                }
                (a, b) => a.or(b),
            };
        }
        Ok(any)
    }

    /// Unrolls from the end: `X{2,4}` is `X, X, (X, X?)?`, which no run can enter in two ways.
    fn repeated(&mut self, item: &Item, least: u32, most: Option<u32>) -> Result<Piece> {
        let mut rest = Piece::gap(Vec::new());
        for index in (0..most.unwrap_or(least.max(1))).rev() {
            let copy = self.item(item)?;
            if most.is_none() && index + 1 >= least {
                self.connect(&copy.last, &copy.first)?;
            }
            rest = self.then(copy, rest)?;
            if index >= least {
                rest = rest.optional();
            }
        }
        Ok(rest)
    }

    fn then(&mut self, mut before: Piece, mut after: Piece) -> Result<Piece> {
        self.connect(&before.last, &after.first)?;
        if let Some(gap) = &before.empty {
            self.size += after.first.len();
            before.first.extend(
                after
                    .first
                    .into_iter()
                    .map(|each| Move { negations: union(gap, &each.negations), ..each }),
            );
        }
        if let Some(gap) = &after.empty {
            self.size += before.last.len();
            after.last.extend(
                before.last.into_iter().map(|(state, negations)| (state, union(&negations, gap))),
            );
        }
        Ok(Piece {
            first: before.first,
            last: after.last,
            empty: before.empty.zip(after.empty).map(|(a, b)| union(&a, &b)),
        })
    }

    fn connect(&mut self, from: &[(StateId, Vec<Negation>)], moves: &[Move]) -> Result<()> {
        for ((state, gap), each) in
            from.iter().flat_map(|from| moves.iter().map(move |each| (from, each)))
        {
            self.grow()?;
            let each = Move { negations: union(gap, &each.negations), ..each.clone() };
            if self.automaton.moves_from(*state).all(|known| *known != each) {
                self.automaton.states[*state].moves.push(self.automaton.moves.len());
                self.automaton.moves.push(each);
            }
        }
        Ok(())
    }

    fn grow(&mut self) -> Result<()> {
        self.size += 1;
        if self.size <= LARGEST {
            return Ok(());
        }
        Err(Diagnostic::error(self.span, format!("this sequence unrolls to more than {LARGEST} states and moves"))
            .help("for a large count, repeat with `+`, add `RETURN (COUNT(*) AS ?n)`, and test ?n in the next step or the Tail"))
    }
}

fn union(a: &[Negation], b: &[Negation]) -> Vec<Negation> {
    a.iter().chain(b.iter().filter(|negation| !a.contains(negation))).copied().collect()
}
