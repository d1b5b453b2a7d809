//! Runs a window query's plans at one close.

use smallvec::SmallVec;

use super::content::Together;
use super::{Context, Values};
use crate::model::{Selector, Term, Time, Triple};
use crate::plan::{Dataset, Flow, MORE, Plan, Row, STOP, Slot, Source, Triples};
use crate::rewrite::{Ranking, Star};

const NOTHING: Source<'static> = Source::Slice(&[]);

/// What the plans of one close run against, the windows' graphs apart.
pub(super) struct Setting<'a> {
    pub context: &'a Context<'a>,
    /// The key, then each window's bounds.
    pub parameters: Values,
    pub now: Time,
}

/// The values of some slots of a solution.
pub(super) fn pick(solution: &Row, slots: &[Option<Slot>]) -> impl Iterator<Item = Option<Term>> {
    slots.iter().map(|&slot| solution[slot?].clone())
}

impl Setting<'_> {
    /// Makes a row ready for a plan to start from.
    pub fn prepare(&self, plan: &Plan, row: &mut Values) {
        row.clone_from(&self.parameters);
        row.resize(plan.width(), None);
    }

    /// Lays out the graphs as plans number them. `windows` has a graph for each named window, and at
    /// the place of any other, all of those.
    pub fn with_dataset<T>(
        &self,
        windows: &[Source<'_>],
        table: &[&Row],
        read: impl FnOnce(&Dataset<'_>) -> T,
    ) -> T {
        let Context { program, knowledge, .. } = *self.context;
        let unnamed = program.windows.iter().position(|spec| !spec.is_named);
        let together = unnamed.map(|unnamed| Together { windows: windows[unnamed], knowledge });
        let (knowledge, table) = (Source::Graph(knowledge), Rows(table));
        let outside = together.as_ref().map_or(knowledge, |together| Source::Other(together));
        let others = [outside, knowledge, Source::Other(&table)];
        let mut graphs = SmallVec::<Source<'_>, 6>::new();
        for &graph in [NOTHING].iter().chain(windows).chain(&others) {
            graphs.push(graph);
        }
        read(&Dataset::new(&graphs, self.now))
    }

    /// Calls `each` with every solution over the windows.
    pub fn solve(&self, plan: &Plan, windows: &[Source<'_>], each: impl FnMut(&Row)) {
        self.with_dataset(windows, &[], |dataset| self.run(plan, dataset, &mut Vec::new(), each));
    }

    /// Calls `each` with the solutions that one event gives, with no knowledge mixed into its window.
    pub fn solve_alone(
        &self,
        plan: &Plan,
        event: Source<'_>,
        row: &mut Values,
        each: impl FnMut(&Row),
    ) {
        let knowledge = Source::Graph(self.context.knowledge);
        let outside = if self.context.program.windows[0].is_named { knowledge } else { event };
        self.run(plan, &Dataset::new(&[NOTHING, event, outside, knowledge], self.now), row, each);
    }

    /// Adds to `triples` those that an event alone gives the stars.
    pub fn find_stars(
        &self,
        stars: &[Star],
        event: Source<'_>,
        row: &mut Values,
        triples: &mut Vec<Triple>,
    ) {
        let graphs = [NOTHING, NOTHING, event];
        for star in stars {
            let add = |solution: &Row| triples.extend(star.triples.fill(solution, &[]));
            self.run(&star.plan, &Dataset::new(&graphs, self.now), row, add);
        }
    }

    /// The rows of the query's body. It gives up once they have passed the limit.
    pub fn rows(&self, windows: &[Source<'_>], table: &[&Row]) -> Vec<Values> {
        let program = self.context.program;
        self.select(&program.plan, &program.outputs, windows, table)
    }

    /// The first rows of a table in the query's order.
    pub fn rank(&self, ranking: &Ranking, table: &[&Row]) -> Vec<Values> {
        let windows = vec![NOTHING; self.context.program.windows.len()];
        self.select(&ranking.plan, &ranking.outputs, &windows, table)
    }

    fn select(
        &self,
        plan: &Plan,
        outputs: &[Option<Slot>],
        windows: &[Source<'_>],
        table: &[&Row],
    ) -> Vec<Values> {
        let (mut rows, mut row) = (Vec::new(), Vec::new());
        self.prepare(plan, &mut row);
        let keep = |solution: &Row| {
            rows.push(pick(solution, outputs).collect());
            if self.context.limits.check_backlog(rows.len()).is_ok() { MORE } else { STOP }
        };
        _ = self.with_dataset(windows, table, |dataset| plan.run(dataset, &mut row, keep));
        rows
    }

    fn run(
        &self,
        plan: &Plan,
        dataset: &Dataset<'_>,
        row: &mut Values,
        mut each: impl FnMut(&Row),
    ) {
        self.prepare(plan, row);
        _ = plan.run(dataset, row, |solution| {
            each(solution);
            MORE
        });
    }
}

/// The core's table, as a plan reads it.
struct Rows<'a>(&'a [&'a Row]);

impl Triples for Rows<'_> {
    fn matching(&self, _: Selector<'_>, _: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        MORE
    }

    fn rows(&self, each: &mut dyn FnMut(&Row) -> Flow) -> Flow {
        self.0.iter().copied().try_for_each(each)
    }
}
