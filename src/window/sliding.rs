//! Keeps a core's table up to date as its window slides, by solving only what enters.

use super::Context;
use super::buffer::{Closed, FOREVER, Held};
use super::content::{Content, relevant, with_graph};
use super::joins::Joins;
use super::setting::Setting;
use super::subjects::Subjects;
use super::table::{self, Table};
use crate::model::Triple;
use crate::plan::{Row, Source};
use crate::rewrite::{Core, Method, Reading};

pub(super) struct Sliding {
    /// The state of the knowledge that the solutions were found under.
    epoch: u64,
    /// The number of the next event to enter.
    entered: u64,
    table: Box<dyn Table>,
    /// For triple patterns, until two events share a subject.
    subjects: Option<Subjects>,
    joins: Joins,
}

/// Adds the window's latest events to the kept table and gives that, if it can be incremental.
pub(super) fn table<'a>(
    kept: &'a mut Option<Box<Sliding>>,
    setting: &Setting<'_>,
    core: &Core,
    content: Closed<'_>,
) -> Option<&'a mut dyn Table> {
    let is_incremental = !matches!(core.method, Method::Afresh(_));
    if !is_incremental && !core.is_star {
        return None;
    }
    let has_stars = core.is_star || matches!(core.method, Method::ByTriple { .. });
    let start = |subjects| Box::new(Sliding::new(setting, core, subjects));
    let is_stale =
        |sliding: &Sliding| core.reads_knowledge && sliding.epoch != setting.context.epoch;
    let current = kept.take().filter(|sliding| !is_stale(sliding));
    let mut sliding = current.unwrap_or_else(|| start(has_stars.then(Subjects::default)));
    if sliding.slide(setting, core, content).is_none() {
        sliding = is_incremental.then(|| start(None))?;
        sliding.slide(setting, core, content)?;
    }
    Some(&mut *kept.insert(sliding).table)
}

impl Sliding {
    /// Starts with the solutions that the knowledge gives alone, as it can in C-SPARQL.
    fn new(setting: &Setting<'_>, core: &Core, subjects: Option<Subjects>) -> Self {
        let mut table = table::empty(core);
        setting.solve(&core.whole.plan, &[Source::Slice(&[])], |solution| {
            table.add(setting, &core.whole, solution, FOREVER)
        });
        Self { epoch: setting.context.epoch, entered: 0, table, subjects, joins: Joins::default() }
    }

    /// Gives up if it counts on events having subjects of their own, and they do not.
    fn slide(&mut self, setting: &Setting<'_>, core: &Core, content: Closed<'_>) -> Option<()> {
        let Context { program, knowledge, .. } = *setting.context;
        let (spec, mut row) = (&program.windows[0], Vec::new());
        let entering = content.since(std::mem::replace(&mut self.entered, content.numbers().end));
        if let Some(subjects) = &mut self.subjects {
            subjects.claim(setting.context, entering.clone(), &content.numbers())?;
        }
        let (entering, are_apart) = (entering.map(|(_, held)| held), self.subjects.is_some());
        let mut add = |reading: &Reading, solution: &Row, pane| {
            self.table.add(setting, reading, solution, pane)
        };
        match &core.method {
            Method::ByTriple { deltas, by_star } if !(core.is_star && are_apart) => {
                let deltas = if are_apart { &by_star.deltas } else { deltas };
                for entry in self.joins.expire(content.first_pane()) {
                    self.joins.enter(setting, deltas, entry, &mut add);
                }
                let is_news = |triple: &Triple| spec.is_named || !knowledge.contains(triple);
                let mut triples = Vec::new();
                for Held { event, pane, .. } in entering {
                    match are_apart {
                        true => with_graph(spec, event, |graph| {
                            setting.find_stars(&by_star.stars, graph, &mut row, &mut triples)
                        }),
                        false => triples.extend(relevant(spec, event).filter(is_news)),
                    }
                    for triple in triples.drain(..) {
                        self.joins.enter(setting, deltas, (triple, *pane), &mut add);
                    }
                }
            }
            _ => entering.for_each(|Held { event, pane, .. }| {
                let mut solve = |graph: Source<'_>| {
                    let each = |solution: &Row| add(&core.whole, solution, *pane);
                    setting.solve_alone(&core.whole.plan, graph, &mut row, each)
                };
                match core.is_star {
                    true => with_graph(spec, event, solve),
                    false => solve(Source::Other(&Content::new([(spec, &**event)]))),
                }
            }),
        }
        Some(())
    }
}
