//! The ways in which a run can take an event.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::run::{Run, Trial, Values};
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
    /// One for each export of the move's attempt.
    values: Values,
    /// For each solution, one for each `RETURN` of the step.
    operands: SmallVec<[Option<Term>; 1]>,
    has_twins: bool,
}

/// Replaces `ways` with those open to a run.
#[inline]
pub(super) fn find(
    context: &Context<'_>,
    run: &Run,
    arrival: &Arrival,
    row: &mut Vec<Option<Term>>,
    ways: &mut Vec<Way>,
    tally: &mut Tally,
) {
    let program = context.program;
    ways.clear();
    for &by_move in &program.automaton.states[run.state as usize].moves {
        let step = program.automaton.moves[by_move].step;
        let Some(fit) = arrival.fit(step) else { continue };
        let (attempt_id, tally) = (program.attempt_of[by_move], &mut tally.steps[step]);
        let (attempt, step) = (&program.attempts[attempt_id], &program.steps[step]);
        let deadline = run
            .deadline
            .min(arrival.deadline)
            .min(arrival.interval.start + program.limit(&run.values));
        if arrival.interval.start < run.floor || arrival.interval.end > deadline {
            tally.mistimed += 1;
            continue;
        }

        let first = ways.len();
        for solution in arrival.solutions(fit) {
            if let Some(slot) = run.disagreement(&step.joins, solution) {
                tally.disagreed = Some(slot);
                continue;
            }
            let mut add = |row: &Row| {
                let mut way = Way {
                    by_move,
                    deadline,
                    values: Values::new(),
                    operands: SmallVec::new(),
                    has_twins: false,
                };
                for export in &attempt.exports {
                    way.values.push(
                        row[export.from]
                            .as_ref()
                            .or(run.values[export.slot].as_ref().filter(|_| export.fixed))
                            .cloned(),
                    );
                }
                for (index, arguments) in step.returns.clone().zip(&attempt.arguments) {
                    way.operands.push(
                        program.returns[index].operand(arguments.iter().map(|&at| row[at].clone())),
                    );
                }
                ways.push(way);
                MORE
            };
            let Some(guard) = &attempt.guard else {
                let _ = add(solution);
                continue;
            };
            let _ = solve(context, guard, run, Trial { arrival, solution }, row, add);
            if ways.len() == first && tally.refused.is_none() {
                tally.refused = Some((attempt_id, row.clone()));
            }
        }
        if ways.len() > first + 1 {
            merge(ways, first);
        }
        if !attempt.checks.is_empty() {
            let passes = |way: &Way| {
                let mut grown = run.clone();
                way.clone().apply(program, attempt, &mut grown, arrival);
                attempt.checks.iter().all(|check| {
                    holds(context, check, &grown, Trial { arrival, solution: &[] }, row)
                })
            };
            let passed: Vec<_> = ways.drain(first..).filter(passes).collect();
            ways.extend(passed);
        }
    }
}

/// Makes one way of those, from `first` on, that keep the same values.
fn merge(ways: &mut Vec<Way>, first: usize) {
    let mut places = HashMap::new();
    for way in ways.split_off(first) {
        match *places.entry(way.values.clone()).or_insert(ways.len()) {
            new if new == ways.len() => ways.push(way),
            known => ways[known].operands.extend(way.operands),
        }
    }
    let has_twins = ways.len() > first + 1;
    ways[first..].iter_mut().for_each(|way| way.has_twins = has_twins);
}

#[inline]
fn solve(
    context: &Context<'_>,
    guard: &Guard,
    run: &Run,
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
    let now = trial.arrival.interval.end;
    guard.plan.run(
        &Dataset { graphs: &graphs, name: event.map(|event| &event.name), now },
        row,
        each,
    )
}

pub(super) fn holds(
    context: &Context<'_>,
    guard: &Guard,
    run: &Run,
    trial: Trial<'_>,
    row: &mut Vec<Option<Term>>,
) -> bool {
    solve(context, guard, run, trial, row, |_| STOP).is_break()
}

impl Way {
    /// Changes a run to have taken the event this way, its trail apart.
    #[inline]
    pub fn apply(self, program: &Program, attempt: &Attempt, run: &mut Run, arrival: &Arrival) {
        let taken = &program.automaton.moves[self.by_move];
        let step = &program.steps[taken.step];
        run.state = taken.to as u32;
        run.deadline = self.deadline;
        run.has_twins |= self.has_twins;
        // The events of an AND may overlap each other.
        if taken.pending.is_empty() {
            run.floor = arrival.interval.end;
        }
        for (export, value) in attempt.exports.iter().zip(self.values) {
            run.values[export.slot] = value;
        }
        for (index, operand) in step.returns.clone().cycle().zip(self.operands) {
            program.returns[index].add(&mut run.returns[index], operand);
        }
        if let Some(slot) = step.start {
            run.values[slot].get_or_insert_with(|| arrival.interval.start.into());
        }
        if let Some(slot) = step.end {
            run.values[slot] = Some(arrival.interval.end.into());
        }
        if let Some(slot) = step.name {
            run.values[slot].clone_from(&arrival.name);
        }
    }
}
