//! The ways in which a run can take an event.

use std::ops::Range;

use indexmap::IndexMap;

use super::run::{Run, RunMut, Trial};
use super::{Context, Tally};
use crate::model::{Term, Time};
use crate::plan::{Dataset, Flow, MORE, Row, STOP, Source};
use crate::rewrite::automaton::MoveId;
use crate::rewrite::{Attempt, Guard, Program};
use crate::steps::Arrival;

/// A move, with the solutions that agree on all that the run keeps.
#[derive(Clone)]
pub(super) struct Way {
    pub by_move: MoveId,
    pub deadline: Time,
    /// Where its values start in [`Ways::cells`]: one for each export of the move's attempt.
    values: usize,
    /// For each solution, one cell for each `RETURN` of the step.
    operands: Range<usize>,
    has_twins: bool,
}

/// The ways that are open to the run at hand.
#[derive(Clone, Default)]
pub(super) struct Ways {
    list: Vec<Way>,
    cells: Vec<Option<Term>>,
}

impl Ways {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Way> {
        self.list.pop()
    }

    /// Replaces these with the ways that are open to a run.
    #[inline]
    pub fn find(
        &mut self,
        context: &Context<'_>,
        run: Run<'_>,
        arrival: &Arrival,
        row: &mut Vec<Option<Term>>,
        tally: &mut Tally,
    ) {
        let program = context.program;
        self.list.clear();
        self.cells.clear();
        for &by_move in &program.automaton.states[run.state as usize].moves {
            let step = program.automaton.moves[by_move].step;
            let Some(fit) = arrival.fit(step) else { continue };
            let (attempt_id, tally) = (program.attempt_of[by_move], &mut tally.steps[step]);
            let (attempt, step) = (&program.attempts[attempt_id], &program.steps[step]);
            let limit = arrival.interval.start + program.limit(run.values);
            let deadline = run.deadline.min(arrival.deadline).min(limit);
            if arrival.interval.start < run.floor || arrival.interval.end > deadline {
                tally.mistimed += 1;
                continue;
            }

            let first = self.list.len();
            for solution in arrival.solutions(fit) {
                if let Some(slot) = run.disagreement(&step.joins, solution) {
                    tally.disagreed = Some(slot);
                    continue;
                }
                let mut add = |row: &Row| {
                    self.add(program, run, (by_move, deadline), attempt, row);
                    MORE
                };
                let Some(guard) = &attempt.guard else {
                    let _ = add(solution);
                    continue;
                };
                let _ = solve(context, guard, run, Trial { arrival, solution }, row, add);
                if self.list.len() == first && tally.refused.is_none() {
                    tally.refused = Some((attempt_id, row.clone()));
                }
            }
            if self.list.len() > first + 1 {
                self.merge(first, attempt.exports.len());
            }
            if !attempt.checks.is_empty() {
                self.check(first, context, attempt, run, arrival, row);
            }
        }
    }

    #[inline(always)]
    fn add(
        &mut self,
        program: &Program,
        run: Run<'_>,
        (by_move, deadline): (MoveId, Time),
        attempt: &Attempt,
        row: &Row,
    ) {
        let values = self.cells.len();
        for export in &attempt.exports {
            let kept = || run.values[export.slot].as_ref().filter(|_| export.fixed);
            self.cells.push(row[export.from].as_ref().or_else(kept).cloned());
        }
        let start = self.cells.len();
        if !attempt.arguments.is_empty() {
            let returns = program.steps[program.automaton.moves[by_move].step].returns.clone();
            for (aggregate, arguments) in program.returns[returns].iter().zip(&attempt.arguments) {
                self.cells.push(aggregate.operand(arguments.iter().map(|&at| row[at].clone())));
            }
        }
        let operands = start..self.cells.len();
        self.list.push(Way { by_move, deadline, values, operands, has_twins: false });
    }

    /// Makes one way of those, from `first` on, that keep the same values.
    #[cold]
    fn merge(&mut self, first: usize, width: usize) {
        let mut alike = IndexMap::<_, Vec<Way>>::new();
        for way in self.list.drain(first..) {
            alike.entry(&self.cells[way.values..][..width]).or_default().push(way);
        }
        let groups: Vec<_> = alike.into_values().collect();
        for ways in &groups {
            let start = self.cells.len();
            ways.iter().for_each(|way| self.cells.extend_from_within(way.operands.clone()));
            let (operands, has_twins) = (start..self.cells.len(), groups.len() > 1);
            self.list.push(Way { operands, has_twins, ..ways[0] });
        }
    }

    /// Keeps the ways, from `first` on, that satisfy the siblings in an `AND` that waited for them.
    #[cold]
    fn check(
        &mut self,
        first: usize,
        context: &Context<'_>,
        attempt: &Attempt,
        run: Run<'_>,
        arrival: &Arrival,
        row: &mut Vec<Option<Term>>,
    ) {
        for way in self.list.split_off(first) {
            let (head, values, returns) =
                (&mut { *run.head }, &mut run.values.to_vec(), &mut run.returns.to_vec());
            let mut grown = RunMut { head, values, returns };
            way.apply(context.program, &mut grown, arrival, |at| self.cells[at].clone());
            let trial = Trial { arrival, solution: &[] };
            if attempt.checks.iter().all(|check| holds(context, check, grown.shared(), trial, row))
            {
                self.list.push(way);
            }
        }
    }

    /// Changes a run to have taken the event by a way that came from here, its trail apart.
    #[inline]
    pub fn apply(&mut self, way: &Way, program: &Program, mut run: RunMut<'_>, arrival: &Arrival) {
        way.apply(program, &mut run, arrival, |at| self.cells[at].take());
    }
}

#[inline]
fn solve(
    context: &Context<'_>,
    guard: &Guard,
    run: Run<'_>,
    trial: Trial<'_>,
    row: &mut Vec<Option<Term>>,
    each: impl FnMut(&Row) -> Flow,
) -> Flow {
    run.fill(row, &guard.inputs, guard.plan.width(), context.program, Some(trial));
    let event = trial.arrival.event.as_deref();
    let graphs = [
        Source::Slice(event.map_or(&[], |event| event.triples())),
        Source::Graph(context.knowledge),
    ];
    let (name, now) = (event.map(|event| &event.name), trial.arrival.interval.end);
    guard.plan.run(&Dataset { graphs: &graphs, name, now }, row, each)
}

pub(super) fn holds(
    context: &Context<'_>,
    guard: &Guard,
    run: Run<'_>,
    trial: Trial<'_>,
    row: &mut Vec<Option<Term>>,
) -> bool {
    solve(context, guard, run, trial, row, |_| STOP).is_break()
}

impl Way {
    #[inline(always)]
    fn apply(
        &self,
        program: &Program,
        RunMut { head, values, returns }: &mut RunMut<'_>,
        arrival: &Arrival,
        mut cell: impl FnMut(usize) -> Option<Term>,
    ) {
        let taken = &program.automaton.moves[self.by_move];
        let (step, attempt) =
            (&program.steps[taken.step], &program.attempts[program.attempt_of[self.by_move]]);
        head.state = taken.to as u32;
        head.deadline = self.deadline;
        head.has_twins |= self.has_twins;
        // The events of an AND may overlap each other.
        if taken.pending.is_empty() {
            head.floor = arrival.interval.end;
        }
        for (at, export) in (self.values..).zip(&attempt.exports) {
            values[export.slot] = cell(at);
        }
        for (at, index) in self.operands.clone().zip(step.returns.clone().cycle()) {
            program.returns[index].add(&mut returns[index], cell(at));
        }
        if let Some(slot) = step.start {
            values[slot].get_or_insert_with(|| arrival.interval.start.into());
        }
        if let Some(slot) = step.end {
            values[slot] = Some(arrival.interval.end.into());
        }
        if let Some(slot) = step.name {
            values[slot].clone_from(&arrival.name);
        }
    }
}
