//! From a whole graph and the notes about it to its event.

use super::{Outlet, Spot, claim};
use crate::model::{Event, Term, Triple, vocab};
use crate::read::Document;
use crate::read::limits::{EVENT_TRIPLES, Limit};
use crate::read::piece::{Block, Note};

impl Block {
    pub(super) fn is_dated_inside(&self, document: &Document) -> bool {
        !matches!(document.dating.date(&self.name, &[], &self.triples), Ok(None))
    }
}

#[inline]
pub(super) fn make_event(
    document: &Document,
    mut block: Block,
    about: &mut Vec<Triple>,
    outlet: &mut impl Outlet,
) {
    let Block { line, ref name, .. } = block;
    if let Some(mut fault) = block.fault {
        let graph = Some((name, &block.triples[..])).filter(|graph| !graph.1.is_empty());
        let rest = document.reject_statements(line, "", about, graph).text;
        fault.text = [rest, fault.text].join("\n").trim_start().into();
        return outlet.reject(*fault);
    }
    if block.triples.len() > EVENT_TRIPLES {
        return outlet.fail(document.refuse(line, Limit::Event));
    }
    let reject =
        |reason| document.reject_statements(line, reason, about, Some((name, &block.triples)));
    let date = match document.dating.date(name, about, &block.triples) {
        Ok(Some(date)) => date,
        Ok(None) => {
            let advice = document.dating.advice(about.iter().chain(&block.triples));
            return outlet.undated(reject(format!("the event {name} {advice}")));
        }
        Err(fault) => return outlet.reject(reject(format!("the event {name}: {fault}"))),
    };
    let mut stream = document.stream.clone();
    if about.len() > usize::from(date.is_outside) {
        stream = document.stream_of(name, about);
        keep_annotations(document, name, about, date.is_outside, &mut block.triples);
    }
    let spot = Spot { line, is_open: !date.is_outside && !block.is_delimited };
    outlet.event(Event::new(block.name, date.interval, block.triples).on(stream), spot);
}

/// Moves what is said about a graph into it, but for the statements of its time and stream.
fn keep_annotations(
    document: &Document,
    name: &Term,
    about: &mut Vec<Triple>,
    gave_time: bool,
    graph: &mut Vec<Triple>,
) {
    let is_time = |note: &Triple| {
        note.subject == *name
            && (gave_time && document.dating.is_about_time(note)
                || note.predicate == *vocab::fyke::STREAM)
    };
    let mut notes: Vec<_> = about
        .drain(..)
        .filter(|note| !is_time(note))
        .map(|triple| Note { line: 0, triple })
        .collect();
    claim(document, &mut notes, name);
    graph.extend(notes.into_iter().map(|note| note.triple));
}
