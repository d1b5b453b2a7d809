//! A query's head: what is made of each solution.

use super::Match;
use crate::model::{Term, Triple};
use crate::plan::{Dataset, MORE, Plan, Row, Slot, Template};

/// A Tail, or a window query's body, and the head that its solutions fill.
#[derive(Debug)]
pub(crate) struct Projection {
    pub plan: Plan,
    pub action: Action,
    only_picks: bool,
}

#[derive(Debug)]
pub(crate) enum Action {
    Select(Vec<Option<Slot>>),
    Construct(Template),
    Update { delete: Template, insert: Template },
}

impl Projection {
    pub fn new(plan: Plan, action: Action) -> Self {
        let are_distinct = |columns: &[_]| {
            !columns.is_empty()
                && (1..columns.len()).all(|at| !columns[..at].contains(&columns[at]))
        };
        let only_picks =
            plan.is_empty() && matches!(&action, Action::Select(columns) if are_distinct(columns));
        Self { plan, action, only_picks }
    }

    /// Fills a match from the solutions that extend `row`, and says whether there were any.
    pub fn complete(&self, result: &mut Match, dataset: &Dataset<'_>, row: &mut Row) -> bool {
        // Most queries have no Tail and only pick values, which can then be moved.
        if let (true, Action::Select(columns)) = (self.only_picks, &self.action) {
            columns
                .iter()
                .for_each(|&slot| result.cells.push(slot.and_then(|slot| row[slot].take())));
            return true;
        }
        let mut solutions = 0;
        let _ = self.plan.run(dataset, row, |row| {
            self.action.apply(result, row, solutions);
            solutions += 1;
            MORE
        });
        solutions > 0
    }
}

impl Action {
    /// Adds a result's n-th solution to it.
    pub fn apply(&self, result: &mut Match, row: &Row, nth: usize) {
        let fill = |template: &Template, result: &Match| {
            let blank = |index| Term::blank(&format!("m{:032x}s{nth}b{index}", result.identity()));
            let blanks: Vec<_> = (0..template.blanks()).map(blank).collect();
            template.fill(row, &blanks).filter(Triple::is_rdf).collect::<Vec<_>>()
        };
        match self {
            Self::Select(columns) if columns.is_empty() => result.cells.push(None),
            Self::Select(columns) => {
                result.cells.extend(columns.iter().map(|&slot| row[slot?].clone()))
            }
            Self::Construct(template) => result.graph.extend(fill(template, result)),
            Self::Update { delete, insert } => {
                result.deleted.extend(fill(delete, result));
                result.graph.extend(fill(insert, result));
            }
        }
    }
}
