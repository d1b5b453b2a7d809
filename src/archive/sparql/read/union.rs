//! The default graph: the union of all graphs, and the descriptions of their records.

use std::ops::ControlFlow::Continue;

use hashbrown::HashSet;

use super::seen::Seen;
use super::{Blocks, Going, Reader};
use crate::archive::record::Record;
use crate::archive::segment::Place;
use crate::model::{Selector, Term, Time, Triple, vocab};
use crate::plan::{Flow, MORE, STOP, Triples};

/// Past this many triples, a scan remembers only those that could come again in another block.
const REMEMBERED: usize = 50_000;

/// As much of the default graph as one pattern can match.
pub(in crate::archive::sparql) struct Union<'a> {
    pub reader: &'a Reader,
    /// The blocks whose graphs may have a triple for the pattern.
    pub graphs: Blocks,
    /// The blocks whose descriptions may.
    pub descriptions: Blocks,
    /// The positions of the pattern that those lists have taken into account already.
    pub pruned: [bool; 3],
    /// Records that end at this time or later are left out.
    pub horizon: Option<Time>,
    /// The graphs of a `FROM` clause, which then make up the default graph alone.
    pub from: Option<&'a [Term]>,
}

impl Triples for Union<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        self.reader.budget.step()?;
        let mut each = |triple: &Triple| {
            self.reader.budget.step()?;
            each(triple)
        };
        if let Some(names) = self.from {
            let mut seen = Seen::default();
            return names.iter().try_for_each(|name| {
                self.reader.named(name, &self.graphs, |page, row| {
                    super::graphs::matching(page, row, selector, |triple| {
                        if seen.insert(triple) { each(triple) } else { MORE }
                    })
                })
            });
        }
        if !self.graphs.is_empty() {
            self.in_graphs(selector, &mut each)?;
        }
        if !self.descriptions.is_empty() {
            self.in_descriptions(selector, &mut each)?;
        }
        MORE
    }
}

impl<'a> Union<'a> {
    /// The whole default graph.
    pub(in crate::archive::sparql) fn whole(reader: &'a Reader) -> Self {
        let (graphs, descriptions) = (reader.all(), reader.all());
        Self { reader, graphs, descriptions, pruned: [false; 3], horizon: None, from: None }
    }

    fn shows(&self, record: &Record) -> bool {
        self.horizon.is_none_or(|end| record.event.interval.end < end)
    }

    /// Those of some blocks that may have what the selector asks for beyond the pattern's constants.
    fn narrow(&self, blocks: &[u32], selector: Selector<'_>) -> Going<Blocks> {
        let places = [Place::Subject, Place::Object, Place::Predicate];
        let asked =
            |place: Place| selector[place as usize].filter(|_| !self.pruned[place as usize]);
        match places.into_iter().find_map(|place| Some((place, asked(place)?))) {
            Some((place, term)) => self.reader.holders(place, term, blocks),
            None => Continue(blocks.into()),
        }
    }

    fn in_graphs(&self, selector: Selector<'_>, each: &mut impl FnMut(&Triple) -> Flow) -> Flow {
        let blocks = self.narrow(&self.graphs, selector)?;
        let mut seen = Seen::default();
        self.reader.pages(&blocks, |_, page| {
            let mut in_block: Option<HashSet<&Triple>> = None;
            page.matching(selector, |record, triple| {
                let is_new = if !self.shows(record) {
                    false
                } else if seen.len() >= REMEMBERED && self.is_local(triple, &blocks)? {
                    !seen.contains(triple) && in_block.get_or_insert_default().insert(triple)
                } else {
                    seen.insert(triple)
                };
                if is_new { each(triple) } else { MORE }
            })
        })
    }

    /// Whether only one of the blocks can have the triple.
    fn is_local(&self, triple: &Triple, blocks: &[u32]) -> Going<bool> {
        Continue(
            self.reader.holders(Place::Subject, &triple.subject, blocks)?.len() == 1
                || self.reader.holders(Place::Object, &triple.object, blocks)?.len() == 1,
        )
    }

    fn in_descriptions(
        &self,
        selector: Selector<'_>,
        each: &mut impl FnMut(&Triple) -> Flow,
    ) -> Flow {
        let [subject, predicate, object] = selector;
        if predicate.is_some_and(|predicate| !self.pruned[1] && !Record::may_describe(predicate)) {
            return MORE;
        }
        let mut is_doubled = None;
        let mut describe = |record: &Record| {
            let mut seen = Seen::default();
            record.describe(predicate, |predicate, value| {
                if object.is_some_and(|object| object != value) || !self.shows(record) {
                    return MORE;
                }
                let triple = Triple::new(record.name.clone(), predicate.clone(), value.clone());
                let is_repeat = record.took.len() > 1 && !seen.insert(&triple);
                if is_repeat || self.is_in_a_graph(&triple, &mut is_doubled)? {
                    MORE
                } else {
                    each(&triple)
                }
            })
        };
        match (subject, object) {
            (Some(name), _) => self
                .reader
                .named(name, &self.descriptions, |page, row| describe(&page.records[row])),
            (None, Some(term)) if term.is_resource() && *term != *vocab::fyke::MATCH => {
                let blocks = self.reader.holders(Place::Description, term, &self.descriptions)?;
                self.reader.pages(&blocks, |_, page| {
                    page.rows(Place::Description, term)
                        .try_for_each(|row| describe(&page.records[row]))
                })
            }
            (None, Some(term))
                if let Some(time) = term.as_timestamp().map(|stamp| stamp.time()) =>
            {
                let has = |&index: &u32| {
                    let summary = &self.reader.blocks[index as usize].summary;
                    summary.starts.contains(time) || summary.ends.contains(time)
                };
                let blocks: Blocks = self.descriptions.iter().copied().filter(has).collect();
                self.reader.pages(&blocks, |_, page| page.at(time).try_for_each(&mut describe))
            }
            (None, Some(term)) if term.is_literal() => MORE,
            _ => self.reader.pages(&self.descriptions, |_, page| {
                page.records.iter().try_for_each(&mut describe)
            }),
        }
    }

    /// Whether a triple of a description has been given already, because a graph states it too.
    /// `last` keeps whether graphs use the latest predicate at all, which they seldom do.
    fn is_in_a_graph(&self, triple: &Triple, last: &mut Option<(Term, bool)>) -> Going<bool> {
        if self.graphs.is_empty() {
            return Continue(false);
        }
        let is_used = match last {
            Some((predicate, is_used)) if *predicate == triple.predicate => *is_used,
            _ => {
                let (place, term) = match triple.predicate == *vocab::rdf::TYPE {
                    true => (Place::Object, &triple.object),
                    false => (Place::Predicate, &triple.predicate),
                };
                last.insert((triple.predicate.clone(), self.reader.is_asserted(place, term)?)).1
            }
        };
        if !is_used {
            return Continue(false);
        }
        let blocks = self.reader.holders(Place::Subject, &triple.subject, &self.graphs)?;
        let search = self.reader.pages(&blocks, |_, page| {
            page.matching(
                triple.terms().map(Some),
                |record, _| if self.shows(record) { STOP } else { MORE },
            )
        });
        Continue(search.is_break())
    }
}
