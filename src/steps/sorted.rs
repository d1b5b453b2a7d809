//! A light index over a large event, so that joins within it are not quadratic.

use std::cell::OnceCell;

use crate::model::{Selector, Triple};
use crate::plan::{Flow, Source, Triples};

/// Up to this many triples, a scan is quicker than sorting.
const SMALL: usize = 64;

pub(super) struct Sorted<'a> {
    triples: &'a [Triple],
    /// By subject and by object, each made when first needed: a digest's low bits, then an index.
    orders: [OnceCell<Vec<(u32, u32)>>; 2],
}

impl<'a> Sorted<'a> {
    pub fn new(triples: &'a [Triple]) -> Self {
        Self { triples, orders: Default::default() }
    }

    #[inline]
    pub fn source(&self) -> Source<'_> {
        if self.triples.len() <= SMALL { Source::Slice(self.triples) } else { Source::Other(self) }
    }
}

impl Triples for Sorted<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        let (order, position, wanted) = match selector {
            [Some(subject), ..] => (&self.orders[0], 0, subject.digest() as u32),
            [_, _, Some(object)] => (&self.orders[1], 2, object.digest() as u32),
            _ => return Source::Slice(self.triples).matching(selector, each),
        };
        let order = order.get_or_init(|| {
            let mut order: Vec<_> = self
                .triples
                .iter()
                .map(|triple| triple.terms()[position].digest() as u32)
                .zip(0..)
                .collect();
            order.sort_unstable();
            order
        });
        let from = order.partition_point(|&(digest, _)| digest < wanted);
        let alike = order[from..].iter().take_while(|&&(digest, _)| digest == wanted);
        alike
            .map(|&(_, index)| &self.triples[index as usize])
            .filter(|triple| triple.fits(selector))
            .try_for_each(each)
    }
}
