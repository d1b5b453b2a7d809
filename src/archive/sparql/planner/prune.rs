//! Picks the blocks that a pattern can match, by their time ranges and Bloom filters.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;

use hashbrown::HashMap;
use oxrdf::Variable;
use spargebra::term::{TermPattern, TriplePattern};

use super::bounds::{Bound, Bounds};
use crate::archive::block::Block;
use crate::archive::error::Result;
use crate::archive::record::{Kind, Record};
use crate::archive::segment::{Key, Place, Span};
use crate::archive::sparql::read::{Blocks, Going, Reader};
use crate::archive::text;
use crate::model::Term;
use crate::model::vocab::{fyke, rdf};

/// A longer list of constants would cost more to look up than it saves.
const MOST_TERMS: usize = 200;

/// For variables that stand for records, when those must start and end.
pub(super) type Times = BTreeMap<Variable, [Span; 2]>;

pub(super) struct Pruner<'a> {
    reader: &'a Reader,
    answers: HashMap<(u32, Key), bool>,
}

impl<'a> Pruner<'a> {
    pub(super) fn new(reader: &'a Reader) -> Self {
        Self { reader, answers: HashMap::new() }
    }

    /// Adds what `?e fyke:start ?t` and `?e fyke:end ?t` say about `?e`, given the bounds of `?t`.
    pub(super) fn add_times(
        &self,
        times: &mut Times,
        triple: &TriplePattern,
        bounds: &Bounds,
    ) -> Going<()> {
        let predicate = bounds.of(&triple.predicate.clone().into()).terms;
        let which = [&fyke::START, &fyke::END]
            .iter()
            .position(|term| predicate == Some(vec![(**term).clone()]));
        if let (TermPattern::Variable(record), Some(which), Some(span)) =
            (&triple.subject, which, bounds.of(&triple.object).span)
            // If graphs use the predicate too, the time need not be the record's.
            && !self.reader.is_asserted(Place::Predicate, [&fyke::START, &fyke::END][which])?
        {
            let known = &mut times.entry(record.clone()).or_insert([Span::ALL; 2])[which];
            *known = known.meet(span);
        }
        Continue(())
    }

    /// The blocks that may have the record with this name.
    pub(super) fn records(
        &mut self,
        name: &TermPattern,
        bounds: &Bounds,
        times: &Times,
    ) -> Going<Blocks> {
        let mut blocks = self.reader.all();
        if let TermPattern::Variable(variable) = name
            && let Some([starts, ends]) = times.get(variable)
        {
            blocks.retain(|index| {
                let summary = &self.reader.blocks[*index as usize].summary;
                summary.starts.overlaps(*starts) && summary.ends.overlaps(*ends)
            });
        }
        self.holding(blocks, Place::Name, &bounds.of(name))
    }

    /// Those of some blocks whose graphs may have a triple for the pattern.
    pub(super) fn graphs(
        &mut self,
        mut blocks: Blocks,
        triple: &TriplePattern,
        bounds: &Bounds,
    ) -> Going<Blocks> {
        let [subject, predicate, object] = positions(triple, bounds);
        if let Some(span) = object.span {
            blocks.retain(|index| self.reader.blocks[*index as usize].summary.times.overlaps(span));
        }
        let blocks = self.holding(blocks, Place::Subject, &subject)?;
        let blocks = self.holding(blocks, Place::Object, &object)?;
        self.holding(blocks, Place::Predicate, &predicate)
    }

    /// The blocks whose descriptions may have a triple for the pattern.
    pub(super) fn descriptions(
        &mut self,
        triple: &TriplePattern,
        bounds: &Bounds,
        times: &Times,
    ) -> Going<Blocks> {
        let [_, predicate, object] = positions(triple, bounds);
        let any = |bound: &Bound, test: &dyn Fn(&Term) -> bool| {
            bound.terms.as_ref().is_none_or(|terms| terms.iter().any(test))
        };
        let may_be_match = any(&object, &|term| *term == *fyke::MATCH);
        if !any(&predicate, &|term| {
            Record::may_describe(term) && (*term != *rdf::TYPE || may_be_match)
        }) {
            return Continue(Blocks::new());
        }
        let of_events = any(&predicate, &|term| !Record::only_describes_matches(term));
        let [start, end] =
            [&fyke::START, &fyke::END].map(|own| any(&predicate, &|term| *term == **own));
        let mut blocks = self.records(&triple.subject, bounds, times)?;
        blocks.retain(|index| {
            let summary = &self.reader.blocks[*index as usize].summary;
            let is_in =
                |span| start && summary.starts.overlaps(span) || end && summary.ends.overlaps(span);
            (summary.kind == Kind::Match || summary.kind == Kind::Event && of_events)
                && object.span.is_none_or(is_in)
        });
        // Times and the class of matches are in no filter.
        if may_be_match || any(&object, &Term::is_literal) {
            return Continue(blocks);
        }
        self.holding(blocks, Place::Description, &object)
    }

    fn holding(&mut self, blocks: Blocks, place: Place, bound: &Bound) -> Going<Blocks> {
        let Some(terms) = bound.terms.as_ref().filter(|terms| terms.len() <= MOST_TERMS) else {
            return Continue(blocks);
        };
        let mut kept = Blocks::new();
        for index in blocks {
            for term in terms {
                let key = (index, Key::new(place, term));
                if !self.answers.contains_key(&key) {
                    let answer = holds(&self.reader.blocks[index as usize], place, term);
                    self.answers.insert(key, self.reader.budget.or_stop(answer)?);
                }
                if self.answers[&key] {
                    kept.push(index);
                    break;
                }
            }
        }
        Continue(kept)
    }

    /// About how many triples of one predicate these blocks have.
    pub(super) fn size(&self, blocks: &[u32]) -> f64 {
        let summaries = blocks.iter().map(|&index| &self.reader.blocks[index as usize].summary);
        summaries.map(|summary| summary.records.max(summary.triples / 16) as f64).sum()
    }
}

/// Among many blocks some filter is bound to be wrong, and decoding that block would double the time
/// of a look-up. Its dictionary settles the matter for far less.
fn holds(block: &Block, place: Place, term: &Term) -> Result<bool> {
    let is_look_up = matches!(place, Place::Subject | Place::Name);
    Ok(block.may_hold(place, term)?
        && (!is_look_up || block.hashes(place)?.contains(&text::hash(term))))
}

fn positions(triple: &TriplePattern, bounds: &Bounds) -> [Bound; 3] {
    [&triple.subject, &triple.predicate.clone().into(), &triple.object].map(|term| bounds.of(term))
}
