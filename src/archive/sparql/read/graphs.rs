//! The named graphs.

use super::page::Page;
use super::{Blocks, Reader};
use crate::archive::segment::Place;
use crate::model::{Selector, Term, Triple};
use crate::plan::{Flow, MORE, Source, Triples};

/// A graph with more triples than this is worth an index.
const SCANNED: usize = 64;

/// The graphs that one `GRAPH` pattern can match.
///
/// Its members are those graphs. Its own triples lead from a term to the graphs that may have it:
/// `term name anything`, with the graph's name where a predicate would be.
pub(in crate::archive::sparql) struct Graphs<'a> {
    pub reader: &'a Reader,
    pub blocks: Blocks,
    /// The graphs of a `FROM NAMED` clause, if only they count.
    pub from: Option<&'a [Term]>,
    /// The place in which the term stands that leads to a graph.
    pub place: Place,
    /// How many triple patterns each member is matched against.
    pub patterns: u32,
}

impl Triples for Graphs<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        let [Some(term), name, Some(anything)] = selector else {
            unreachable!("the planner leads to graphs only from a term that is bound");
        };
        let mut lead =
            |name: &Term| each(&Triple::new(term.clone(), name.clone(), anything.clone()));
        self.reader.budget.step()?;
        match name {
            Some(name) => lead(name),
            None => self.reader.pages(
                &self.reader.holders(self.place, term, &self.blocks)?,
                |_, page| {
                    page.rows(self.place, term)
                        .try_for_each(|row| lead(&page.records[page.point_at(row)].name))
                },
            ),
        }
    }

    fn members(
        &self,
        name: Option<&Term>,
        each: &mut dyn FnMut(&Term, Source<'_>) -> Flow,
    ) -> Flow {
        let mut visit = |page: &Page, row: usize| {
            self.reader.budget.step()?;
            let record = &page.records[page.point_at(row)];
            let triples = record.event.triples();
            // A slice is the fastest source, but what is done in it is not counted.
            if triples.len() <= SCANNED && triples.len().saturating_pow(self.patterns) < 1 << 24 {
                each(&record.name, Source::Slice(triples))
            } else {
                each(&record.name, Source::Other(&Member { reader: self.reader, page, row }))
            }
        };
        match (name, self.from) {
            (Some(name), Some(names)) if !names.contains(name) => MORE,
            (Some(name), _) => self.reader.named(name, &self.blocks, visit),
            (None, Some(names)) => {
                names.iter().try_for_each(|name| self.reader.named(name, &self.blocks, &mut visit))
            }
            (None, None) => self.reader.pages(&self.blocks, |_, page| {
                (0..page.records.len()).try_for_each(|row| visit(page, row))
            }),
        }
    }
}

struct Member<'a> {
    reader: &'a Reader,
    page: &'a Page,
    row: usize,
}

impl Triples for Member<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        matching(self.page, self.row, selector, |triple| {
            self.reader.budget.step()?;
            each(triple)
        })
    }
}

/// Calls `each` with the triples of one graph that the selector admits.
pub(super) fn matching(
    page: &Page,
    row: usize,
    selector: Selector<'_>,
    mut each: impl FnMut(&Triple) -> Flow,
) -> Flow {
    let record = &page.records[row];
    let triples = record.event.triples();
    // The page's index also leads to the other records, so it pays only for a large share of them.
    if triples.len() <= SCANNED.max(page.records.len()) || matches!(selector, [None, _, None]) {
        return Source::Slice(triples).matching(selector, each);
    }
    page.matching(
        selector,
        |owner, triple| if std::ptr::eq(owner, record) { each(triple) } else { MORE },
    )
}
