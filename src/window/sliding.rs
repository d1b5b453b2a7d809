//! An aggregation that is kept up to date as a window slides.

use super::buffer::{Closed, FOREVER, Held};
use super::content::{Content, relevant, with_graph};
use super::evaluate::Setting;
use super::groups::{Groups, Table};
use super::joins::Joins;
use super::subjects::Subjects;
use crate::model::Triple;
use crate::plan::{MORE, Row, Source};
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
        let (spec, first_pane) = (&setting.context.program.windows[0], content.first_pane());
        let entering = content.since(std::mem::replace(&mut self.entered, content.numbers().end));

        let mut add = |reading: &Reading, row: &Row, pane| {
            self.groups.add(grouping, reading, row, pane, |_| true)
        };
        let (whole, mut row) = (&grouping.whole, Vec::new());
        let mut solve_alone = |graph: Source<'_>, held: &Held| {
            setting.solve_alone(&whole.plan, graph, &mut row, |row| {
                add(whole, row, held.pane);
                MORE
            })
        };
        match (&mut self.subjects, &grouping.method) {
            (Some(subjects), _) => {
                subjects.claim(setting.context, entering.clone(), &content.numbers())?;
                for (_, held) in entering {
                    with_graph(spec, &held.event, |graph| solve_alone(graph, held));
                }
            }
            (None, Method::ByTriple(deltas)) => {
                let is_news =
                    |triple: &Triple| spec.is_named || !setting.context.knowledge.contains(triple);
                let new = entering.flat_map(|(_, held)| {
                    relevant(spec, &held.event).filter(is_news).map(|triple| (triple, held.pane))
                });
                for entry in self.joins.expire(first_pane).into_iter().chain(new) {
                    self.joins.enter(setting, deltas, entry, &mut add);
                }
            }
            (None, _) => entering.for_each(|(_, held)| {
                solve_alone(Source::Other(&Content::new([(spec, &*held.event)])), held)
            }),
        }
        Some(self.groups.table(grouping, first_pane))
    }
}
