//! The results of a close.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::buffer::Closed;
use super::content::{Content, Together};
use super::groups::{FOREVER, Groups, Table};
use super::sliding::Sliding;
use super::{Context, Values, Windows};
use crate::language::syntax::Emit;
use crate::model::{Interval, Term, Time, mix};
use crate::plan::{Aggregate, Dataset, Flow, MORE, Plan, Row, Source};
use crate::results::Match;
use crate::rewrite::{Grouping, Method};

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
        let mut graphs = SmallVec::<[Source<'_>; 6]>::new();
        graphs.push(Source::Slice(&[]));
        graphs.extend_from_slice(windows);
        graphs.extend_from_slice(&[
            outside,
            Source::Graph(knowledge),
            table.map_or(Source::Slice(&[]), |table| Source::Other(table)),
        ]);
        let _ = plan.run(&Dataset::new(&graphs, self.now), row, each);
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
    pub(super) fn evaluate(&mut self, context: &Context<'_>, id: usize, now: Time) {
        let program = context.program;
        let mut sliding = self.instances[id].sliding.take();
        let (instance, unused) = (&self.instances[id], super::Buffer::default());
        let shared = self.by_key.get(&[][..]).map(|&shared| &self.instances[shared]);
        let buffer = |window: usize| {
            if program.windows[window].is_keyed { Some(instance) } else { shared }
                .map_or(&unused, |owner| &owner.buffers[window])
        };
        let closed: Vec<_> =
            (0..program.windows.len()).map(|window| buffer(window).content()).collect();

        let rows = if program.reports_empty || closed.iter().any(|content| !content.is_empty()) {
            let bounds = closed.iter().flat_map(|content| {
                [
                    content.bounds().map(|bounds| bounds.start),
                    content.bounds().map(|bounds| bounds.end),
                ]
            });
            let parameters = instance
                .key
                .iter()
                .cloned()
                .chain(bounds.map(|bound| bound.map(Term::from)))
                .collect();
            rows(&Setting { context, parameters, now }, &closed, &mut sliding)
        } else {
            sliding = None;
            Vec::new()
        };
        // Count windows can close twice at one instant, with the same rows.
        let last_events = closed
            .iter()
            .filter_map(|content| content.events().next_back())
            .map(|held| held.event.digest());
        let close = instance.key.iter().flatten().map(Term::digest).chain(last_events).fold(0, mix);

        let instance = &mut self.instances[id];
        instance.sliding = sliding;
        let reported = match program.emit {
            Emit::All => rows.iter().collect(),
            Emit::New => difference(&rows, &instance.previous),
            Emit::Gone => difference(&instance.previous, &rows),
        };
        for (index, row) in reported.into_iter().enumerate() {
            let variant =
                row.iter().flatten().map(Term::digest).fold(mix(close, index as u64), mix);
            let mut result = Match::new(
                Arc::clone(&program.shape),
                Interval::instant(now),
                SmallVec::new(),
                variant,
            );
            program.action.apply(&mut result, row, 0);
            self.results.push_back(result);
        }
        if program.emit != Emit::All {
            instance.previous = rows;
        }
    }
}

fn rows(
    setting: &Setting<'_>,
    closed: &[Closed<'_>],
    sliding: &mut Option<Box<Sliding>>,
) -> Vec<Values> {
    let Context { program, epoch, .. } = *setting.context;
    let content = |own: usize| {
        let parts =
            program.windows.iter().zip(closed).enumerate().filter(move |&(other, (spec, _))| {
                other == own || !spec.is_named && !program.windows[own].is_named
            });
        Content::new(
            parts.flat_map(|(_, (spec, closed))| {
                closed.events().map(move |held| (spec, &*held.event))
            }),
        )
    };
    let is_read = program.grouping.as_ref().is_none_or(|grouping| {
        matches!(grouping.method, Method::Afresh(_)) || grouping.leaves_more_to_read
    });
    let contents: Vec<_> = (0..closed.len())
        .map(|window| if is_read { content(window) } else { Content::new(std::iter::empty()) })
        .collect();
    let windows: Vec<_> = contents.iter().map(|content| Source::Other(content)).collect();

    let table = program.grouping.as_ref().map(|grouping| match grouping.method {
        Method::Afresh(_) => aggregate(setting, grouping, &contents, &windows),
        Method::ByEvent | Method::ByTriple(_) => {
            sliding.take_if(|sliding| grouping.reads_knowledge && !sliding.is_current(epoch));
            sliding
                .get_or_insert_with(|| Sliding::new(setting, grouping).into())
                .slide(setting, grouping, closed[0])
        }
    });
    let mut rows = Vec::new();
    setting.solve(&program.plan, &windows, table.as_ref(), &mut Vec::new(), |row| {
        rows.push(program.outputs.iter().map(|&slot| row[slot?].clone()).collect());
    });
    rows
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
