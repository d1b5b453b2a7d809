//! Adds records. Each gets a name of its own, and one that is there already is not added again.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Archive;
use crate::archive::block;
use crate::archive::error::{ArchiveError, Doing, Result};
use crate::archive::names::{self, Names};
use crate::archive::record::{Kind, Link, Record};
use crate::archive::segment::Projection;
use crate::archive::text::hash;
use crate::model::{Event, Term, Time, Triple, mix, vocab};

/// What the writer knows of the names in use.
pub(super) struct Register {
    names: Names,
    /// How often each event has come at the latest instant. The same event twice is two events.
    instant: (Time, HashMap<u64, u32>),
}

/// A name that has been set aside for an event, which must now be [added](Archive::add).
#[must_use]
pub(in crate::archive) struct Claim {
    pub name: Term,
    /// False if the event is in the archive already.
    pub is_new: bool,
    digest: u32,
}

/// Tells apart the events that come with one name.
fn mark(event: &Event, digest: u32) -> u64 {
    [event.interval.start.0 as u64, event.interval.end.0 as u64, event.stream.digest()]
        .into_iter()
        .fold(digest.into(), mix)
}

impl Archive {
    /// Adds the next event of the input unless an earlier run has, and gives its name in the archive.
    pub fn add_event(&mut self, event: Arc<Event>) -> Result<Term> {
        let digest = event.digest();
        let (time, seen) = &mut self.register()?.instant;
        if std::mem::replace(time, event.interval.end) != event.interval.end {
            seen.clear();
            seen.shrink_to(64);
        }
        let copies =
            seen.entry(mix(mix(digest, hash(&event.name)), event.stream.digest())).or_insert(0);
        let digest = (digest as u32).wrapping_add(std::mem::replace(copies, *copies + 1));
        let claim = self.claim(&event, digest)?;
        self.add(Kind::Event, claim, event, Vec::new())
    }

    /// Adds a match with the events that it took, unless it is there, and gives its name.
    pub fn add_match(&mut self, event: Arc<Event>, took: Vec<Link>) -> Result<Term> {
        let claim = self.claim(&event, event.digest() as u32)?;
        self.add(Kind::Match, claim, event, took)
    }

    /// Replaces `fyke:knowledge` with the asserted and inferred triples of an event.
    pub fn set_knowledge(&mut self, mut graph: Event) -> Result<()> {
        (graph.name, graph.interval) = (vocab::fyke::KNOWLEDGE.clone(), Time::MIN.into());
        let (name, event) = (graph.name.clone(), storable(Arc::new(graph))?);
        self.packer.replace_knowledge(Record {
            kind: Kind::Knowledge,
            sequence: 0,
            name,
            event,
            took: Vec::new(),
            digest: 0,
        });
        Ok(())
    }

    pub(in crate::archive) fn claim(&mut self, event: &Event, digest: u32) -> Result<Claim> {
        let mark = mark(event, digest);
        let mut name = event.name.clone();
        loop {
            match self.register()?.names.claim(&name, mark).doing("write to", &self.folder)? {
                Some(holder) if holder != mark => {
                    let (end, tag) = (event.interval.end.0, mix(hash(&name), mark));
                    name = Term::iri(&format!("urn:fyke:event:{end}:{tag:016x}"));
                }
                holder => return Ok(Claim { name, is_new: holder.is_none(), digest }),
            }
        }
    }

    pub(in crate::archive) fn add(
        &mut self,
        kind: Kind,
        Claim { name, is_new, digest }: Claim,
        event: Arc<Event>,
        took: Vec<Link>,
    ) -> Result<Term> {
        if is_new {
            self.guarded(|this| {
                let sequence = &mut this.counters.sequences[kind as usize];
                *sequence += 1;
                let (sequence, name, event) = (*sequence, name.clone(), storable(event)?);
                let record = Record { kind, sequence, name, event, took, digest };
                this.tap.iter_mut().for_each(|tap| tap.push(record.clone()));
                this.packer.push(record)
            })?;
        }
        Ok(name)
    }

    fn register(&mut self) -> Result<&mut Register> {
        match self.register {
            Some(ref mut register) => Ok(register),
            None => {
                let names = self.names_in_use()?;
                Ok(self.register.insert(Register { names, instant: Default::default() }))
            }
        }
    }

    fn names_in_use(&self) -> Result<Names> {
        let mut names = Names::new(self.folder.clone(), names::IN_MEMORY);
        let mut claim = |name: &Term, mark| names.claim(name, mark).doing("write to", &self.folder);
        claim(&vocab::fyke::KNOWLEDGE, 0)?;
        for records in block::read(self.snapshot()?.blocks, Projection::no_triples()) {
            for record in records? {
                claim(&record.name, mark(&record.event, record.digest))?;
            }
        }
        Ok(names)
    }
}

/// The event with all that it came with on view, and without inferences that RDF cannot state.
fn storable(event: Arc<Event>) -> Result<Arc<Event>> {
    let (asserted, inferred) = (event.asserted(), event.inferred());
    if !event.name.is_resource()
        || event.stream.as_iri().is_none()
        || !asserted.iter().all(Triple::is_rdf)
    {
        return Err(ArchiveError::NotRdf(event.name.to_string()));
    }
    if event.triples().len() == event.whole().len() && inferred.iter().all(Triple::is_rdf) {
        return Ok(event);
    }
    let mut plain = Event::new(event.name.clone(), event.interval, asserted.to_vec());
    inferred.iter().filter(|triple| triple.is_rdf()).for_each(|triple| plain.infer(triple.clone()));
    Ok(Arc::new(plain.on(event.stream.clone())))
}
