//! The rows of a query with no aggregation, kept up to date as its window slides.

use super::Values;
use super::buffer::{Closed, FOREVER};
use super::content::with_graph;
use super::evaluate::Setting;
use super::subjects::Subjects;
use crate::plan::Source;

pub(super) struct Listing {
    /// The state of the knowledge that the rows were found under.
    epoch: u64,
    /// The number of the next event to enter.
    entered: u64,
    subjects: Subjects,
    rows: Vec<Values>,
    /// For each row, the last pane in which it holds.
    panes: Vec<i64>,
}

/// Moves a listing to the window's latest content and gives its rows, unless events share a subject.
pub(super) fn list(
    kept: &mut Option<Box<Listing>>,
    setting: &Setting<'_>,
    content: Closed<'_>,
) -> Option<Vec<Values>> {
    let context = setting.context;
    let is_current =
        |listing: &Listing| context.program.is_steady || listing.epoch == context.epoch;
    let current = kept.take().filter(|listing| is_current(listing));
    let mut listing = current.unwrap_or_else(|| Box::new(Listing::new(setting)));
    listing.slide(setting, content)?;
    Some(kept.insert(listing).rows.clone())
}

impl Listing {
    /// Starts with the rows that the knowledge gives alone, as it can in C-SPARQL.
    fn new(setting: &Setting<'_>) -> Self {
        let rows = setting.rows(&[Source::Slice(&[])], None);
        let (epoch, panes) = (setting.context.epoch, vec![FOREVER; rows.len()]);
        Self { epoch, entered: 0, subjects: Subjects::default(), rows, panes }
    }

    fn slide(&mut self, setting: &Setting<'_>, content: Closed<'_>) -> Option<()> {
        let (program, first_pane) = (setting.context.program, content.first_pane());
        let entering = content.since(std::mem::replace(&mut self.entered, content.numbers().end));
        self.subjects.claim(setting.context, entering.clone(), &content.numbers())?;

        let mut panes = self.panes.iter();
        self.rows.retain(|_| panes.next().is_some_and(|&pane| pane >= first_pane));
        self.panes.retain(|&pane| pane >= first_pane);
        let mut row = Vec::new();
        for (_, held) in entering {
            with_graph(&program.windows[0], &held.event, |graph| {
                setting.solve_alone(&program.plan, graph, &mut row, |row| {
                    setting.keep(row, &mut self.rows)
                })
            });
            self.panes.resize(self.rows.len(), held.pane);
        }
        Some(())
    }
}
