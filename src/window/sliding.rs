//! An aggregation that is kept up to date as a window slides.

use hashbrown::HashMap;

use super::Context;
use super::buffer::{Closed, Held};
use super::content::{Content, is_read, relevant, with_graph};
use super::evaluate::Setting;
use super::groups::{FOREVER, Groups, Table};
use super::joins::Joins;
use crate::model::Triple;
use crate::plan::{Row, Source};
use crate::rewrite::{Grouping, Method, Reading};

pub(super) struct Sliding {
    /// The state of the knowledge that the solutions were found under.
    epoch: u64,
    /// The number of the next event to enter.
    entered: u64,
    groups: Groups,
    /// For a star, until two events share a subject.
    subjects: Option<Subjects>,
    joins: Joins,
}

/// The number of the last event that has each subject. A clash of hashes only costs speed.
#[derive(Default)]
struct Subjects(HashMap<u64, u64>);

/// Moves an aggregation to the window's latest content and gives the groups, if it can be incremental.
pub(super) fn aggregate(
    sliding: &mut Option<Box<Sliding>>,
    setting: &Setting<'_>,
    grouping: &Grouping,
    content: Closed<'_>,
) -> Option<Table> {
    sliding.take_if(|sliding| grouping.reads_knowledge && sliding.epoch != setting.context.epoch);
    let is_incremental = !matches!(grouping.method, Method::Afresh(_));
    if !is_incremental && !grouping.is_star {
        return None;
    }
    let start = |subjects| Box::new(Sliding::new(setting, grouping, subjects));
    let current = sliding.get_or_insert_with(|| start(grouping.is_star.then(Subjects::default)));
    current.slide(setting, grouping, content).or_else(|| {
        *sliding = is_incremental.then(|| start(None));
        sliding.as_mut()?.slide(setting, grouping, content)
    })
}

impl Sliding {
    /// Starts with the solutions that the knowledge gives alone, as it can in C-SPARQL.
    fn new(setting: &Setting<'_>, grouping: &Grouping, subjects: Option<Subjects>) -> Self {
        let mut groups = Groups::default();
        setting.solve(&grouping.whole.plan, &[Source::Slice(&[])], None, &mut Vec::new(), |row| {
            groups.add(grouping, &grouping.whole, row, FOREVER, |_| true)
        });
        Self { epoch: setting.context.epoch, entered: 0, groups, subjects, joins: Joins::default() }
    }

    /// Gives up if the events of a star share a subject.
    fn slide(
        &mut self,
        setting: &Setting<'_>,
        grouping: &Grouping,
        content: Closed<'_>,
    ) -> Option<Table> {
        let (spec, numbers) = (&setting.context.program.windows[0], content.numbers());
        let first_pane = content.events().next().map_or(FOREVER, |first| first.pane);
        let known = self.entered.saturating_sub(numbers.start) as usize;
        let entering = content.events().skip(known);
        self.entered = numbers.end;

        let mut add = |reading: &Reading, row: &Row, pane| {
            self.groups.add(grouping, reading, row, pane, |_| true)
        };
        let (whole, mut row) = (&grouping.whole, Vec::new());
        let mut solve_alone = |graph: Source<'_>, held: &Held| {
            setting.solve_alone(&whole.plan, graph, &mut row, |row| add(whole, row, held.pane))
        };
        match (&mut self.subjects, &grouping.method) {
            (Some(subjects), _) => {
                subjects.claim(
                    setting.context,
                    entering.clone(),
                    numbers.start + known as u64,
                    &numbers,
                )?;
                for held in entering {
                    with_graph(spec, &held.event, |graph| solve_alone(graph, held));
                }
            }
            (None, Method::ByTriple(deltas)) => {
                let is_news =
                    |triple: &Triple| spec.is_named || !setting.context.knowledge.contains(triple);
                let new = entering.flat_map(|held| {
                    relevant(spec, &held.event).filter(is_news).map(|triple| (triple, held.pane))
                });
                for entry in self.joins.expire(first_pane).into_iter().chain(new) {
                    self.joins.enter(setting, deltas, entry, &mut add);
                }
            }
            (None, _) => entering.for_each(|held| {
                solve_alone(Source::Other(&Content::new([(spec, &*held.event)])), held)
            }),
        }
        Some(self.groups.table(grouping, first_pane))
    }
}

impl Subjects {
    /// Notes the subjects of the entering events, unless another event in the window has one of
    /// them, or knowledge that is in the same graph does.
    fn claim<'a>(
        &mut self,
        Context { program, knowledge, .. }: &Context<'_>,
        entering: impl Iterator<Item = &'a Held>,
        first_entering: u64,
        window: &std::ops::Range<u64>,
    ) -> Option<()> {
        let spec = &program.windows[0];
        for (number, Held { event, .. }) in (first_entering..).zip(entering) {
            let read = event.triples().iter().filter(|triple| is_read(spec, triple));
            let mut last = None;
            for subject in
                read.map(|triple| &triple.subject).chain(spec.reads_times.then_some(&event.name))
            {
                if last.replace(subject) == Some(subject) {
                    continue;
                }
                if !spec.is_named && Source::Graph(knowledge).has([Some(subject), None, None]) {
                    return None;
                }
                if self.0.len() == self.0.capacity() {
                    self.0.retain(|_, owner| window.contains(owner));
                    self.0.reserve(self.0.len());
                }
                let owner = self.0.insert(subject.digest(), number);
                if owner.is_some_and(|owner| owner != number && window.contains(&owner)) {
                    return None;
                }
            }
        }
        Some(())
    }
}
