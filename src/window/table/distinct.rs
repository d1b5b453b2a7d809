//! Rows without repeats, so that a close costs what it reports and not what the window holds.

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::{Order, Table};
use crate::limits::Stop;
use crate::plan::Row;
use crate::rewrite::Reading;
use crate::window::Values;
use crate::window::setting::{Setting, pick};

pub(super) struct Distinct {
    order: Order,
    /// Each with its first finding in each pane, the oldest first. They stop growing in number once
    /// they have passed the limit.
    rows: IndexMap<Values, SmallVec<Finding, 1>, hashbrown::DefaultHashBuilder>,
    findings: u64,
    row: Values,
}

struct Finding {
    pane: i64,
    number: u64,
}

impl Distinct {
    pub fn new(order: Order) -> Self {
        Self { order, rows: IndexMap::default(), findings: 0, row: Values::new() }
    }
}

impl Table for Distinct {
    fn add(&mut self, setting: &Setting<'_>, reading: &Reading, solution: &Row, pane: i64) {
        self.row.clear();
        self.row.extend(pick(solution, &reading.columns));
        self.findings += 1;
        let finding = Finding { pane, number: self.findings };
        if let Some(findings) = self.rows.get_mut(&self.row) {
            if findings.last().is_none_or(|last| last.pane < pane) {
                findings.push(finding);
            }
        } else if setting.context.limits.check_backlog(self.rows.len()).is_ok() {
            self.rows.insert(self.row.clone(), [finding].into());
        }
    }

    fn rows(&mut self, setting: &Setting<'_>, first_pane: i64) -> Result<Vec<&Row>, Stop> {
        setting.context.limits.check_backlog(self.rows.len())?;
        self.rows.retain(|_, findings| {
            findings.drain(..findings.partition_point(|finding| finding.pane < first_pane));
            !findings.is_empty()
        });
        match self.order {
            Order::Found => self.rows.sort_by_key(|_, findings| findings[0].number),
            Order::Values => self.rows.sort_keys(),
        }
        Ok(self.rows.keys().map(Vec::as_slice).collect())
    }
}
