//! A graph whose readers can be stopped from outside, as at a time limit.

use super::{Flow, Source, Triples};
use crate::model::{Selector, Triple};

/// Is asked before each triple whether to go on. What a plan gives after a stop is not to be trusted.
pub(crate) type Watch = dyn Fn() -> Flow + Send + Sync;

pub(crate) struct Watched<'a>(pub Source<'a>, pub &'a Watch);

impl Triples for Watched<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        self.0.matching(selector, |triple| {
            self.1()?;
            each(triple)
        })
    }
}
