//! The order of the operands of a join, which runs as nested loops.
//!
//! Blocks are cut by time, so following a subject or a graph's name stays near the block at hand,
//! while following an object may visit every block for each solution so far.

use oxrdf::Variable;

use crate::plan::variables::Variables;

/// Up to this many records stay decoded, so that visiting them again is cheap.
const CACHED: f64 = 100_000.;
/// With more operands than this, only the cheapest one is tried as the first.
const MOST_STARTS: usize = 16;

/// One way to get an operand's solutions.
pub(super) struct Entrance {
    /// Variables that lead straight to a few solutions.
    pub near: Vec<Variable>,
    /// A variable that leads to solutions that may be anywhere.
    pub far: Option<Variable>,
    /// The records that a scan reads.
    pub size: f64,
    /// The solutions that it is guessed to give.
    pub solutions: f64,
}

pub(super) struct Operand {
    pub entrances: Vec<Entrance>,
    /// The variables that it is sure to bind.
    pub binds: Variables,
}

/// The work and the solutions so far.
#[derive(Clone, Copy)]
struct Cost {
    work: f64,
    rows: f64,
}

impl Entrance {
    fn after(&self, Cost { work, rows }: Cost, bound: &Variables) -> Cost {
        let is_near = self.near.iter().any(|variable| bound.contains(variable));
        let is_far = self.far.as_ref().is_some_and(|variable| bound.contains(variable));
        let reading = if self.size <= CACHED { self.size } else { self.size * rows.clamp(1., 50.) };
        let (reading, found) = match (is_near, is_far) {
            // Nothing more is bound, or the object is a constant, so this is a test.
            (true, _) if is_far || self.solutions < self.size => (0., rows / 2.),
            (true, _) => (0., rows),
            (false, true) => (reading, rows.max(self.solutions.min(rows * 100.))),
            (false, false) => (reading, rows * self.solutions),
        };
        let found = if self.size == 0. { 0. } else { found };
        Cost { work: work + reading + found, rows: found }
    }
}

impl Operand {
    fn after(&self, before: Cost, bound: &Variables) -> Cost {
        let costs = self.entrances.iter().map(|entrance| entrance.after(before, bound));
        costs.min_by(|a, b| a.work.total_cmp(&b.work)).unwrap_or(before)
    }
}

/// The indexes of the operands, in the order in which to run them.
pub(super) fn order(operands: &[Operand], bound: &Variables) -> Vec<usize> {
    let greedy = |first: Option<usize>| {
        let (mut cost, mut bound) = (Cost { work: 0., rows: 1. }, bound.clone());
        let (mut order, mut left) = (Vec::new(), Vec::from_iter(0..operands.len()));
        while let Some((next, after)) = (left.iter().copied())
            .filter(|&index| !order.is_empty() || first.is_none_or(|first| first == index))
            .map(|index| (index, operands[index].after(cost, &bound)))
            .min_by(|a, b| a.1.work.total_cmp(&b.1.work))
        {
            // Only what each step adds is compared, or a large sum would hide the differences.
            cost = Cost { work: 0., rows: after.rows };
            bound.extend(operands[next].binds.iter().cloned());
            left.retain(|&index| index != next);
            order.push((next, after.work));
        }
        (order.iter().map(|step| step.1).sum::<f64>(), order)
    };
    let starts = (0..operands.len()).filter(|_| operands.len() <= MOST_STARTS).map(Some);
    let best = [None].into_iter().chain(starts).map(greedy).min_by(|a, b| a.0.total_cmp(&b.0));
    best.into_iter().flat_map(|(_, order)| order).map(|(index, _)| index).collect()
}
