//! The meaning of a pattern, by brute force: it sees the whole stream at once, and follows every
//! run from every event. It shares nothing with the engine.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::model::{Event, Guard, Negation, Partition, Pattern, Selection, Variable};
use super::moves::{Move, Place};

/// Forks multiply. Past this many runs from one event, a case is given up.
const MOST_RUNS: usize = 400;

type Values = BTreeMap<Variable, i64>;

/// A time, and a position in the stream or else `usize::MAX`: deadlines come after events.
pub type Moment = (i64, usize);

pub const END_OF_INPUT: Moment = (i64::MAX, usize::MAX);

#[derive(Clone)]
pub struct Match {
    pub due: Moment,
    /// The position of each event, and the step that took it.
    pub taken: Vec<(usize, usize)>,
    pub interval: (i64, i64),
    /// Of the variables that are used outside their steps.
    pub values: Values,
}

#[derive(Clone, Default)]
struct Run {
    place: Place,
    taken: Vec<(usize, usize)>,
    values: Values,
    /// Each negation passed, with how many events had been taken by then.
    gaps: Vec<(Negation, usize)>,
}

struct Reference<'a> {
    pattern: &'a Pattern,
    events: &'a [Event],
    clock: Moment,
    fixed: Vec<Variable>,
    shared: BTreeSet<Variable>,
    runs: usize,
    found: Vec<Match>,
}

/// The matches in the order of their reports, if input ends with the clock at `clock`.
/// `None` if the case is too large, or has no one answer.
pub fn matches(pattern: &Pattern, events: &[Event], clock: Moment) -> Option<Vec<Match>> {
    let (fixed, shared) = (pattern.fixed(), pattern.shared());
    let mut it = Reference { pattern, events, clock, fixed, shared, runs: 0, found: Vec::new() };
    let place = Place { items: vec![pattern.sequence.clone()], ..Place::default() };
    let sums = pattern.positive().into_iter().map(|step| (Variable::Sum(step), 0));
    let start = Run { place, values: sums.collect(), ..Run::default() };
    let moves = start.place.moves();
    for position in 0..events.len() {
        it.runs = 0;
        for run in moves.iter().flat_map(|next| it.take(&start, next, position)).collect::<Vec<_>>()
        {
            it.follow(&run)?;
        }
    }
    report(pattern, it.found)
}

fn report(pattern: &Pattern, mut found: Vec<Match>) -> Option<Vec<Match>> {
    found.sort_by_cached_key(|it| {
        let (positions, steps): (Vec<_>, Vec<_>) = it.taken.iter().copied().unzip();
        (it.due, positions[0], Reverse(positions.len()), positions, steps)
    });
    // Runs that took the same events may wait for different absences. If they fall due together,
    // the language does not say whose end the one match has.
    let mut together = found.chunk_by(|a, b| (a.due, &a.taken) == (b.due, &b.taken));
    if together.any(|same| same.iter().any(|it| it.interval != same[0].interval)) {
        return None;
    }
    let mut seen = BTreeSet::new();
    found.retain(|it| seen.insert((it.taken.clone(), it.values.clone())));
    if let Some((step, value)) = pattern.tail {
        found.retain(|it| it.values.get(&Variable::Value(step)) != Some(&value));
    }
    if pattern.skips {
        let (key, mut latest) = (pattern.key(), BTreeMap::new());
        found.retain(|it| {
            let key: Vec<_> = key.iter().map(|variable| it.values[variable]).collect();
            let latest = latest.entry(key).or_insert_with(|| it.taken.clone());
            if it.taken[0].0 > latest[latest.len() - 1].0 {
                latest.clone_from(&it.taken);
            }
            it.taken == *latest
        });
    }
    Some(found)
}

impl Reference<'_> {
    /// Finds the matches of a run and of all that grow from it. Gives when the last of these runs
    /// ends, and whether any became a match.
    fn follow(&mut self, run: &Run) -> Option<(Moment, bool)> {
        self.runs += 1;
        if self.runs > MOST_RUNS {
            return None;
        }
        let (moves, endings): (Vec<_>, Vec<_>) =
            run.place.moves().into_iter().partition(|next| next.step.is_some());
        let (mut ended, grown) = self.wait(run, &moves);
        let mut has_grown_to_match = false;
        for run in &grown {
            let (end, is_match) = self.follow(run)?;
            ended = ended.max(end);
            has_grown_to_match |= is_match;
        }
        let is_held = !self.pattern.reports_each && self.pattern.selection != Selection::Any;
        let (held_until, mut is_match) = (ended, false);
        for ending in &endings {
            let (decided, found) = self.finish(run, ending);
            ended = ended.max(decided);
            is_match |= found.is_some();
            match found {
                Some(found) if !is_held => self.found.push(found),
                Some(found) if !has_grown_to_match => {
                    self.found.push(Match { due: found.due.max(held_until), ..found });
                }
                _ => {}
            }
        }
        Some((ended, is_match || has_grown_to_match))
    }

    /// Shows a run the events after its last. Gives when it stops waiting, and what it grew into.
    fn wait(&self, run: &Run, moves: &[Move]) -> (Moment, Vec<Run>) {
        let (first, last) = (run.taken[0].0, run.taken[run.taken.len() - 1].0);
        let (deadline, mut grown) = (self.deadline(&run.taken), Vec::new());
        let mut spanned = (first..=last).filter(|at| self.is_in_partition(run, *at)).count();
        if moves.is_empty() || Some(spanned) == self.pattern.within_events {
            return (self.moment(last), grown);
        }
        for at in (last + 1..self.events.len()).take_while(|at| self.events[*at].end <= deadline) {
            grown.extend(moves.iter().flat_map(|next| self.take(run, next, at)));
            spanned += usize::from(self.is_in_partition(run, at));
            let passes = match self.pattern.selection {
                Selection::Next => grown.is_empty(),
                Selection::Strict => !self.is_in_partition(run, at),
                Selection::Any => true,
            };
            if !passes || Some(spanned) == self.pattern.within_events {
                return (self.moment(at), grown);
            }
        }
        (self.when_clock_reaches(deadline), grown)
    }

    /// The runs that come of taking an event by a move: one for each way.
    fn take(&self, run: &Run, next: &Move, position: usize) -> Vec<Run> {
        let Some(step) = next.step else { return Vec::new() };
        let (event, (siblings, awaited)) = (&self.events[position], &next.to.siblings);
        let taken = [&run.taken[..], &[(position, step)]].concat();
        let earlier_items = &taken[..taken.len() - siblings.len()];
        let follows = earlier_items.iter().all(|(at, _)| event.start >= self.events[*at].end);
        if !follows || event.end > self.deadline(&taken) {
            return Vec::new();
        }
        // A guard that uses a sibling is tested when the second of the two is tried.
        let is_due = |owner: usize, guard: &Guard| match owner == step {
            true => guard.other().is_none_or(|other| !awaited.contains(&other)),
            false => guard.other() == Some(step),
        };
        let own = Variable::Value(step);
        let rises = self.pattern.steps[step].guards.iter().any(|it| matches!(it, Guard::Rises));
        let mut ways = BTreeMap::new();
        for values in self.solutions(step, event, &run.values) {
            let holds = |owner: &usize| {
                let mut guards = self.pattern.steps[*owner].guards.iter();
                guards.all(|guard| {
                    !is_due(*owner, guard) || self.holds(guard, *owner, &values, run, &taken)
                })
            };
            if siblings.iter().all(holds) {
                let mut way = values.clone();
                way.retain(|name, _| *name != own || rises || self.shared.contains(&own));
                *ways.entry(way).or_insert(0) += values[&own];
            }
        }
        let passed = next.passes.iter().map(|negation| (*negation, run.taken.len()));
        let gaps: Vec<_> = run.gaps.iter().copied().chain(passed).collect();
        let grow = |(mut values, sum): (Values, i64)| {
            *values.entry(Variable::Sum(step)).or_default() += sum;
            Run { place: next.to.clone(), taken: taken.clone(), values, gaps: gaps.clone() }
        };
        ways.into_iter().map(grow).collect()
    }

    /// A run's values with those of each reading that fits a step's triple patterns.
    fn solutions(&self, index: usize, event: &Event, known: &Values) -> Vec<Values> {
        let step = &self.pattern.steps[index];
        let is_read = self.is_read(event) && step.on.is_none_or(|stream| stream == event.stream);
        let mut solutions = Vec::new();
        for reading in &event.readings {
            let mut values = known.clone();
            values.insert(Variable::Value(index), reading.value);
            let mut joins = |variable, value| {
                !self.fixed.contains(&variable)
                    || !self.pattern.binds(index, variable)
                    || *values.entry(variable).or_insert(value) == value
            };
            if is_read
                && step.kind.is_none_or(|kind| kind == reading.kind)
                && joins(Variable::Key, reading.key)
                && joins(Variable::Group, reading.group)
            {
                solutions.push(values);
            }
        }
        solutions
    }

    /// `taken` counts the event being tried, and `run` does not.
    fn holds(
        &self,
        guard: &Guard,
        step: usize,
        values: &Values,
        run: &Run,
        taken: &[(usize, usize)],
    ) -> bool {
        let own = Variable::Value(step);
        let events_of =
            |step| taken.iter().filter(move |(_, by)| *by == step).map(|(at, _)| &self.events[*at]);
        match guard {
            Guard::AtLeast(least) => values[&own] >= *least,
            Guard::Exceeds(other, margin) => {
                values.get(other).is_some_and(|it| 2 * values[&own] - it > *margin)
            }
            Guard::Rises => run.values.get(&own).is_none_or(|before| values[&own] >= *before),
            Guard::Differs(other) => values.get(other).is_some_and(|it| values[&own] != *it),
            Guard::AtMost(other) => values.get(other).is_none_or(|it| values[&own] <= *it),
            Guard::Near { other, seconds } => (events_of(step).next_back())
                .zip(events_of(*other).next())
                .is_some_and(|(own, other)| own.end - other.start <= *seconds),
        }
    }

    /// Tests the negations of a run that has all it needs. Gives when that is decided, and the match.
    fn finish(&self, run: &Run, ending: &Move) -> (Moment, Option<Match>) {
        let last = run.taken[run.taken.len() - 1].0;
        let trailing = ending.passes.iter().map(|negation| (*negation, run.taken.len()));
        let (mut end, mut due, mut is_rejected) = (self.events[last].end, self.moment(last), false);
        for (negation, count) in run.gaps.iter().copied().chain(trailing) {
            let (positions, from, to) = self.gap(run, negation, count);
            let mut gap = positions.filter(|at| (from..=to).contains(&self.events[*at].end));
            is_rejected |= gap.any(|at| self.fits(negation.step, at, run));
            if count == run.taken.len() {
                (end, due) = (end.max(to), due.max(self.when_clock_reaches(to)));
            } else if is_rejected {
                break;
            }
        }
        if is_rejected || due == END_OF_INPUT {
            return (due, None);
        }
        let mut values = run.values.clone();
        values.retain(|variable, _| self.shared.contains(variable));
        let interval = (self.start(&run.taken), end);
        (due, Some(Match { due, taken: run.taken.clone(), interval, values }))
    }

    /// The positions of the gap after a run's first `count` events, and its bounds in time.
    fn gap(&self, run: &Run, it: Negation, count: usize) -> (std::ops::Range<usize>, i64, i64) {
        let before = count.checked_sub(1).map(|index| run.taken[index].0);
        let after = run.taken.get(count).map(|(at, _)| *at);
        let last = &self.events[run.taken[run.taken.len() - 1].0];
        let (from, to) = match (before, it.within) {
            (Some(before), Some(within)) => (i64::MIN, self.events[before].end + within),
            (Some(_), None) => (i64::MIN, self.deadline(&run.taken)),
            (None, Some(within)) => (self.events[run.taken[0].0].start - within, i64::MAX),
            (None, None) => (last.end - self.within(), i64::MAX),
        };
        let ending_before = |time| self.events.partition_point(|event| event.end < time);
        let first = before.map_or_else(|| ending_before(from), |at| at + 1);
        (first..after.unwrap_or_else(|| ending_before(to + 1)), from, to)
    }

    fn fits(&self, negated: usize, position: usize, run: &Run) -> bool {
        let taken = [&run.taken[..], &[(position, negated)]].concat();
        let guards = &self.pattern.steps[negated].guards;
        self.solutions(negated, &self.events[position], &run.values)
            .iter()
            .any(|values| guards.iter().all(|it| self.holds(it, negated, values, run, &taken)))
    }

    fn is_read(&self, event: &Event) -> bool {
        self.pattern.streams.is_empty() || event.stream < self.pattern.streams.len()
    }

    fn is_in_partition(&self, run: &Run, position: usize) -> bool {
        let event = &self.events[position];
        self.is_read(event)
            && (self.pattern.partition != Partition::Pattern
                || event.readings.iter().any(|it| it.key == run.values[&Variable::Key]))
    }

    fn within(&self) -> i64 {
        let longest_window = self.pattern.streams.iter().flatten().max().copied();
        self.pattern.within.or(longest_window).expect("every pattern has a time limit")
    }

    fn start(&self, taken: &[(usize, usize)]) -> i64 {
        taken.iter().map(|(at, _)| self.events[*at].start).min().expect("a run has an event")
    }

    fn deadline(&self, taken: &[(usize, usize)]) -> i64 {
        let by_window = taken.iter().filter_map(|(at, _)| {
            let event = &self.events[*at];
            Some(event.start + (*self.pattern.streams.get(event.stream)?)?)
        });
        by_window.fold(self.start(taken) + self.within(), i64::min)
    }

    fn moment(&self, position: usize) -> Moment {
        (self.events[position].end, position)
    }

    fn when_clock_reaches(&self, time: i64) -> Moment {
        Some((time, usize::MAX)).filter(|moment| *moment <= self.clock).unwrap_or(END_OF_INPUT)
    }
}
