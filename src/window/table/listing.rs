//! A row for each solution, or under a `LIMIT` for the best solutions of each pane.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Order, Table};
use crate::limits::Stop;
use crate::plan::Row;
use crate::rewrite::{Ranking, Reading};
use crate::window::Values;
use crate::window::buffer::FOREVER;
use crate::window::setting::{Setting, pick};

/// Between closes, a pane is not cut down to its best rows until it has this many to spare.
const SPARE_ROWS: usize = 1024;

pub(super) struct Listing {
    order: Order,
    ranking: Option<Arc<Ranking>>,
    panes: BTreeMap<i64, Vec<Values>>,
    /// The number of rows. It stops growing once it has passed the limit.
    len: usize,
}

impl Listing {
    pub fn new(order: Order, ranking: Option<Arc<Ranking>>) -> Self {
        Self { order, ranking, panes: BTreeMap::new(), len: 0 }
    }
}

impl Table for Listing {
    fn add(&mut self, setting: &Setting<'_>, reading: &Reading, solution: &Row, pane: i64) {
        if setting.context.limits.check_backlog(self.len).is_err() {
            return;
        }
        let rows = self.panes.entry(pane).or_default();
        rows.push(pick(solution, &reading.columns).collect());
        self.len += 1;
        if let Some(ranking) = &self.ranking
            && rows.len().saturating_sub(ranking.count) > ranking.count.max(SPARE_ROWS)
        {
            self.len -= keep_best(rows, setting, ranking, self.order);
        }
    }

    fn rows(&mut self, setting: &Setting<'_>, first_pane: i64) -> Result<Vec<&Row>, Stop> {
        setting.context.limits.check_backlog(self.len)?;
        let expired = self.panes.extract_if(..first_pane, |_, _| true);
        self.len -= expired.map(|(_, rows)| rows.len()).sum::<usize>();
        for rows in self.panes.values_mut() {
            match &self.ranking {
                Some(ranking) if rows.len() > ranking.count => {
                    self.len -= keep_best(rows, setting, ranking, self.order);
                }
                // A pane stays nearly sorted, which leaves the sort below only runs to merge.
                _ if self.order == Order::Values => rows.sort(),
                _ => {}
            }
        }
        // What the knowledge gives alone is found first.
        let panes = self.panes.range(FOREVER..).chain(self.panes.range(..FOREVER));
        let mut rows: Vec<_> = panes.flat_map(|(_, rows)| rows).map(Vec::as_slice).collect();
        if self.order == Order::Values {
            rows.sort();
        }
        Ok(rows)
    }
}

/// Drops the rows that cannot be picked while the others are there, and says how many.
/// Rows that tie stay in their order.
fn keep_best(
    rows: &mut Vec<Values>,
    setting: &Setting<'_>,
    ranking: &Ranking,
    order: Order,
) -> usize {
    if order == Order::Values {
        rows.sort();
    }
    let best = setting.rank(ranking, &rows.iter().map(Vec::as_slice).collect::<Vec<_>>());
    std::mem::replace(rows, best).len() - rows.len()
}
