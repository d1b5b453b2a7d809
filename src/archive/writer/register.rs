//! Gives each record a name of its own, and knows those that are there already.

use std::path::PathBuf;

use hashbrown::HashMap;

use super::names::{self, Names};
use crate::archive::error::{Doing, Result};
use crate::archive::record::Record;
use crate::archive::text::hash;
use crate::model::{Event, Term, Time, mix, vocab};

/// What is known of the names in use.
pub(crate) struct Register {
    folder: PathBuf,
    names: Names,
    /// How often each event has come at the latest instant. The same event twice is two events.
    instant: (Time, HashMap<u64, u32>),
}

/// A name that has been set aside for an event, which must now be [added](super::Archive::add).
#[must_use]
pub(crate) struct Claim {
    pub name: Term,
    /// False if the event is in the archive already.
    pub is_new: bool,
    pub digest: u32,
}

/// Tells apart the events that come with one name.
fn mark(event: &Event, digest: u32) -> u64 {
    [event.interval.start.0 as u64, event.interval.end.0 as u64, event.stream.digest()]
        .into_iter()
        .fold(digest.into(), mix)
}

impl Register {
    /// One that knows of no record. Its scratch files go to `folder`.
    pub(crate) fn new(folder: PathBuf) -> Result<Self> {
        let names = Names::new(folder.clone(), names::IN_MEMORY);
        let mut register = Self { folder, names, instant: Default::default() };
        register.enter(&(vocab::fyke::KNOWLEDGE.clone(), 0)).map(|()| register)
    }

    /// What a register must be told of an archived record.
    pub(crate) fn entry(record: &Record) -> (Term, u64) {
        (record.name.clone(), mark(&record.event, record.digest))
    }

    pub(crate) fn enter(&mut self, (name, mark): &(Term, u64)) -> Result<()> {
        self.names.claim(name, *mark).map(drop).doing("write to", &self.folder)
    }

    /// Takes the next event of the input with its [`Event::digest`], and gives the digest to claim with.
    pub(crate) fn count(&mut self, event: &Event, digest: u64) -> u32 {
        let (time, seen) = &mut self.instant;
        if std::mem::replace(time, event.interval.end) != event.interval.end {
            seen.clear();
            seen.shrink_to(64);
        }
        let copies =
            seen.entry(mix(mix(digest, hash(&event.name)), event.stream.digest())).or_insert(0);
        (digest as u32).wrapping_add(std::mem::replace(copies, *copies + 1))
    }

    /// The event's own name, or a made one if another event has that. Its triples are not read.
    pub(crate) fn claim(&mut self, event: &Event, digest: u32) -> Result<Claim> {
        let mark = mark(event, digest);
        let mut name = event.name.clone();
        loop {
            match self.names.claim(&name, mark).doing("write to", &self.folder)? {
                Some(holder) if holder != mark => {
                    let (end, tag) = (event.interval.end.0, mix(hash(&name), mark));
                    name = Term::iri(&format!("urn:fyke:event:{end}:{tag:016x}"));
                }
                holder => return Ok(Claim { name, is_new: holder.is_none(), digest }),
            }
        }
    }
}
