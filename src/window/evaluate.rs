//! The results of a close.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::buffer::{Buffer, Closed, FOREVER};
use super::content::{Content, Together};
use super::groups::{Groups, Table};
use super::sliding::{self, Sliding};
use super::{Context, Values, Windows, listing};
use crate::language::syntax::Emit;
use crate::limits::Stop;
use crate::model::{Interval, Term, Time, mix};
use crate::plan::{Aggregate, Dataset, Flow, MORE, Plan, Row, STOP, Source};
use crate::results::Match;
use crate::rewrite::Grouping;

/// What the plans of one close run against, the windows' graphs apart.
pub(super) struct Setting<'a> {
    pub context: &'a Context<'a>,
    /// The key, then each window's bounds.
    parameters: Values,
    now: Time,
}

impl Setting<'_> {
    pub fn prepare(&self, plan: &Plan, row: &mut Values) {
        row.clone_from(&self.parameters);
        row.resize(plan.width(), None);
    }

    /// `windows` has a graph for each named window, and at the place of any other, all of those.
    pub fn run(
        &self,
        plan: &Plan,
        windows: &[Source<'_>],
        table: Option<&Table>,
        row: &mut Row,
        each: impl FnMut(&Row) -> Flow,
    ) {
        let (program, knowledge) = (self.context.program, self.context.knowledge);
        let together = program
            .windows
            .iter()
            .position(|spec| !spec.is_named)
            .map(|unnamed| Together { windows: windows[unnamed], knowledge });
        let outside =
            together.as_ref().map_or(Source::Graph(knowledge), |together| Source::Other(together));
        let mut graphs = SmallVec::<Source<'_>, 6>::new();
        graphs.push(Source::Slice(&[]));
        graphs.extend(windows);
        graphs.extend(&[
            outside,
            Source::Graph(knowledge),
            table.map_or(Source::Slice(&[]), |table| Source::Other(table)),
        ]);
        let _ = plan.run(&Dataset::new(&graphs, self.now), row, each);
    }

    /// The solutions that one event gives, with no knowledge mixed into its window.
    pub fn solve_alone(
        &self,
        plan: &Plan,
        event: Source<'_>,
        row: &mut Values,
        each: impl FnMut(&Row) -> Flow,
    ) {
        let knowledge = Source::Graph(self.context.knowledge);
        let outside = if self.context.program.windows[0].is_named { knowledge } else { event };
        let graphs = [Source::Slice(&[]), event, outside, knowledge];
        self.prepare(plan, row);
        let _ = plan.run(&Dataset::new(&graphs, self.now), row, each);
    }

    /// The rows of the query's body.
    pub fn rows(&self, windows: &[Source<'_>], table: Option<&Table>) -> Vec<Values> {
        let (plan, mut rows, mut row) = (&self.context.program.plan, Vec::new(), Vec::new());
        self.prepare(plan, &mut row);
        self.run(plan, windows, table, &mut row, |row| self.keep(row, &mut rows));
        rows
    }

    /// Makes a row of a solution of the body, and asks for no more once there are too many.
    pub fn keep(&self, solution: &Row, rows: &mut Vec<Values>) -> Flow {
        let Context { program, limits, .. } = *self.context;
        rows.push(program.outputs.iter().map(|&slot| solution[slot?].clone()).collect());
        if limits.check_backlog(rows.len()).is_ok() { MORE } else { STOP }
    }

    pub fn solve(
        &self,
        plan: &Plan,
        windows: &[Source<'_>],
        table: Option<&Table>,
        row: &mut Values,
        mut each: impl FnMut(&Row),
    ) {
        self.prepare(plan, row);
        self.run(plan, windows, table, row, |row| {
            each(row);
            MORE
        });
    }
}

impl Windows {
    /// Makes the results of an instance that has just closed.
    pub(super) fn evaluate(&mut self, context: &Context<'_>, id: usize) -> Result<(), Stop> {
        let (program, now) = (context.program, self.now());
        let mut sliding = self.instances[id].sliding.take();
        let mut listing = self.instances[id].listing.take();
        let (instance, unused) = (&self.instances[id], Buffer::default());
        let shared = || self.by_key.get(&[][..]).map(|&shared| &self.instances[shared]);
        let closed: SmallVec<_, 2> = (program.windows.iter().enumerate())
            .map(|(window, spec)| {
                let owner = if spec.is_keyed { Some(instance) } else { shared() };
                owner.map_or(&unused, |owner| &owner.buffers[window]).content()
            })
            .collect();
        let windows = || program.windows.iter().zip(&closed);

        let rows = if program.reports_empty || closed.iter().any(|content| !content.is_empty()) {
            let bounds = windows().flat_map(|(spec, content)| {
                let bounds = content.bounds(spec.extent, now);
                [bounds.map(|bounds| bounds.start.into()), bounds.map(|bounds| bounds.end.into())]
            });
            let parameters = instance.key.iter().cloned().chain(bounds).collect();
            let setting = Setting { context, parameters, now };
            let listed =
                program.is_listing.then(|| listing::list(&mut listing, &setting, closed[0]));
            listed.flatten().unwrap_or_else(|| rows(&setting, &closed, &mut sliding))
        } else {
            (sliding, listing) = (None, None);
            Vec::new()
        };
        context.limits.check_backlog(rows.len())?;
        // Count windows can close twice at one instant, with the same rows.
        let last_events = closed.iter().filter_map(|content| content.events().next_back());
        let close = (instance.key.iter().flatten().map(Term::digest))
            .chain(last_events.map(|held| held.event.digest()))
            .fold(0, mix);
        // Until the next event, further closes would report nothing.
        let is_dormant = program.is_steady
            && (rows.is_empty() || program.emit != Emit::All)
            && windows().all(|(spec, content)| !spec.extent.is_timed() || content.is_empty());
        drop(closed);

        let instance = &mut self.instances[id];
        (instance.sliding, instance.listing) = (sliding, listing);
        let reported = match program.emit {
            Emit::All => rows.iter().collect(),
            Emit::New => difference(&rows, &instance.previous),
            Emit::Gone => difference(&instance.previous, &rows),
        };
        for (index, row) in (0..).zip(reported) {
            let variant = row.iter().flatten().map(Term::digest).fold(mix(close, index), mix);
            let shape = Arc::clone(&program.shape);
            let mut result = Match::new(shape, Interval::instant(now), SmallVec::new(), variant);
            program.action.apply(&mut result, row, 0);
            self.results.push_back(result);
        }
        if program.emit != Emit::All {
            instance.previous = rows;
        }
        if is_dormant {
            self.set_alarm(program, id, true);
        }
        self.retire(program, id);
        Ok(())
    }
}

fn rows(
    setting: &Setting<'_>,
    closed: &[Closed<'_>],
    sliding: &mut Option<Box<Sliding>>,
) -> Vec<Values> {
    let program = setting.context.program;
    let grouping = program.grouping.as_ref();
    let slid =
        grouping.and_then(|grouping| sliding::aggregate(sliding, setting, grouping, closed[0]));
    let is_read = slid.is_none() || grouping.is_some_and(|grouping| grouping.leaves_more_to_read);
    // Windows with no name are one graph.
    let content = |own: usize| {
        let is_part = |other: usize| {
            other == own || !program.windows[other].is_named && !program.windows[own].is_named
        };
        Content::new((0..closed.len()).filter(|&other| is_read && is_part(other)).flat_map(
            |part| closed[part].events().map(move |held| (&program.windows[part], &*held.event)),
        ))
    };
    let contents: Vec<_> = (0..closed.len()).map(content).collect();
    let windows: Vec<_> = contents.iter().map(|content| Source::Other(content)).collect();
    let table = slid.or_else(|| Some(aggregate(setting, grouping?, &contents, &windows)));
    setting.rows(&windows, table.as_ref())
}

/// Aggregates the whole content. Where order matters, solutions go by when their last triple came,
/// and for `LAST` by when the first of their triples was last said.
fn aggregate(
    setting: &Setting<'_>,
    grouping: &Grouping,
    contents: &[Content<'_>],
    windows: &[Source<'_>],
) -> Table {
    let (reading, mut groups) = (&grouping.whole, Groups::default());
    if !grouping.aggregates.iter().any(Aggregate::depends_on_order) {
        setting.solve(&reading.plan, windows, None, &mut Vec::new(), |row| {
            groups.add(grouping, reading, row, FOREVER, |_| true)
        });
        return groups.table(grouping, FOREVER);
    }
    let mut solutions = Vec::new();
    setting.solve(&reading.plan, windows, None, &mut Vec::new(), |row| {
        let spans = reading
            .support
            .fill(row, &[])
            .filter_map(|triple| contents.iter().find_map(|content| content.span(&triple)));
        solutions.push((
            spans.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))).unwrap_or_default(),
            row.to_vec(),
        ));
    });
    for wants_last in [false, true] {
        solutions.sort_by_key(|&((first, last), _)| if wants_last { last } else { first });
        solutions.iter().for_each(|(_, row)| {
            groups
                .add(grouping, reading, row, FOREVER, |aggregate| aggregate.is_last() == wants_last)
        });
    }
    groups.table(grouping, FOREVER)
}

/// The rows of `a` that `b` does not have as often.
fn difference<'a>(a: &'a [Values], b: &[Values]) -> Vec<&'a Values> {
    let mut counts = HashMap::<_, usize>::new();
    b.iter().for_each(|row| *counts.entry(row).or_default() += 1);
    a.iter()
        .filter(|row| {
            counts.get_mut(row).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
        })
        .collect()
}
