//! Collects the solutions of a query's core into the table that the rest of its body reads.
//!
//! Each solution comes with the last pane in which it holds, and is never taken back.

mod distinct;
mod groups;
mod listing;

use std::sync::Arc;

use self::distinct::Distinct;
pub(super) use self::groups::Groups;
use self::listing::Listing;
use super::setting::Setting;
use crate::limits::Stop;
use crate::plan::Row;
use crate::rewrite::{Collection, Core, Method, Reading};

pub(super) trait Table: Send + Sync {
    fn add(&mut self, setting: &Setting<'_>, reading: &Reading, solution: &Row, pane: i64);

    /// Drops the panes before one, and gives the rows of the others.
    fn rows(&mut self, setting: &Setting<'_>, first_pane: i64) -> Result<Vec<&Row>, Stop>;
}

/// The order of rows depends on the window's content alone, so that a restore cannot change it.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Found,
    /// For joins by triple, which find solutions in an order that depends on earlier closes.
    Values,
}

pub(super) fn empty(core: &Core) -> Box<dyn Table> {
    let order = match core.method {
        Method::ByTriple { .. } => Order::Values,
        Method::ByEvent | Method::Afresh(_) => Order::Found,
    };
    match &core.collection {
        Collection::Groups(aggregates) => {
            Box::new(Groups::new(core.whole.columns.len(), aggregates))
        }
        Collection::All => Box::new(Listing::new(order, None)),
        Collection::Distinct => Box::new(Distinct::new(order)),
        Collection::Best(ranking) => Box::new(Listing::new(order, Some(Arc::clone(ranking)))),
    }
}
