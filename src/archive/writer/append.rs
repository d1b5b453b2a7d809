//! Adds records. Each gets a name of its own, and one that is there already is not added again.

use std::sync::Arc;

use super::{Archive, Claim, Register};
use crate::archive::block;
use crate::archive::error::{ArchiveError, Result};
use crate::archive::record::{Kind, Link, Record};
use crate::archive::segment::Projection;
use crate::model::{Event, Term, Time, Triple, vocab};

impl Archive {
    /// Adds the next event of the input unless an earlier run has, and gives its name in the archive.
    pub fn add_event(&mut self, event: Arc<Event>) -> Result<Term> {
        let digest = self.register()?.count(&event, event.digest());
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
        self.packer.replace_knowledge(Record::knowledge(storable(Arc::new(graph))?));
        Ok(())
    }

    pub(in crate::archive) fn claim(&mut self, event: &Event, digest: u32) -> Result<Claim> {
        self.register()?.claim(event, digest)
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
                let register = self.names_in_use()?;
                Ok(self.register.insert(register))
            }
        }
    }

    fn names_in_use(&self) -> Result<Register> {
        let mut register = Register::new(self.folder.clone())?;
        for records in block::read(self.snapshot()?.blocks, Projection::no_triples()) {
            records?.iter().try_for_each(|record| register.enter(&Register::entry(record)))?;
        }
        Ok(register)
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
